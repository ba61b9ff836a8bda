from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.models import DatedModel
from gateway.workflow import Transition, Workflow
from release.data.connections.models import Connection
from release.data.datasets.models import Dataset
from release.exits.deliveries.layout import Layout
from release.exits.publications.models import Publication
from release.exits.series.models import Series


class FrontDelivery(DatedModel):
    """Keeps one front table in step with a publication, a series or, with neither, a public list."""

    class State(models.TextChoices):
        REQUESTED = "requested", _("Awaiting a decision")
        ACTIVE = "active", _("In force")
        REJECTED = "rejected", _("Rejected")
        ENDING = "ending", _("Withdrawing its rows")
        ENDED = "ended", _("Ended")

    WORKING = (State.ACTIVE, State.ENDING)
    OPEN = (State.REQUESTED, *WORKING)
    FOLDER = "deliveries"

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="+")
    publication = models.ForeignKey(Publication, models.PROTECT, null=True, related_name="+")
    series = models.ForeignKey(Series, models.PROTECT, null=True, related_name="+")
    steward = models.ForeignKey(User, models.PROTECT, related_name="+")
    recipient = models.CharField(max_length=200)
    purpose = models.CharField(max_length=500)
    state = models.CharField(max_length=10, choices=State, default=State.REQUESTED)

    # The set-up that the approver saw. Later ones under its slug serve while they lead to the same database.
    connection = models.ForeignKey(Connection, models.PROTECT, related_name="+")
    # Digests that database and the table, which take one delivery at a time.
    place = models.CharField(max_length=64)
    terms = models.JSONField()

    # What the front table is in step with. Null if it has to be looked at.
    mark = models.CharField(max_length=200, null=True)  # noqa: DJ001 (blank is the mark of no rows)
    # The vault's name for the ids and digests of the rows there, as of the batch numbered `through`.
    held = models.CharField(max_length=120, blank=True)
    through = models.CharField(max_length=14, blank=True)
    problem = EncryptedField(context="delivery.problem", null=True)
    retry_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["place"],
                condition=models.Q(state__in=["requested", "active", "ending"]),
                name="one_delivery_to_a_table",
            ),
            models.CheckConstraint(
                condition=models.Q(publication=None) | models.Q(series=None), name="one_thing_is_delivered"
            ),
        ]

    def __str__(self) -> str:
        return f"{(self.publication or self.series or self.dataset).title} → {self.terms['table']}"

    @property
    def layout(self) -> Layout:
        return Layout.from_json(self.terms)

    @property
    def folder(self) -> str:
        return f"{self.FOLDER}/{self.id}"


WORKFLOW = Workflow(
    "delivery.",
    {
        "approved": Transition([FrontDelivery.State.REQUESTED], FrontDelivery.State.ACTIVE),
        "rejected": Transition([FrontDelivery.State.REQUESTED], FrontDelivery.State.REJECTED),
        "retried": Transition(FrontDelivery.WORKING, logged=False),
        "ending": Transition([FrontDelivery.State.ACTIVE], FrontDelivery.State.ENDING),
        "ended": Transition(FrontDelivery.OPEN, FrontDelivery.State.ENDED),
    },
)


class Batch(DatedModel):
    """It is recorded and logged before any of it leaves, and is written under its delivery's lock."""

    class State(models.TextChoices):
        SENDING = "sending", _("Being delivered")
        SENT = "sent", _("Delivered")
        # Its rows were withdrawn or replaced before they could be written.
        VOID = "void", _("Cancelled")

    delivery = models.ForeignKey(FrontDelivery, models.PROTECT, related_name="batches")
    number = models.CharField(max_length=14)
    state = models.CharField(max_length=10, choices=State, default=State.SENDING)
    # What the delivery's will be, once this is there.
    mark = models.CharField(max_length=200, blank=True)
    held = models.CharField(max_length=120, blank=True)
    inserted = models.PositiveIntegerField()
    updated = models.PositiveIntegerField()
    deleted = models.PositiveIntegerField()

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["delivery", "number"], name="a_batch_number_is_used_once"),
            models.UniqueConstraint(
                fields=["delivery"], condition=models.Q(state="sending"), name="one_batch_at_a_time"
            ),
        ]

    def __str__(self) -> str:
        return self.number

    @property
    def count(self) -> int:
        return self.inserted + self.updated + self.deleted
