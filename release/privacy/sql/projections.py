"""The end of a query: its list, order and limits; and DISTINCT, UNION and VALUES."""

from collections.abc import Sequence
from dataclasses import replace

from release.privacy.sql import joins, logic, windows
from release.privacy.sql.aggregates import Aggregate
from release.privacy.sql.casts import mixed
from release.privacy.sql.grouping import DRAW, Exact, unmatched
from release.privacy.sql.refusals import refuse
from release.privacy.sql.relations import Context, Level, Relation, Select, derived, filtered
from release.privacy.sql.terms import Term, Type, constant, either, is_linked

Order = Sequence[tuple[Term, str]]


def projected(
    context: Context,
    rows: Relation,
    names: Sequence[str],
    terms: Sequence[Term],
    sorting: Order = (),
    limits: tuple[int, int | None] = (0, None),
) -> Select:
    (skipped, most), private = limits, rows.is_private
    cut = bool(skipped) or most is not None
    if rows.lacks_unmatched:
        raise unmatched()
    if private and cut and not rows.confined:
        raise refuse(
            "LIMIT on people's rows lets one person push out another. Put it after GROUP BY, or use "
            "ROW_NUMBER() OVER (PARTITION BY the unit …)."
        )
    sorting = sorting if cut or not private else ()
    everything = [*terms, *(key for key, _ in sorting)]
    windowed = any(term.has_summary for term in everything)
    context.spend(rows, everything, windows.SORTING * (cut or not private))
    listed = [f"{term.sql} AS c{place}" for place, term in enumerate(terms)] + [f"{rows.row} AS r"]
    plain = f"SELECT {', '.join(listed + [f'{rows.unit} AS u'] * private)}"
    if not cut and (private or rows.rows <= 1):
        sql = f"{plain}, 0 AS o {rows.body}"
    else:
        keys = [(key.sql, way) for key, way in sorting] + [(each, "") for each in rows.order if not private]
        hidden = "".join(f", {key} AS s{place}" for place, (key, _) in enumerate(keys))
        order = ", ".join([*(f"s{place} {way}" for place, (_, way) in enumerate(keys)), "r"])
        sql = f"SELECT *, ROW_NUMBER() OVER (ORDER BY {order}) AS o FROM ({plain}{hidden} {rows.body})"
        last = "" if most is None else f" AND o <= {skipped + most}"
        sql = f"SELECT * FROM ({sql}) WHERE o > {skipped}{last}" if cut else sql
    if private and DRAW in sql:
        raise joins.noisy_in_private()
    by_noise = {each.sql for each in rows.conditions if each.figure}
    kept = rows.where if windowed else tuple(each for each in rows.where if each not in by_noise)
    inner = replace(
        rows,
        level=Level.NOISY if DRAW in sql else rows.level,
        rows=rows.rows if most is None or private else min(rows.rows, most),
        open=() if cut or windowed else rows.open,
        is_picked=rows.is_picked or (cut and any(key.figure for key, _ in sorting)),
    )
    unpicked = f"{plain} {replace(rows, where=kept).body}"
    return Select(context.checked(sql), tuple(names), tuple(terms), inner, unpicked, most in (0, 1))


def opened(context: Context, select: Select) -> tuple[Relation, list[Term]]:
    rows = derived(context, select)
    return replace(rows, confined=select.inner.confined), [each.term() for each in rows.columns]


def qualified(
    context: Context, rows: Relation, terms: Sequence[Term], test: Term
) -> tuple[Relation, list[Term]]:
    """The rows that pass a test which holds a window, and the terms in them."""
    rows, found = opened(context, projected(context, rows, [""] * (len(terms) + 1), [*terms, test]))
    return filtered(context, rows, found[-1:]), found[:-1]


def distinct(context: Context, rows: Relation, terms: list[Term]) -> Exact:
    if rows.is_private and not (rows.confined or is_linked(terms)):
        raise refuse(
            "Which values anybody has is not released. In place of DISTINCT, write GROUP BY with COUNT(*)."
        )
    return Exact(context, rows, terms, [tuple(range(len(terms)))])


def _stacked(alias: str, lists: Sequence[Sequence[Term]]) -> list[Term]:
    """The columns of these, one list under another."""
    terms = []
    for place, column in enumerate(zip(*lists, strict=True)):
        first, figure = column[0], any(each.figure for each in column)
        key = first.key if all(each.key == first.key for each in column) else None
        terms.append(
            Term(f"{alias}.c{place}", first.type, figure=figure, key=key, name=first.name, **either(column))
        )
    return terms


def _aligned(lists: Sequence[Sequence[Term]]) -> list[Sequence[Term]]:
    if len(set(map(len, lists))) != 1:
        raise refuse("Both sides of a UNION must have the same number of columns.")
    return list(zip(*map(mixed, zip(*lists, strict=True)), strict=True))


def values(context: Context, lists: Sequence[Sequence[Term]]) -> Select:
    alias, lists = context.alias(), _aligned(lists)
    if not all(term.is_constant for each in lists for term in each):
        raise refuse("VALUES takes only constants.")
    listed = ", ".join(f"({at}, {', '.join(term.sql for term in each)})" for at, each in enumerate(lists))
    places = range(len(lists[0]))
    sql = f"(VALUES {listed}) AS {alias}(r, {', '.join(f'c{place}' for place in places)})"
    rows = Relation(sql, Level.PUBLIC, (), f"{alias}.r", (f"{alias}.r",), len(lists))
    return projected(context, rows, [f"column{place + 1}" for place in places], _stacked(alias, lists))


def combined(context: Context, word: str, selects: Sequence[Select]) -> Select:
    """`word` is "union", which keeps every row; or "intersect" or "except", which take two queries."""
    sides = [derived(context, each) for each in selects]
    first, names = sides[0], selects[0].names
    if any(side.is_private != first.is_private for side in sides):
        raise refuse("UNION cannot mix people's rows with other rows. Sum up each side first.")
    if any(side.kind != first.kind for side in sides):
        raise joins.other_kind()
    lists, blocks = _aligned([[each.term() for each in side.columns] for side in sides]), []
    for at, (side, terms) in enumerate(zip(sides, lists, strict=True)):
        listed = [f"{term.sql} AS c{place}" for place, term in enumerate(terms)]
        listed += [f"HASH({at}, {side.row}) AS r", f"{at} AS s", f"{side.order[0]} AS o"]
        blocks.append(f"SELECT {', '.join(listed + [f'{side.unit} AS u'] * side.is_private)} {side.body}")
        context.spend(side, terms)
    alias = context.alias()
    rows = Relation(
        f"({' UNION ALL '.join(blocks)}) AS {alias}",
        max(side.level for side in sides),
        (),
        f"{alias}.r",
        (f"{alias}.s", f"{alias}.o"),
        scans=tuple(scan for side in sides for scan in side.scans),
        is_picked=any(side.is_picked for side in sides),
        unit=f"{alias}.u" if first.is_private else "",
        kind=first.kind,
        rows=sum(side.rows for side in sides),
        declared=sum(side.declared for side in sides),
        cap=sum(side.cap for side in sides),
        expected=sum(side.expected for side in sides),
    )
    terms = _stacked(alias, lists)
    if word == "union":
        return projected(context, rows, names, terms)
    grouping, which = distinct(context, rows, list(terms)), Term(f"{alias}.s", Type.NUMBER, low=0, high=1)
    least, most = (grouping.aggregate(Aggregate(name, (which,))) for name in ("min", "max"))
    test = logic.compare("<", least, most) if word == "intersect" else logic.compare("=", most, constant(0))
    return projected(context, filtered(context, grouping.finished(), [test]), names, grouping.outputs)
