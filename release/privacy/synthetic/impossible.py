"""The schema's impossible combinations and its order between columns, over the columns of one release."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from release.privacy import choosing, ordering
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
    # A column, and one that is never below it.
    orders: tuple[tuple[int, int], ...] = ()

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
        """Which rows hold an impossible combination, or values out of order."""
        broken = np.zeros(len(points[0]), dtype=np.bool_)
        for rule in self.rules:
            met = [self.lattices[column].meets(each, points[column]) for column, each in rule.items()]
            broken |= np.all(met, axis=0)
        for lower, upper in self.orders:
            broken |= self.lattices[lower].values(points[lower]) > self.lattices[upper].values(points[upper])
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
        tuple(
            (position[lower.name], position[upper.name])
            for lower, upper in ordering.pairs(schema, [lattice.field for lattice in lattices])
        ),
    )


def possible_row(rules: Rules) -> dict[int, int]:
    """Points for the columns that rules name, which together break none. Refuses if it finds none."""
    ordered = {column for pair in rules.orders for column in pair}
    columns = sorted(ordered.union(*rules.rules))
    options = {column: _options(rules, column, ordered) for column in columns}
    # The rules, as bits, that are settled once this column has its point.
    ending = {
        column: sum(1 << bit for bit, rule in enumerate(rules.rules) if max(rule) == column)
        for column in columns
    }
    stack: list[tuple[tuple[int, ...], int]] = [((), (1 << len(rules.rules)) - 1)]
    seen: set[tuple[int, ...]] = set()
    while stack and len(seen) < _MAX_SEARCH_STEPS:
        points, threats = stack.pop()
        if len(points) == len(columns):
            return dict(zip(columns, points, strict=True))
        column = columns[len(points)]
        for escapes, point in options[column]:
            left = threats & ~escapes
            row = dict(zip(columns, (*points, point), strict=False))
            state = column, left, *(row[each] for each in row if each in ordered)
            if not left & ending[column] and state not in seen and _in_order(rules, row):
                seen.add(state)
                stack.append(((*points, point), left))
    raise choosing.refuse(
        "No row could be found that avoids all the impossible combinations of these columns: %(names)s. "
        "Correct the schema, or leave one of the columns out.",
        names=", ".join(rules.lattices[column].field.label for column in columns),
    )


def _in_order(rules: Rules, row: dict[int, int]) -> bool:
    return not any(
        rules.lattices[lower].values(row[lower]) > rules.lattices[upper].values(row[upper])
        for lower, upper in rules.orders
        if lower in row and upper in row
    )


def _options(rules: Rules, column: int, ordered: set[int]) -> list[tuple[int, int]]:
    """For each set of rules that a point escapes, as bits, one such point. The best come last.

    A column in an order keeps every point at which it, or a column below it, may have to start.
    """
    lattice, points = rules.lattices[column], rules.cuts(column)
    for lower in (lower for lower, upper in rules.orders if upper == column):
        starts = rules.lattices[lower].values(rules.cuts(lower)[:-1])
        points = np.union1d(points, [lattice.first_from(start) for start in starts])
    points = points[:-1] if lattice.field.required else points
    escapes = np.zeros(len(points), dtype=object)
    for bit, rule in enumerate(rules.rules):
        if column in rule:
            escapes[~lattice.meets(rule[column], points)] += 1 << bit
    found = list(zip(escapes.tolist(), points.tolist(), strict=True))
    return sorted(
        found[::-1] if column in ordered else dict(found).items(), key=lambda option: option[0].bit_count()
    )
