"""Options that methods share, read from JSON values or from command-line text."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from gateway.errors import Invalid
from gateway.lists import split_list
from gateway.messages import Message
from release.privacy import domain
from release.privacy.method import Option, OptionKind
from release.tables.schema import Field, Schema

MAX_WEIGHT_RATIO = 1000

COLUMNS = Option(
    "columns",
    OptionKind.COLUMNS,
    Message("Columns"),
    Message("The columns to release; all of them by default. With fewer columns, each gets less noise."),
)


def refuse(template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_options", Message(template, **values), field="options")


def given(options: Mapping[str, Any], known: Sequence[Option]) -> dict[str, Any]:
    """The options that have a value. A blank one means the default."""
    if not isinstance(options, Mapping):
        raise refuse("Options must be given as names with values.")
    names = [option.name for option in known]
    for name in options:
        if name not in names:
            raise refuse(
                "This method has no option “%(name)s”. Its options are: %(known)s.",
                name=name,
                known=", ".join(names),
            )
    return {name: value for name, value in options.items() if value is not None and value != ""}


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def by_name(schema: Schema, asked: Mapping[str, Any], known: Sequence[Option]) -> dict[str, Any]:
    """The options with each column's name where its title was typed. What is neither is left to refuse."""

    def name(typed: Any) -> Any:
        return field.name if (field := schema.find(typed)) else typed

    named = dict(asked)
    for option in known:
        value = asked.get(option.name)
        if option.kind is OptionKind.COLUMN and value is not None:
            named[option.name] = name(value)
        elif option.kind is OptionKind.COLUMNS and isinstance(value, str):
            whole = [each for field in schema.fields for each in (field.name, field.label)]
            named[option.name] = [*map(name, split_list(value, known=whole))]
        elif option.kind is OptionKind.COLUMNS and isinstance(value, list | tuple):
            named[option.name] = [*map(name, value)]
        elif option.kind is OptionKind.WEIGHTS and value is not None:
            named[option.name] = _once_each([(name(typed), weight) for typed, weight in _weighted(value)])
    return named


def _weighted(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, str) and all(":" in item for item in _items(value)):
        return [(item.rpartition(":")[0].strip(), item.rpartition(":")[2]) for item in _items(value)]
    if isinstance(value, Mapping) or value is None:
        return list((value or {}).items())
    raise refuse("“weights” must pair column names with numbers, such as age:2,income:1.")


def _once_each(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for name, weight in pairs:
        if name in found:
            raise refuse("“%(name)s” is given two weights.", name=name)
        found[name] = weight
    return found


def columns(schema: Schema, value: Any) -> tuple[Field, ...]:
    """The chosen columns, in schema order."""
    offered = [field for field in schema.attributes if field.name != schema.unit]
    if value is None:
        value = [field.name for field in offered]
    names = _items(value) if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise refuse("“columns” must be a list of column names.")
    for name in names:
        if all(field.name != name for field in schema.fields):
            raise refuse("The dataset has no column “%(name)s”.", name=name)
        if all(field.name != name for field in offered):
            raise refuse(
                "Column “%(name)s” identifies people and is never released.", name=schema.label(name)
            )
    chosen = tuple(field for field in offered if field.name in names)
    if not chosen:
        raise refuse("Choose at least one column to release.")
    for field in chosen:
        _check_domain(field)
    return chosen


def has_domain(field: Field) -> bool:
    return None not in (field.minimum, field.maximum) if domain.is_numeric(field) else bool(field.categories)


def _check_domain(field: Field) -> None:
    if not has_domain(field):
        raise refuse(
            "Column “%(name)s” has neither bounds nor a list of categories, so noise cannot protect it. "
            "Choose the columns without it.",
            name=field.label,
        )
    limits = [bound for bound in (field.minimum, field.maximum) if isinstance(bound, int | float)]
    if not all(abs(bound) <= domain.MAX_BOUND for bound in limits):
        raise refuse(
            "The bounds of column “%(name)s” are too large. They must lie within ±%(limit)s.",
            name=field.label,
            limit=f"{domain.MAX_BOUND:,}",
        )


def weights(chosen: Sequence[Field], value: Any) -> dict[str, float]:
    """A weight for every chosen column, scaled so that the least is 1."""
    found, titles = {field.name: 1.0 for field in chosen}, {field.name: field.label for field in chosen}
    for name, weight in _weighted(value):
        if name not in found:
            raise refuse("“%(name)s” has a weight but is not among the chosen columns.", name=name)
        try:
            found[name] = float(str(weight))
        except ValueError:
            found[name] = math.nan
        if not 0 < found[name] < math.inf:
            raise refuse("The weight of “%(name)s” must be a number above 0.", name=titles[name])
    least = min(found.values())
    scaled = {name: round(weight / least, 6) for name, weight in found.items()}
    if max(scaled.values()) > MAX_WEIGHT_RATIO:
        raise refuse("No weight may be more than %(ratio)s times another.", ratio=MAX_WEIGHT_RATIO)
    return scaled


def choice(option: Option, value: Any) -> str:
    known = [name for name, _ in option.choices]
    if value not in known:
        raise refuse("“%(name)s” must be one of: %(known)s.", name=option.name, known=", ".join(known))
    return str(value)


def integer(name: str, value: Any, *, low: int, high: int) -> int:
    text = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,9}", text) or not low <= int(text) <= high:
        raise refuse(
            "“%(name)s” must be a whole number from %(low)s to %(high)s.", name=name, low=low, high=high
        )
    return int(text)
