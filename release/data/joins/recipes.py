"""The two kinds of join: the schema of each, from public facts alone, and its rows.

In both, a unit's joined rows depend on that unit's rows alone, and number at most the view's `max_rows`.
So a release that protects a unit in the view protects it in every source. A person who is in several units
counts as a unit here too. No Django.
"""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import rows
from release.tables import persons
from release.tables.conform import parse_cells
from release.tables.descriptor import describe, parse_schema
from release.tables.fields import identifier_format
from release.tables.limits import MAX_ROWS_PER_UNIT
from release.tables.reading import Sheet
from release.tables.schema import Field, Kind, Role, Schema
from release.tables.words import fold

MAX_CODES, MAX_CODE_COLUMNS = 10_000, 20
BOUNDED, _RIGHT = "shuzha:bounded", ":right"


def _refuse_field(field: str, template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_join", Message(template, **values), field=field)


def _extended(base: Schema, added: list[Field], prefix: str, heading: str, max_rows: int) -> Schema:
    """The base's attributes and unit, then the added columns, prefixed where a name or title is taken."""
    kept = [field for field in base.fields if field.role is not Role.IDENTIFIER or field.name == base.unit]
    names, labels = {fold(field.name) for field in kept}, {fold(field.label) for field in kept}
    called = {each.name: f"{prefix}.{each.name}" if fold(each.name) in names else each.name for each in added}
    renamed = [
        replace(
            field,
            name=called[field.name],
            not_below=called.get(field.not_below, ""),
            title=f"{heading}.{field.label}" if fold(field.label) in names | labels else field.title,
        )
        for field in added
    ]
    unkeyed = replace(base, primary_key=(), links=(), looked_up=False)
    return parse_schema(describe(replace(unkeyed, fields=(*kept, *renamed), max_rows=max_rows)))


def key_field(base: Schema, on: str) -> Field:
    field = base.find(on)
    if field is None or field.kind not in (Kind.CATEGORY, Kind.INTEGER):
        raise _refuse_field("on", "A code table joins on a column of categories or whole numbers.")
    return field


def _codes(keys: pl.Series, row_numbers: pl.Series, field: Field) -> pl.Series:
    """Read as the dataset's cells are, so that 7, 07 and 7.0 agree. Null where it has no such value."""
    values = parse_cells(keys, field, ".")
    if field.kind is Kind.INTEGER:
        if (unreadable := values.is_null() & (keys != "")).any():
            raise _refuse_field(
                "file",
                "The key in row %(row)s is not a whole number, as the values of “%(name)s” are.",
                row=row_numbers.filter(unreadable)[0],
                name=field.label,
            )
        values = values.cast(pl.Int64, strict=False)
    codes = values.cast(pl.String)
    meant = codes.fill_null(pl.Series([fold(key) for key in keys]))
    if (wrong := (meant == "") | ~meant.is_first_distinct()).any():
        raise _refuse_field(
            "file",
            "The key in row %(row)s is blank or repeated. Each key must stand once.",
            row=row_numbers.filter(wrong)[0],
        )
    if field.kind is Kind.INTEGER:
        return codes.set(~values.is_between(field.minimum, field.maximum).fill_null(False), None)
    return codes


@dataclass(frozen=True)
class CodeTable:
    """Public rows. Each starts with a different value of the dataset's column `on`."""

    on: str
    columns: list[str]
    lines: list[list[str]]

    @classmethod
    def read(cls, sheet: Sheet, field: Field) -> Self:
        """The keys are in the column that is named as `field` is, or else in the first."""
        frame = sheet.frame
        if not (0 < frame.height <= MAX_CODES and 2 <= frame.width <= MAX_CODE_COLUMNS):
            raise _refuse_field(
                "file",
                "A code table has its keys first, up to %(columns)s columns and up to %(rows)s rows.",
                columns=MAX_CODE_COLUMNS,
                rows=f"{MAX_CODES:,}",
            )
        names = (fold(field.name), fold(field.title))
        key = next((column for column in frame if fold(column.name) in names), frame.to_series())
        codes = _codes(key, sheet.row_numbers, field)
        others = [column.filter(codes.is_not_null()) for column in frame if column.name != key.name]
        filled = [column for column in others if (column != "").any()]
        if not filled:
            raise _refuse_field(
                "file",
                "The code table has nothing for any value of “%(name)s”. Its keys were taken from “%(key)s”.",
                name=field.label,
                key=key.name,
            )
        lines = [list(line) for line in zip(codes.drop_nulls(), *filled, strict=True)]
        return cls(field.name, [key.name, *(column.name for column in filled)], lines)

    def schema(self, base: Schema) -> Schema:
        added = [
            Field(
                name,
                Kind.CATEGORY,
                base.field(self.on).role,
                categories=tuple(dict.fromkeys(line[place] for line in self.lines if line[place])),
            )
            for place, name in enumerate(self.columns[1:], start=1)
        ]
        return _extended(base, added, self.on, base.label(self.on), base.max_rows)

    def join(self, table: pl.DataFrame, view: Schema) -> pl.DataFrame:
        """A row whose code is not listed stays, with blanks."""
        codes = table[self.on].cast(pl.String)
        return table.with_columns(
            codes.replace_strict(
                {line[0]: line[place] or None for line in self.lines}, default=None, return_dtype=pl.String
            )
            .cast(field.dtype)
            .alias(field.name)
            for place, field in enumerate(view.fields[1 - len(self.columns) :], start=1)
        )


def unit_join_schema(left: Schema, right: Schema, right_name: str, right_title: str) -> Schema:
    if left.unit is None or right.unit is None:
        raise _refuse_field("other", "Both datasets must name their unit, or there is nothing to join on.")
    if len({identifier_format(side.field(str(side.unit))) for side in (left, right)} - {""}) > 1:
        raise _refuse_field("other", "The units of the two datasets are of different kinds.")
    if left.max_rows * right.max_rows > MAX_ROWS_PER_UNIT:
        raise _refuse_field(
            "other",
            "One unit could have %(left)s × %(right)s rows in the view, and the limit is %(limit)s.",
            left=left.max_rows,
            right=right.max_rows,
            limit=f"{MAX_ROWS_PER_UNIT:,}",
        )
    # The sources' sizes say nothing of how many units they share.
    unsized = replace(left, approximate_rows=None)
    return _extended(unsized, list(right.attributes), right_name, right_title, left.max_rows * right.max_rows)


def limited(table: pl.DataFrame, units: pl.Series, max_rows: int) -> pl.DataFrame:
    """At most `max_rows` rows for each of `units`, which stay beside them."""
    return rows.limit(table.with_columns(units.alias(BOUNDED)), BOUNDED, max_rows)


def unit_join(
    tables: list[pl.DataFrame], left: Schema, right: Schema, view: Schema, owner: str
) -> pl.DataFrame:
    """Each pair of a unit's rows, for the units that are in both. The column `owner` says whose a row is."""
    sides = list(zip(tables, (left, right), strict=True))
    bounded = persons.bounded_together(
        [(table[str(side.unit)], table.get_column(owner, default=None)) for table, side in sides]
    )
    # Where only one side can show people, the other's rows are their unit's and pair with all of them.
    first, second = (
        limited(table, units if persons.may_show_people(side) else table[str(side.unit)], side.max_rows)
        for (table, side), units in zip(sides, bounded, strict=True)
    )
    on = [
        str(left.unit),
        *([BOUNDED] if persons.may_show_people(left) and persons.may_show_people(right) else []),
    ]
    added = zip(right.attributes, view.fields[-len(right.attributes) :], strict=True)
    second = second.select(
        *(pl.col(field.name).alias(renamed.name) for field, renamed in added),
        pl.col(str(right.unit)).alias(str(left.unit)),
        *(name for name in (BOUNDED, owner) if name in second.columns),
    )
    joined = first.join(second, on=on, how="inner", suffix=_RIGHT)
    if owner + _RIGHT in joined.columns:
        joined = joined.with_columns(pl.coalesce(owner, owner + _RIGHT))
    return joined.drop(BOUNDED, BOUNDED + _RIGHT, owner + _RIGHT, strict=False)
