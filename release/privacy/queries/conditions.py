"""A query's filter. Lists of column, operator and value are brought into the one spelling of `filters`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from gateway.errors import Invalid
from release.privacy import domain, filters
from release.privacy.filters import Where
from release.privacy.queries import reading
from release.tables.schema import Field, Kind, Schema

MAX_CONDITIONS = 50
_MAX_TEXT = 100_000
_RANGES = ("gt", "gte", "lt", "lte")
_OPERATORS = ("in", "not_in", *_RANGES, "between", "is_null", "not_null")
_ALIASES = {
    **dict.fromkeys(("=", "==", "eq"), "in"),
    **dict.fromkeys(("!=", "<>", "ne"), "not_in"),
    **dict(zip((">", ">=", "<", "<="), _RANGES, strict=True)),
    "ge": "gte",
    "le": "lte",
    "is_not_null": "not_null",
}


def _refuse(template: str, /, **values: object) -> Invalid:
    return reading.refuse_field("where", template, **values)


def parse(schema: Schema, asked: Any) -> Where:
    longest = MAX_CONDITIONS if isinstance(asked, list | tuple) else _MAX_TEXT
    if isinstance(asked, str | list | tuple) and len(asked) > longest:
        raise _refuse("The filter is too long. Use at most %(limit)s conditions.", limit=MAX_CONDITIONS)
    with reading.about("where"):
        if not isinstance(asked, list | tuple):
            return filters.parse(schema, asked)
        return all_of(schema, [_single(schema, condition) for condition in asked])


def _single(schema: Schema, asked: Any) -> Where:
    if not isinstance(asked, Mapping) or not {"column"} <= asked.keys() <= {"column", "op", "value"}:
        raise _refuse("Each condition in a list takes “column”, “op” and “value”, and nothing else.")
    field, value = reading.column(schema, asked["column"], "where"), asked.get("value")
    operator = reading.shown(asked.get("op", "=")).strip().lower().replace(" ", "_")
    operator = _ALIASES.get(operator, operator)
    if operator not in _OPERATORS:
        raise _refuse(
            "A filter has no operator “%(name)s”. Use one of: %(known)s.",
            name=operator,
            known=", ".join(("=", "!=", *_OPERATORS)),
        )
    if operator == "not_null":
        return present(schema, field)
    if operator != "is_null" and ("value" not in asked or isinstance(value, Mapping)):
        raise _refuse("The condition on “%(name)s” needs a value, or a list.", name=field.label)
    if operator == "between":
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise _refuse("“between” takes a list of two values: the least and the greatest.")
        value = {"gte": value[0], "lte": value[1]}
    elif operator in _RANGES:
        value = {operator: value}
    elif operator == "not_in":
        return _other_than(schema, field, value)
    return filters.parse(schema, {field.name: None if operator == "is_null" else value})


def present(schema: Schema, field: Field) -> Where:
    """Every value but the missing."""
    return _spell(schema, field, {"gte": field.minimum} if domain.is_numeric(field) else field.categories)


def _spell(schema: Schema, field: Field, condition: Any) -> Where:
    """As `filters.parse`, for values known to be valid. That checks each against every category."""
    if domain.is_numeric(field) or not condition:
        return filters.parse(schema, {field.name: condition})
    wanted = set(condition)
    values = [category for category in (*field.categories, None) if category in wanted]
    if len(values) > len(field.categories):
        return {}
    return {field.name: values[0] if len(values) == 1 else values}


def _values(field: Field, condition: Any) -> list[Any]:
    """A parsed condition as a list, where it is short enough to be one."""
    if not isinstance(condition, dict):
        return filters.listed(field, condition)
    low, high = filters.between(field, condition)
    if (
        not domain.is_whole(field)
        or domain.width(replace(field, minimum=low, maximum=high)) >= filters.MAX_VALUES
    ):
        raise _refuse(
            "Column “%(name)s” has too many values to leave some out or to join ranges. Use one range.",
            name=field.label,
        )
    if field.kind is Kind.DATE:
        return pl.date_range(low, high, eager=True).to_list()
    return list(range(low, high + 1))


def _passing(field: Field, where: Where) -> list[Any]:
    return _values(field, where.get(field.name, [*field.categories, None]))


def _other_than(schema: Schema, field: Field, value: Any) -> Where:
    """As in SQL, the missing pass neither = nor !=."""
    if value is None:
        return present(schema, field)
    unwanted = set(_passing(field, filters.parse(schema, {field.name: value})))
    kept = [each for each in _passing(field, present(schema, field)) if each not in unwanted]
    return _spell(schema, field, kept)


def any_of(schema: Schema, field: Field, parts: Sequence[Where]) -> Where:
    """What passes one of `parts`, which are all about `field`."""
    return _spell(schema, field, list({each for part in parts for each in _passing(field, part)}))


def all_of(schema: Schema, parts: Sequence[Where]) -> Where:
    merged: Where = {}
    for part in parts:
        for name, condition in part.items():
            field = schema.field(name)
            merged |= (
                _spell(schema, field, _both(field, merged[name], condition))
                if name in merged
                else {name: condition}
            )
    return {field.name: merged[field.name] for field in schema.fields if field.name in merged}


def _both(field: Field, first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        tighter = {sign: max if sign.startswith("g") else min for sign in first.keys() & second.keys()}
        return first | second | {sign: pick(first[sign], second[sign]) for sign, pick in tighter.items()}
    listed, other = (second, first) if isinstance(first, dict) else (first, second)
    values = filters.listed(field, listed)
    if not isinstance(other, dict):
        return list(set(values) & set(filters.listed(field, other)))
    low, high = filters.between(field, other)
    return [value for value in values if value is not None and low <= value <= high]


def narrowed(field: Field, where: Where) -> Field:
    """A number or date with the bounds that the filter leaves it."""
    condition = where.get(field.name)
    if isinstance(condition, dict):
        values = list(filters.between(field, condition))
    else:
        values = [value for value in filters.listed(field, condition) if value is not None]
    return replace(field, minimum=values[0], maximum=values[-1]) if values else field
