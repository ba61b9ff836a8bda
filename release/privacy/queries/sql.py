"""A subset of SELECT, read into queries. The text is parsed and never executed."""

from typing import Any

from sqlglot import exp

from release.privacy.queries import reading
from release.privacy.queries.planning import MAX_QUERIES
from release.privacy.queries.query import MAX_GROUP_COLUMNS, Query, parse
from release.privacy.queries.sql_terms import Terms
from release.privacy.queries.sql_text import bare, literal, only, read, refuse, unsupported
from release.tables.schema import Schema

_PLAIN = {
    exp.Sum: "sum",
    exp.Avg: "mean",
    exp.Variance: "variance",
    exp.VariancePop: "variance",
    exp.Median: "median",
    exp.Mode: "mode",
}
_PERCENTILES = (exp.PercentileCont, exp.PercentileDisc)


def parse_sql(schema: Schema, text: str, table: str) -> list[Query]:
    """One query for each aggregate, in the order of the SELECT list."""
    with reading.about("sql"):
        select = read(text, table, [each for field in schema.fields for each in (field.name, field.label)])
        try:
            return [parse(schema, spec) for spec in _specs(schema, select, table)]
        except RecursionError:
            raise refuse("The SQL is nested too deeply. Write it more simply.") from None


def _specs(schema: Schema, select: exp.Select, table: str) -> list[dict[str, Any]]:
    only(select, "expressions", "from_", "where", "group", "order", "limit")
    if len(select.expressions) > MAX_QUERIES + MAX_GROUP_COLUMNS:
        raise refuse("Ask from 1 to %(limit)s questions at a time.", limit=MAX_QUERIES)
    terms = Terms(schema, _table_names(select, table))
    items = [bare(item.unalias()) for item in select.expressions]
    # An unknown function would pass for a group.
    if unknown := next((item for item in items if isinstance(item, exp.Anonymous)), None):
        raise unsupported(unknown)
    grouped = []
    if clause := select.args.get("group"):
        only(clause, "expressions", "all")
        listed = [_referred(select, each) for each in clause.expressions]
        listed += [item for item in items if clause.args.get("all") and not _is_aggregate(item)]
        grouped = [terms.group(each) for each in listed]
    specs = [_aggregate(terms, item) for item in items if _is_aggregate(item)]
    if not specs:
        raise refuse("Rows are never returned. Select an aggregate, such as COUNT(*) or AVG(column).")
    for item in items:
        if not _is_aggregate(item) and terms.group(item) not in grouped:
            raise refuse("“%(name)s” is selected, so it must be in GROUP BY.", name=item.sql()[:100])
    where = terms.where(select.args["where"].this) if select.args.get("where") else {}
    if select.args.get("limit"):
        return [_top(select, terms, specs, grouped) | {"where": where}]
    for each in _order(select):
        key = _referred(select, each.this)
        if each.args.get("desc") or _is_aggregate(key) or terms.group(key) not in grouped:
            raise refuse(
                "Groups come in the schema's order. ORDER BY may only name them, or be "
                "ORDER BY COUNT(*) DESC with a LIMIT."
            )
    return [spec | {"group_by": grouped, "where": where} for spec in specs]


def _table_names(select: exp.Select, slug: str) -> set[str]:
    source = select.args.get("from_")
    if source is None or not isinstance(source.this, exp.Table):
        raise refuse("Select FROM “%(table)s”, or FROM data.", table=slug)
    table = source.this
    only(table, "this", "alias")
    names = {slug.lower(), slug.lower().replace("-", "_"), "data"}
    if not isinstance(table.this, exp.Identifier) or table.name.lower() not in names:
        raise refuse("Select FROM “%(table)s”, or FROM data.", table=slug)
    if table.alias_column_names:
        raise unsupported(table.args["alias"])
    return names | {table.alias.lower()}


def _order(select: exp.Select) -> list[exp.Ordered]:
    return select.args["order"].expressions if select.args.get("order") else []


def _referred(select: exp.Select, node: Any) -> Any:
    """What a position or an alias in GROUP BY or ORDER BY stands for."""
    node = bare(node)
    for position, item in enumerate(select.expressions, start=1):
        by_position = isinstance(node, exp.Literal) and not node.is_string and node.name == str(position)
        by_alias = isinstance(node, exp.Column) and not node.table and node.name.lower() == item.alias.lower()
        if by_position or by_alias:
            return bare(item.unalias())
    return node


def _is_aggregate(node: Any) -> bool:
    return node.find(exp.AggFunc) is not None


def _aggregate(terms: Terms, node: Any) -> dict[str, Any]:
    if isinstance(node, exp.Count):
        only(node, "this", "big_int")
        counted = bare(node.this)
        if isinstance(counted, exp.Distinct) and len(counted.expressions) == 1:
            return {"statistic": "people", "column": terms.name(counted.expressions[0])}
        if isinstance(counted, exp.Star | exp.Literal):
            only(counted, "this", "is_string")
            return {"statistic": "count"}
        return {"statistic": "count", "column": terms.name(counted or node)}
    if isinstance(node, exp.WithinGroup) and isinstance(node.this, (*_PERCENTILES, exp.Mode)):
        order = node.expression.expressions if node.expression else []
        if len(order) != 1 or order[0].args.get("desc") or node.this.args.get("expression"):
            raise unsupported(node)
        column = terms.name(order[0].this)
        if isinstance(node.this, exp.Mode):
            return {"statistic": "mode", "column": column}
        return {"statistic": "quantile", "column": column, "q": literal(node.this.this)}
    if type(node) in (*_PERCENTILES, exp.Quantile):
        q = node.args.get("quantile") or node.args.get("expression")
        return {"statistic": "quantile", "column": terms.name(node.this), "q": literal(q or node)}
    if type(node) not in _PLAIN:
        raise unsupported(node)
    only(node, "this")
    return {"statistic": _PLAIN[type(node)], "column": terms.name(node.this or node)}


def _top(
    select: exp.Select, terms: Terms, specs: list[dict[str, Any]], grouped: list[dict[str, Any]]
) -> dict[str, Any]:
    order, limit, counting = _order(select), select.args["limit"], {"statistic": "count"}
    if len(order) == len(grouped) == 1 and specs == [counting] and order[0].args.get("desc"):
        key = _referred(select, order[0].this)
        if _is_aggregate(key) and _aggregate(terms, key) == counting:
            only(limit, "expression")
            return {"statistic": "top", "k": literal(limit.expression)} | grouped[0]
    raise refuse("LIMIT serves only to rank one column: GROUP BY column ORDER BY COUNT(*) DESC LIMIT 5.")
