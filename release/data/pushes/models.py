from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.messages import Message
from gateway.models import DatedModel
from gateway.workflow import Transition, Workflow
from release.data.sources.models import Into, Source
from release.data.sources.targets import Target, target_of
from release.data.staging import StagedUpload

INTO = [each for each in Into.choices if each[0] != Into.NEW_DATASET]


class PushPermit(DatedModel):
    """Leave for one system to feed one dataset, registry or archive's list."""

    class State(models.TextChoices):
        PENDING = "pending", _("Awaiting a decision")
        ACTIVE = "active", _("In force")
        REJECTED = "rejected", _("Rejected")
        ENDED = "ended", _("Ended")

    OPEN = (State.PENDING, State.ACTIVE)

    partner = models.ForeignKey(Partner, models.PROTECT, related_name="+")
    # As a source has them.
    into = models.CharField(max_length=12, choices=INTO)
    target = models.CharField(max_length=80)
    name = models.CharField(max_length=60, blank=True)
    # Its rows are imported in their name, and they are told of what is held.
    steward = models.ForeignKey(User, models.PROTECT, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["partner", "into", "target"],
                condition=models.Q(state__in=["pending", "active"]),
                name="one_leave_to_push",
            )
        ]

    def __str__(self) -> str:
        return self.partner.name

    @property
    def fed(self) -> Target:
        return target_of(Source(into=self.into, target=self.target, name=self.name, steward=self.steward))

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN


PERMITS = Workflow(
    "push.permit_",
    {
        "granted": Transition([PushPermit.State.PENDING], PushPermit.State.ACTIVE),
        "rejected": Transition([PushPermit.State.PENDING], PushPermit.State.REJECTED, logged=False),
        "ended": Transition(
            PushPermit.OPEN, PushPermit.State.ENDED, Message("This leave has already ended.")
        ),
    },
    about=lambda permit: (permit, {"system": permit.partner.name, "target": permit.target}),
)


class Push(StagedUpload):
    class Mode(models.TextChoices):
        REPLACE = "replace", _("Replace")
        UPSERT = "upsert", _("Merge")
        APPEND = "append", _("Append")

    class Verdict(models.TextChoices):
        CHECKING = "checking"
        RECEIVED = "received"
        REFUSED = "refused"

    class State(models.TextChoices):
        """From `applying` on, these are what `Target.outcome` tells."""

        CHECKING = "checking", _("Checking")
        WAITING = "waiting", _("Waiting its turn")
        APPLYING = "applying", _("Applying")
        HELD = "held", _("Awaiting your confirmation")
        APPLIED = "applied", _("Applied")
        UNCHANGED = "unchanged", _("Nothing changed")
        FAILED = "failed", _("Failed")
        DISCARDED = "discarded", _("Discarded")

    OURS = (State.CHECKING, State.WAITING)
    WITH_TARGET = (State.APPLYING, State.HELD)
    FOLDER = "pushes"

    permit = models.ForeignKey(PushPermit, models.PROTECT, related_name="pushes")
    mode = models.CharField(max_length=10, choices=Mode)
    # All that its sender is told. Both come from the file alone, and never change once they are given.
    verdict = models.CharField(max_length=10, choices=Verdict, default=Verdict.CHECKING)
    faults = EncryptedField(context="push.faults", null=True)
    # For the steward. Whether a row was held, or changed anything, would tell who is in the data.
    state = models.CharField(max_length=10, choices=State, default=State.CHECKING, db_index=True)
    problem = EncryptedField(context="push.problem", null=True)
    # The version, change or feed that it became.
    made = models.UUIDField(null=True, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.permit} {self.mode}"
