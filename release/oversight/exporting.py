"""A search of the log as a file."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl
from django.db.models import QuerySet
from django.http import Http404, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from gateway.audit import actions, log
from gateway.audit.api import AuditEvent
from gateway.audit.models import Event
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Actor, Role, require_role
from gateway.web.files import MEDIA_TYPES
from release.tables.writing import to_csv, to_xlsx

# A workbook is built whole in memory; CSV is sent as it is read.
MOST_ROWS = {"csv": 200_000, "xlsx": 10_000}
EXCEL_CELL = 32_767
CHUNK = 2000
COLUMNS = ("id", *AuditEvent.Meta.fields)


def _cells(event: dict[str, Any]) -> list[str | None]:
    event = event | {
        "at": timezone.localtime(event["at"], timezone.get_default_timezone()).isoformat(
            timespec="microseconds"
        ),
        "detail": json.dumps(event["detail"], ensure_ascii=False, sort_keys=True),
    }
    return [str(event[name]) if event[name] else None for name in COLUMNS]


def _tables(events: QuerySet[Event]) -> Iterator[pl.DataFrame]:
    """At least one, for the header."""
    rest = rows = events.order_by("-id").values(*COLUMNS)
    while True:
        found = list(rest[:CHUNK])
        yield pl.DataFrame([*map(_cells, found)], dict.fromkeys(COLUMNS, pl.String), orient="row")
        if len(found) < CHUNK:
            return
        rest = rows.filter(id__lt=found[-1]["id"])


def _csv(events: QuerySet[Event]) -> Iterator[bytes]:
    for index, table in enumerate(_tables(events)):
        content = to_csv(table)
        yield content.partition(b"\r\n")[2] if index else content


def _xlsx(events: QuerySet[Event]) -> list[bytes]:
    table = pl.concat(_tables(events))
    if (table["detail"].str.len_chars() > EXCEL_CELL).any():
        raise Invalid("cell_too_long", Message("An entry is too long for a cell in Excel. Export it as CSV."))
    return [to_xlsx(table)]


def export(*, actor: Actor, format: str, **filters: Any) -> StreamingHttpResponse:
    """Refuses a search that is too large, so that no file is silently short."""
    require_role(actor, Role.AUDITOR)
    if format not in MOST_ROWS:
        raise Http404
    events, searched = actions.matching(**filters)
    newest = Event.objects.order_by("id").values_list("id", flat=True).last() or 0
    events = events.filter(id__lte=newest)
    if (count := events[: MOST_ROWS[format] + 1].count()) > MOST_ROWS[format]:
        message = Message(
            "More than %(limit)s entries match, which is too many for this kind of file. Narrow the search.",
            limit=f"{MOST_ROWS[format]:,}",
        )
        raise Invalid("too_many_rows", message)
    content = _csv(events) if format == "csv" else _xlsx(events)
    log.record(actor, "audit.exported", format=format, rows=count, **searched)
    name = f"audit-{timezone.localtime():%Y%m%d-%H%M%S}.{format}"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(content, MEDIA_TYPES[format], headers=headers)
