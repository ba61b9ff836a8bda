"""Compiles a query: FROM, WHERE, GROUP BY, the list, and then DISTINCT, ORDER BY and LIMIT."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp

from release.privacy.sql import aggregates, clauses, froms, joins, logic, projections, subqueries, windows
from release.privacy.sql.casts import alike
from release.privacy.sql.expressions import Scope
from release.privacy.sql.grouping import Exact, Grouping, Measured
from release.privacy.sql.refusals import only, refuse, shown, unsupported
from release.privacy.sql.relations import Column, Context, Level, Relation, Select, conjuncts, filtered
from release.privacy.sql.terms import Term, is_linked
from release.privacy.sql.text import folded

_ENDING = ("with_", "order", "limit", "offset")
_CLAUSES = ("expressions", "from_", "joins", "where", "group", "having", "qualify", "distinct", "windows")
Item = exp.Expr | Column


@dataclass
class _Named:
    """A query of a WITH. One of private rows is compiled at each mention, as a scan of its own."""

    compile: Callable[[], Select]
    columns: list[str]
    kept: Select | None = None

    def select(self) -> Select:
        select = self.kept or self.compile()
        self.kept = select if select.inner.level is Level.NOISY else None
        return select


@dataclass(frozen=True)
class Compiler:
    context: Context
    named: Mapping[str, _Named] = field(default_factory=dict)

    def query(self, node: exp.Expr, outer: subqueries.Outer | None = None) -> Select:
        self.context.step()
        compiler = self._with(node.args["with_"]) if node.args.get("with_") else self
        if isinstance(node, exp.Select):
            return compiler._select(node, outer)
        if isinstance(node, exp.Values):
            only(node, "expressions", "alias")
            lists = [[*map(self.scope([]).value, each.expressions or [each])] for each in node.expressions]
            return projections.values(self.context, lists)
        if isinstance(node, exp.Subquery | exp.Paren):
            only(node, "this", "alias", *_ENDING)
            if not any(map(node.args.get, _ENDING[1:])):
                return compiler.query(node.this, outer)
            return compiler._ended(node, compiler.query(node.this), distinct=False)
        if not isinstance(node, exp.SetOperation):
            raise unsupported(node)
        only(node, "this", "expression", "distinct", *_ENDING)
        is_union, distinct = node.key == "union", bool(node.args.get("distinct"))
        if not (is_union or distinct):
            raise unsupported(f"{node.key.upper()} ALL")
        both = projections.combined(self.context, node.key, [*map(compiler.query, clauses.operands(node))])
        return compiler._ended(node, both, distinct=is_union and distinct)

    def _with(self, clause: exp.With) -> "Compiler":
        only(clause, "expressions")
        compiler = self
        for each in clause.expressions:
            named = _Named(partial(compiler.query, each.this), each.alias_column_names)
            compiler = replace(compiler, named={**compiler.named, folded(each.alias): named})
        return compiler

    def scope(self, relations: Sequence[Relation], outer: subqueries.Outer | None = None) -> Scope:
        columns = [column for relation in relations for column in relation.columns]
        private = any(relation.is_private for relation in relations)
        scope = Scope(self.context, columns, partial(subqueries.term, self.query), private)
        return replace(scope, outer=outer.scope, borrowed=outer.borrowed) if outer else scope

    def _rows(
        self, node: exp.Select, outer: subqueries.Outer | None, aliases: Mapping[str, exp.Expr]
    ) -> Relation:
        first = node.args.get("from_")
        items, tests = froms.items(
            self, first and first.this, node.args.get("joins") or [], is_inner=bool(outer)
        )
        scope = replace(self.scope(items, outer), aliases=aliases)
        tests += [node.args["where"].this] if node.args.get("where") else []
        conditions = [each for test in tests for each in conjuncts(logic.truth(scope.term(test)))]
        rows = joins.crossed(self.context, items, conditions)
        if outer:
            rows = outer.met(self.context, rows, conditions)
        return filtered(self.context, rows, conditions)

    def _select(self, node: exp.Select, outer: subqueries.Outer | None) -> Select:
        only(node, *_CLAUSES, *_ENDING)
        context, since = self.context, self.context.work
        aliases = clauses.aliases(node)
        rows = self._rows(node, outer, aliases)
        names, items = zip(*_items(node, rows), strict=True)
        scope = replace(self.scope([rows], outer), aliases=aliases)
        qualify, having = clauses.qualification(node), node.args.get("having")
        distinct = bool(node.args.get("distinct")) and not node.args["distinct"].args.get("on")
        order = [] if distinct or not node.args.get("order") else node.args["order"].expressions

        grouping: Grouping | None = None
        grouped = [*node.expressions, *order, *filter(None, [having, qualify])]
        if node.args.get("group") or having or any(map(aggregates.is_in, grouped)):
            scope = replace(scope, asked={})
            keys, sets = _keys(node, scope, items, grouped)
            local = rows.confined or all(is_linked([keys[place] for place in each]) for each in sets)
            if rows.is_private and not local:
                grouping = Measured(context, rows, keys, sets, since)
            else:
                grouping = Exact(context, rows, keys, sets)
            scope = replace(scope, grouping=grouping, after=grouping.relation().is_private)

        named = {folded(each.name): each for each in node.args.get("windows") or []}
        listing = replace(scope, frame=(grouping.relation() if grouping else rows, named))
        terms = [_term(listing, item) for item in items]
        sorting = [
            windows.sort_key(_sorted_by(each.this, names, terms, listing.term), each) for each in order
        ]
        terms += [key for key, _ in sorting] + ([logic.truth(listing.term(qualify))] if qualify else [])
        if grouping:
            tests = [*conjuncts(grouping.settled(logic.truth(scope.term(having.this))))] if having else []
            terms = [*map(grouping.settled, terms)]
            rows = filtered(context, grouping.finished(), tests)
        if qualify:
            rows, terms = projections.qualified(context, rows, terms[:-1], terms[-1])
        terms, keys = terms[: len(names)], terms[len(names) :]
        if distinct:
            return self._ended(node, projections.projected(context, rows, names, terms), distinct=True)
        sorting = [(key, way) for key, (_, way) in zip(keys, sorting, strict=True)]
        return projections.projected(context, rows, names, terms, sorting, clauses.limits(node))

    def _ended(self, node: exp.Expr, select: Select, *, distinct: bool) -> Select:
        """ORDER BY and LIMIT over a whole query, which see only its columns."""
        if not (distinct or any(map(node.args.get, _ENDING[1:]))):
            return select
        rows, terms = projections.opened(self.context, select)
        written = [item.unalias() for item in node.expressions] if isinstance(node, exp.Select) else []

        def find(key: exp.Expr) -> Term:
            is_listed = key in written and len(written) == len(terms)
            return terms[written.index(key)] if is_listed else self.scope([rows]).term(key)

        order = node.args["order"].expressions if node.args.get("order") else []
        sorting = [windows.sort_key(_sorted_by(each.this, select.names, terms, find), each) for each in order]
        if distinct:
            grouping = projections.distinct(self.context, rows, terms)
            rows, terms = grouping.finished(), grouping.outputs
            sorting = [(grouping.settled(key), way) for key, way in sorting]
        return projections.projected(self.context, rows, select.names, terms, sorting, clauses.limits(node))


def _items(node: exp.Select, rows: Relation) -> list[tuple[str, Item]]:
    items: list[tuple[str, Item]] = []
    for item in node.expressions:
        star = item.this if isinstance(item, exp.Column) else item
        if not isinstance(star, exp.Star):
            items.append((clauses.name_of(item), item.unalias()))
            continue
        only(star)
        table = folded(item.table) if isinstance(item, exp.Column) else ""
        columns = [each for each in rows.columns if (each.table == table if table else not each.shadowed)]
        if not columns:
            raise refuse("There is no column “%(name)s”.", name=shown(item))
        items += [(each.name, each) for each in columns if each.is_usable]
        if len(items) > clauses.MAX_COLUMNS:
            break
    if not 0 < len(items) <= clauses.MAX_COLUMNS:
        raise refuse("Select from 1 to %(limit)s columns.", limit=f"{clauses.MAX_COLUMNS:,}")
    return items


def _dependent(scope: Scope, keys: Sequence[Term], nodes: Sequence[exp.Expr]) -> list[Term]:
    """The columns that these name, of tables whose primary keys are among the keys."""
    given = {(key.alias, key.field.name) for key in keys if key.field}
    found = []
    for node in (column for each in nodes for column in aggregates.columns_outside(each)):
        if (column := scope.find(node.name, node.table)) and (term := column.term()).origin:
            scan = term.origin[0]
            own = {(scan.alias, name) for name in scan.source.schema.primary_key}
            found += [term] * bool(term.alias == scan.alias and own and own <= given)
    return found


def _keys(
    node: exp.Select, scope: Scope, items: Sequence[Item], grouped: Sequence[exp.Expr]
) -> tuple[list[Term], list[tuple[int, ...]]]:
    if not node.args.get("group"):
        return [], [()]
    keys: dict[str, Term] = {}
    sets = []
    for listed in clauses.grouping_sets(node.args["group"], node.expressions):
        places = [clauses.position(each, len(items)) for each in listed]
        own = [
            _term(scope, each if at is None else items[at]) for each, at in zip(listed, places, strict=True)
        ]
        own = [alike([key])[0] for key in own + _dependent(scope, own, grouped)]
        keys |= {key.sql: key for key in own}
        wanted = {key.sql for key in own}
        sets.append(tuple(place for place, sql in enumerate(keys) if sql in wanted))
    return list(keys.values()), sets


def _term(scope: Scope, item: Item) -> Term:
    if isinstance(item, Column):
        return item.term()
    # In SUM(x) AS x, the first x is the column.
    others = {alias: node for alias, node in scope.aliases.items() if node is not item}
    return replace(scope, aliases=others).term(item)


def _sorted_by(
    node: exp.Expr, names: Sequence[str], terms: Sequence[Term], otherwise: Callable[[exp.Expr], Term]
) -> Term:
    if (at := clauses.position(node, len(terms))) is not None:
        return terms[at]
    known = [*map(folded, names)] if isinstance(node, exp.Column) and not node.table else []
    return terms[known.index(folded(node.name))] if folded(node.name) in known else otherwise(node)
