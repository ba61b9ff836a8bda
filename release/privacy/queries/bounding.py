"""The rows that a query reads: those that pass its filter, and at most `max_rows` of each person.

Whether a row passes depends on that row alone, and which of a person's rows stay depends on that person's
rows alone. So adding a person adds at most `max_rows` rows and leaves the others distributed as they were.

No row is taken out, and no step is skipped for what the rows hold. One that does not count goes to a cell
after the last. So the work is the same whoever is in the table, and whoever passes the filter.
"""

from collections.abc import Iterator

import numpy as np

from release.privacy import domain
from release.privacy.domain import Floats, Ints
from release.privacy.queries import conditions
from release.privacy.queries.columns import Mask, Places, Table, stably_sorted
from release.privacy.queries.groups import Group
from release.privacy.queries.query import Query

# Few enough rows to stay in the processor's cache from one step to the next.
_BLOCK = 2**16


class Rows:
    """A table, and which of its rows count. None stands for all."""

    def __init__(self, table: Table, kept: Mask | None = None) -> None:
        self.table = table
        self.kept = np.ones(table.height, dtype=np.bool_) if kept is None else kept
        self._cells: dict[tuple[Group, ...], Places] = {}

    def cells(self, groups: tuple[Group, ...]) -> Places:
        """Each row's cell, read-only. A blank in a required column does not count either."""
        if groups not in self._cells:
            # Only the latest stay, or a long batch would hold many copies of a large table.
            self._cells = {groups: self._find_cells(groups)}
        return self._cells[groups]

    def _find_cells(self, groups: tuple[Group, ...]) -> Places:
        cells, size, outside = np.zeros(self.table.height, dtype=np.int32), 1, ~self.kept
        for group in groups:
            codes = group.codes_of(self.table.columns[group.field.name])
            cells *= group.size
            cells += codes
            size *= group.size
            outside |= codes >= group.size
        cells += outside * np.int32(size)
        return cells.clip(0, size, out=cells)

    def measured(self, query: Query) -> Iterator[tuple[Ints, Floats]]:
        """Cells and values, a block at a time. A blank value does not count.

        Clamps again, because sensitivities rest on it.
        """
        column, (low, high) = self.table.columns[query.measured.name], domain.bounds(query.measured)
        cells = np.maximum(self.cells(query.groups), np.isnan(column) * np.int32(query.cells))
        for start in range(0, self.table.height or 1, _BLOCK):
            values = np.fmax(column[start : start + _BLOCK], low)
            yield cells[start : start + _BLOCK].astype(np.int64), values.clip(low, high, out=values)


def filtered(table: Table, query: Query) -> Rows:
    """For a count of people, one row stands for all of a person's rows in a group."""
    rows = Rows(table, conditions.passing(table.columns, table.height, query.schema, query.where))
    if query.statistic != "people" or table.units is None:
        return rows
    # Chosen without the shuffle, or the row limit would favour the groups in which a person has most rows.
    cells, places = stably_sorted(rows.cells(query.groups).take(table.units.unshuffled))
    starts = table.units.starts.take(places)
    first = (np.diff(cells, prepend=-1) != 0) | (np.diff(starts, prepend=-1) != 0)
    kept = np.empty_like(first)
    kept[table.units.unshuffled.take(places)] = first & (cells < query.cells)
    return Rows(table, kept)


def bounded(table: Table, query: Query) -> Rows:
    return Rows(table, within_limit(filtered(table, query), query.max_rows))


def within_limit(rows: Rows, limit: int) -> Mask:
    """The first `limit` of each unit's rows that count. They lie shuffled, so any are as likely to stay.

    The bound holds in every order, so queries may share one.
    """
    if rows.table.units is None:
        return rows.kept
    turns = rows.kept.cumsum(dtype=np.int32)
    turns -= (turns - rows.kept).take(rows.table.units.starts)
    return rows.kept & (turns <= limit)
