"""The engine's answer to a query's SQL, as the rows that the query promises."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from release.privacy import domain, sql
from release.privacy.queries import groups, writing
from release.privacy.queries.query import Query

Table = dict[str, Any]
Labels = tuple[str | None, ...]
# The value, the ends of its interval, and whether it is mostly noise.
Figures = tuple[Any, Any, Any, bool]


def _found(query: Query, answer: sql.Answer) -> dict[Labels, Figures]:
    keys = [writing.key(group, query.where) for group in query.labelled]
    return {
        tuple(None if cell is None else key.label(cell) for key, cell in zip(keys, row, strict=False)): (
            (row[-1], low[-1], high[-1], noisy[-1])
        )
        for row, low, high, noisy in zip(answer.rows, answer.low, answer.high, answer.noisy, strict=True)
    }


def _untold(query: Query, *, exact: bool) -> Figures:
    """For a group with no rows, or too few to tell."""
    if query.statistic in ("count", "people", "sum", "top"):
        return 0, 0, 0, False
    if exact:
        return None, None, None, False
    if query.statistic == "variance":
        return None, 0, domain.width(query.measured) ** 2 / 4, True
    low, high = (groups.spelled(query.measured, end) for end in domain.bounds(query.measured))
    return None, low, high, True


def shaped(query: Query, answer: sql.Answer, *, exact: bool = False) -> Table:
    """`rows` has every group in schema order, under `columns`. `noisy` marks those that are mostly noise."""
    found = {labels: figures for labels, figures in _found(query, answer).items() if figures[0] is not None}
    untold, lines = _untold(query, exact=exact), []
    for labels in itertools.product(*(group.labels for group in query.groups)):
        cells = [(*labels, label) for label in query.ranked.labels] if query.ranked else [labels]
        if query.ranked:
            cells.sort(key=lambda cell: -found[cell][0] if cell in found else 0 if exact else 1)
        lines += [(*cell, *found.get(cell, untold)) for cell in cells[: query.k]]
    return {
        "columns": [*query.headings, "value", "low", "high"],
        "rows": [list(line[:-1]) for line in lines],
        "noisy": [line[-1] for line in lines],
    }


def _by_shared(query: Query, table: Table, shared: Sequence[groups.Group]) -> dict[Labels, list[list[Any]]]:
    places, found = [query.groups.index(group) for group in shared], defaultdict(list)
    for row in table["rows"]:
        found[tuple(row[place] for place in places)].append(row)
    return found


def _agree(query: Query, table: Table, settled: Query, model: Table) -> None:
    """Moves its largest counts until it has the model's subtotals, by the groups that both have."""
    shared = [group for group in query.groups if group in settled.groups]
    wanted = _by_shared(settled, model, shared)
    for labels, rows in _by_shared(query, table, shared).items():
        gap = sum(row[-3] for row in wanted[labels]) - sum(row[-3] for row in rows)
        rows.sort(key=lambda row: -row[-3])
        while gap:
            for left, row in zip(range(len(rows), 0, -1), rows, strict=True):
                step = max(-(-gap // left) if gap > 0 else gap // left, -row[-3])
                value, gap = row[-3] + step, gap - step
                row[-3:] = value, min(row[-2], value), max(row[-1], value)


def all_shaped(queries: Sequence[Query], answers: Sequence[sql.Answer]) -> list[Table]:
    """The engine's counts of the same rows agree before rounding. These agree after it too."""
    tables = [shaped(query, answer) for query, answer in zip(queries, answers, strict=True)]
    counts = [
        (query, table) for query, table in zip(queries, tables, strict=True) if query.statistic == "count"
    ]
    counts.sort(key=lambda pair: -len(pair[0].groups))
    for place, (query, table) in enumerate(counts):
        alike = [
            pair for pair in counts[:place] if (pair[0].where, pair[0].limit) == (query.where, query.limit)
        ]
        if alike:
            _agree(query, table, *max(alike, key=lambda pair: len({*pair[0].groups} & {*query.groups})))
    return tables
