"""Handing over a published result. It costs nothing, and each time is logged first."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any

import polars as pl
from django.utils.translation import gettext

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import vault
from gateway.audit import log
from gateway.downloads import building
from gateway.downloads.actions import fetch
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.translation import say
from gateway.web.files import Content
from release.data import stored_tables
from release.data.datasets import cache
from release.exits.publications import labels, naming, packages, parts
from release.exits.publications.models import Draw, Publication, State
from release.exits.publications.permissions import check_may_download
from release.tables import writing

# By `column` or `column__gte` and the like. Several values mean any of them; a blank one means missing.
Filters = Mapping[str, Sequence[str]]
EXTENSIONS = {"csv": "csv", "xlsx": "xlsx", "parquet": "parquet", "json": "json", "package": "zip"}
# A workbook is built in memory, a cell at a time.
MAX_XLSX_CELLS = 5_000_000
_COMPARISONS = {"eq": pl.Expr.eq, "gte": pl.Expr.ge, "lte": pl.Expr.le, "gt": pl.Expr.gt, "lt": pl.Expr.lt}


def released_draw(actor: User | Partner, publication: Publication) -> Draw:
    check_may_download(actor, publication)
    if publication.state != State.PUBLISHED or publication.draw is None:
        raise Conflict("not_published", Message("This is not published, so there is nothing to download."))
    return publication.draw


def _value(name: str, dtype: pl.DataType, text: str) -> Any:
    with suppress(ValueError):
        if isinstance(dtype, pl.String) or (isinstance(dtype, pl.Enum) and text in dtype.categories):
            return text
        if isinstance(dtype, pl.Date):
            return date.fromisoformat(text)
        if dtype.is_numeric() and math.isfinite(number := float(text)):
            return number
    raise Invalid(
        "invalid_filter",
        Message("This is not a value that column “%(column)s” can hold.", column=name),
        field=name,
    )


def row_condition(columns: Mapping[str, pl.DataType], key: str, texts: Sequence[str]) -> pl.Expr:
    name, _, comparison = (key, "", "eq") if key in columns else key.rpartition("__")
    if name not in columns or comparison not in _COMPARISONS:
        message = Message(
            "Filter by column=value, or by column__gte, __lte, __gt or __lt. The columns are: %(columns)s.",
            columns=", ".join(columns),
        )
        raise Invalid("invalid_filter", message, field=key)
    # By position, since Polars would read a name such as ^a$ as a pattern.
    column, compare = pl.nth(list(columns).index(name)), _COMPARISONS[comparison]
    return pl.any_horizontal(
        compare(column, pl.lit(_value(name, columns[name], text)))
        if text or comparison != "eq"
        else column.is_null()
        for text in texts
    )


class Rows:
    """A table as a sequence of rows, converted only as they are paged."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, span: slice) -> list[dict[str, Any]]:
        return self.table[span].to_dicts()


def matching(draw: Draw, filters: Filters) -> pl.DataFrame:
    # Paging would otherwise decrypt the whole result for every page.
    table = cache.remembered((draw.rows, "result"), partial(stored_tables.get, draw.rows))
    if parts.of(draw):
        table = parts.unpacked(table, draw, parts.chosen(draw, filters))
        filters = {key: texts for key, texts in filters.items() if key != parts.TABLE}
    conditions = [row_condition(table.schema, key, texts) for key, texts in filters.items()]
    return table.filter(conditions) if conditions else table


def rows(*, actor: User | Partner, publication: Publication, filters: Filters) -> Rows:
    table = matching(released_draw(actor, publication), filters)
    log.record(actor, "publication.downloaded_rows", publication, filtered_by=list(filters))
    return Rows(table)


def document(*, actor: User | Partner, publication: Publication) -> dict[str, Any]:
    """A JSON result, to show on its page."""
    draw = released_draw(actor, publication)
    log.record(actor, "publication.downloaded_rows", publication, filtered_by=[])
    return packages.read_document(draw)


def check_format(format: str, formats: Collection[str]) -> None:
    if format not in formats:
        message = Message("The format must be one of: %(formats)s.", formats=", ".join(formats))
        raise Invalid("unknown_format", message, field="format")


def writing_seconds(cells: int, format: str) -> float:
    return cells / (100_000 if format == "xlsx" else 5_000_000)


def _check_cells(cells: int, most_cells: int) -> None:
    if cells > most_cells:
        message = Message(
            "A workbook is offered for up to %(limit)s cells. Download this release as CSV or Parquet.",
            limit=f"{most_cells:,}",
        )
        raise Invalid("too_many_cells", message, field="format")


def workbook(table: pl.DataFrame, about: list[tuple[str, str]], most_cells: int, *, titled: bool) -> bytes:
    _check_cells(table.height * table.width, most_cells)
    sheets = (gettext("Result"), gettext("Privacy label")) if titled else ("data", "about")
    return writing.to_xlsx(table, about, sheets)


def _workbook_of_parts(draw: Draw, about: list[tuple[str, str]], titled: bool) -> bytes:
    _check_cells(parts.cells(draw), MAX_XLSX_CELLS)
    sheets = []
    for name, part in parts.of(draw).items():
        table = matching(draw, {parts.TABLE: [name]})
        sheets.append((part["title"], parts.headed(table, draw, name)) if titled else (name, table))
    return writing.to_workbook(sheets, about, gettext("Privacy label") if titled else "about")


def _content(publication: Publication, draw: Draw, format: str, filters: Filters, titled: bool) -> bytes:
    if format == "json":
        if not publication.method.document:
            message = Message("This result is a table. Download it as CSV, XLSX, Parquet or a package.")
            raise Invalid("unknown_format", message, field="format")
        if filters:
            message = Message("The JSON comes whole. Download filtered rows as CSV, XLSX or Parquet.")
            raise Invalid("invalid_filter", message, field="format")
        return packages.document(draw)
    if format == "package":
        if filters:
            message = Message("A package is signed whole. Download filtered rows as CSV, XLSX or Parquet.")
            raise Invalid("invalid_filter", message, field="format")
        return vault.get(draw.package)
    label = labels.label(publication, draw)
    if format == "xlsx" and publication.genre and not filters:
        about, lay_out = labels.as_lines(publication, label), publication.genre.workbook
        return (
            lay_out(packages.read_document(draw), about)
            if lay_out
            else _workbook_of_parts(draw, about, titled)
        )
    table = matching(draw, filters)
    if format == "parquet":
        return writing.to_parquet(table, {"privacy": json.dumps(label, ensure_ascii=False)})
    if titled and parts.of(draw):
        table = parts.headed(table, draw, parts.chosen(draw, filters))
    elif titled:
        table = naming.result(table, publication.method, publication.version.schema)
    if format == "csv":
        return writing.to_csv(table)
    return workbook(table, labels.as_lines(publication, label), MAX_XLSX_CELLS, titled=titled)


def _build(*, id: str, format: str, filters: Filters, titled: bool) -> bytes:
    publication = Publication.objects.get(id=id)
    return _content(publication, Draw.objects.get(publications=publication), format, filters, titled)


FILE = building.Builder("publication", _build)


def forget_withdrawn(publication: Publication, **_: object) -> None:
    if publication.state == State.WITHDRAWN:
        building.forget(publication.id)


def _cells(publication: Publication, draw: Draw, filters: Filters) -> int:
    if filters:
        return math.prod(matching(draw, filters).shape)
    return parts.cells(draw) or draw.row_count * len(publication.version.schema.fields)


def _stem(publication: Publication, draw: Draw, filters: Filters, titled: bool) -> str:
    slug, title = publication.dataset.slug, publication.title
    if filters and parts.of(draw):
        title = parts.of(draw)[slug := parts.chosen(draw, filters)]["title"]
    words = [slug, publication.method_name, "NOT-DP"]
    if titled:
        title = re.sub(r"\W+", "-", title)[:50]
        words = [title, say(publication.method.title), gettext("Not differential privacy")]
    return "-".join(words if publication.is_exact else words[:2])


def download(
    *,
    actor: User | Partner,
    publication: Publication,
    format: str,
    filters: Filters | None = None,
    titled: bool = False,
) -> tuple[Content, str]:
    """The file and its name. If `titled`, a CSV or workbook is worded for people and not for programs."""
    draw, filters = released_draw(actor, publication), filters or {}
    check_format(format, EXTENSIONS)
    if parts.of(draw) and format in ("csv", "parquet"):
        parts.chosen(draw, filters)
    content = fetch(
        actor=actor,
        builder=FILE,
        recipe={"id": str(publication.id), "format": format, "filters": dict(filters), "titled": titled},
        seconds=writing_seconds(_cells(publication, draw, filters), format),
        owner_id=publication.id,
        source=draw.rows,
        depends_on=labels.label(publication, draw),
    )
    # It may have been withdrawn during the wait, or the grant revoked.
    publication.refresh_from_db(fields=["state"])
    released_draw(actor, publication)
    detail = {"format": format, "sm3": content.sm3, "filtered_by": list(filters)}
    log.record(actor, "publication.downloaded", publication, **detail)
    stem = _stem(publication, draw, filters, titled)
    return content, f"{stem}-{publication.id.hex[:8]}.{EXTENSIONS[format]}"
