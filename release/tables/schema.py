"""What is public about a table: its columns, their domains, and whose rows they are."""

import re
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

import polars as pl

_TIME_WORD = re.compile(r"年|届|日期|月份|(?<![a-z])(?:yr|fy)(?![a-z])|year|month|date")
_YEAR_NAME = re.compile(r".*(?:年份|年度)|year")
_AMOUNT_WORD = re.compile(
    r"[元额费数量价分%]|收入|工资|薪|面积|amount|income|salary|wage|price|cost|fund|count|score|hours"
)


class Kind(StrEnum):
    INTEGER = "integer"
    NUMBER = "number"
    DATE = "date"
    CATEGORY = "category"
    TEXT = "text"


class Role(StrEnum):
    IDENTIFIER = "identifier"
    QUASI = "quasi"
    SENSITIVE = "sensitive"


@dataclass(frozen=True)
class Field:
    """Numbers and dates have both bounds; categories have `categories`; identifiers are always text.

    Only a public table or list may have free text, and numbers or dates without bounds.
    """

    name: str
    kind: Kind
    role: Role = Role.SENSITIVE
    required: bool = False
    minimum: int | float | date | None = None
    maximum: int | float | date | None = None
    categories: tuple[str, ...] = ()
    title: str = ""
    # Whether the schema gives the type "year". `is_time` also knows the years that it calls integers.
    year: bool = field(default=False, compare=False, kw_only=True)
    # If set, its maximum rises to this many years after the present one, as versions arrive.
    years_ahead: int | None = field(default=None, compare=False, repr=False, kw_only=True)
    # What made-up values keep: a number's decimal places, and the column that it is never below.
    decimals: int | None = field(default=None, compare=False, repr=False, kw_only=True)
    not_below: str = field(default="", compare=False, repr=False, kw_only=True)
    # The rest says how files spell the values. A release does not depend on it.
    format: str = ""  # An identifier's kind, or a date's pattern.
    decimal_comma: bool = False
    missing_values: tuple[str, ...] = ()  # Besides the schema's.
    spellings: tuple[tuple[str, str], ...] = ()  # A boolean's (spelling, category) pairs.

    @property
    def label(self) -> str:
        """What people call the column. Programs use its `name`."""
        return self.title or self.name

    @property
    def is_time(self) -> bool:
        """A date, a year, or a month or day written as 202401. Moved to a bound, it would be another time."""
        if self.year or self.kind is Kind.DATE:
            return True
        low, high = self.minimum, self.maximum
        if not isinstance(low, int | float) or not isinstance(high, int | float):
            return False
        names = [name.casefold() for name in (self.name, self.title)]
        if high >= 1900 and any(map(_YEAR_NAME.fullmatch, names)):
            return True
        if any(map(_AMOUNT_WORD.search, names)):
            return False
        if any(map(_TIME_WORD.search, names)):
            return any(1000 * scale <= low and high < 3001 * scale for scale in (1, 100, 10_000))
        return self.kind is Kind.INTEGER and low >= 1900 and high <= 2100

    @property
    def may_follow_calendar(self) -> bool:
        is_year = isinstance(self.maximum, int) and self.maximum < 10_000 and self.is_time
        return is_year or isinstance(self.maximum, date)

    @property
    def dtype(self) -> pl.DataType:
        if self.kind is Kind.CATEGORY:
            return pl.Enum(self.categories)
        return {Kind.INTEGER: pl.Int64(), Kind.NUMBER: pl.Float64(), Kind.DATE: pl.Date()}.get(
            self.kind, pl.String()
        )


@dataclass(frozen=True)
class Condition:
    """Holds for one of `categories`, or from `minimum` to `maximum` inclusive. Never for a missing value."""

    column: str
    categories: tuple[str, ...] = ()
    minimum: int | float | date | None = None
    maximum: int | float | date | None = None


@dataclass(frozen=True)
class Link:
    """A foreign key: `columns` hold the `references` of a row of `table`."""

    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...]
    # Whether each row took its unit from the row that it refers to. Only `links.linked_schema` decides it.
    inherits: bool = False


@dataclass(frozen=True)
class Schema:
    """A table that conforms to a schema is a Polars frame with each field's `dtype`.

    Its values lie within their domains, and missing is null. Any column but the unit may hold nulls;
    `required` promises only that a release has none.
    """

    fields: tuple[Field, ...]
    unit: str | None = None
    max_rows: int = 1
    approximate_rows: int | None = None
    missing_values: tuple[str, ...] = ("",)
    # No synthetic row meets all the conditions of any one of these.
    impossible: tuple[tuple[Condition, ...], ...] = ()
    # In stacked datasets with no common unit: how many units one person may be. `max_rows` covers them all.
    max_units: int = 1
    primary_key: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    # Whether files lack the unit's column, so that it is looked up along `unit_link` as they are read.
    looked_up: bool = False
    # A public list has no unit or domains, and leaves under a declaration or not at all.
    is_list: bool = False

    @property
    def unit_link(self) -> Link | None:
        return next((link for link in self.links if link.inherits), None)

    @property
    def in_file(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if not (self.looked_up and field.name == self.unit))

    @property
    def keys(self) -> tuple[Field, ...]:
        """The columns of the primary key and of the links."""
        names = {*self.primary_key, *(name for link in self.links for name in link.columns)}
        return tuple(field for field in self.fields if field.name in names)

    @property
    def attributes(self) -> tuple[Field, ...]:
        """The columns that a release may hold."""
        return tuple(field for field in self.fields if field.role is not Role.IDENTIFIER)

    @property
    def identifiers(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if field.role is Role.IDENTIFIER)

    def field(self, name: str) -> Field:
        return {field.name: field for field in self.fields}[name]

    def label(self, name: str) -> str:
        """A name that is no column's, such as a statistic's, stands for itself."""
        return next((field.label for field in self.fields if field.name == name), name)

    def headings(self) -> dict[str, str]:
        """For a file that people read: each column's title, unless another column goes by it too."""
        return {each.name: each.label if self.find(each.label) is each else each.name for each in self.fields}

    def find(self, typed: str) -> Field | None:
        """The column of this name or else, if only one has it, of this title."""
        named = [field for field in self.fields if field.name == typed]
        found = named or [field for field in self.fields if field.label == typed]
        return found[0] if len(found) == 1 else None
