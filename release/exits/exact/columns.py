"""Which columns may leave as they are. No Django.

ID and phone numbers are kept back twice: by what the schema says of a column, and by the look of each cell.
"""

import re
from collections.abc import Collection, Sequence

import polars as pl

from gateway import identifiers
from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.masked import fragments
from release.tables.fields import identifier_format
from release.tables.personal_numbers import telling, withheld
from release.tables.schema import Field, Kind, Schema
from release.tables.words import fold

_ID_HEADING = r"身份证|身份号|证件号|护照|passport|resident.?id|id.?(card|number)"
# A count such as 电话咨询次数 has a phone's heading, and too few digits to be one.
_SHORTEST_PHONE = 10**6


def is_id_number(field: Field) -> bool:
    if declared := identifier_format(field):
        return declared == identifiers.RESIDENT_ID
    return any(re.search(_ID_HEADING, fold(heading)) for heading in (field.name, field.title))


def is_withheld(field: Field, *, phones: bool) -> bool:
    """Whether it holds ID numbers or, with `phones`, phone numbers."""
    if field.kind is Kind.CATEGORY:
        return telling(pl.Series(field.categories, dtype=pl.String), phones=phones).any()
    wide = field.kind is Kind.TEXT or (
        isinstance(field.maximum, int | float) and field.maximum >= _SHORTEST_PHONE
    )
    return wide and (is_id_number(field) or (phones and fragments.kind(field) == "phone"))


def offered(schema: Schema, *, phones: bool) -> list[Field]:
    return [field for field in schema.fields if not is_withheld(field, phones=phones)]


def chosen(schema: Schema, names: Collection[str], *, phones: bool) -> list[str]:
    """Each once, in schema order."""
    if not names:
        raise Invalid("invalid_columns", Message("Choose at least one column."), field="columns")
    fields = {field.name: field for field in schema.fields}
    for name in dict.fromkeys(names):
        if name not in fields:
            message = Message("The dataset has no column “%(name)s”.", name=name)
            raise Invalid("invalid_columns", message, field="columns")
        if is_withheld(fields[name], phones=phones):
            message = Message(
                "Column “%(name)s” holds ID or phone numbers, which never leave this way.",
                name=fields[name].label,
            )
            raise Invalid("barred_column", message, field="columns")
    return [name for name in fields if name in names]


def shown(table: pl.DataFrame, names: Sequence[str], *, phones: bool) -> pl.DataFrame:
    """These columns, less any cell with such a number in it."""
    return pl.DataFrame([withheld(table.get_column(name), phones=phones) for name in names])


def order(table: pl.DataFrame) -> pl.Series:
    """The rows' places when sorted by their own cells. The file's order could tell of a column left out."""
    # Renamed, since Polars would read a name such as ^a$ as a pattern.
    keys = pl.DataFrame({str(place): column for place, column in enumerate(table.iter_columns())})
    return keys.select(pl.arg_sort_by(keys.columns)).to_series()
