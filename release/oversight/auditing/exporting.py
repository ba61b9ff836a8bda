"""A search of the log as a file."""

import json
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from functools import partial
from typing import Any

import polars as pl
from django.db.models import QuerySet
from django.http import Http404, HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from gateway.audit import actions, log
from gateway.audit.models import Event
from gateway.audit.wording import Wording
from gateway.downloads.actions import fetch
from gateway.downloads.building import Builder
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Actor, Role, require_role
from gateway.web.files import streamed
from release.oversight.auditing.api import AuditEvent
from release.tables.writing import to_csv, to_xlsx

# A workbook is built whole in memory; CSV is stored as it is read.
MOST_ROWS = {"csv": 200_000, "xlsx": 10_000}
# Excel counts 32,767 UTF-16 units, and a rare character takes two.
EXCEL_CELL = 16_000
CHUNK = 2000
ROWS_A_SECOND = 2500
COLUMNS = ("id", *AuditEvent.Meta.fields)
WORDED = (
    _("Entry number"),
    _("Time"),
    _("Done by"),
    _("Acting for"),
    _("End department"),
    _("Caller's address"),
    _("What"),
    _("Object"),
    _("Subject's token"),
    _("Details"),
    _("Reference of the entry"),
)


def _local(event: Event) -> datetime:
    return timezone.localtime(event.at, timezone.get_default_timezone())


def _as_stored(event: Event) -> list[Any]:
    spelled = {
        "at": _local(event).isoformat(timespec="microseconds"),
        "detail": json.dumps(event.detail, ensure_ascii=False, sort_keys=True),
    }
    return [spelled.get(name) or getattr(event, name) for name in COLUMNS]


def _in_words(wording: Wording, event: Event) -> list[Any]:
    worded = wording.of(event)
    return [
        *(event.id, f"{_local(event):%Y-%m-%d %H:%M:%S}", event.actor_name, event.organization_name),
        *(event.end_department, event.address, worded.title, worded.target, event.subject),
        *(gettext("; ").join(worded.details), event.reference),
    ]


def _tables(events: QuerySet[Event], worded: bool) -> Iterator[pl.DataFrame]:
    """At least one, for the header. Unless `worded`, the entries are as they are stored."""
    rest = events = events.order_by("-id")
    cells = partial(_in_words, Wording()) if worded else _as_stored
    while True:
        found = list(rest[:CHUNK])
        rows = [[str(cell) if cell else None for cell in cells(event)] for event in found]
        headings = [*map(str, WORDED if worded else COLUMNS)]
        yield pl.DataFrame(rows, dict.fromkeys(headings, pl.String), orient="row")
        if len(found) < CHUNK:
            return
        rest = events.filter(id__lt=found[-1].id)


def _csv(tables: Iterator[pl.DataFrame]) -> Iterator[bytes]:
    for index, table in enumerate(tables):
        content = to_csv(table)
        yield content.partition(b"\r\n")[2] if index else content


def _xlsx(tables: Iterator[pl.DataFrame]) -> list[bytes]:
    """Text that is too long for a cell runs on in further columns."""
    table = pl.concat(tables)
    for name in table.columns:
        longest = max(table[name].str.len_chars().drop_nulls(), default=0)
        starts = enumerate(range(0, longest, EXCEL_CELL), 1)
        table = table.with_columns(
            pl.col(name)
            .str.slice(start, EXCEL_CELL)
            .replace("", None)
            .alias(f"{name} ({n})" if start else name)
            for n, start in starts
        )
    return [to_xlsx(table)]


def _build(*, format: str, worded: bool, newest: int, search: dict[str, str]) -> Iterable[bytes]:
    filters: dict[str, Any] = {
        name: date.fromisoformat(text) if name in ("since", "until") else text
        for name, text in search.items()
    }
    tables = _tables(actions.matching(**filters)[0].filter(id__lte=newest), worded)
    return _csv(tables) if format == "csv" else _xlsx(tables)


FILE = Builder("audit", _build)


def export(*, actor: Actor, format: str, worded: bool = False, **filters: Any) -> HttpResponseBase:
    """Refuses a search that is too large, so that no file is silently short."""
    require_role(actor, Role.AUDITOR)
    if format not in MOST_ROWS:
        raise Http404
    events, searched = actions.matching(**filters)
    newest = events.order_by("id").values_list("id", flat=True).last() or 0
    events = events.filter(id__lte=newest)
    if (count := events[: MOST_ROWS[format] + 1].count()) > MOST_ROWS[format]:
        message = Message(
            "More than %(limit)s entries match, which is too many for this kind of file. Narrow the search.",
            limit=f"{MOST_ROWS[format]:,}",
        )
        raise Invalid("too_many_rows", message)
    search = {name: str(value) for name, value in filters.items() if value}
    recipe = {"format": format, "worded": worded, "newest": newest, "search": search}
    content = fetch(actor=actor, builder=FILE, recipe=recipe, seconds=count / ROWS_A_SECOND, depends_on=count)
    log.record(actor, "audit.exported", format=format, rows=count, **searched)
    return streamed(content, f"audit-{timezone.localtime():%Y%m%d-%H%M%S}.{format}")
