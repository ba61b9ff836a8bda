"""Compiles a query: FROM, WHERE, GROUP BY, the list, and then DISTINCT, ORDER BY and LIMIT."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp

from release.privacy.sql import aggregates, clauses, joins, logic, subqueries, windows
from release.privacy.sql.casts import alike
from release.privacy.sql.expressions import Scope
from release.privacy.sql.grouping import Exact, Grouping, Measured
from release.privacy.sql.refusals import only, refuse, shown, unsupported
from release.privacy.sql.relations import (
    Column,
    Context,
    Level,
    Relation,
    Select,
    conjuncts,
    derived,
    filtered,
    scanned,
)
from release.privacy.sql.sources import Source
from release.privacy.sql.terms import Term, Type, either, is_linked
from release.privacy.sql.text import folded

_ENDING = ("with_", "order", "limit", "offset")
_NOTHING = Relation(
    "(SELECT 0 AS r) AS t0", Level.PUBLIC, (), "t0.r", ("t0.r",), 1, aliases=frozenset(["t0"])
)
Order = list[tuple[Term, str]]


def find_table(catalogue: Mapping[str, Source], name: str) -> Source | None:
    alike_named = [source for each, source in catalogue.items() if folded(each) == folded(name)]
    return catalogue.get(name) or (alike_named[0] if len(alike_named) == 1 else None)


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
        if isinstance(node, exp.Subquery | exp.Paren) and not any(map(node.args.get, _ENDING[1:])):
            only(node, "this", "alias", "with_")
            return compiler.query(node.this, outer)
        if isinstance(node, exp.Subquery):
            only(node, "this", "alias", *_ENDING)
            return compiler._ended(node, compiler.query(node.this), distinct=False)
        if type(node) is not exp.Union:
            raise unsupported(node.key.upper())
        only(node, "this", "expression", "distinct", *_ENDING)
        both = compiler._union(compiler.query(node.this), compiler.query(node.expression))
        return compiler._ended(node, both, distinct=bool(node.args.get("distinct")))

    def _with(self, clause: exp.With) -> "Compiler":
        only(clause, "expressions")
        compiler = self
        for each in clause.expressions:
            named = _Named(partial(compiler.query, each.this), each.alias_column_names)
            compiler = replace(compiler, named={**compiler.named, folded(each.alias): named})
        return compiler

    def _scope(self, relations: Sequence[Relation], outer: subqueries.Outer | None) -> Scope:
        columns = [column for relation in relations for column in relation.columns]
        private = any(relation.is_private for relation in relations)
        scope = Scope(self.context, columns, partial(subqueries.term, self.query), private)
        return replace(scope, outer=outer.scope, borrowed=outer.borrowed) if outer else scope

    def _table(self, node: exp.Expr) -> Relation:
        if isinstance(node, exp.Subquery) and not isinstance(node.this, exp.Table):
            return derived(self.context, self.query(node), node.alias, node.alias_column_names)
        if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
            raise unsupported(node)
        only(node, "this", "alias")
        if named := self.named.get(folded(node.name)):
            return derived(
                self.context, named.select(), node.alias_or_name, node.alias_column_names or named.columns
            )
        if node.alias_column_names:
            raise unsupported(node.args["alias"])
        if (source := find_table(self.context.catalogue, node.name)) is None:
            raise refuse("There is no table “%(name)s” that you may ask about.", name=node.name[:100])
        return scanned(self.context, source, node.alias_or_name)

    def _join(self, left: Relation, right: Relation, node: exp.Join) -> Relation:
        """ON sees no outer query, so that a subquery meets it in one place."""
        shared = [each.name for each in node.args.get("using") or []]
        if node.method:
            shared = [each.name for each in right.columns if self._scope([left], None).find(each.name)]
        tests = [self._scope([left, right], None).term(node.args["on"])] if node.args.get("on") else []
        hidden = []
        for name in shared:
            first, second = (self._scope([side], None).find(name) for side in (left, right))
            if first is None or second is None:
                raise refuse("There is no column “%(name)s”.", name=name[:100])
            pair = [replace(first, table="a", name="x"), replace(second, table="b", name="x")]
            scope = replace(self._scope([left, right], None), columns=pair)
            tests.append(scope.term(exp.column("x", "a").eq(exp.column("x", "b"))))
            hidden.append([*left.columns, *right.columns].index(first if node.side == "RIGHT" else second))
        if shared and node.side == "FULL":
            raise unsupported("FULL JOIN … USING")
        conditions = [each for test in tests for each in conjuncts(logic.truth(test))]
        both = joins.joined(self.context, left, right, conditions, node.side)
        columns = (
            replace(each, shadowed=True) if at in hidden else each for at, each in enumerate(both.columns)
        )
        return replace(both, columns=tuple(columns))

    def _rows(
        self, node: exp.Select, outer: subqueries.Outer | None, aliases: Mapping[str, exp.Expr]
    ) -> Relation:
        items = [self._table(node.args["from_"].this) if node.args.get("from_") else _NOTHING]
        for each in node.args.get("joins") or []:
            only(each, "this", "on", "using", "side", "kind", "method")
            if each.kind not in ("", "INNER", "OUTER", "CROSS") or each.method not in ("", "NATURAL"):
                raise unsupported(f"{each.method or each.kind} JOIN")
            right = self._table(each.this)
            is_open = each.kind == "CROSS" and not (right.is_private or items[-1].is_private)
            if is_open or any(map(each.args.get, ("on", "using", "side", "method"))):
                items[-1] = self._join(items[-1], right, each)
            else:
                items.append(right)
        conditions = []
        if where := node.args.get("where"):
            conditions = list(
                conjuncts(logic.truth(replace(self._scope(items, outer), aliases=aliases).term(where.this)))
            )
        rows = joins.crossed(self.context, items, conditions)
        if outer:
            rows = outer.met(self.context, rows, conditions)
        return filtered(self.context, rows, conditions)

    def _items(self, node: exp.Select, rows: Relation) -> list[tuple[str, exp.Expr | Column]]:
        items: list[tuple[str, exp.Expr | Column]] = []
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
        if not 0 < len(items) <= clauses.MAX_COLUMNS:
            raise refuse("Select from 1 to %(limit)s columns.", limit=f"{clauses.MAX_COLUMNS:,}")
        return items

    def _keys(
        self, node: exp.Select, scope: Scope, items: Sequence[exp.Expr | Column]
    ) -> tuple[list[Term], list[tuple[int, ...]]]:
        if not node.args.get("group"):
            return [], [()]
        keys: dict[str, Term] = {}
        sets = []
        for listed in clauses.grouping_sets(node.args["group"], node.expressions):
            places = set()
            for each in listed:
                at = clauses.position(each, len(items))
                key = _term(scope, each if at is None else items[at])
                places.add(list(keys | {key.sql: key}).index(key.sql))
                keys.setdefault(key.sql, alike([key])[0])
            sets.append(tuple(sorted(places)))
        if len(keys) > clauses.MAX_KEYS:
            raise refuse(
                "That makes too many cells. Group by at most %(limit)s columns.", limit=clauses.MAX_KEYS
            )
        return list(keys.values()), sets

    def _select(self, node: exp.Select, outer: subqueries.Outer | None) -> Select:
        only(
            node, "expressions", "from_", "joins", "where", "group", "having", "distinct", "windows", *_ENDING
        )
        if distinct := node.args.get("distinct"):
            only(distinct)
        context, since = self.context, self.context.work
        aliases = {folded(item.alias): item.this for item in node.expressions if isinstance(item, exp.Alias)}
        rows = self._rows(node, outer, aliases)
        confined = bool(outer and outer.confined)
        names, items = zip(*self._items(node, rows), strict=True)
        scope = replace(self._scope([rows], outer), aliases=aliases, confined=confined)
        order = [] if distinct or not node.args.get("order") else node.args["order"].expressions
        having = node.args.get("having")

        grouping: Grouping | None = None
        if node.args.get("group") or having or any(map(aggregates.is_in, [*node.expressions, *order])):
            keys, sets = self._keys(node, scope, items)
            local = confined or all(is_linked([keys[place] for place in each]) for each in sets)
            if rows.is_private and not local:
                grouping = Measured(context, rows, keys, sets, since)
            else:
                grouping = Exact(context, rows, keys, sets)
            scope = replace(scope, grouping=grouping, after=grouping.relation().is_private)

        named = {folded(each.name): each for each in node.args.get("windows") or []}
        listing = replace(scope, frame=(grouping.relation() if grouping else rows, named))
        terms = [_term(listing, item, name) for name, item in zip(names, items, strict=True)]
        sorting = [
            windows.sort_key(_sorted_by(each.this, names, terms, listing.term), each) for each in order
        ]
        tests = list(conjuncts(logic.truth(scope.term(having.this)))) if having else []
        if grouping:
            terms, tests = (list(map(grouping.settled, each)) for each in (terms, tests))
            sorting = [(grouping.settled(key), way) for key, way in sorting]
            rows = filtered(context, grouping.finished(), tests)
        if not distinct:
            return _projected(context, rows, names, terms, sorting, clauses.limits(node), confined=confined)
        every = _projected(context, rows, names, terms, [], (0, None), confined=confined)
        return self._ended(node, every, distinct=True, confined=confined)

    def _union(self, first: Select, second: Select) -> Select:
        left, right = sides = [derived(self.context, each) for each in (first, second)]
        if len(first.terms) != len(second.terms):
            raise refuse("Both sides of a UNION must have the same number of columns.")
        if left.is_private != right.is_private:
            raise refuse("UNION cannot mix people's rows with other rows. Sum up each side first.")
        if left.kind != right.kind:
            raise joins.other_kind()
        pairs = [alike([a.term(), b.term()]) for a, b in zip(left.columns, right.columns, strict=True)]
        blocks = []
        for at, side in enumerate(sides):
            listed = [f"{pair[at].sql} AS c{place}" for place, pair in enumerate(pairs)]
            listed += [f"HASH({at}, {side.row}) AS r", f"{at} AS s", f"{side.order[0]} AS o"]
            blocks.append(f"SELECT {', '.join(listed + [f'{side.unit} AS u'] * side.is_private)} {side.body}")
        alias = self.context.alias()
        terms = [
            Term(
                f"{alias}.c{place}",
                a.type,
                figure=a.figure or b.figure,
                key=a.key if a.key == b.key else None,
                name=a.name,
                **either([a, b]),
            )
            for place, (a, b) in enumerate(pairs)
        ]
        rows = Relation(
            f"({' UNION ALL '.join(blocks)}) AS {alias}",
            max(left.level, right.level),
            (),
            f"{alias}.r",
            (f"{alias}.s", f"{alias}.o"),
            left.rows + right.rows,
            scans=(*left.scans, *right.scans),
            is_picked=left.is_picked or right.is_picked,
            unit=f"{alias}.u" if left.is_private else "",
            kind=left.kind,
            declared=left.declared + right.declared,
            cap=left.cap + right.cap,
            expected=left.expected + right.expected,
        )
        return _projected(self.context, rows, first.names, terms, [], (0, None), confined=False)

    def _ended(self, node: exp.Expr, select: Select, *, distinct: bool, confined: bool = False) -> Select:
        """ORDER BY and LIMIT over a whole query, which see only its columns."""
        rows = derived(self.context, select)
        scope, terms = self._scope([rows], None), [each.term() for each in rows.columns]
        written = [item.unalias() for item in node.expressions] if isinstance(node, exp.Select) else []

        def find(key: exp.Expr) -> Term:
            return terms[written.index(key)] if key in written[: len(terms)] else scope.term(key)

        order = node.args["order"].expressions if node.args.get("order") else []
        sorting = [windows.sort_key(_sorted_by(each.this, select.names, terms, find), each) for each in order]
        if distinct:
            if rows.is_private and not (confined or is_linked(terms)):
                raise refuse(
                    "Which values anybody has is not released. In place of DISTINCT, write GROUP BY with COUNT(*)."
                )
            grouping = Exact(self.context, rows, terms, [tuple(range(len(terms)))])
            rows, terms = grouping.finished(), grouping.outputs
            sorting = [(grouping.settled(key), way) for key, way in sorting]
        return _projected(
            self.context, rows, select.names, terms, sorting, clauses.limits(node), confined=confined
        )


def _term(scope: Scope, item: exp.Expr | Column, name: str = "") -> Term:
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
    if (
        isinstance(node, exp.Column)
        and not node.table
        and folded(node.name) in (known := [*map(folded, names)])
    ):
        return terms[known.index(folded(node.name))]
    return otherwise(node)


def _projected(
    context: Context,
    rows: Relation,
    names: Sequence[str],
    terms: Sequence[Term],
    sorting: Order,
    limits: tuple[int, int | None],
    *,
    confined: bool,
) -> Select:
    (skipped, most), private = limits, rows.is_private
    cut = bool(skipped) or most is not None
    if private and cut and not confined:
        raise refuse(
            "LIMIT on people's rows lets one person push out another. Put it after GROUP BY, or use "
            "ROW_NUMBER() OVER (PARTITION BY the unit …)."
        )
    terms = [alike([term])[0] if term.type is Type.NULL else term for term in terms]
    everything = [*terms, *(key for key, _ in sorting)]
    windowed = any(term.has_summary for term in everything)
    context.work += rows.rows * (
        sum(term.cost for term in everything) + windows.SORTING * (cut or not private)
    )
    listed = [f"{term.sql} AS c{place}" for place, term in enumerate(terms)] + [f"{rows.row} AS r"]
    listed += [f"{rows.unit} AS u"] * private
    plain = f"SELECT {', '.join(listed)} "
    if private and not cut:
        sql = f"{plain}, 0 AS o {rows.body}"
    else:
        keys = [(key.sql, way) for key, way in sorting] + [
            (each, "") for each in (() if private else rows.order)
        ]
        hidden = "".join(f", {key} AS s{place}" for place, (key, _) in enumerate(keys))
        order = ", ".join([*(f"s{place} {way}" for place, (_, way) in enumerate(keys)), "r"])
        sql = f"SELECT *, ROW_NUMBER() OVER (ORDER BY {order}) AS o FROM ({plain}{hidden} {rows.body})"
        sql += f" QUALIFY o > {skipped}" * cut + (f" AND o <= {skipped + most}" if most is not None else "")
    by_noise = {each.sql for each in rows.conditions if each.figure}
    kept = rows.where if windowed else tuple(each for each in rows.where if each not in by_noise)
    noisy = any(term.figure for term in everything)
    inner = replace(
        rows,
        level=max(rows.level, Level.NOISY) if noisy else rows.level,
        rows=rows.rows if most is None else min(rows.rows, most),
        open=() if cut or windowed else rows.open,
        is_picked=rows.is_picked or (cut and any(key.figure for key, _ in sorting)),
    )
    return Select(sql, tuple(names), tuple(terms), inner, plain + replace(rows, where=kept).body)
