"""The columns, groups and conditions of a SELECT, as a query spells them."""

from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from release.privacy.filters import NothingPasses, Where
from release.privacy.queries import conditions, reading
from release.privacy.queries.sql_full_width import narrowed
from release.privacy.queries.sql_text import bare, literal, only, refuse, unsupported
from release.tables.schema import Field, Kind, Schema

_COMPARISONS = {exp.EQ: "in", exp.NEQ: "not_in", exp.GT: "gt", exp.GTE: "gte", exp.LT: "lt", exp.LTE: "lte"}
_MIRRORED = {"gt": "lt", "gte": "lte", "lt": "gt", "lte": "gte"}
_OPPOSITE = {"in": "not_in", "gt": "lte", "gte": "lt", "is_null": "not_null"}
_OPPOSITE |= {second: first for first, second in _OPPOSITE.items()}
_EXTRACTED = {"year": "year", "quarter": "quarter_of_year", "month": "month_of_year", "isodow": "weekday"}


@dataclass(frozen=True)
class Terms:
    schema: Schema
    # What a column's name may be prefixed with.
    tables: set[str]

    def name(self, node: Any) -> str:
        """By its name or title. Case and the width of punctuation matter only where they tell two apart."""
        node = bare(node)
        if not isinstance(node, exp.Column) or (node.table and node.table.lower() not in self.tables):
            raise unsupported(node)
        only(node, "this", "table")
        field = self._field(node.name)
        return field.name if field else str(node.name)

    def _field(self, typed: str) -> Field | None:
        if field := self.schema.find(typed):
            return field
        folded = narrowed(typed).lower()
        named = [field for field in self.schema.fields if narrowed(field.name).lower() == folded]
        alike = named or [field for field in self.schema.fields if narrowed(field.title).lower() == folded]
        return alike[0] if len(alike) == 1 else None

    def _value(self, node: Any) -> str:
        """As in SQLite, what stands in double quotes is text, unless a column has that name."""
        node = bare(node)
        quoted = isinstance(node, exp.Column) and not node.table and node.this.args.get("quoted")
        return str(node.name) if quoted and not self._field(node.name) else literal(node)

    def group(self, node: Any) -> dict[str, Any]:
        node = bare(node)
        if isinstance(node, exp.DateTrunc | exp.TimestampTrunc):
            only(node, "this", "unit", "unabbreviate")
            return {"column": self.name(node.this), "part": node.text("unit").lower()}
        if isinstance(node, exp.Extract) and node.name.lower() in _EXTRACTED:
            return {"column": self.name(node.expression), "part": _EXTRACTED[node.name.lower()]}
        if isinstance(node, exp.Year | exp.Quarter | exp.Month):
            return {"column": self.name(node.this), "part": _EXTRACTED[node.key]}
        floor = bare(node.this) if isinstance(node, exp.Mul) else node
        if isinstance(floor, exp.Floor) and isinstance(ratio := bare(floor.this), exp.Div):
            only(floor, "this")
            width = literal(ratio.expression)
            if floor is node or literal(node.expression) == width:
                return {"column": self.name(ratio.this), "width": width}
        return {"column": self.name(node)}

    def where(self, node: Any) -> Where:
        if sum(1 for _ in node.find_all(exp.Connector)) >= conditions.MAX_CONDITIONS:
            raise refuse(
                "The filter is too long. Use at most %(limit)s conditions.", limit=conditions.MAX_CONDITIONS
            )
        return self._filter(node, negated=False)

    def _filter(self, node: Any, *, negated: bool) -> Where:
        node = bare(node)
        if isinstance(node, exp.Not):
            return self._filter(node.this, negated=not negated)
        if isinstance(node, exp.And | exp.Or):
            sides, every = list(node.flatten()), isinstance(node, exp.And)
        elif isinstance(node, exp.Between):
            only(node, "this", "low", "high")
            ends = ((exp.GTE, node.args["low"]), (exp.LTE, node.args["high"]))
            sides, every = [sign(this=node.this.copy(), expression=end.copy()) for sign, end in ends], True
        else:
            return self._test(node, negated=negated)
        if every != negated:
            return conditions.all_of(self.schema, [self._filter(side, negated=negated) for side in sides])
        return self._either(sides, negated=negated)

    def _either(self, sides: list[Any], *, negated: bool) -> Where:
        """A side that the schema rules out, such as an age below the minimum, adds nothing."""
        parts, empty = [], []
        for side in sides:
            try:
                parts.append(self._filter(side, negated=negated))
            except NothingPasses as refusal:
                empty.append(refusal)
        if not parts:
            raise empty[0]
        if len(parts) == 1:
            return parts[0]
        names = {name for part in parts for name in part}
        if not all(parts):
            return {}
        if len(names) > 1:
            raise refuse("OR may only join conditions on one column. Ask separate questions instead.")
        return conditions.any_of(self.schema, self.schema.field(names.pop()), parts)

    def _test(self, node: Any, *, negated: bool) -> Where:
        subject, value = node.this, None
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            operator = "not_null" if node.args.get("negate") else "is_null"
        elif isinstance(node, exp.In) and node.expressions:
            only(node, "this", "expressions")
            operator, value = "in", [self._value(each) for each in node.expressions]
        elif type(node) in _COMPARISONS:
            operator, other = _COMPARISONS[type(node)], node.expression
            if not subject.find(exp.Column):
                subject, other, operator = other, subject, _MIRRORED.get(operator, operator)
            value = [self._value(other)]
        else:
            raise unsupported(node)
        operator = _OPPOSITE[operator] if negated else operator
        group = self.group(subject)
        if group.get("part") == "year" and not isinstance(bare(subject), exp.DateTrunc | exp.TimestampTrunc):
            return self._year(node, group["column"], operator, value or [])
        if len(group) > 1:
            raise unsupported(node)
        single = value[0] if value and operator in _MIRRORED else value
        return conditions.parse(self.schema, [group | {"op": operator, "value": single}])

    def _year(self, node: Any, column: str, operator: str, years: list[str]) -> Where:
        """A test of a date's year, as a range of dates."""
        is_date = reading.column(self.schema, column, "sql").kind is Kind.DATE
        if not is_date or len(years) != 1 or operator not in ("in", *_MIRRORED):
            raise unsupported(node)
        first, last = f"{years[0]:0>4}-01-01", f"{years[0]:0>4}-12-31"
        ends = {"gte": first, "lt": first, "gt": last, "lte": last}
        condition = {"gte": first, "lte": last} if operator == "in" else {operator: ends[operator]}
        return conditions.parse(self.schema, {column: condition})
