from datetime import timedelta

from django.core.signals import request_finished

from gateway.manifests import Receiver
from gateway.policies import Exempt, KeyedColumns, Why, deleted_by_restore, lapsing
from gateway.web import callers
from gateway.web.models import Counter, StoredResponse

IDEMPOTENCY_KEYS_KEPT = timedelta(days=7)

MANIFEST = [
    Receiver(request_finished, callers.end_turn),
    lapsing(Counter, kept=timedelta(hours=1)),
    lapsing(StoredResponse),
    lapsing(StoredResponse, "created_at", IDEMPOTENCY_KEYS_KEPT),
    KeyedColumns(StoredResponse, ["request_digest"]),
    deleted_by_restore(StoredResponse),
    Exempt(Counter, replay="Calls since the backup go uncounted, until their window of time has passed."),
    Exempt(Counter, StoredResponse, erasure="Both lapse soon by themselves."),
    Exempt(Counter, StoredResponse, retention=Why.TIDIED, reconciliation=Why.NO_RESULT),
]
