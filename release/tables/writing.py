"""A table as a file to download. Everything is built in memory."""

import io
import itertools
import json
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import polars as pl
import xlsxwriter

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import formulas
from release.tables.fields import describe_field
from release.tables.keys import describe_keys
from release.tables.schema import Field, Kind, Schema

DOCUMENT_PATH = "result.json"
EXCEL_ROWS = 1_048_576
_EXCEL_DIGITS = 15
# Excel allows 31 characters, and a number may be added.
_SHEET_TITLE = 28
_EXCEL_FIRST_DAY = date(1900, 3, 1)


def to_json(document: dict[str, Any]) -> bytes:
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False).encode()


def to_csv(table: pl.DataFrame) -> bytes:
    """UTF-8 with a byte-order mark, without which Chinese Excel reads it as GBK."""
    out = io.BytesIO()
    _guarded(table).write_csv(out, include_bom=True, line_terminator="\r\n", float_scientific=False)
    return out.getvalue()


def to_parquet(table: pl.DataFrame, metadata: dict[str, str] | None = None) -> bytes:
    out = io.BytesIO()
    table.write_parquet(out, metadata=metadata)
    return out.getvalue()


def to_xlsx(
    table: pl.DataFrame, about: Sequence[tuple[str, str]] = (), sheets: tuple[str, str] = ("data", "about")
) -> bytes:
    return to_workbook([(sheets[0], table)], about, sheets[1])


def to_workbook(
    tables: Sequence[tuple[str, pl.DataFrame]], about: Sequence[tuple[str, str]], about_title: str
) -> bytes:
    """A sheet for each table, under its title as far as Excel allows."""
    if any(table.height >= EXCEL_ROWS for _, table in tables):
        message = Message(
            "The table has more rows than the %(limit)s that Excel can hold. Download it as CSV or Parquet.",
            limit=f"{EXCEL_ROWS - 1:,}",
        )
        raise Invalid("too_many_rows", message, field="format")
    titles = (re.sub(r"[][:*?/\\']", "-", title)[:_SHEET_TITLE] for title, _ in tables)
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        bold = book.add_format({"bold": True})
        for title, (_, table) in zip(_distinct(titles, about_title), tables, strict=True):
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for index, column in enumerate(table.iter_columns()):
                sheet.set_column(index, index, min(40, max(12, len(column.name.encode()) + 2)))
                write_text(sheet, 0, index, column.name, bold)
                for row, value in enumerate(_finite(column), 1):
                    if value is not None:
                        _write_cell(sheet, row, index, value)
        if about:
            sheet = book.add_worksheet(about_title)
            sheet.set_column(0, 0, 28)
            sheet.set_column(1, 1, 100, book.add_format({"text_wrap": True}))
            for row, (key, text) in enumerate(about):
                write_text(sheet, row, 0, key, bold)
                write_text(sheet, row, 1, text)
    return out.getvalue()


def _distinct(names: Iterable[str], *reserved: str) -> Iterator[str]:
    """Numbered where they would clash, in any case."""
    taken = set(map(str.casefold, reserved))
    for name in names:
        numbered = (f"{name}-{number}" for number in itertools.count(2))
        free = next(each for each in itertools.chain([name], numbered) if each.casefold() not in taken)
        taken.add(free.casefold())
        yield free


def to_package(
    *,
    name: str,
    title: str,
    table: pl.DataFrame,
    schema: Schema,
    extras: Mapping[str, pl.DataFrame],
    label: dict[str, Any],
    readme: str,
    document: dict[str, Any] | None = None,
    copies: Mapping[str, pl.DataFrame] | None = None,
    files: Mapping[str, bytes] | None = None,
) -> bytes:
    """A zipped Frictionless data package. `copies` and `files`, by path, are for people, not resources."""
    resources = {"data": (table, {field.name: field for field in schema.fields})}
    for key, extra in extras.items():
        slug = _slug(key.removesuffix(".csv"))
        resources[f"{slug}-{len(resources)}" if slug in resources else slug] = (extra, {})
    described = [_resource(slug, *parts) for slug, parts in resources.items()]
    tables = {f"{slug}.csv": frame for slug, (frame, _) in resources.items()} | dict(copies or {})
    members = {
        "datapackage.json": _descriptor(name, title, label, described),
        **{path: to_csv(frame) for path, frame in tables.items()},
        **(files or {}),
        **({} if document is None else {DOCUMENT_PATH: to_json(document)}),
    }
    return zipped(members | about(label, readme))


def linked_files(
    name: str,
    title: str,
    tables: Mapping[str, tuple[Schema, pl.DataFrame]],
    public: Collection[str],
    label: dict[str, Any],
) -> dict[str, bytes]:
    """A data package of tables with their keys, by path."""
    stems = _distinct(re.sub(r"[^\w-]+", "-", each)[:60] for each in tables)
    described, files = [], {}
    for stem, (table, (schema, rows)) in zip(stems, tables.items(), strict=True):
        resource: dict[str, Any] = _resource(stem, rows, {field.name: field for field in schema.fields}) | {
            "name": table
        }
        privacy = {"unit": schema.unit, "maxRows": schema.max_rows} if schema.unit else {}
        resource["schema"] |= describe_keys(schema) | {
            "privacy": {"public": True} if table in public else privacy
        }
        described.append(resource)
        files[resource["path"]] = to_csv(rows)
    return {"datapackage.json": _descriptor(name, title, label, described)} | files


def about(label: dict[str, Any], readme: str) -> dict[str, bytes]:
    return {"label.json": _json(label), "README.txt": readme.encode()}


def zipped(files: Mapping[str, bytes]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for path, content in files.items():
            # With no timestamp, the same release is always the same bytes.
            member = zipfile.ZipInfo(path)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=3)
    return out.getvalue()


def _descriptor(name: str, title: str, label: dict[str, Any], resources: list[dict[str, Any]]) -> bytes:
    heading = {"profile": "tabular-data-package", "name": _slug(name), "title": title}
    return _json(heading | {"privacy": label, "resources": resources})


def _is_text(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.String | pl.Enum | pl.Categorical)


def _finite(column: pl.Series) -> pl.Series:
    return column.set(~column.is_finite().fill_null(True), None) if column.dtype.is_float() else column


def _guarded(table: pl.DataFrame) -> pl.DataFrame:
    columns = []
    for name, column in zip(formulas.guard_all(table.columns), table.iter_columns(), strict=True):
        if _is_text(column):
            column = pl.select(formulas.guard(pl.lit(column.cast(pl.String)))).to_series()
        columns.append(_finite(column).alias(name))
    return pl.DataFrame(columns)


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**_EXCEL_DIGITS):
        sheet.write_number(row, column, value)
    elif type(value) is date and value >= _EXCEL_FIRST_DAY:
        sheet.write_datetime(row, column, value)
    else:
        write_text(sheet, row, column, str(value))


def write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for its own markup and writes it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-") or "table"


def _json(document: dict[str, Any]) -> bytes:
    return json.dumps(document, ensure_ascii=False, indent=2, default=str).encode() + b"\n"


def _resource(slug: str, table: pl.DataFrame, fields: dict[str, Field]) -> dict[str, Any]:
    entries = [_entry(_finite(column), fields.get(column.name)) for column in table.iter_columns()]
    for entry in entries:
        if entry.get("notBelow") not in table.columns:
            entry.pop("notBelow", None)
    for entry, name in zip(entries, formulas.guard_all(table.columns), strict=True):
        entry["name"] = name
    resource = {
        "profile": "tabular-data-resource",
        "name": slug,
        "path": f"{slug}.csv",
        "format": "csv",
        "mediatype": "text/csv",
        "encoding": "utf-8",
        "dialect": {"delimiter": ",", "skipInitialSpace": False},
        "schema": {"fields": entries, "missingValues": [""]},
    }
    if table.width and table.select(pl.all_horizontal(pl.all().is_null()).any()).item():
        # Frictionless calls a row with every value missing an error, unless it is told to pass over it.
        resource["dialect"] = {"delimiter": ",", "skipInitialSpace": False, "skipBlankRows": True}
    return resource


def _entry(column: pl.Series, field: Field | None) -> dict[str, Any]:
    """The field as declared if the column keeps to it. Noise can leave the bounds, and masking the type."""
    if field and column.dtype == field.dtype and _within_bounds(column, field):
        written = replace(
            field,
            required=field.required and not column.has_nulls(),
            categories=tuple(formulas.guard_all(list(field.categories))),
            format="",
            decimal_comma=False,
            missing_values=(),
        )
        return describe_field(written)
    dtype = column.dtype
    kinds = {
        "integer": dtype.is_integer(),
        "number": dtype.is_numeric(),
        "date": dtype == pl.Date,
        "boolean": dtype == pl.Boolean,
    }
    entry = {"name": column.name, "type": next((kind for kind, fits in kinds.items() if fits), "string")}
    return entry | ({"title": field.title} if field and field.title else {})


def _within_bounds(column: pl.Series, field: Field) -> bool:
    if field.kind in (Kind.CATEGORY, Kind.TEXT):
        return True
    return column.is_between(field.minimum, field.maximum).all()
