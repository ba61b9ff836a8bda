from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals.policies import ending
from gateway.journal.rules import Rule, revive
from gateway.policies import Exempt, Expiry, Folder, Why
from release.data.archives import feeding, subject_records
from release.data.archives.models import (
    Compilation,
    Feed,
    Permit,
    Record,
    SectionWeight,
    Source,
    Tombstone,
    Work,
)
from release.data.suppression.erasure import Eraser
from release.data.suppression.models import Part


def _erase(tokens: set[str]) -> None:
    for token in tokens:
        subject_records.erase(actor=None, subject_token=token)
    with transaction.atomic():
        feeding.drop_held()  # Their files cannot be searched by token.


def _held(cutoff: datetime) -> QuerySet[Feed]:
    return Feed.objects.filter(state=Work.HELD, created_at__lt=cutoff)


POLICIES = [
    Rule(Tombstone, key=("mark",), apply=revive),
    Rule(Record, key=("key",)),
    ending(Permit, Permit.State.ENDED, Permit.State.REJECTED),
    Eraser(Part.ARCHIVES, [Record], _erase, is_busy=Feed.objects.filter(state=Work.QUEUED).exists),
    Expiry("held-feeds", _("Held archive feeds"), Feed, "uploads", _held, feeding.drop),
    Folder(Feed.FOLDER, Feed),
    Exempt(Record, retention=Why.IN_USE, reconciliation=Why.NO_RESULT),
    Exempt(Tombstone, erasure="It is what keeps an erased record out.", retention=Why.IN_USE),
    Exempt(Feed, erasure="Its file goes when it ends. A deletion waits for that, or discards it."),
    Exempt(SectionWeight, Source, Feed, Compilation, replay=Why.NO_RIGHT),
    Exempt(SectionWeight, Source, Permit, Compilation, erasure=Why.NO_SUBJECT, retention=Why.RECORD),
    Exempt(Tombstone, SectionWeight, Source, Permit, Feed, Compilation, reconciliation=Why.NO_RESULT),
]
