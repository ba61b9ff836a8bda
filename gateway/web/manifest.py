from gateway.manifests import Receiver, tidying
from gateway.policies import Exempt, KeyedColumns, Why, deleted_by_restore
from gateway.web import expiry
from gateway.web.models import Counter, StoredResponse

MANIFEST = [
    Receiver(tidying, expiry.forget_expired),
    KeyedColumns(StoredResponse, ["request_digest"]),
    deleted_by_restore(StoredResponse),
    Exempt(Counter, replay="Calls since the backup go uncounted, until their window of time has passed."),
    Exempt(Counter, StoredResponse, erasure="Both lapse soon by themselves."),
    Exempt(Counter, StoredResponse, retention=Why.TIDIED, reconciliation=Why.NO_RESULT),
]
