"""A record that has been retired since the backup is retired again, so that it answers no stale "yes".

The journal holds no ID numbers, so what replaced it, and what was added, must be imported again.
"""

from collections import defaultdict
from itertools import islice
from typing import Any
from uuid import UUID, uuid5

from django.db import transaction
from django.db.models import F

from gateway.journal import writing as journal
from release.credentials import importing
from release.credentials.differences import Outcome
from release.credentials.models import Change, Credential, CredentialType
from release.recovery.replay.rules import author

RECORDS_IN_A_NOTE, BATCH = 10_000, 900
_NOTED = (Change.State.APPLIED, Change.State.ROLLED_BACK, Change.State.DISCARDED)


def note(instance: Change, update_fields: Any, **_: object) -> None:
    if instance.state not in _NOTED or (update_fields and "state" not in update_fields):
        return
    facts = {"change": instance.id, "slug": instance.credential_type.slug, "author": instance.author_id}
    # An id is given out again after a restore, but never by the same change.
    rows = instance.retired.values_list("added_by", "id").iterator(RECORDS_IN_A_NOTE)
    while True:
        retired = defaultdict(list)
        for added_by, id in islice(rows, RECORDS_IN_A_NOTE):
            retired[str(added_by)].append(id)
        journal.note("registry", state=instance.state, retired=retired, **facts)
        if sum(map(len, retired.values())) < RECORDS_IN_A_NOTE:
            return


def _stand_in_id(noted: dict[str, Any]) -> UUID:
    """The change itself may be in the backup as a preview, which the steward can still confirm."""
    return uuid5(UUID(noted["change"]), "replayed")


def _retire(kind: CredentialType, noted: dict[str, Any]) -> int:
    total = 0
    for added_by, ids in noted["retired"].items():
        for at in range(0, len(ids), BATCH):
            rows = Credential.objects.filter(added_by=added_by, id__in=ids[at : at + BATCH], retired_by=None)
            total += rows.update(retired_by=_stand_in_id(noted))
    if total:
        counts = dict.fromkeys(Outcome.values, 0)
        defaults = {"author": author(noted["author"]), "mode": Change.Mode.CORRECTION, "counts": counts}
        change = Change.objects.get_or_create(
            id=_stand_in_id(noted), credential_type=kind, defaults=defaults
        )[0]
        change.state, change.revision = Change.State.APPLIED, kind.revision + 1
        change.counts[Outcome.REVOKED] += total
        change.save()
    return total


def _roll_back(noted: dict[str, Any]) -> int:
    """Net of the records that come back."""
    total = 0
    ids = [noted["change"], _stand_in_id(noted)]
    for change in Change.objects.filter(id__in=ids, state=Change.State.APPLIED):
        total += change.added.filter(retired_by=None).count() - change.retired.update(retired_by=None)
        change.added.all().delete()
        importing.close(change, Change.State.ROLLED_BACK)
    return total


@transaction.atomic
def replay(noted: dict[str, Any]) -> int | None:
    """How many records were taken out, or None if no registry here is concerned."""
    kind = CredentialType.objects.filter(slug=noted["slug"]).first()
    if noted["state"] != Change.State.APPLIED:
        for preview in Change.objects.filter(id=noted["change"], state=Change.State.PREVIEW):
            importing.discard(preview)
    if kind is None or noted["state"] == Change.State.DISCARDED:
        return None
    taken_out = _retire(kind, noted) if noted["state"] == Change.State.APPLIED else _roll_back(noted)
    # `updated_at` stays, since every lookup shows how old its answer is.
    CredentialType.objects.filter(id=kind.id).update(revision=F("revision") + 1)
    return taken_out
