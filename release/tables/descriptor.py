"""Schemas as Frictionless Table Schema documents, read strictly: a mistake weakens the privacy promise."""

import json
import re
from collections import Counter
from dataclasses import replace
from typing import Any

from gateway.errors import Invalid
from release.tables import limits
from release.tables.fields import as_key, describe_field, invalid_schema, parse_field, parse_missing_values
from release.tables.impossible import describe_impossible, parse_impossible
from release.tables.keys import describe_keys, parse_keys
from release.tables.misspelled_keys import check_keys
from release.tables.order import check_order
from release.tables.schema import Field, Link, Role, Schema
from release.tables.words import fold

_PRIVACY_KEYS = ("unit", "maxRows", "maxUnits", "approximateRows", "impossible", "lookedUp", "public")
LIST = {"privacy": {"list": True}}


def load_schema(data: bytes) -> Schema:
    """A table on its own, whose file must hold every column. For one among others, see `links`."""
    return replace(parse_schema(check_descriptor(load_json(data))), links=(), looked_up=False)


def load_json(data: bytes) -> Any:
    if len(data) > limits.MAX_SCHEMA_BYTES:
        raise invalid_schema(
            "The schema is larger than the limit of %(limit)s MiB. Check that the right file was chosen.",
            limit=limits.MAX_SCHEMA_BYTES // limits.MIB,
        )
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise invalid_schema(
            "The schema is not valid JSON. Look at line %(line)s, column %(column)s.",
            line=error.lineno,
            column=error.colno,
        ) from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise invalid_schema("The schema cannot be read as JSON. Save it as UTF-8 text.") from None


def check_descriptor(descriptor: Any) -> dict[str, Any]:
    """For a schema that a person wrote, and not one that was stored."""
    _check_values(descriptor, 1)
    check_keys(descriptor, _PRIVACY_KEYS)
    _entries(descriptor)
    privacy = descriptor.get("privacy")
    # Only stacking makes `max_rows` hold for all of a person's units together.
    if isinstance(privacy, dict) and privacy.get("maxUnits") not in (None, 1):
        raise invalid_schema(
            "“maxUnits” is set only by stacking datasets. Remove it, and give each person one unit."
        )
    if isinstance(privacy, dict) and "list" in privacy:
        raise invalid_schema("A public list takes no schema file. Upload it in the portal.")
    return dict(descriptor)


def _entries(descriptor: Any) -> list[Any]:
    entries = descriptor.get("fields") if isinstance(descriptor, dict) else None
    if not isinstance(entries, list) or not entries:
        raise invalid_schema("The schema needs “fields”: a list with one entry for each column.")
    if len(entries) > limits.MAX_COLUMNS:
        raise invalid_schema(
            "The schema has more than the limit of %(limit)s fields.", limit=limits.MAX_COLUMNS
        )
    return entries


def read_links(descriptor: dict[str, Any]) -> tuple[Link, ...]:
    return parse_keys(descriptor)[1]


def parse_fields(descriptor: dict[str, Any], *, public: bool = False) -> Schema:
    """The columns and keys, and nothing of `privacy`."""
    _check_values(descriptor, 1)
    entries = _entries(descriptor)
    primary_key, links = parse_keys(descriptor)
    if not public:
        keys = [*primary_key, *(name for link in links for name in link.columns)]
        unit = privacy.get("unit") if isinstance(privacy := descriptor.get("privacy"), dict) else None
        entries = [as_key(e, unit) if isinstance(e, dict) and e.get("name") in keys else e for e in entries]
    fields = tuple(parse_field(entry, number, public=public) for number, entry in enumerate(entries, 1))
    missing_values = parse_missing_values(descriptor.get("missingValues", [""]))
    _check_fields(fields, missing_values)
    check_order(fields)
    return Schema(fields, missing_values=missing_values, primary_key=primary_key, links=links)


def parse_schema(descriptor: dict[str, Any], *, countable: bool = False) -> Schema:
    """`countable` admits a table of identifiers alone, whose rows can still be joined and counted."""
    if isinstance(descriptor, dict) and descriptor.get("privacy") == LIST["privacy"]:
        return replace(parse_fields(descriptor, public=True), is_list=True)
    schema = parse_fields(descriptor)
    if not schema.attributes and not countable:
        raise invalid_schema(
            "Every field is an identifier, so nothing could be released. Add the other columns."
        )
    privacy = descriptor.get("privacy", {})
    unit, max_rows, approximate_rows = _parse_privacy(privacy, schema.fields)
    return replace(
        schema,
        unit=unit,
        max_rows=max_rows,
        approximate_rows=approximate_rows,
        impossible=parse_impossible(privacy.get("impossible"), schema.fields),
        max_units=_count(privacy, "maxUnits", max_rows) or 1,
        looked_up=privacy.get("lookedUp") is True,
    )


def describe(schema: Schema) -> dict[str, Any]:
    privacy = {
        "unit": schema.unit,
        "maxRows": schema.max_rows if schema.unit else None,
        "maxUnits": schema.max_units if schema.max_units > 1 else None,
        "approximateRows": schema.approximate_rows,
        "impossible": describe_impossible(schema.impossible) or None,
        "lookedUp": schema.looked_up or None,
    }
    privacy = {key: value for key, value in privacy.items() if value is not None}
    # A part of a schema may have lost the column that another is not below.
    names = {field.name for field in schema.fields}
    fields = [each if each.not_below in names else replace(each, not_below="") for each in schema.fields]
    return {
        "fields": [describe_field(field) for field in fields],
        "missingValues": list(schema.missing_values),
        **describe_keys(schema),
    } | (LIST if schema.is_list else {"privacy": privacy} if privacy else {})


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise invalid_schema(
                "The schema gives “%(key)s” twice in one place. Keep one.", key=ascii(key)[1:-1]
            )
    return dict(pairs)


def _too_deep() -> Invalid:
    return invalid_schema(
        "The schema is nested deeper than the limit of %(limit)s levels.", limit=limits.MAX_SCHEMA_DEPTH
    )


def _check_values(value: Any, depth: int) -> None:
    if depth > limits.MAX_SCHEMA_DEPTH:
        raise _too_deep()
    if isinstance(value, dict | list):
        for child in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_values(child, depth + 1)
    # JSON can spell these, but neither UTF-8 nor PostgreSQL can store them.
    elif isinstance(value, str) and re.search(r"[\0\ud800-\udfff]", value):
        raise invalid_schema("The schema holds a null or broken character. Remove it.")


def _check_fields(fields: tuple[Field, ...], missing_values: tuple[str, ...]) -> None:
    seen: dict[str, str] = {}
    for field in fields:
        if fold(field.name) in seen:
            raise invalid_schema(
                "The fields “%(first)s” and “%(second)s” would match the same column. Rename one.",
                first=seen[fold(field.name)],
                second=field.name,
            )
        seen[fold(field.name)] = field.name
        if both := set(field.categories) & {*missing_values, *field.missing_values}:
            raise invalid_schema(
                "Field “%(field)s”: “%(value)s” is both a category and a missing value. Keep one.",
                field=field.name,
                value=min(both),
            )


def _parse_privacy(privacy: Any, fields: tuple[Field, ...]) -> tuple[str | None, int, int | None]:
    if not isinstance(privacy, dict) or set(privacy) - set(_PRIVACY_KEYS):
        raise invalid_schema(
            "“privacy” is an object that holds only “unit”, “maxRows”, “approximateRows” and “impossible”."
        )
    unit = privacy.get("unit")
    if unit is not None and unit not in [field.name for field in fields if field.role is Role.IDENTIFIER]:
        raise invalid_schema(
            "The privacy unit “%(unit)s” must be the name of a field whose role is “identifier”.",
            unit=str(unit)[: limits.MAX_NAME_LENGTH],
        )
    max_rows = _count(privacy, "maxRows", limits.MAX_ROWS_PER_UNIT) or 1
    if unit is None and max_rows > 1:
        raise invalid_schema("“maxRows” needs a “unit”: the field that tells whose rows they are.")
    return unit, max_rows, _count(privacy, "approximateRows", limits.MAX_ROWS)


def _count(privacy: dict[str, Any], key: str, limit: int) -> int | None:
    value = privacy.get(key)
    if value is None:
        return None
    if type(value) not in (int, float) or not 1 <= value <= limit or value % 1:
        raise invalid_schema(
            "“%(key)s” must be a whole number from 1 to %(limit)s.", key=key, limit=f"{limit:,}"
        )
    return int(value)
