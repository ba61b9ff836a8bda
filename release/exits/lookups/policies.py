from collections.abc import Iterator
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext_lazy as _

from gateway.audit.models import MAX_ID, Event
from gateway.jobs.policies import idle
from gateway.messages import Message
from gateway.policies import Comparison, Exempt, Expiry, Folder, Why
from release.data.suppression.erasure import Eraser
from release.data.suppression.models import Part
from release.exits.lookups import bulk, erasure, receipts
from release.exits.lookups.models import BulkLookup, BulkPart, Receipt
from release.ledger.reconciling import CHUNK


def _compare(after_id: int, last_id: int | None) -> Iterator[Message]:
    last_id = last_id or Event.objects.order_by("id").values_list("id", flat=True).last() or MAX_ID
    answered = Event.objects.filter(action="lookup.answered", id__gt=after_id, id__lte=last_id)
    for id in answered.filter(receipt=None).values_list("id", flat=True).iterator(CHUNK):
        yield Message("The lookup in entry %(id)s has no receipt.", id=id)
    kept = Receipt.objects.filter(event_id__lte=last_id).order_by("event_id")
    bare = kept.filter(event_id__gt=after_id).exclude(Exists(Event.objects.filter(id=OuterRef("event_id"))))
    for id in bare.values_list("event_id", flat=True).iterator(CHUNK):
        yield Message("A receipt names entry %(id)s, which is not in the log.", id=id)
    while ids := list(kept.filter(event_id__gt=after_id).values_list("event_id", flat=True)[:CHUNK]):
        for receipt in kept.filter(event_id__gte=ids[0], event_id__lte=ids[-1]).select_related("event"):
            if not (isinstance(receipt.event.detail, dict) and receipts.is_whole(receipt)):
                yield Message("Entry %(id)s does not say what its receipt says.", id=receipt.event_id)
        after_id = ids[-1]


def _old_answers(cutoff: datetime) -> QuerySet[BulkLookup]:
    return BulkLookup.objects.filter(idle(cutoff)).exclude(answers="")


POLICIES = [
    Expiry("bulk-answers", _("Answers of bulk lookups"), BulkLookup, "uploads", _old_answers, bulk.expire),
    Folder(BulkLookup.FOLDER, BulkLookup),
    Eraser(Part.REGISTRIES, [BulkLookup, BulkPart], erasure.by_tokens),
    Exempt(
        BulkLookup,
        BulkPart,
        replay="A restore fails the unfinished, and a file is handed over only under a grant in force.",
        reconciliation=Why.NO_RESULT,
    ),
    Exempt(BulkPart, retention=Why.TIDIED),
    Comparison(Message("Receipt"), _compare, [Receipt]),
    Exempt(Receipt, replay=Why.NO_RIGHT, erasure=Why.RECORD, retention="It goes with its entry in the log."),
]
