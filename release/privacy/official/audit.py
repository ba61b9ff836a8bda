"""Whether a pattern of hidden cells protects every unit, by linear programming.

Nothing here comes from the chooser but the pattern, and alternatives that are checked like any solution.
The sensitive cells and the equations are worked out afresh from the rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.optimize import linprog

from release.privacy.official.problem import (
    DIGITS,
    UNIT,
    VALUE,
    Alternative,
    Alternatives,
    Floats,
    Ints,
    Key,
    Problem,
    whole_step,
)

# Relative to the need.
TOLERANCE = 1e-6
# Up to so many sensitive cells times unknowns, the audit takes no alternative and solves for every range.
UNAIDED = 50_000


@dataclass
class Sensitive:
    table: int
    key: Key
    # It has too few units. Otherwise one of them dominates it.
    few: bool
    value: float
    need: float
    # An outsider cannot rule out any value between these.
    low: float
    high: float
    exposed_to: set[str] = field(default_factory=set)


def audit(problem: Problem, hidden: list[set[Key]], offered: Alternatives | None = None) -> dict[str, Any]:
    """The evidence, as plain data. It holds true figures of hidden cells, so it is for approvers alone."""
    reader = Reader(problem, hidden)
    unaided = len(reader.sensitive) * reader.unknown.sum() <= UNAIDED
    for (unit, insider), needs in reader.claims.items():
        for direction in (1, -1):
            tries = [] if unaided else (offered or {}).get((unit, insider, direction), [])
            if exposed_to := reader.test(unit, insider, direction, needs, tries):
                for cell in needs:
                    reader.sensitive[cell].exposed_to.add(exposed_to)
    if unaided:
        for cell in reader.sensitive:
            reader.measure(cell)
    cells = [
        vars(each)
        | {
            "key": list(each.key),
            "high": each.high if np.isfinite(each.high) else None,
            "exposed_to": min(each.exposed_to, default=None),
        }
        for each in sorted(reader.sensitive.values(), key=lambda each: (not each.exposed_to, -each.value))
    ]
    shown, withheld = np.array(reader.shown, bool), ~reader.visible
    return {
        "passed": not any(cell["exposed_to"] for cell in cells),
        "cells": int(shown.sum()),
        "hidden": int((shown & withheld).sum()),
        "hidden_share": float(reader.values[shown & withheld].sum() / (reader.values[shown].sum() or 1)),
        "exact_ranges": bool(unaided),
        "sensitive": cells,
    }


class Reader:
    """The unknowns are the amounts of the finest groups of rows; each published cell is an equation."""

    def __init__(self, problem: Problem, hidden: list[set[Key]]) -> None:
        self.problem = problem
        rows = problem.rows.with_row_index("_row").with_columns(
            _group=pl.col("_row").min().over(problem.columns or pl.lit(0)).rank("dense").cast(pl.Int64) - 1
        )
        self.group_of_row = rows["_group"].to_numpy()
        self.amounts = np.bincount(self.group_of_row, rows[VALUE].to_numpy()).astype(float)
        figures = rows.filter(pl.col(VALUE) > 0).group_by("_group", UNIT).agg(pl.col(VALUE).sum())
        self.figures: dict[int, dict[int, float]] = defaultdict(dict)
        self.groups_of: dict[int, list[int]] = defaultdict(list)
        for group, unit, value in figures.iter_rows():
            self.figures[group][unit] = value
            self.groups_of[unit].append(group)

        self.shown: list[bool] = []
        self.published: list[bool] = []
        self.sensitive: dict[int, Sensitive] = {}
        # For a unit, and the one insider meant or None for all readers: what each cell needs.
        self.claims: dict[tuple[int, int | None], dict[int, float]] = defaultdict(dict)
        groups = [each for number in range(len(hidden)) for each in self.read(rows, number, hidden[number])]
        ends = np.cumsum([0, *map(len, groups)])
        members = np.array([group for each in groups for group in each], np.int64)
        self.sums = sparse.csr_array((np.ones(len(members)), members, ends), (len(groups), len(self.amounts)))
        self.values = self.sums @ self.amounts
        self.visible = np.array(self.published, bool)
        self.whole = problem.whole

        # A group of zeros is known, and so is the last unknown of any equation.
        self.unknown = self.amounts > 0
        equations = self.sums[self.visible]
        while (last := equations @ self.unknown.astype(float) == 1).any():
            self.unknown[equations[last].indices] = False
        self.unknowns = np.flatnonzero(self.unknown)
        self.terms: Any = self.sums.tocsc()[:, self.unknowns].tocsr()
        self.equations = self.terms[self.visible & (self.sums @ self.unknown.astype(float) > 0)]
        self.cells_of = self.sums.T.tocsr()

    def read(self, rows: pl.DataFrame, number: int, hidden: set[Key]) -> Iterator[list[int]]:
        """Takes in a table's cells, and yields the groups of each."""
        table, settings = self.problem.tables[number], self.problem.settings
        rows = (rows.filter(table.where) if table.where else rows).with_columns(_all=0)
        keys = ["_all", *table.keys]
        units = (
            rows.group_by(*keys, UNIT)
            .agg(pl.col(VALUE).sum().round_sig_figs(DIGITS))
            .sort(VALUE, UNIT, descending=[True, False])
            .group_by(keys)
            .agg(pl.col(UNIT, VALUE).head(2), _rest=pl.col(VALUE).slice(2).sum(), _units=pl.len())
        )
        cells = rows.group_by(keys).agg(pl.col("_group").unique().sort()).join(units, keys, nulls_equal=True)
        for _, *names, groups, largest, figures, rest, count in cells.sort(keys).iter_rows():
            cell, key, value = len(self.shown), tuple(names), sum(figures) + rest
            self.shown.append(table.shown)
            self.published.append(key in table.known or (table.shown and key not in hidden))
            needs = [settings.need(figure, rest, count) for figure in figures]
            if (few := count < settings.min_units) or needs[0]:
                self.sensitive[cell] = Sensitive(number, key, few, value, needs[0], value, value)
                if self.published[cell]:
                    self.sensitive[cell].exposed_to.add("anybody")
            if needs[0]:
                self.claims[largest[0], None][cell] = needs[0]
            if count > 1 and needs[1]:
                self.claims[largest[1], largest[0]][cell] = needs[1]
            yield groups

    def test(
        self,
        unit: int,
        insider: int | None,
        direction: int,
        needs: dict[int, float],
        tries: list[Alternative],
    ) -> str | None:
        """Who, if anybody, can rule out that the unit's cells all differ by their needs."""
        if direction > 0 and self.whole:
            needs = {cell: whole_step(need) for cell, need in needs.items()}
        claim = Claim(unit, direction, needs)
        # Those not yet shown an alternative that fits their own figures. None is everybody.
        doubters = None if insider is None else {insider}
        for each in tries:
            objectors = self.objectors(claim, self.group_of_row[each.rows], each.moves)
            if objectors is not None:
                doubters = objectors if doubters is None else doubters & objectors
        if doubters is None and (doubters := self.solve(claim, None)) is None:
            return "anybody"
        while doubters:
            doubter = min(doubters)
            objectors = self.solve(claim, doubter)
            if objectors is None or doubter in objectors:
                return "insider"
            doubters &= objectors
        return None

    def lowest(self, claim: "Claim", group: int, insider: int | None) -> float:
        """The least that a group may hold in an alternative."""
        figures = self.figures[group]
        least = 0.0 if insider is None else figures.get(insider, 0.0)
        if claim.direction > 0:
            least += figures.get(claim.unit, 0.0) * (1 + self.problem.settings.percent / 100)
        return min(least, self.amounts[group])

    def objectors(self, claim: "Claim", groups: Ints, moves: Floats) -> set[int] | None:
        """Checks an alternative by arithmetic. None if it fails; else the units that know better."""
        needs = np.array(list(claim.needs.values()))
        slack = TOLERANCE * needs.max()
        if len(set(groups.tolist())) < len(groups) or not np.isfinite(moves).all():
            return None
        shifts = self.cells_of[groups].T @ moves
        if (
            (np.abs(shifts[self.visible]) > TOLERANCE * needs.min() + 1e-10 * needs.max()).any()
            or (claim.direction * shifts[list(claim.needs)] < needs * (1 - TOLERANCE)).any()
            or (self.problem.counts and claim.direction > 0 and (self.values + shifts < 1 - slack).any())
        ):
            return None
        objectors = set()
        for group, move in zip(groups.tolist(), moves.tolist(), strict=True):
            figures, after = self.figures[group], self.amounts[group] + move + slack
            if not figures or after < self.lowest(claim, group, None):
                return None
            if len(figures) == 1:
                objectors |= set(figures)
            elif move < 0:
                objectors |= {unit for unit in figures if after < self.lowest(claim, group, unit)}
        for cell in np.flatnonzero(shifts).tolist():
            if each := self.sensitive.get(cell):
                reached = max(each.value + float(shifts[cell]), 0.0)
                each.low, each.high = min(each.low, reached), max(each.high, reached)
        return objectors - {claim.unit}

    def solve(self, claim: "Claim", insider: int | None) -> set[int] | None:
        """Seeks the smallest alternative that fits what the insider knows, and checks it."""
        if not len(self.unknowns):
            return None
        needs = np.array(list(claim.needs.values()))
        step = np.sqrt(needs.min() * needs.max()) / 100
        fall, rise = self.amounts.copy(), np.full(len(self.amounts), np.inf)
        for group in self.groups_of[claim.unit] + ([] if insider is None else self.groups_of[insider]):
            fall[group] = self.amounts[group] - self.lowest(claim, group, insider)
            if list(self.figures[group]) == [insider]:
                fall[group] = rise[group] = 0
        above, limits = -claim.direction * self.terms[list(claim.needs)], -needs
        if self.problem.counts and claim.direction > 0:
            above = sparse.vstack([above, -self.terms[~self.visible]], format="csr")
            limits = np.r_[limits, self.values[~self.visible] - 1]
        most = np.r_[rise[self.unknowns], fall[self.unknowns]] / step
        bounds: Any = np.c_[np.zeros(len(most)), most]
        solved = linprog(
            np.ones(len(most)),
            A_ub=sparse.hstack([above, -above], format="csr"),
            b_ub=limits / step,
            A_eq=sparse.hstack([self.equations, -self.equations], format="csr"),
            b_eq=np.zeros(self.equations.shape[0]),
            bounds=bounds,
        )
        if solved.x is None or not solved.success:
            return None
        moves = np.subtract(*np.split(solved.x, 2)) * step
        moved = np.abs(moves) > 1e-12 * needs.max()
        return self.objectors(claim, self.unknowns[moved], moves[moved])

    def measure(self, cell: int) -> None:
        """Widens a cell's range to all that an outsider must allow."""
        each, terms = self.sensitive[cell], self.terms[[cell]].toarray()[0]
        if not terms.any():
            return
        bounds: Any = [(-amount / each.value, None) for amount in self.amounts[self.unknowns]]
        zeros = np.zeros(self.equations.shape[0])
        low, high = (
            linprog(sign * terms, A_eq=self.equations, b_eq=zeros, bounds=bounds) for sign in (1, -1)
        )
        if low.fun is not None and low.success:
            each.low = max(each.value * (1 + low.fun), 0.0)
        if high.fun is not None and high.success:
            each.high = each.value * (1 - high.fun)
        elif high.status == 3:
            each.high = np.inf


@dataclass(frozen=True)
class Claim:
    unit: int
    direction: int
    needs: dict[int, float]
