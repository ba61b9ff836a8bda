"""The parts of a SELECT that only rearrange its syntax: its list, its grouping sets and its limits."""

import itertools
from collections.abc import Sequence

from sqlglot import exp

from release.privacy.sql import aggregates
from release.privacy.sql.refusals import only, refuse, shown, unsupported
from release.privacy.sql.text import folded

MAX_SETS, MAX_COLUMNS = 64, 1000
_OF_ITS_OWN = ("distinct", "by_name", "with_", "order", "limit", "offset", "on", "side", "kind")
Sets = list[list[exp.Expr]]


def bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def name_of(item: exp.Expr) -> str:
    """Its alias, its column's name, or else as it was written."""
    if isinstance(item, exp.Alias):
        return item.alias
    return bare(item).name if isinstance(bare(item), exp.Column) else shown(item)


def aliases(node: exp.Select) -> dict[str, exp.Expr]:
    """As in PostgreSQL, COUNT(*) with no alias goes by "count"."""
    plain = (item for item in node.expressions if isinstance(item, exp.Anonymous) and aggregates.is_in(item))
    named = (item for item in node.expressions if isinstance(item, exp.Alias))
    return {folded(item.name): item for item in plain} | {folded(item.alias): item.this for item in named}


def position(node: exp.Expr, count: int) -> int | None:
    """From 0, if the node is a number."""
    if not (isinstance(node, exp.Literal) and node.is_int):
        return None
    if not 1 <= int(node.name) <= count:
        raise refuse("The SELECT has no column number %(number)s.", number=node.name[:20])
    return int(node.name) - 1


def _listed(node: exp.Expr) -> list[exp.Expr]:
    return list(node.expressions) if isinstance(node, exp.Tuple) else [bare(node)]


def _too_many(count: int) -> None:
    if count > MAX_SETS:
        raise refuse("GROUP BY may make at most %(limit)s grouping sets.", limit=MAX_SETS)


def _sets(node: exp.Expr) -> Sets:
    if isinstance(node, exp.GroupingSets):
        return [each for inner in node.expressions for each in _sets(inner)]
    if not isinstance(node, exp.Rollup | exp.Cube):
        return [_listed(node)]
    items, sizes = [_listed(each) for each in node.expressions], range(len(node.expressions), -1, -1)
    if isinstance(node, exp.Rollup):
        chosen: Sequence[Sequence[list[exp.Expr]]] = [items[:size] for size in sizes]
    else:
        _too_many(2 ** len(items))
        chosen = [each for size in sizes for each in itertools.combinations(items, size)]
    return [list(itertools.chain(*each)) for each in chosen]


def grouping_sets(clause: exp.Expr, items: Sequence[exp.Expr]) -> Sets:
    only(clause, "expressions", "all", "rollup", "cube", "grouping_sets")
    listed = list(clause.expressions)
    if clause.args.get("all") and not listed:
        listed = [exp.Literal.number(at + 1) for at, item in enumerate(items) if not aggregates.is_in(item)]
    for further in (
        each for key in ("rollup", "cube", "grouping_sets") for each in clause.args.get(key) or []
    ):
        # MySQL's WITH ROLLUP has no list of its own.
        copies = [each.copy() for each in listed]
        listed = [*listed, further] if further.expressions else [type(further)(expressions=copies)]
    found: Sets = [[]]
    for node in listed:
        choices = _sets(node)
        _too_many(len(found) * len(choices))
        found = [[*each, *choice] for each in found for choice in choices]
    return found


def _whole(node: exp.Expr | None) -> int:
    if not (isinstance(node, exp.Literal) and node.is_int and len(node.name) < 18):
        raise refuse("LIMIT and OFFSET take a whole number.")
    return int(node.name)


def limits(query: exp.Expr) -> tuple[int, int | None]:
    """The rows to skip, and the most to give."""
    limit, offset = query.args.get("limit"), query.args.get("offset")
    skipped = _whole(offset.expression) if offset else 0
    if limit is None or shown(limit.expression).upper() in ("ALL", "NULL"):
        return skipped, None
    options = limit.args.get("limit_options")
    if options and (options.args.get("percent") or options.args.get("with_ties")):
        raise unsupported(limit)
    only(limit, "expression", "count", "direction", "limit_options")
    count = (
        limit.args.get("count") or exp.Literal.number(1) if isinstance(limit, exp.Fetch) else limit.expression
    )
    return skipped, _whole(count)


def qualification(node: exp.Select) -> exp.Expr | None:
    """The test of QUALIFY, or the one that DISTINCT ON stands for."""
    qualify, distinct = node.args.get("qualify"), node.args.get("distinct")
    if not (on := distinct and distinct.args.get("on")):
        return qualify and qualify.this
    if qualify:
        raise unsupported("QUALIFY")

    def meant(key: exp.Expr) -> exp.Expr:
        at = position(key, len(node.expressions))
        return (key if at is None else node.expressions[at].unalias()).copy()

    order = node.args.get("order") and node.args["order"].copy()
    for each in order.expressions if order else ():
        each.set("this", meant(each.this))
    number = exp.Anonymous(this="ROW_NUMBER", expressions=[])
    return exp.Window(this=number, partition_by=[*map(meant, _listed(on))], order=order).eq(1)


def operands(node: exp.SetOperation) -> list[exp.Expr]:
    """All those of a run of UNION ALL, which would otherwise nest."""
    found = [node.expression]
    while node.key == node.this.key == "union" and not any(map(node.this.args.get, _OF_ITS_OWN)):
        node = node.this
        found.append(node.expression)
    if node.key == "intersect" and node.this.key in ("union", "except"):
        raise refuse("Put brackets around the two sides of INTERSECT, to say which comes first.")
    return [node.this, *reversed(found)]
