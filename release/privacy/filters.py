"""Conditions on columns: read from JSON or text, checked against the schema alone, and spelled one way.

In the one spelling, columns and categories are in schema order and missing comes last. A single value stands
alone. A range names only the ends that lie inside the bounds; whole numbers and dates use `gte` and `lte`.
"""

import json
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import choosing, domain
from release.tables.schema import Field, Kind, Role, Schema

Where = dict[str, Any]

MAX_VALUES = 1000
_EPOCH = date(1970, 1, 1)
_SIGNS = {">=": "gte", "<=": "lte", ">": "gt", "<": "lt"}
_TESTS = {"gte": operator.ge, "lte": operator.le, "gt": operator.gt, "lt": operator.lt}


def parse(schema: Schema, *values: Any) -> Where:
    """What passes all these filters, in its one spelling; empty when every row passes."""
    asked: dict[str, list[Any]] = {}
    for name, condition in (pair for value in values for pair in _pairs(schema, value)):
        asked.setdefault(_field(schema, name).name, []).append(condition)
    found = {
        field.name: _condition(field, asked[field.name]) for field in schema.fields if field.name in asked
    }
    return {name: found[name] for name in found if not _allows_all(schema.field(name), found[name])}


def _unreadable() -> Invalid:
    return choosing.refuse(
        "The filter cannot be read. Write conditions such as year=2024;field=a|b;age>=30, or a JSON "
        "object of column names and values."
    )


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise _unreadable()
    return dict(pairs)


def _pairs(schema: Schema, value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, str):
        if not value.lstrip().startswith("{"):
            return _clauses(schema, [text.strip() for text in value.split(";") if text.strip()])
        try:
            value = json.loads(value, object_pairs_hook=_once_each)
        except (ValueError, RecursionError):
            raise _unreadable() from None
    if value is not None and not isinstance(value, Mapping):
        raise _unreadable()
    return list((value or {}).items())


def _clauses(schema: Schema, texts: list[str]) -> list[tuple[str, Any]]:
    # Far more than it takes to bound every column at both ends.
    if len(texts) > 100 + 4 * len(schema.fields):
        raise _unreadable()
    # Known names go first, because a name may hold a sign itself.
    known = {name for field in schema.fields for name in (field.name, field.label)}
    names = sorted(map(re.escape, known), key=len, reverse=True)
    form = re.compile(rf"({'|'.join([*names, '[^<>=!]++'])})\s*(>=|<=|>|<|=)(.*)", re.DOTALL)
    return [_clause(schema, form.fullmatch(text)) for text in texts]


def _clause(schema: Schema, match: re.Match[str] | None) -> tuple[str, Any]:
    if not match:
        raise _unreadable()
    name, sign, rest = match.groups()
    field = _field(schema, name.strip())
    if sign != "=":
        return field.name, {_SIGNS[sign]: rest.strip()}
    items = [item.strip() for item in ([rest] if rest.strip() in field.categories else rest.split("|"))]
    blanks = {"", "null"} - set(field.categories)
    return field.name, [None if item in blanks else item for item in items]


def _field(schema: Schema, name: Any) -> Field:
    field = schema.find(name)
    if field is None:
        raise choosing.refuse("The dataset has no column “%(name)s”.", name=name)
    if field.role is Role.IDENTIFIER or field.name == schema.unit:
        raise choosing.refuse(
            "Column “%(name)s” identifies people, so no filter may use it.", name=field.label
        )
    if not choosing.has_domain(field):
        raise choosing.refuse(
            "Column “%(name)s” has neither bounds nor categories, so no filter may use it.", name=field.label
        )
    return field


def _allows_all(field: Field, condition: Any) -> bool:
    return field.kind is Kind.CATEGORY and condition == [*field.categories, None]


class NothingPasses(Invalid):
    """Wrong as a whole filter, but harmless as one side of an OR."""


def _nothing_passes(field: Field) -> NothingPasses:
    message = Message(
        "No value that “%(name)s” can have passes the filter. Widen its condition.", name=field.label
    )
    return NothingPasses("invalid_options", message, field="options")


def _condition(field: Field, conditions: list[Any]) -> Any:
    """What passes all of `conditions`."""
    ranges = [condition for condition in conditions if isinstance(condition, Mapping)]
    lists = [_listed(field, condition) for condition in conditions if not isinstance(condition, Mapping)]
    if ranges and not domain.is_numeric(field):
        raise choosing.refuse(
            "Column “%(name)s” holds categories. List those you want, not a range.", name=field.label
        )
    if not lists:
        return _range(field, [limit for condition in ranges for limit in _limits(field, condition)])
    passing = set.intersection(*lists)
    for sign, limit in (limit for condition in ranges for limit in _limits(field, condition)):
        passing = {value for value in passing if value is not None and _TESTS[sign](value, limit)}
    if not passing:
        raise _nothing_passes(field)
    if domain.is_numeric(field):
        present = sorted(passing - {None})
        if (
            domain.is_whole(field)
            and present
            and present[-1] - present[0] + 1 == len(passing) == len(present)
        ):
            return _range(field, [("gte", present[0]), ("lte", present[-1])])
        values = [_spelled(field, value) for value in present]
    else:
        values = [category for category in field.categories if category in passing]
    values += [None] * (None in passing)
    return values[0] if len(values) == 1 else values


def _listed(field: Field, condition: Any) -> set[Any]:
    values = condition if isinstance(condition, list | tuple) else [condition]
    if len(values) > max(MAX_VALUES, len(field.categories) + 1):
        raise choosing.refuse(
            "The filter lists too many values of “%(name)s”. Use a range, or fewer.", name=field.label
        )
    if field.required and None in values:
        raise choosing.refuse(
            "Column “%(name)s” is required, so it is never missing in a release.", name=field.label
        )
    read: Callable[[Field, Any], Any] = _exact_number
    if not domain.is_numeric(field):
        read = partial(_category, dict(field.spellings) | {name: name for name in field.categories})
    return {None if value is None else read(field, value) for value in values}


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    plain = isinstance(value, str | float | date) or (isinstance(value, int) and abs(value) < 10**100)
    return str(value) if plain else "…"


def _category(known: Mapping[str, str], field: Field, value: Any) -> str:
    text = _shown(value)
    if (category := known.get(text)) is None:
        raise choosing.refuse(
            "Column “%(name)s” has no category “%(value)s”.", name=field.label, value=text[:100]
        )
    return category


def _number(field: Field, value: Any) -> float:
    """Dates count in days."""
    text = _shown(value).strip()
    try:
        number = (date.fromisoformat(text) - _EPOCH).days if field.kind is Kind.DATE else float(text)
    except ValueError:
        number = math.nan
    if math.isfinite(number):
        return number + 0.0
    if field.kind is Kind.DATE:
        raise choosing.refuse(
            "“%(value)s” is not a date. Filter “%(name)s” by dates such as 2024-05-01.",
            name=field.label,
            value=text[:100],
        )
    raise choosing.refuse(
        "“%(value)s” is not a number, and “%(name)s” holds numbers.", name=field.label, value=text[:100]
    )


def _exact_number(field: Field, value: Any) -> float:
    number, (low, high) = _number(field, value), domain.bounds(field)
    if not low <= number <= high or (domain.is_whole(field) and number % 1):
        raise choosing.refuse(
            "Column “%(name)s” cannot hold %(value)s. Its values run from %(low)s to %(high)s.",
            name=field.label,
            value=_shown(value)[:100],
            low=str(field.minimum),
            high=str(field.maximum),
        )
    return number


def _spelled(field: Field, number: float) -> Any:
    if field.kind is Kind.DATE:
        return domain.show(field, number - domain.bounds(field)[0])
    return int(number) if number % 1 == 0 and abs(number) < 2**63 else number


def _limits(field: Field, condition: Mapping[Any, Any]) -> list[tuple[str, float]]:
    if not condition or not all(sign in _TESTS for sign in condition):
        raise choosing.refuse(
            "A range of “%(name)s” takes one or two of gte, gt, lte and lt.", name=field.label
        )
    return [(sign, _number(field, value)) for sign, value in condition.items()]


def _ends(field: Field, limits: Sequence[tuple[str, float]]) -> tuple[float, float]:
    """The least and the greatest value that pass."""
    low, high = domain.bounds(field)
    for sign, limit in limits:
        if sign == "gt":
            limit = math.nextafter(limit, math.inf)
        elif sign == "lt":
            limit = math.nextafter(limit, -math.inf)
        low, high = (max(low, limit), high) if sign in ("gt", "gte") else (low, min(high, limit))
    if low <= high and domain.is_whole(field):
        low, high = math.ceil(low), math.floor(high)
    if low > high:
        raise _nothing_passes(field)
    return low, high


def _range(field: Field, limits: Sequence[tuple[str, float]]) -> Any:
    ends = _ends(field, limits)
    if ends[0] == ends[1]:
        return _spelled(field, ends[0])
    found = {}
    for strict, end, bound, outward in zip(
        ("gt", "lt"), ends, domain.bounds(field), (-math.inf, math.inf), strict=True
    ):
        beyond = math.nextafter(end, outward)
        if not domain.is_whole(field) and (strict, beyond) in limits and end != bound:
            found[strict] = _spelled(field, beyond)
        elif end != bound:
            found[f"{strict}e"] = _spelled(field, end)
    # A range that takes in the whole domain still leaves out the missing.
    return found or {"gte": _spelled(field, ends[0])}


def _native(field: Field, value: Any) -> Any:
    return date.fromisoformat(value) if field.kind is Kind.DATE and value is not None else value


def listed(field: Field, condition: Any) -> list[Any]:
    """The values of a parsed condition that is not a range, as a table holds them."""
    return [_native(field, value) for value in (condition if isinstance(condition, list) else [condition])]


def between(field: Field, condition: Mapping[str, Any]) -> tuple[Any, Any]:
    """The least and the greatest value of a parsed range, as a table holds them."""
    low, high = (_native(field, _spelled(field, end)) for end in _ends(field, _limits(field, condition)))
    return low, high


def apply(table: pl.DataFrame, schema: Schema, where: Any) -> pl.DataFrame:
    """The rows that pass, in their order. Whether a row passes depends on that row alone."""
    for name, condition in parse(schema, where).items():
        field = schema.field(name)
        if name not in table.columns or (domain.is_numeric(field) and table[name].dtype != field.dtype):
            raise choosing.refuse(
                "These rows do not hold the values of “%(name)s”, so no filter may use it.", name=field.label
            )
        if isinstance(condition, dict):
            table = table.filter(table[name].is_between(*between(field, condition)))
        else:
            dtype = field.dtype if domain.is_numeric(field) else pl.String()
            values = pl.Series(listed(field, condition), dtype=dtype)
            table = table.filter(table[name].cast(dtype).is_in(values.implode(), nulls_equal=True))
    return table


def describe(schema: Schema, where: Any) -> Message:
    """The filter as a phrase that each reader gets in their own language."""
    phrases = [
        phrase
        for name, condition in parse(schema, where).items()
        for phrase in _phrases(schema.label(name), condition)
    ]
    return _all_of(phrases) if phrases else Message("all rows")


def in_words(schema: Schema, where: Any) -> str:
    return str(describe(schema, where))


def _all_of(phrases: Sequence[Message]) -> Message:
    if len(phrases) == 1:
        return phrases[0]
    half = len(phrases) // 2
    return Message("%(first)s, and %(second)s", first=_all_of(phrases[:half]), second=_all_of(phrases[half:]))


def _phrases(name: str, condition: Any) -> list[Message]:
    if isinstance(condition, dict):
        if set(condition) == {"gte", "lte"}:
            low, high = condition["gte"], condition["lte"]
            return [Message("%(name)s is from %(low)s to %(high)s", name=name, low=low, high=high)]
        signs = {"gte": "≥", "gt": ">", "lte": "≤", "lt": "<"}
        return [
            Message("%(name)s %(sign)s %(value)s", name=name, sign=signs[sign], value=value)
            for sign, value in condition.items()
        ]
    if condition is None:
        return [Message("%(name)s is missing", name=name)]
    if not isinstance(condition, list):
        return [Message("%(name)s is %(value)s", name=name, value=condition)]
    values = " / ".join(str(value) for value in condition if value is not None)
    if None in condition:
        return [Message("%(name)s is %(values)s or missing", name=name, values=values)]
    return [Message("%(name)s is one of %(values)s", name=name, values=values)]
