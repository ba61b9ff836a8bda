import json

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.partners.models import Partner
from gateway.fields import EncryptedField
from gateway.http_client import MAX_URL_LENGTH
from gateway.models import DatedModel


class Webhook(DatedModel):
    """Its address never changes: that is what was allowed."""

    class State(models.TextChoices):
        REQUESTED = "requested", _("Awaiting a decision")
        ACTIVE = "active", _("In force")
        REJECTED = "rejected", _("Rejected")
        REMOVED = "removed", _("Removed")

    OPEN = (State.REQUESTED, State.ACTIVE)

    partner = models.ForeignKey(Partner, models.PROTECT, related_name="+")
    url = models.CharField(max_length=MAX_URL_LENGTH)
    secret = EncryptedField(context="webhook.secret")
    state = models.CharField(max_length=10, choices=State, default=State.REQUESTED)
    reason = EncryptedField(context="webhook.reason", blank=True)
    # Its place in the line of addresses. In the future while it rests after giving no answer.
    turn_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["partner", "url"],
                condition=models.Q(state__in=["requested", "active"]),
                name="an_address_is_registered_once",
            )
        ]

    def __str__(self) -> str:
        return f"{self.partner} · {self.url}"


class EventType(models.TextChoices):
    GRANT = "grant.changed", _("Grant")
    ROSTER = "roster.changed", _("Roster")
    PUBLICATION = "publication.changed", _("Publication")
    SERIES = "series.changed", _("Standing publication")
    REQUEST = "business_request.changed", _("A business system's request")
    TEST = "webhook.test", _("Test event")


class Outcome(models.TextChoices):
    ACCEPTED = "accepted", _("Accepted by the receiver")
    DECLINED = "declined", _("Not accepted by the receiver")
    TIMEOUT = "timeout", _("No answer in time")
    UNREACHABLE = "unreachable", _("No HTTP connection")
    TLS_FAILED = "tls_failed", _("TLS failed; check the certificate")
    ADDRESS_REFUSED = "address_refused", _("The name leads to an address that cannot be used")
    INTERRUPTED = "interrupted", _("Interrupted at the gateway")


class Delivery(DatedModel):
    """One event for one address. It is written in the transaction of the act that it tells of."""

    class State(models.TextChoices):
        PENDING = "pending", _("Waiting to be sent")
        SENDING = "sending", _("Sending")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Failed")

    webhook = models.ForeignKey(Webhook, models.PROTECT, related_name="deliveries")
    type = models.CharField(max_length=30, choices=EventType)
    object_id = models.UUIDField(db_index=True)
    object_state = models.CharField(max_length=20)
    end_department = models.CharField(max_length=18, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, null=True)
    # Of the latest attempt.
    attempted_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)
    http_status = models.PositiveSmallIntegerField(null=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["state", "due_at"])]
        constraints = [
            # So that receivers, however many and however slow, hold one worker at most.
            models.UniqueConstraint(
                fields=["state"], condition=models.Q(state="sending"), name="one_delivery_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"{self.type} {self.object_id}"

    @property
    def event(self) -> dict[str, str | None]:
        return {
            "id": str(self.id),
            "type": self.type,
            "object_id": str(self.object_id),
            "state": self.object_state,
            "end_department": self.end_department or None,
        }

    @property
    def body(self) -> bytes:
        return json.dumps(self.event, separators=(",", ":")).encode()
