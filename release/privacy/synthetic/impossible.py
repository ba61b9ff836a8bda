"""The schema's impossible combinations, over the columns of one release."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from release.privacy import choosing
from release.privacy.domain import Ints
from release.privacy.synthetic.lattice import Lattice
from release.tables.schema import Condition, Schema

_MAX_SEARCH_STEPS = 20_000

# A condition for each of some columns, by position.
Rule = dict[int, Condition]


@dataclass(frozen=True)
class Rules:
    lattices: tuple[Lattice, ...]
    rules: tuple[Rule, ...]

    def conditions(self, column: int) -> list[Condition]:
        return [rule[column] for rule in self.rules if column in rule]

    def cuts(self, column: int) -> Ints:
        """The first point of each stretch on which no condition changes."""
        lattice = self.lattices[column]
        if not lattice.ordered:
            return np.arange(lattice.missing + 1)
        ends = [end for condition in self.conditions(column) for end in lattice.span(condition)]
        return np.unique([lattice.low, lattice.missing, *ends])

    def kinds(self, column: int, points: Ints) -> Ints:
        """The same number for points that meet the same conditions."""
        kinds = np.zeros(len(points), dtype=np.int64)
        for condition in self.conditions(column):
            kinds = np.unique(
                2 * kinds + self.lattices[column].meets(condition, points), return_inverse=True
            )[1]
        return kinds

    def broken(self, points: Sequence[Ints]) -> NDArray[np.bool_]:
        """Which rows hold an impossible combination."""
        broken = np.zeros(len(points[0]), dtype=np.bool_)
        for rule in self.rules:
            met = [self.lattices[column].meets(each, points[column]) for column, each in rule.items()]
            broken |= np.all(met, axis=0)
        return broken


def rules_of(schema: Schema, lattices: tuple[Lattice, ...]) -> Rules:
    """A combination with a column that is not released cannot appear, and is left out."""
    position = {lattice.field.name: column for column, lattice in enumerate(lattices)}
    return Rules(
        lattices,
        tuple(
            {position[condition.column]: condition for condition in combination}
            for combination in schema.impossible
            if all(condition.column in position for condition in combination)
        ),
    )


def possible_row(rules: Rules) -> dict[int, int]:
    """Points for the columns that rules name, which together break none. Refuses if it finds none."""
    columns = sorted({column for rule in rules.rules for column in rule})
    options = {column: _options(rules, column) for column in columns}
    # The rules, as bits, that are settled once this column has its point.
    ending = {
        column: sum(1 << bit for bit, rule in enumerate(rules.rules) if max(rule) == column)
        for column in columns
    }
    stack: list[tuple[tuple[int, ...], int]] = [((), (1 << len(rules.rules)) - 1)]
    seen: set[tuple[int, int]] = set()
    while stack and len(seen) < _MAX_SEARCH_STEPS:
        points, threats = stack.pop()
        if len(points) == len(columns):
            return dict(zip(columns, points, strict=True))
        column = columns[len(points)]
        for escapes, point in options[column]:
            left = threats & ~escapes
            if not left & ending[column] and (column, left) not in seen:
                seen.add((column, left))
                stack.append(((*points, point), left))
    raise choosing.refuse(
        "No row could be found that avoids all the impossible combinations of these columns: %(names)s. "
        "Correct the schema, or leave one of the columns out.",
        names=", ".join(rules.lattices[column].field.label for column in columns),
    )


def _options(rules: Rules, column: int) -> list[tuple[int, int]]:
    """For each set of rules that a point escapes, as bits, one such point. The best come last."""
    lattice, points = rules.lattices[column], rules.cuts(column)
    points = points[:-1] if lattice.field.required else points
    escapes = np.zeros(len(points), dtype=object)
    for bit, rule in enumerate(rules.rules):
        if column in rule:
            escapes[~lattice.meets(rule[column], points)] += 1 << bit
    found = dict(zip(escapes.tolist(), points.tolist(), strict=True))
    return sorted(found.items(), key=lambda option: option[0].bit_count())
