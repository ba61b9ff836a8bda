"""One entry of a schema's `fields`, to and from a Field."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from gateway import identifiers
from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import limits
from release.tables.schema import Field, Kind, Role
from release.tables.words import PADDING, fold

_KINDS = {
    "string": Kind.CATEGORY,
    "boolean": Kind.CATEGORY,
    "integer": Kind.INTEGER,
    "year": Kind.INTEGER,
    "number": Kind.NUMBER,
    "date": Kind.DATE,
}
_BOOLEANS = {"false": ["0", "no", "n", "f", "否"], "true": ["1", "yes", "y", "t", "是"]}
_IDENTIFIER_FORMATS = (identifiers.RESIDENT_ID, identifiers.USCC)
CONTACT_FORMATS = ("name", "phone", "email")
_MOST_YEARS_AHEAD = 10
MAX_DECIMALS = 10
_STRING_FORMATS = ("default", "uri", "uuid", "binary")


@dataclass(frozen=True)
class Contact(Field):
    """An identifier that can be masked. Its `format` stays blank: import checks and respells by that."""

    holds: str = ""


def identifier_format(field: Field) -> str:
    """What the schema says an identifier holds, or nothing."""
    return field.holds if isinstance(field, Contact) else field.format


def invalid_schema(template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_schema", Message(template, **values), field="schema")


def parse_field(entry: Any, number: int, *, public: bool = False) -> Field:
    """A `public` column needs no bounds or categories, since no noise depends on them."""
    name = entry.get("name") if isinstance(entry, dict) else None
    if not isinstance(name, str) or not fold(name) or len(name) > limits.MAX_NAME_LENGTH:
        raise invalid_schema(
            "Field %(number)s needs a “name” of 1 to %(limit)s characters.",
            number=number,
            limit=limits.MAX_NAME_LENGTH,
        )
    try:
        field = _with_calendar(_parse_named(name, entry, public), entry.get("yearsAhead"))
        return _with_floor(_with_decimals(field, entry.get("decimals")), entry.get("notBelow"))
    except Invalid as error:
        raise invalid_schema("Field “%(field)s”: %(cause)s", field=name, cause=error.message) from None


def parse_missing_values(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list) or None in (texts := [_label(value) for value in values]):
        raise invalid_schema("“missingValues” must be a list of texts.")
    return tuple(map(str, texts))


def describe_field(field: Field) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": field.name, "type": field.kind.value, "role": field.role.value}
    constraints: dict[str, Any] = {"required": True} if field.required else {}
    if field.spellings:
        entry["type"] = "boolean"
        for truth in _BOOLEANS:
            entry[f"{truth}Values"] = [spelling for spelling, meant in field.spellings if meant == truth]
    elif field.kind is Kind.CATEGORY:
        entry["type"] = "string"
        constraints["enum"] = list(field.categories)
    elif field.kind is Kind.TEXT:
        # Frictionless allows only its own words under "format".
        entry |= {"type": "string", "identifierFormat": identifier_format(field)}
    else:
        entry["type"] = "year" if field.year else field.kind.value
        entry |= {"format": field.format, "decimalChar": "," if field.decimal_comma else ""}
        for key, bound in (("minimum", field.minimum), ("maximum", field.maximum)):
            if bound is not None:
                constraints[key] = _spell_date(bound, field.format) if isinstance(bound, date) else bound
    entry |= {"title": field.title, "missingValues": list(field.missing_values), "constraints": constraints}
    counts = {"yearsAhead": field.years_ahead, "decimals": field.decimals}
    given = {key: value for key, value in (entry | {"notBelow": field.not_below}).items() if value}
    return given | {key: count for key, count in counts.items() if count is not None}


def _spell_date(day: date, pattern: str) -> str:
    return day.strftime(pattern.replace("%Y", f"{day.year:04}")) if pattern else day.isoformat()


def _parse_named(name: str, entry: dict[str, Any], public: bool) -> Field:
    if name == "*" or (name.startswith("^") and name.endswith("$")):  # Polars takes these for patterns.
        raise invalid_schema("A name cannot be “*”, or run from “^” to “$”. Rename the field.")
    declared = _choice(entry, "type", tuple(_KINDS), "string")
    role = Role(_choice(entry, "role", tuple(Role), Role.SENSITIVE))
    constraints, title = entry.get("constraints", {}), entry.get("title", "")
    if not isinstance(constraints, dict) or not isinstance(constraints.get("required", False), bool):
        raise invalid_schema("“constraints” must be an object, and “required” in it true or false.")
    if not isinstance(title, str) or len(title) > limits.MAX_NAME_LENGTH:
        raise invalid_schema(
            "“title” must be text of at most %(limit)s characters.", limit=limits.MAX_NAME_LENGTH
        )
    missing = parse_missing_values(entry.get("missingValues", []))
    field = Field(
        name, _KINDS[declared], role, constraints.get("required", False), title=title, missing_values=missing
    )

    if role is Role.IDENTIFIER:
        key = "identifierFormat" if "identifierFormat" in entry else "format"
        form = _choice(entry, key, _IDENTIFIER_FORMATS + CONTACT_FORMATS + _STRING_FORMATS, "default")
        if form in CONTACT_FORMATS:
            return Contact(**vars(replace(field, kind=Kind.TEXT)), holds=form)
        return replace(field, kind=Kind.TEXT, format=form if form in _IDENTIFIER_FORMATS else "")
    if entry.get("format") in _IDENTIFIER_FORMATS:
        raise invalid_schema("ID numbers and credit codes need the role “identifier”.")
    if declared == "boolean":
        return replace(field, categories=tuple(_BOOLEANS), spellings=_boolean_spellings(entry))
    listed = constraints.get("enum", entry.get("categories"))
    if public and field.kind is Kind.CATEGORY and listed is None:
        return replace(field, kind=Kind.TEXT)
    if field.kind is Kind.CATEGORY or (listed is not None and field.kind is not Kind.DATE):
        return replace(field, kind=Kind.CATEGORY, categories=_categories(listed))
    if field.kind is Kind.DATE:
        field = replace(field, format=_date_pattern(entry.get("format", "default")))
    else:
        comma = _choice(entry, "decimalChar", (".", ","), ".") == ","
        field = replace(field, decimal_comma=comma, year=declared == "year")
    return field if public and not _has_bounds(constraints) else _with_bounds(field, constraints)


def _with_calendar(field: Field, ahead: Any) -> Field:
    if ahead is None:
        return field
    if type(ahead) is not int or not 0 <= ahead <= _MOST_YEARS_AHEAD or not field.may_follow_calendar:
        raise invalid_schema(
            "“yearsAhead” is a whole number from 0 to %(limit)s, for a year or a date.",
            limit=_MOST_YEARS_AHEAD,
        )
    return replace(field, years_ahead=ahead)


def _with_decimals(field: Field, places: Any) -> Field:
    if places is None:
        return field
    if type(places) is not int or not 0 <= places <= MAX_DECIMALS or field.kind is not Kind.NUMBER:
        raise invalid_schema(
            "“decimals” is a whole number from 0 to %(limit)s, for the type “number”.", limit=MAX_DECIMALS
        )
    if any(isinstance(end, float) and round(end, places) != end for end in (field.minimum, field.maximum)):
        raise invalid_schema(
            "Its bounds have more decimal places than the %(places)s declared.", places=places
        )
    return replace(field, decimals=places)


def _with_floor(field: Field, name: Any) -> Field:
    if name is None:
        return field
    if not isinstance(name, str) or len(name) > limits.MAX_NAME_LENGTH:
        raise invalid_schema("“notBelow” is the name of another column.")
    return replace(field, not_below=name)


def _has_bounds(constraints: dict[str, Any]) -> bool:
    return constraints.get("minimum") is not None and constraints.get("maximum") is not None


def as_key(entry: Any, unit: Any) -> Any:
    """A key column with no role is an identifier if it is the unit, or has no bounds or categories."""
    constraints = entry.get("constraints", {})
    if "role" in entry or entry.get("type", "string") not in ("string", "integer"):
        return entry
    declared = not isinstance(constraints, dict) or _has_bounds(constraints) or "enum" in constraints
    if (declared or "categories" in entry) and entry["name"] != unit:
        return entry
    return entry | {"role": Role.IDENTIFIER.value}


def _choice(entry: dict[str, Any], key: str, choices: tuple[str, ...], default: str) -> str:
    value = entry.get(key, default)
    if value not in choices:
        raise invalid_schema(
            "“%(key)s” must be one of: %(choices)s.", key=key, choices=" ".join(f"“{c}”" for c in choices)
        )
    return str(value)


def _label(value: Any) -> str | None:
    """Frictionless lists hold values, or objects with a `value`."""
    value = value.get("value") if isinstance(value, dict) else value
    return str(value).strip(PADDING) if type(value) in (str, int, float) else None


def _categories(listed: Any) -> tuple[str, ...]:
    if not isinstance(listed, list) or not listed:
        raise invalid_schema(
            "List its categories in “constraints.enum”, or give it the role “identifier”. "
            "Free text cannot be released, and categories are never taken from the data."
        )
    if len(listed) > limits.MAX_CATEGORIES:
        raise invalid_schema(
            "It has more than the limit of %(limit)s categories.", limit=f"{limits.MAX_CATEGORIES:,}"
        )
    labels = [_label(value) or "" for value in listed]
    if not all(0 < len(label) <= limits.MAX_NAME_LENGTH for label in labels):
        raise invalid_schema(
            "Each category must be a number, or text of 1 to %(limit)s characters.",
            limit=limits.MAX_NAME_LENGTH,
        )
    label, count = Counter(labels).most_common(1)[0]
    if count > 1:
        raise invalid_schema("The category “%(value)s” is listed twice. Keep one.", value=label)
    return tuple(labels)


def _boolean_spellings(entry: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    meanings: dict[str, str] = {}
    for truth, usual in _BOOLEANS.items():
        values = entry.get(f"{truth}Values", usual)
        for spelling in [truth, *map(_label, values)] if isinstance(values, list) else [None]:
            if not spelling or meanings.setdefault(spelling, truth) != truth:
                raise invalid_schema(
                    "“trueValues” and “falseValues” must be lists of texts with none in common."
                )
    return tuple(meanings.items())


def _date_pattern(pattern: Any) -> str:
    if pattern in ("default", "any"):
        return ""
    if not isinstance(pattern, str) or sorted(re.findall(r"%.?", pattern)) != ["%Y", "%d", "%m"]:
        raise invalid_schema(
            "A date's “format” is a pattern such as %(example)s, or is left out.", example="%d/%m/%Y"
        )
    return pattern


def _with_bounds(field: Field, constraints: dict[str, Any]) -> Field:
    if not _has_bounds(constraints):
        raise invalid_schema(
            "Give it “constraints.minimum” and “constraints.maximum”. "
            "The noise depends on these bounds, so they are never taken from the data."
        )
    parse = _date_bound if field.kind is Kind.DATE else _number_bound
    low: Any = parse(field, constraints["minimum"])
    high: Any = parse(field, constraints["maximum"])
    if low > high:
        raise invalid_schema("Its minimum must be less than or equal to its maximum.")
    if field.kind is Kind.NUMBER and 0 < high - low < limits.MIN_RANGE:
        raise invalid_schema(
            "Its bounds must be at least %(limit)s apart. Use a smaller unit.", limit=limits.MIN_RANGE
        )
    return replace(field, minimum=low, maximum=high)


def _date_bound(field: Field, value: Any) -> date:
    for pattern in filter(None, (field.format, "%Y-%m-%d")):
        with suppress(ValueError, TypeError):
            return datetime.strptime(value, pattern).date()  # noqa: DTZ007
    raise invalid_schema("Its bounds must be dates written like 2024-01-31.")


def _number_bound(field: Field, value: Any) -> int | float:
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    if type(value) not in (int, float) or not abs(value) <= limits.MAX_BOUND:
        raise invalid_schema(
            "Its bounds must be numbers within ±%(limit)s, beyond which arithmetic is not exact. "
            "Choose the range that real values fall in.",
            limit=f"{limits.MAX_BOUND:,}",
        )
    if field.kind is Kind.NUMBER:
        return float(value)
    if value % 1:
        raise invalid_schema("Its bounds must be whole numbers, or its type “number”.")
    return int(value)
