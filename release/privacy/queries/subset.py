"""The SQL that `datasets/{slug}/queries` takes: what a batch of JSON queries can say, read into one."""

from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from gateway.errors import Invalid
from release.privacy.filters import NothingPasses, Where
from release.privacy.queries import conditions, reading
from release.privacy.queries.query import MAX_GROUP_COLUMNS, MAX_QUERIES, Query, parse
from release.privacy.sql import aggregates, text
from release.privacy.sql.clauses import bare
from release.privacy.sql.refusals import Unsupported, only, refuse, shown, too_complex, unsupported
from release.tables.schema import Field, Kind, Schema

Spec = dict[str, Any]

_STATISTICS = {"sum": "sum", "avg": "mean", "median": "median", "mode": "mode"}
_STATISTICS |= dict.fromkeys(("variance", "var_pop", "variance_pop"), "variance")
_QUANTILES = ("quantile", "percentile_cont", "percentile_disc")
_COMPARISONS = {exp.EQ: "in", exp.NEQ: "not_in", exp.GT: "gt", exp.GTE: "gte", exp.LT: "lt", exp.LTE: "lte"}
_MIRRORED = {"gt": "lt", "gte": "lte", "lt": "gt", "lte": "gte"}
_OPPOSITE = {"in": "not_in", "gt": "lte", "gte": "lt", "is_null": "not_null"}
_OPPOSITE |= {second: first for first, second in _OPPOSITE.items()}
_PARTS = {"year": "year", "quarter": "quarter_of_year", "month": "month_of_year", "isodow": "weekday"}


def parse_sql(schema: Schema, sql: str, table: str) -> list[Query]:
    """One query for each aggregate, in the order of the SELECT list."""
    headings = [each for field in schema.fields for each in (field.name, field.label)]
    with reading.about("sql"):
        try:
            select = text.parse(text.spelled(sql, [table], headings))
            return [parse(schema, spec) for spec in _specs(_Reader(schema, _names(select, table)), select)]
        except Unsupported as beyond:
            raise _beyond(beyond) from None
        except RecursionError:
            raise too_complex() from None


def _beyond(refusal: Invalid) -> Invalid:
    return refuse(
        "%(reason)s Send it to POST sql, or type it in the SQL page, which take far more.",
        reason=refusal.message,
    )


def _names(select: Any, slug: str) -> set[str]:
    """Those that the one table goes by."""
    if not isinstance(select, exp.Select):
        raise unsupported(select.key.upper())
    only(select, "expressions", "from_", "where", "group", "order", "limit")
    table, names = (
        select.args["from_"].this if select.args.get("from_") else None,
        {text.folded(slug), "data"},
    )
    if table and (not isinstance(table, exp.Table) or table.alias_column_names):
        raise unsupported(table)
    if not table or not isinstance(table.this, exp.Identifier) or text.folded(table.name) not in names:
        raise refuse("Select FROM “%(table)s”, or FROM data.", table=slug)
    only(table, "this", "alias")
    return names | {text.folded(table.alias)}


def _call(node: Any) -> tuple[str, list[Any]]:
    return (node.name.lower(), node.expressions) if isinstance(node, exp.Anonymous) else ("", [])


def _literal(node: Any) -> str:
    """A constant as text, which its column then reads."""
    name, args = _call(node := bare(node))
    if isinstance(node, exp.Literal | exp.National):
        return str(node.name)
    if isinstance(node, exp.Boolean):
        return "true" if node.this else "false"
    if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal) and not node.this.is_string:
        return f"-{node.this.name}"
    if (isinstance(node, exp.Cast) and node.to.is_type("date")) or (name, len(args)) == ("date", 1):
        return _literal(args[0] if args else node.this)
    raise unsupported(node)


@dataclass(frozen=True)
class _Reader:
    schema: Schema
    tables: set[str]

    def name(self, node: Any) -> str:
        node = bare(node)
        if not isinstance(node, exp.Column) or (node.table and text.folded(node.table) not in self.tables):
            raise unsupported(node)
        only(node, "this", "table")
        field = self._field(node.name)
        return field.name if field else str(node.name)

    def _field(self, typed: str) -> Field | None:
        """By its name or title. Case and the width of punctuation matter only where they tell two apart."""
        fields, folded = self.schema.fields, text.folded(typed)
        alike = [field for field in fields if text.folded(field.name) == folded]
        alike = alike or [field for field in fields if text.folded(field.title) == folded]
        return self.schema.find(typed) or (alike[0] if len(alike) == 1 else None)

    def _value(self, node: Any) -> str:
        """What stands in double quotes is text, unless a column has that name."""
        node = bare(node)
        quoted = isinstance(node, exp.Column) and not node.table and node.this.args.get("quoted")
        return str(node.name) if quoted and not self._field(node.name) else _literal(node)

    def statistic(self, node: Any) -> Spec:
        name, args = _call(node.this if isinstance(node, exp.WithinGroup) else node)
        if isinstance(node, exp.WithinGroup):
            order = node.expression.expressions if node.expression else []
            if len(order) != 1 or order[0].args.get("desc") or name not in (*_QUANTILES, "mode"):
                raise unsupported(node)
            args = [order[0].this, *args]
        if name in _QUANTILES and len(args) == 2:
            return {"statistic": "quantile", "column": self.name(args[0]), "q": _literal(args[1])}
        if name not in (*_STATISTICS, "count") or len(args) != 1:
            raise unsupported(node)
        if name in _STATISTICS:
            return {"statistic": _STATISTICS[name], "column": self.name(args[0])}
        if isinstance(counted := bare(args[0]), exp.Distinct) and len(counted.expressions) == 1:
            return {"statistic": "people", "column": self.name(counted.expressions[0])}
        if isinstance(counted, exp.Star | exp.Literal):
            only(counted, "this", "is_string")
            return {"statistic": "count"}
        return {"statistic": "count", "column": self.name(counted)}

    def group(self, node: Any) -> Spec:
        name, args = _call(node := bare(node))
        if isinstance(node, exp.Extract):
            name, args = node.name.lower(), [node.expression]
        if name in _PARTS and len(args) == 1:
            return {"column": self.name(args[0]), "part": _PARTS[name]}
        if name == "date_trunc" and len(args) == 2:
            return {"column": self.name(args[1]), "part": args[0].name.lower()}
        name, args = _call(bare(node.this)) if isinstance(node, exp.Mul) else (name, args)
        if name == "floor" and len(args) == 1 and isinstance(ratio := bare(args[0]), exp.Div):
            width = _literal(ratio.expression)
            if not isinstance(node, exp.Mul) or _literal(node.expression) == width:
                return {"column": self.name(ratio.this), "width": width}
        return {"column": self.name(node)}

    def filter(self, node: Any, *, negated: bool = False) -> Where:
        node = bare(node)
        if isinstance(node, exp.Not):
            return self.filter(node.this, negated=not negated)
        if isinstance(node, exp.And | exp.Or):
            sides, every = list(node.flatten()), isinstance(node, exp.And)
        elif isinstance(node, exp.Between):
            only(node, "this", "low", "high")
            ends = ((exp.GTE, node.args["low"]), (exp.LTE, node.args["high"]))
            sides, every = [sign(this=node.this.copy(), expression=end.copy()) for sign, end in ends], True
        else:
            return self._test(node, negated=negated)
        if every != negated:
            return conditions.all_of(self.schema, [self.filter(side, negated=negated) for side in sides])
        # A side that the schema rules out, such as an age below the minimum, adds nothing.
        parts, empty = [], []
        for side in sides:
            try:
                parts.append(self.filter(side, negated=negated))
            except NothingPasses as refusal:
                empty.append(refusal)
        if not parts:
            raise empty[0]
        if len(parts) == 1 or not all(parts):
            return min(parts, key=len)
        if len(names := {name for part in parts for name in part}) > 1:
            raise unsupported(node)
        return conditions.any_of(self.schema, self.schema.field(names.pop()), parts)

    def _test(self, node: Any, *, negated: bool) -> Where:
        subject, values = node.this, []
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            operator = "not_null" if node.args.get("negate") else "is_null"
        elif isinstance(node, exp.In) and node.expressions:
            only(node, "this", "expressions")
            operator, values = "in", [self._value(each) for each in node.expressions]
        elif type(node) in _COMPARISONS:
            operator, other = _COMPARISONS[type(node)], node.expression
            if not subject.find(exp.Column):
                subject, other, operator = other, subject, _MIRRORED.get(operator, operator)
            values = [self._value(other)]
        else:
            raise unsupported(node)
        operator, group = _OPPOSITE[operator] if negated else operator, self.group(subject)
        if len(group) == 1:
            value = values[0] if operator in _MIRRORED else values or None
            return conditions.parse(self.schema, [group | {"op": operator, "value": value}])
        # A test of a date's year is a range of dates.
        is_year = group.get("part") == "year" and _call(bare(subject))[0] != "date_trunc"
        is_year &= reading.column(self.schema, group["column"], "sql").kind is Kind.DATE
        if not is_year or len(values) != 1 or operator == "not_in":
            raise unsupported(node)
        first, last = f"{values[0]:0>4}-01-01", f"{values[0]:0>4}-12-31"
        ends = {"gte": first, "lt": first, "gt": last, "lte": last}
        condition = {"gte": first, "lte": last} if operator == "in" else {operator: ends[operator]}
        return conditions.parse(self.schema, {group["column"]: condition})


def _referred(select: Any, node: Any) -> Any:
    """What a position or an alias in GROUP BY or ORDER BY stands for."""
    node = bare(node)
    for position, item in enumerate(select.expressions, start=1):
        by_position = isinstance(node, exp.Literal) and not node.is_string and node.name == str(position)
        by_alias = isinstance(node, exp.Column) and not node.table and node.name.lower() == item.alias.lower()
        if by_position or by_alias:
            return bare(item.unalias())
    return node


def _is_figure(node: Any) -> bool:
    return aggregates.is_in(node) or _call(node)[0] in _STATISTICS


def _specs(reader: _Reader, select: Any) -> list[Spec]:
    if len(select.expressions) > MAX_QUERIES + MAX_GROUP_COLUMNS:
        raise refuse("Ask from 1 to %(limit)s questions at a time.", limit=MAX_QUERIES)
    if sum(1 for _ in select.find_all(exp.Connector)) >= conditions.MAX_CONDITIONS:
        raise refuse(
            "The filter is too long. Use at most %(limit)s conditions.", limit=conditions.MAX_CONDITIONS
        )
    items = [bare(item.unalias()) for item in select.expressions]
    specs = [reader.statistic(item) for item in items if _is_figure(item)]
    named = {shown(item): reader.group(item) for item in items if not _is_figure(item)}
    if not specs:
        raise refuse("Rows are never returned. Select an aggregate, such as COUNT(*) or AVG(column).")
    grouped = []
    if clause := select.args.get("group"):
        only(clause, "expressions", "all")
        grouped = [reader.group(_referred(select, each)) for each in clause.expressions]
        grouped += named.values() if clause.args.get("all") else ()
    for name, group in named.items():
        if group not in grouped:
            raise refuse("“%(name)s” is selected, so it must be in GROUP BY.", name=name)
    where = reader.filter(select.args["where"].this) if select.args.get("where") else {}
    order, limit = select.args.get("order"), select.args.get("limit")
    keys = [
        (_referred(select, each.this), each.args.get("desc")) for each in (order.expressions if order else [])
    ]
    if limit:
        only(limit, "expression")
        ranking = [reader.statistic(key) for key, descending in keys if descending and _is_figure(key)]
        if len(keys) != 1 or len(grouped) != 1 or not specs == ranking == [{"statistic": "count"}]:
            raise unsupported(limit)
        return [{"statistic": "top", "k": _literal(limit.expression), "where": where} | grouped[0]]
    if any(descending or _is_figure(key) or reader.group(key) not in grouped for key, descending in keys):
        raise unsupported(order)
    return [spec | {"group_by": grouped, "where": where} for spec in specs]
