"""All that the archives hold about one subject, to copy or to erase. Callers decide who may."""

from typing import Any

from django.db import transaction

from gateway.audit import log
from gateway.journal import watching
from gateway.roles import Actor
from release.data.archives import locks
from release.data.archives.models import Record, Tombstone
from release.data.archives.sections import SECTIONS


def records_of(subject_token: str) -> list[dict[str, Any]]:
    """Plain JSON values. `labelled` is `values` as a page shows them, in the reader's language."""
    records = Record.objects.filter(subject=subject_token).select_related("source__partner")
    return [
        {
            "section": record.section_name,
            "section_title": str(record.section.title),
            "source": str(record.source),
            "id": record.particulars["id"],
            "updated_at": record.updated_at.isoformat(),
            "values": record.values,
            "labelled": {str(column.title): text for column, text in record.cells},
        }
        for record in records.order_by("section_name", "year", "id")
    ]


@transaction.atomic
def erase(*, actor: Actor | None, subject_token: str) -> int:
    """Returns how many records went. None comes back, under its old id or with its old values."""
    locks.lock(SECTIONS.values())
    records = Record.objects.filter(subject=subject_token)
    held = dict(records.values_list("key", "digest"))
    if held:
        marks = {*held.values(), *locks.id_marks((subject_token, key) for key in held)}
        Tombstone.objects.bulk_create(map(Tombstone, marks), locks.BATCH, ignore_conflicts=True)
        watching.changed(Tombstone, map(Tombstone, marks))
        records.delete()
        log.record(actor, "archive.erased", subject=subject_token, records=len(held))
    return len(held)
