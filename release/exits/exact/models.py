from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.approvals.models import Approval
from gateway.fields import EncryptedField
from gateway.models import DatedModel
from release.access.subjects.models import Petition
from release.data.datasets.models import Dataset, Version
from release.tables.schema import Field


class Ground(models.TextChoices):
    PUBLIC = "public", _("Already public")
    NON_PERSONAL = "non_personal", _("Not personal data")


class Declaration(DatedModel):
    """Some columns of one version need no noise. Unless it `stands`, it lapses with that version."""

    class State(models.TextChoices):
        PROPOSED = "proposed", _("Awaiting a decision")
        ACTIVE = "active", _("In force")
        REJECTED = "rejected", _("Rejected")
        REVOKED = "revoked", _("Revoked")

    OPEN = (State.PROPOSED, State.ACTIVE)

    version = models.ForeignKey(Version, models.PROTECT, related_name="declarations")
    ground = models.CharField(max_length=12, choices=Ground)
    # Where it was published, or why it is about nobody.
    evidence = models.CharField(max_length=1000)
    columns = models.JSONField()
    # Whether it moves on to each later version. Only a public list's can.
    stands = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.PROPOSED)
    # The second of the two, which unlocks the rows.
    approval = models.OneToOneField(Approval, models.PROTECT, null=True, related_name="+")
    reason = EncryptedField(context="declaration.reason", blank=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["version"],
                condition=models.Q(state__in=["proposed", "active"]),
                name="one_open_declaration_for_a_version",
            ),
            models.CheckConstraint(
                condition=~models.Q(state="active", approval=None), name="a_declaration_in_force_is_approved"
            ),
        ]

    def __str__(self) -> str:
        return self.version.public_title

    @property
    def dataset(self) -> Dataset:
        return self.version.dataset

    @property
    def fields(self) -> list[Field]:
        return [self.version.schema.field(name) for name in self.columns]

    @property
    def is_lapsed(self) -> bool:
        return self.state in self.OPEN and self.dataset.current_id != self.version_id

    @property
    def status(self) -> str:
        return "expired" if self.is_lapsed else self.state

    @property
    def status_title(self) -> str:
        return str(_("Lapsed with a new version")) if self.is_lapsed else self.get_state_display()


class NamedRow(DatedModel):
    """A row of a public list that has the name of someone whose deletion was approved."""

    petition = models.ForeignKey(Petition, models.PROTECT, related_name="+")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+")
    # Keyed tokens. See `release.data.datasets.list_tokens`.
    row = models.CharField(max_length=32)
    name = models.CharField(max_length=32)
    is_theirs = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["petition", "dataset", "row"], name="a_named_row_is_asked_once")
        ]

    def __str__(self) -> str:
        return str(self.dataset)
