from datetime import datetime

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.policies import end
from accounts.sso import submitting
from gateway.journal.rules import Rule, Values
from gateway.manifests import Receiver, ticking
from gateway.policies import Exempt, Expiry, Why
from release.access.grants import actions as grants
from release.exits.publications import states as publications
from release.exits.publications.models import Publication, State
from release.exits.series import actions as series
from release.oversight.webhooks import actions, delivering, events, views
from release.oversight.webhooks.models import Delivery, Webhook


def _webhook(rows: QuerySet[Webhook], key: Values, values: Values) -> int:
    if values.get("state") in (Webhook.State.REMOVED, Webhook.State.REJECTED):
        waiting = Delivery.objects.filter(webhook__in=rows, state=Delivery.State.PENDING)
        waiting.update(state=Delivery.State.FAILED, due_at=None)
        return end(rows, key, values)
    return rows.update(secret=values["secret"]) if "secret" in values else 0


def _finished(cutoff: datetime) -> QuerySet[Delivery]:
    """Those who were told of a publication must still be told if it is withdrawn."""
    published = Publication.objects.filter(state=State.PUBLISHED).values("id")
    return (
        Delivery.objects.filter(
            state__in=[Delivery.State.DELIVERED, Delivery.State.FAILED], created_at__lt=cutoff
        )
        .exclude(attempted_at__gte=cutoff)
        .exclude(object_state=State.PUBLISHED, object_id__in=published)
    )


MANIFEST = [
    actions.ALLOW,
    actions.ALLOW_INSTEAD,
    delivering.SEND,
    Receiver(ticking, delivering.dispatch),
    Receiver(grants.changed, events.grant_changed),
    Receiver(publications.stepped, events.publication_stepped),
    Receiver(series.closed, events.series_closed),
    Receiver(submitting.stepped, events.business_request_stepped),
    Receiver(approvals.decided, events.request_decided),
    views.SECTION,
    Rule(Webhook, ("state", "secret"), apply=_webhook),
    Expiry("deliveries", _("Webhook deliveries"), Delivery, "deliveries", _finished),
    Exempt(Delivery, replay="It fails with its webhook, and otherwise is at worst sent again."),
    Exempt(Webhook, retention=Why.RECORD),
    Exempt(Webhook, Delivery, erasure=Why.NO_SUBJECT, reconciliation=Why.NO_RESULT),
]
