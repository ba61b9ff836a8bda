"""A result of several tables. They are stored as one, and the fact `parts` says what each of them is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.exits.publications.models import Draw
from release.privacy.method import Result
from release.tables.schema import Field, Kind, Schema

# The filter that chooses a table.
TABLE = "table"


@dataclass(frozen=True, kw_only=True)
class Parts(Result):
    """`rows` are its `tables`, as `packed` gives them."""

    tables: Mapping[str, tuple[Schema, pl.DataFrame]]


def of(draw: Draw) -> dict[str, dict[str, Any]]:
    """By name, in their order. Empty for a result of one table."""
    return {part["name"]: part for part in draw.facts.get("parts", ())}


def made_up_rows(draw: Draw) -> int:
    return sum(part["rows"] for part in of(draw).values() if not part["public"])


def cells(draw: Draw) -> int:
    return sum(part["rows"] * len(part["columns"]) for part in of(draw).values())


def packed(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Side by side, the shorter ones padded. Each one's height is among the facts."""
    tallest = max(table.height for table in tables.values())
    return pl.DataFrame(
        column.extend_constant(None, tallest - len(column)).alias(f"{name}/{place}")
        for name, table in tables.items()
        for place, column in enumerate(table)
    )


def unpacked(stored: pl.DataFrame, draw: Draw, name: str) -> pl.DataFrame:
    part = of(draw)[name]
    return pl.DataFrame(
        stored[f"{name}/{place}"].head(part["rows"]).alias(column["name"])
        for place, column in enumerate(part["columns"])
    )


def chosen(draw: Draw, filters: Mapping[str, Sequence[str]]) -> str:
    names = list(of(draw))
    asked = list(filters.get(TABLE, names))
    if len(asked) != 1 or asked[0] not in names:
        message = Message(
            "This release has several tables. Choose one by table=name, from: %(names)s. The package and the "
            "workbook hold them all.",
            names=", ".join(names),
        )
        raise Invalid("invalid_filter", message, field=TABLE)
    return asked[0]


def headed(table: pl.DataFrame, draw: Draw, name: str) -> pl.DataFrame:
    """With its columns' titles, for people."""
    pairs = zip(table, of(draw)[name]["columns"], strict=True)
    return pl.DataFrame(cells.alias(column["title"]) for cells, column in pairs)


def fields(table: pl.DataFrame, draw: Draw, name: str) -> list[Field]:
    """As much of its columns as a filter needs."""

    def field(cells: pl.Series, title: str) -> Field:
        if isinstance(cells.dtype, pl.Enum):
            return Field(cells.name, Kind.CATEGORY, categories=tuple(cells.dtype.categories), title=title)
        kind = Kind.DATE if cells.dtype == pl.Date else Kind.NUMBER if cells.dtype.is_numeric() else Kind.TEXT
        return Field(cells.name, kind, title=title)

    return [*map(field, table, headed(table.clear(), draw, name).columns)]
