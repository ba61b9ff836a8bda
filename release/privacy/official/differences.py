"""Cells that no table shows, but that two tables give by subtraction.

A total less a filtered total is one. So is a district less the park that holds all its firms but one, and
a total less the several parts that are listed under it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy.official.layout import coded, distinct
from release.privacy.official.problem import Flags, Ints, Problem, Table

# A table or one of its margins: its keys, and its filter.
View = tuple[frozenset[str], str | None]


def _pairs(tables: list[Table]) -> Iterator[tuple[View, View]]:
    """Those whose keys agree but for one on each side, unless a table has both as its margins."""
    views = dict.fromkeys(
        (frozenset(keys), table.where)
        for table in tables
        for size in range(len(table.keys) + 1)
        for keys in combinations(table.keys, size)
    )
    sharing = defaultdict(list)
    for keys, where in views:
        for shared in (keys, *(keys - {key} for key in sorted(keys))):
            sharing[shared].append((keys, where))
    for first, second in dict.fromkeys(pair for each in sharing.values() for pair in combinations(each, 2)):
        if first[1] != second[1] or (first[0] | second[0], first[1]) not in views:
            yield first, second


def _subtracted(ends: Ints) -> Flags:
    """Each overlap has its cell in either table, or 0. A cell gives away the last of its overlaps."""
    known, shown = np.zeros(len(ends), bool), None
    while True:
        last = [np.bincount(side, ~known)[side] * (side > 0) == 1 for side in ends.T]
        if not (found := (last[0] | last[1]) & ~known).any():
            return known if shown is None else known & ~shown
        known |= found
        shown = found if shown is None else shown


def _inside(whole: Ints, parts: Ints) -> Ints:
    """Only those cells of `parts` that are less than one cell of `whole`, and lie within it."""
    homes = np.zeros(parts.max(initial=0) + 1, np.int64)
    homes[parts] = whole
    strays = np.bincount(parts, homes[parts] != whole) > 0
    fits = ~strays & (homes > 0) & (np.bincount(parts) < np.bincount(whole)[homes])
    return parts * fits[parts]


def _rests(whole: Ints, others: list[Ints]) -> Iterator[Ints]:
    """What is left of each cell after cells of several other tables that share no row, and 0 elsewhere.

    Each round begins with the tables that the earlier rounds could not subtract in full.
    """
    parts = [inside for each in others if (inside := _inside(whole, each)).any()]
    waiting = list(range(len(parts))) if len(parts) > 1 else []
    while waiting:
        taken, times = np.zeros(len(whole), bool), np.zeros(whole.max() + 1, int)
        for at in dict.fromkeys([*waiting, *range(len(parts))]):
            free = (np.bincount(parts[at], taken) == 0)[parts[at]] & (parts[at] > 0)
            taken |= free
            times[whole[free]] += 1
            if at in waiting and free.sum() == np.count_nonzero(parts[at]):
                waiting.remove(at)
        yield whole * (~taken & (times[whole] > 1))


def with_differences(problem: Problem) -> Problem:
    """With further tables that hold those cells, and that are protected but not shown."""
    rows, columns = problem.rows, problem.columns
    first_rows, atoms = distinct(codes := coded(rows, columns))
    codes = codes[first_rows]

    @cache
    def cells(view: View) -> Ints:
        numbers = distinct(codes[:, [columns.index(key) for key in sorted(view[0])]])[1] + 1
        return numbers * rows[view[1]].to_numpy()[first_rows] if view[1] else numbers

    found: dict[bytes, Ints] = {}

    def note(numbers: Ints) -> None:
        members = np.flatnonzero(numbers)
        members = members[np.argsort(numbers[members], kind="stable")]
        for each in np.split(members, np.flatnonzero(np.diff(numbers[members])) + 1) if len(members) else ():
            found[each.tobytes()] = each

    filtered: dict[View, list[View]] = defaultdict(list)
    for pair in _pairs(problem.tables):
        firsts, overlaps = distinct(ends := np.column_stack([cells(view) for view in pair]))
        note((overlaps + 1) * _subtracted(ends[firsts])[overlaps])
        for whole, part in (pair, pair[::-1]):
            if part[1] not in (None, whole[1]):
                filtered[whole].append(part)
    for whole, parts in filtered.items():
        if len({where for _, where in parts}) > 1:
            # The coarsest first: they leave the least.
            for rest in _rests(cells(whole), [*map(cells, sorted(parts, key=lambda view: len(view[0])))]):
                note(rest)

    # Cells that share no row go in one table.
    layers: list[NDArray[np.int32]] = []
    for number, members in enumerate(found.values(), 1):
        if (layer := next((each for each in layers if not each[members].any()), None)) is None:
            layers.append(layer := np.zeros(len(codes), np.int32))
        layer[members] = number
    tables = list(problem.tables)
    for place, layer in enumerate(layers):
        key, where = f"difference {place}", f"in difference {place}"
        rows = rows.with_columns(pl.Series(key, layer[atoms]), pl.Series(where, layer[atoms] > 0))
        tables.append(Table((key,), where, shown=False, implied=True))
    return replace(problem, rows=rows, tables=tables)
