"""Joins. Two private sides always join on their unit as well, so no row is about two units."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gateway.errors import Invalid
from release.privacy.sql import database
from release.privacy.sql.refusals import refuse
from release.privacy.sql.relations import Column, Context, Level, Lookup, Relation, knowing
from release.privacy.sql.terms import Term, Type, is_linked

# Nanoseconds for each row that is looked up, and for each that is held to look up in.
_PROBING, _BUILDING = 25, 60
_MOST_COUNTED, _MOST_PAIRS = 10**7, 10**9


def noisy_in_private() -> Invalid:
    return refuse(
        "People's rows cannot be tested against, or joined to, a noisy figure. Put its subquery in SELECT "
        "or HAVING; or ask for that figure first, and then write it as a number."
    )


def other_kind() -> Invalid:
    return refuse(
        "These tables protect different kinds of unit. One can join the other only by columns that are "
        "declared public."
    )


def _within(term: Term, aliases: frozenset[str]) -> bool:
    return {leaf.alias for leaf in term.leaves()} <= aliases and not term.is_constant


def equalities(
    conditions: Sequence[Term], left: frozenset[str], right: frozenset[str]
) -> dict[Term, tuple[Term, Term]]:
    """Each condition that equates the two, with its sides in that order."""
    return {
        condition: (first, second)
        for condition in conditions
        if condition.sides
        for first, second in (condition.sides, condition.sides[::-1])
        if _within(first, left) and _within(second, right)
    }


def linking(pairs: dict[Term, tuple[Term, Term]]) -> dict[Term, tuple[Term, Term]]:
    """Those that are on a key, if they hold both sides to one unit."""
    keyed = {each: pair for each, pair in pairs.items() if pair[0].key and pair[0].key == pair[1].key}
    return keyed if is_linked([first for first, _ in keyed.values()]) else {}


def fan_out(public: Relation, keys: Sequence[Term]) -> float:
    """The most rows of a public table that one private row meets. Counted, since a key could repeat."""
    if not keys or public.rows > _MOST_COUNTED:
        return max(public.rows, 1)
    grouped = f"SELECT COUNT(*) AS n {public.body} GROUP BY {', '.join(key.sql for key in keys)}"
    frames = {scan.alias: scan.frame({}) for scan in public.scans}
    return database.on_open_rows(f"SELECT COALESCE(MAX(n), 1) FROM ({grouped})", frames).item()


def _or_null(column: Column) -> Term:
    return column.term().or_null()


def _padded(relation: Relation) -> tuple[Column, ...]:
    return tuple(replace(each, term=partial(_or_null, each)) for each in relation.columns)


def _as_public(column: Column, conditions: Sequence[Term]) -> Term:
    """An identifier that an inner join has matched to a public column has that column's values."""
    term = column.term()
    for own, other in (pair for each in conditions for pair in itertools.permutations(each.sides, 2)):
        is_matched = own.sql == term.sql and term.type is Type.KEY and not term.key
        if is_matched and other.origin and other.origin[0].source.public_rows:
            return other.origin[0].term(other.origin[1], {})
    return term


def _bracketed(relation: Relation) -> str:
    return relation.sql if len(relation.aliases) == 1 else f"({relation.sql})"


def _looked_up(
    both: Relation, left: Relation, right: Relation, conditions: Sequence[Term], *, outer: bool
) -> Relation:
    """Notes it if `right` is the one row that a foreign key of `left` names."""
    pairs = equalities(conditions, left.aliases, right.aliases)
    matched = {
        (first.origin[0], first.origin[1].name, second.origin[1].name): each
        for each, (first, second) in pairs.items()
        if first.origin and second.origin and second.origin[0] is right.root
    }
    for child in left.scans if left.root and right.root else ():
        for link in child.source.schema.links:
            used = [matched.get((child, *pair)) for pair in zip(link.columns, link.references, strict=True)]
            is_more = outer and (len(conditions) > len(used) or right.lookups)
            if right.root and link.table == right.root.source.name and all(used) and not is_more:
                lookup = Lookup(child, right.root, link, tuple(filter(None, used)), outer)
                if not any((each.child, each.link) == (child, link) for each in left.lookups):
                    return replace(both, start=left.root, lookups=(*left.lookups, lookup, *right.lookups))
    return both


def _together(left: Relation, right: Relation, conditions: Sequence[Term], *, outer: bool) -> Relation:
    """All but the SQL and the sizes."""
    both = replace(
        left,
        level=max(left.level, right.level, *(Level.NOISY for each in conditions if each.figure)),
        row=f"HASH({left.row}, {right.row})",
        order=(*left.order, *right.order),
        aliases=left.aliases | right.aliases,
        scans=(*left.scans, *right.scans),
        lacks_unmatched=left.lacks_unmatched or right.lacks_unmatched,
        is_picked=left.is_picked or right.is_picked or any(each.figure for each in conditions),
    )
    if outer:
        return replace(both, columns=(*left.columns, *_padded(knowing(right, conditions))))
    both = replace(
        both,
        columns=(*left.columns, *right.columns),
        conditions=(*left.conditions, *right.conditions),
        open=(*left.open, *right.open),
    )
    return knowing(both, conditions)


def _open(
    context: Context, left: Relation, right: Relation, conditions: Sequence[Term], side: str
) -> Relation:
    pairs = equalities(conditions, left.aliases, right.aliases)
    one = right.is_unique([second for _, second in pairs.values()])
    rows = (left.rows if one else left.rows * max(right.rows, 1)) + right.rows * (side == "FULL")
    if not pairs and rows > _MOST_PAIRS:
        raise refuse("That pairs too many rows. Join the tables ON columns that are equal.")
    context.work += rows * (_PROBING + sum(each.cost for each in conditions))
    on = " AND ".join(each.sql for each in conditions) or "TRUE"
    if side == "FULL":
        picked = left.is_picked or any(each.figure for each in conditions)
        left = replace(left, columns=_padded(left), open=(), conditions=(), is_picked=picked)
        conditions = []
    return replace(
        _together(left, right, conditions, outer=bool(side)),
        sql=f"{left.sql} {side} JOIN {_bracketed(right)} ON {on}",
        rows=rows,
        uniques=left.uniques if one and side != "FULL" else (),
    )


def _to_public(
    context: Context, left: Relation, right: Relation, conditions: Sequence[Term], *, outer: bool
) -> Relation:
    """Always a left join, which the decoy passes."""
    pairs = equalities(conditions, left.aliases, right.aliases)
    keys = [second for _, second in pairs.values()]
    times = fan_out(right, keys)
    # Lone rows are not clipped together. So no subquery is trusted, which could give other rows next time.
    is_sure = times <= 1 and right.root is not None and not any(key.has_summary for key in keys)
    context.work += left.rows * times * (_PROBING + sum(each.cost for each in conditions))
    on = " AND ".join([*(each.sql for each in conditions), *right.where]) or "TRUE"
    matched = () if outer else (f"(COALESCE({', '.join(right.order)}) IS NOT NULL OR {left.unit} = 0)",)
    both = _together(left, right, conditions, outer=outer)
    if not outer:
        columns = (replace(each, term=partial(_as_public, each, [*pairs])) for each in both.columns)
        both = replace(both, columns=tuple(columns))
    return replace(
        _looked_up(both, left, right, conditions, outer=outer) if is_sure else both,
        sql=f"{left.sql} LEFT JOIN {_bracketed(right)} ON {on}",
        where=(*left.where, *matched),
        rows=left.rows * times,
        declared=left.declared * times,
        cap=left.cap * times,
        alone=left.alone and is_sure,
        uniques=left.uniques if times <= 1 else (),
    )


def _on_unit(
    context: Context, left: Relation, right: Relation, conditions: Sequence[Term], *, outer: bool
) -> Relation:
    if left.kind != right.kind:
        raise other_kind()
    pairs = equalities(conditions, left.aliases, right.aliases)
    if not (links := linking(pairs)):
        raise refuse(
            "A JOIN of people's rows must match their unit or a declared foreign key, such as ON a.person = "
            "b.person. Any other would pair one person with another."
        )
    both = _together(left, right, conditions, outer=outer)
    # The side whose rows the result has, if each meets one row of the other.
    many = left if right.is_unique([second for _, second in pairs.values()]) else None
    if many is None and left.is_unique([first for first, _ in pairs.values()]):
        many = right
    if many is left or (many is right and not outer):
        both = _looked_up(both, many, right if many is left else left, conditions, outer=outer)
    if many is None:
        both.cap_units()
        rows = min(left.rows * right.cap, right.rows * left.cap) + left.rows * outer
        many = replace(left, rows=rows, declared=left.declared * right.declared, cap=left.cap * right.cap)
        many = replace(many, uniques=(), expected=max(left.expected, right.expected))
    elif outer and many is right:
        declared, cap = left.declared + right.declared - 1, left.cap + right.cap - 1
        many = replace(right, rows=left.rows + right.rows, uniques=(), declared=declared, cap=cap)
    tests = [each.sql if each in links else context.guarded(each, both) for each in conditions]
    # DuckDB cannot look up by a guarded test, and would try every pair of a unit's rows.
    tests += [
        f"IF({left.unit} = 0, NULL, {a.sql}) IS NOT DISTINCT FROM IF({right.unit} = 0, NULL, {b.sql})"
        for each, (a, b) in pairs.items()
        if each not in links
    ]
    on = " AND ".join([f"{left.unit} = {right.unit}", *tests, *(right.where if outer else ())])
    # DuckDB holds the second in memory.
    first, second = (right, left) if many.aliases == right.aliases else (left, right)
    word = "" if not outer else "LEFT" if first is left else "RIGHT"
    context.work += many.rows * (_PROBING + sum(each.cost for each in conditions)) + second.rows * _BUILDING
    return replace(
        both,
        sql=f"{first.sql} {word} JOIN {_bracketed(second)} ON {on}",
        where=(*left.where, *(() if outer else right.where)),
        rows=many.rows,
        declared=many.declared,
        cap=many.cap,
        alone=left.alone and right.alone,
        uniques=many.uniques,
        expected=many.expected,
    )


def joined(
    context: Context, left: Relation, right: Relation, conditions: Sequence[Term], side: str
) -> Relation:
    """`side` is LEFT, RIGHT, FULL, or blank for an inner join."""
    if side == "RIGHT" or (not side and right.is_private and not left.is_private):
        turned, count = joined(context, right, left, conditions, side and "LEFT"), len(right.columns)
        return replace(turned, columns=(*turned.columns[count:], *turned.columns[:count]))
    if not left.is_private and not right.is_private:
        return _open(context, left, right, conditions, side)
    if Level.NOISY in (left.level, right.level):
        raise noisy_in_private()
    if side == "FULL":
        raise refuse("FULL JOIN is not supported on people's rows. Use LEFT JOIN, or UNION ALL.")
    if not left.is_private:
        return replace(joined(context, left, right, conditions, ""), lacks_unmatched=True)
    return (_on_unit if right.is_private else _to_public)(context, left, right, conditions, outer=bool(side))


def crossed(context: Context, items: Sequence[Relation], conditions: list[Term]) -> Relation:
    """Tables listed with commas, in an order that follows their keys. Takes from `conditions`."""
    whole = next((item for item in items if item.is_private), items[0])
    taken, waiting = [whole], [item for item in items if item is not whole]

    def fit(item: Relation) -> bool:
        pairs = equalities(conditions, whole.aliases, item.aliases)
        return bool(linking(pairs) if item.is_private else pairs)

    while waiting:
        item = next(filter(fit, waiting), waiting[0])
        used = list(equalities(conditions, whole.aliases, item.aliases))
        conditions[:] = [each for each in conditions if each not in used]
        whole, waiting = (
            joined(context, whole, item, used, ""),
            [each for each in waiting if each is not item],
        )
        taken.append(item)
    columns = iter(whole.columns)
    parts = {id(item): [next(columns) for _ in item.columns] for item in taken}
    return replace(whole, columns=tuple(column for item in items for column in parts[id(item)]))
