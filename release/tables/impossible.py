"""A schema's `privacy.impossible`: combinations of values that no row can have."""

from contextlib import suppress
from datetime import date
from typing import Any

from gateway.errors import Invalid
from release.tables import limits
from release.tables.fields import invalid_schema
from release.tables.schema import Condition, Field, Kind, Role
from release.tables.words import PADDING

MAX_COMBINATIONS = 200

Combinations = tuple[tuple[Condition, ...], ...]


def parse_impossible(entries: Any, fields: tuple[Field, ...]) -> Combinations:
    if entries is None:
        return ()
    if not isinstance(entries, list) or len(entries) > MAX_COMBINATIONS:
        raise invalid_schema(
            "“impossible” must be a list of at most %(limit)s combinations.", limit=MAX_COMBINATIONS
        )
    attributes = {field.name: field for field in fields if field.role is not Role.IDENTIFIER}
    combinations = []
    for number, entry in enumerate(entries, 1):
        try:
            combinations.append(_combination(entry, attributes))
        except Invalid as error:
            raise invalid_schema(
                "Impossible combination %(number)s: %(cause)s", number=number, cause=error.message
            ) from None
    return tuple(combinations)


def describe_impossible(combinations: Combinations) -> list[dict[str, Any]]:
    return [{condition.column: _describe(condition) for condition in each} for each in combinations]


def _describe(condition: Condition) -> list[str] | dict[str, Any]:
    ends = {"minimum": condition.minimum, "maximum": condition.maximum}
    return list(condition.categories) or {
        key: end.isoformat() if isinstance(end, date) else end for key, end in ends.items() if end is not None
    }


def _combination(entry: Any, attributes: dict[str, Field]) -> tuple[Condition, ...]:
    if not isinstance(entry, dict) or len(entry) < 2:
        raise invalid_schema("It must be an object that names two or more columns.")
    for name in entry:
        if name not in attributes:
            raise invalid_schema(
                "“%(name)s” is not a column that can be released. Check its spelling and role.",
                name=str(name)[: limits.MAX_NAME_LENGTH],
            )
    # In schema order, because a database may store an object's keys in any order.
    return tuple(
        (_categories if field.kind is Kind.CATEGORY else _range)(field, entry[name])
        for name, field in attributes.items()
        if name in entry
    )


def _categories(field: Field, listed: Any) -> Condition:
    if not isinstance(listed, list) or not listed:
        raise invalid_schema("Give “%(name)s” a list of its categories.", name=field.name)
    labels = {str(value).lower() if type(value) is bool else str(value).strip(PADDING) for value in listed}
    if unknown := labels - set(field.categories):
        raise invalid_schema(
            "“%(value)s” is not a category of “%(name)s”.",
            value=min(unknown)[: limits.MAX_NAME_LENGTH],
            name=field.name,
        )
    return Condition(field.name, tuple(label for label in field.categories if label in labels))


def _range(field: Field, ends: Any) -> Condition:
    if not isinstance(ends, dict) or not ends or set(ends) - {"minimum", "maximum"}:
        raise invalid_schema("Give “%(name)s” an object with “minimum”, “maximum” or both.", name=field.name)
    parsed = {key: _end(field, value) for key, value in ends.items()}
    starts: list[Any] = [field.minimum, parsed.get("minimum", field.minimum)]
    stops: list[Any] = [field.maximum, parsed.get("maximum", field.maximum)]
    if max(starts) > min(stops):
        raise invalid_schema(
            "The range of “%(name)s” holds no value within that column's bounds.", name=field.name
        )
    return Condition(field.name, (), parsed.get("minimum"), parsed.get("maximum"))


def _end(field: Field, value: Any) -> int | float | date:
    if field.kind is Kind.DATE:
        with suppress(ValueError, TypeError):
            return date.fromisoformat(value)
        raise invalid_schema("The range of “%(name)s” needs dates written like 2024-01-31.", name=field.name)
    if type(value) not in (int, float) or not abs(value) <= limits.MAX_BOUND:
        raise invalid_schema(
            "The range of “%(name)s” needs numbers within ±%(limit)s.",
            name=field.name,
            limit=f"{limits.MAX_BOUND:,}",
        )
    if field.kind is Kind.NUMBER:
        return float(value)
    if value % 1:
        raise invalid_schema("The range of “%(name)s” needs whole numbers.", name=field.name)
    return int(value)
