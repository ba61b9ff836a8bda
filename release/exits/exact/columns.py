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
from release.tables.schema import Field, Kind, Schema
from release.tables.words import fold

WITHHELD = "***"
_ID_HEADING = r"身份证|身份号|证件号|护照|passport|resident.?id|id.?(card|number)"
_BIRTHDAY = r"[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]"
# 91 to 93 begin the credit codes of businesses, and are no province.
_ID_NUMBER = rf"([1-8][0-9]|9[04-9])[0-9]{{4}}((19|20){_BIRTHDAY}[0-9]{{3}}[0-9xX]|{_BIRTHDAY}[0-9]{{3}})"
_MOBILE, _LANDLINE = r"((00)?86)?1[3-9][0-9]{9}", r"0[1-9][0-9]{1,2}[)\s-]+[0-9]{7,8}"
# A count such as 电话咨询次数 has a phone's heading, and too few digits to be one.
_SHORTEST_PHONE = 10**6


def _contains(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.contains(f"(^|[^0-9])({pattern})($|[^0-9])").fill_null(False)


def _telling(cells: pl.Series, *, phones: bool) -> pl.Series:
    text = cells.str.normalize("NFKC")
    pattern = f"{_ID_NUMBER}|{_MOBILE}|{_LANDLINE}" if phones else _ID_NUMBER
    # Spaces may lie within one number, or between two.
    return _contains(text, pattern) | _contains(text.str.replace_all(r"[\s\p{Cf}-]", ""), pattern)


def is_id_number(field: Field) -> bool:
    if declared := identifier_format(field):
        return declared == identifiers.RESIDENT_ID
    return any(re.search(_ID_HEADING, fold(heading)) for heading in (field.name, field.title))


def is_withheld(field: Field, *, phones: bool) -> bool:
    """Whether it holds ID numbers or, with `phones`, phone numbers."""
    if field.kind is Kind.CATEGORY:
        return _telling(pl.Series(field.categories, dtype=pl.String), phones=phones).any()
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
    return pl.DataFrame(
        [
            column.set(_telling(column, phones=phones), WITHHELD) if column.dtype == pl.String else column
            for column in map(table.get_column, names)
        ]
    )


def order(table: pl.DataFrame) -> pl.Series:
    """The rows' places when sorted by their own cells. The file's order could tell of a column left out."""
    # Renamed, since Polars would read a name such as ^a$ as a pattern.
    keys = pl.DataFrame({str(place): column for place, column in enumerate(table.iter_columns())})
    return keys.select(pl.arg_sort_by(keys.columns)).to_series()
