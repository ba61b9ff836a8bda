from datetime import date

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.organizations.models import Organization
from accounts.people.models import User
from gateway.calendars import workdays
from gateway.fields import EncryptedField
from gateway.models import DatedModel, UUIDModel
from release.access.grants.models import Grant
from release.data.datasets.models import Dataset
from release.data.registries.models import CredentialType
from release.data.suppression.models import Part

# Each `subject` below is the keyed token that snapshots and the log use, never the number.


class Consent(models.Model):
    """One subject's latest decision on one grant. The log has the history."""

    class Source(models.TextChoices):
        SELF = "self", _("Online, by the person")
        PAPER = "paper", _("On paper")

    grant = models.ForeignKey(Grant, models.PROTECT, related_name="consents")
    subject = models.CharField(max_length=32, db_index=True)
    given = models.BooleanField()
    source = models.CharField(max_length=5, choices=Source)
    signed_on = models.DateField()
    # Where the signed paper is filed. Encrypted, since such references tend to hold a name.
    evidence = EncryptedField(context="consent.evidence", null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["grant", "subject"], name="one_word_on_a_grant"),
            models.CheckConstraint(
                condition=~models.Q(source="paper", evidence__isnull=True), name="paper_is_evidenced"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.grant_id} {self.given}"


class Petition(DatedModel):
    """A subject's request to have their data corrected or deleted."""

    class Kind(models.TextChoices):
        CORRECTION = "correction", _("Request for correction")
        DELETION = "deletion", _("Request for deletion")

    class State(models.TextChoices):
        SUBMITTED = "submitted", _("Awaiting a decision")
        ACCEPTED = "accepted", _("Being carried out")
        DONE = "done", _("Carried out")
        REJECTED = "rejected", _("Rejected")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    OPEN = (State.SUBMITTED, State.ACCEPTED)

    kind = models.CharField(max_length=10, choices=Kind)
    state = models.CharField(max_length=10, choices=State, default=State.SUBMITTED)
    subject = models.CharField(max_length=32, db_index=True)
    requester = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Null when it is about the requester.
    organization = models.ForeignKey(Organization, models.PROTECT, null=True, related_name="+")
    # The subject's `type`, `number` and `name`. Kept only while the request is open.
    identity = EncryptedField(context="petition.identity", null=True)
    parts = models.JSONField()
    details = EncryptedField(context="petition.details", default=str)
    # The decider's reason, and the steward's account of a correction.
    reason = EncryptedField(context="petition.reason", default=str)
    outcome = EncryptedField(context="petition.outcome", default=str)
    # What a deletion has taken their rows out of. The loss that they bore there remains theirs.
    datasets = models.ManyToManyField(Dataset, related_name="+")
    reply_days = models.PositiveSmallIntegerField()
    decided_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["state", "created_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["subject"],
                condition=models.Q(kind="deletion", state__in=["submitted", "accepted"]),
                name="one_deletion_at_a_time",
            ),
            models.CheckConstraint(
                condition=models.Q(state__in=["submitted", "accepted"], identity__isnull=False)
                | (~models.Q(state__in=["submitted", "accepted"]) & models.Q(identity__isnull=True)),
                name="only_an_open_petition_keeps_a_number",
            ),
        ]

    def __str__(self) -> str:
        return str(self.organization or self.requester)

    @property
    def part_titles(self) -> list[str]:
        return [str(Part(part).label) for part in self.parts]

    @property
    def due_on(self) -> date | None:
        """The last day to refuse it or carry it out. Worked out anew, since the calendar can be corrected."""
        submitted_on = timezone.localdate(self.created_at)
        return workdays.after(submitted_on, self.reply_days) if self.state in self.OPEN else None

    @property
    def due_is_estimate(self) -> bool:
        due_on = self.due_on
        return bool(due_on and not workdays.is_arranged(due_on.year))

    @property
    def is_overdue(self) -> bool:
        due_on = self.due_on
        return bool(due_on and due_on < timezone.localdate())


class Proof(UUIDModel):
    """A code that shows whoever scans it, for some minutes, that a subject holds one kind of credential."""

    subject = models.CharField(max_length=32, db_index=True)
    maker = models.ForeignKey(User, models.CASCADE, related_name="+")
    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="+")
    credential_type = models.ForeignKey(CredentialType, models.PROTECT, related_name="+")
    code = EncryptedField(context="proof.code")
    code_digest = models.CharField(max_length=64, unique=True)
    revoked = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        ordering = ["-expires_at"]
