"""Which rows of an answer are totals. SQL writes null both for a total and for a missing value."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from gateway.errors import Invalid
from release.privacy.sql import clauses, text


@dataclass(frozen=True)
class Subtotals:
    # For each row, the columns that it is a total over. None if they cannot be told from missing values.
    over: Sequence[Sequence[int]] | None
    # Columns that hold GROUPING(…), and are of no use to a reader.
    flags: Sequence[int] = ()


def _place(node: exp.Expr, items: Sequence[exp.Expr]) -> int | None:
    """Of the selected column that a GROUP BY or ORDER BY means."""
    if (place := clauses.position(node, len(items))) is not None:
        return place

    def spelling(each: exp.Expr) -> Any:
        each = clauses.bare(each)
        return text.folded(each.name) if isinstance(each, exp.Column) else each

    for names in ([spelling(item.unalias()) for item in items], [text.folded(item.alias) for item in items]):
        if spelling(node) in names:
            return names.index(spelling(node))
    return None


def _flagged(item: exp.Expr) -> list[exp.Expr]:
    call = item.unalias()
    is_flag = isinstance(call, exp.Grouping) or (call.key == "anonymous" and call.name.upper() == "GROUPING")
    return call.expressions if is_flag else []


def of(sql: str, rows: Sequence[Sequence[Any]], figures: Sequence[bool]) -> Subtotals:
    none = Subtotals([()] * len(rows))
    try:
        select = text.parse(text.spelled(sql, text.words(sql), ()))
    except Invalid:
        return none
    if not select.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return none
    items, group = select.expressions, select.args.get("group")
    if not group or len(items) != len(figures):
        return Subtotals(None)
    sets = [{_place(key, items) for key in each} for each in clauses.grouping_sets(group, items)]
    keys = {place for each in sets for place in each if place is not None}
    flags = {
        at: [_place(key, items) for key in _flagged(item)] for at, item in enumerate(items) if _flagged(item)
    }

    def fits(kept: set[int | None], row: Sequence[Any]) -> bool:
        return all(row[place] is None for place in keys - kept) and all(
            row[at] == sum(2**bit for bit, place in enumerate(reversed(places)) if place not in kept)
            for at, places in flags.items()
            if None not in places
        )

    labels = [tuple(row[place] for place in (*keys, *flags)) for row in rows]
    left = Counter(labels)
    order = select.args["order"].expressions if select.args.get("order") else []
    if max(left.values(), default=0) > 1 and any(_place(each.this, items) not in keys for each in order):
        return Subtotals(None, list(flags))
    # Rows with the same labels come in the order of their sets.
    over = []
    for row, label in zip(rows, labels, strict=True):
        possible = [each for each in sets if fits(each, row)]
        over.append(sorted(keys - possible[-left[label]]) if left[label] <= len(possible) else [])
        left[label] -= 1
    return Subtotals(over, list(flags))
