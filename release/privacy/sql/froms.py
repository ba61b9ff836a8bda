"""A FROM clause, from its syntax."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlglot import exp

from release.privacy.sql import joins, logic, projections
from release.privacy.sql.refusals import only, refuse, unsupported
from release.privacy.sql.relations import Column, Level, Relation, Select, conjuncts, derived, scanned
from release.privacy.sql.sources import Catalogue, Source
from release.privacy.sql.terms import constant
from release.privacy.sql.text import folded

if TYPE_CHECKING:
    from release.privacy.sql.selects import Compiler

_MAX_SERIES = 1000


def _source(catalogue: Catalogue, name: str) -> Source:
    alike_named = [source for each, source in catalogue.items() if folded(each) == folded(name)]
    if name not in catalogue and len(alike_named) != 1:
        raise refuse("There is no table “%(name)s” that you may ask about.", name=name[:100])
    return catalogue.get(name) or alike_named[0]


def _series(compiler: "Compiler", node: exp.Table) -> Select:
    ends = [compiler.scope([]).term(each).value for each in node.this.expressions]
    if len(ends) in (2, 3) and all(isinstance(each, float) and each % 1 == 0 for each in ends):
        first, last, step = map(int, [*ends, 1][:3])
        if step > 0 and 0 <= (last - first) // step < _MAX_SERIES:
            select = projections.values(
                compiler.context, [[constant(at)] for at in range(first, last + 1, step)]
            )
            return replace(select, names=(node.alias or "generate_series",))
    raise refuse(
        "GENERATE_SERIES takes whole numbers, and gives from 1 to %(limit)s.", limit=f"{_MAX_SERIES:,}"
    )


def _table(compiler: "Compiler", node: exp.Expr) -> Relation:
    context, renamed = compiler.context, node.alias_column_names
    if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table):
        only(node, "this")
        return functools.reduce(
            lambda left, each: _join(compiler, left, _joined(compiler, each), each),
            node.this.args.get("joins") or [],
            _table(compiler, node.this),
        )
    if isinstance(node, exp.Subquery | exp.Values):
        return derived(context, compiler.query(node), node.alias, renamed)
    if not isinstance(node, exp.Table):
        raise unsupported(node)
    # Only a table that opens a bracket has joins, which were read above.
    only(
        node,
        "this",
        "alias",
        *["db"] * (node.db.lower() == "public"),
        *["joins"] * isinstance(node.parent, exp.Subquery),
    )
    if isinstance(node.this, exp.Anonymous) and node.this.name.lower() == "generate_series":
        return derived(context, _series(compiler, node), node.alias, renamed)
    if not isinstance(node.this, exp.Identifier):
        raise unsupported(node)
    if not node.db and (named := compiler.named.get(folded(node.name))):
        return derived(context, named.select(), node.alias_or_name, renamed or named.columns)
    if renamed:
        raise unsupported(node.args["alias"])
    return scanned(context, _source(context.catalogue, node.name), node.alias_or_name)


def _merged(both: Relation, places: Sequence[tuple[int, int]], side: str) -> Relation:
    """USING shows each pair of columns as one, and first."""

    def one(first: Column, second: Column) -> Column:
        if side == "FULL":
            return replace(first, table="", term=lambda: logic.coalesce(first.term(), second.term()))
        return replace(second if side == "RIGHT" else first, table="")

    hidden = {place for pair in places for place in pair}
    rest = (replace(each, shadowed=True) if at in hidden else each for at, each in enumerate(both.columns))
    return replace(both, columns=(*(one(both.columns[a], both.columns[b]) for a, b in places), *rest))


def _join(compiler: "Compiler", left: Relation, right: Relation, node: exp.Join) -> Relation:
    """This ON sees no outer query, so that a subquery meets it in one place."""
    scopes = [compiler.scope([side]) for side in (left, right)]
    shared = [each.name for each in node.args.get("using") or []]
    if node.method:
        shared = [each.name for each in right.columns if not each.shadowed and scopes[0].find(each.name)]
    tests = [compiler.scope([left, right]).term(node.args["on"])] if node.args.get("on") else []
    places = []
    for name in shared:
        first, second = (scope.find(name) for scope in scopes)
        if first is None or second is None:
            raise scopes[first is not None].missing(name)
        tests.append(logic.compare("=", first.term(), second.term()))
        places.append((left.columns.index(first), len(left.columns) + right.columns.index(second)))
    conditions = [each for test in tests for each in conjuncts(logic.truth(test))]
    return _merged(joins.joined(compiler.context, left, right, conditions, node.side), places, node.side)


def _joined(compiler: "Compiler", node: exp.Join) -> Relation:
    only(node, "this", "on", "using", "side", "kind", "method")
    if node.kind not in ("", "INNER", "OUTER", "CROSS") or node.method not in ("", "NATURAL"):
        raise unsupported(f"{node.method or node.kind} JOIN")
    return _table(compiler, node.this)


def items(
    compiler: "Compiler", first: exp.Expr | None, joined: Sequence[exp.Join], *, is_inner: bool
) -> tuple[list[Relation], list[exp.Expr]]:
    """The tables that are yet to be joined, and tests to add to WHERE.

    An inner join's ON is left to WHERE if it may name an outer query, or a table before a comma.
    """
    if first is None:
        alias = compiler.context.alias()
        sql, row = f"(SELECT 0 AS r) AS {alias}", f"{alias}.r"
        found = [Relation(sql, Level.PUBLIC, (), row, (row,), 1, aliases=frozenset([alias]))]
    else:
        found = [_table(compiler, first)]
    tests = [each.args["on"] for each in joined if each.args.get("on")]
    is_plain = not any(each.args.get(key) for each in joined for key in ("using", "side", "method"))
    if is_plain and (is_inner or len(tests) < len(joined)):
        return [*found, *(_joined(compiler, each) for each in joined)], tests
    for each in joined:
        right = _joined(compiler, each)
        if any(map(each.args.get, ("on", "using", "side", "method", "kind"))):
            right = _join(compiler, found.pop(), right, each)
        found.append(right)
    return found, []
