from django.db import models

from accounts.approvals.models import Approval
from gateway.models import UUIDModel
from release.access.grants.models import Grant
from release.data.datasets.models import Dataset, Version
from release.tables.schema import Field


class Roster(UUIDModel):
    """What a grant needs besides its own approval before it names people. It follows the current version."""

    grant = models.OneToOneField(Grant, models.PROTECT, related_name="roster")
    # The second of the two, which unlocks the rows.
    approval = models.OneToOneField(Approval, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-grant__created_at"]

    def __str__(self) -> str:
        return str(self.grant)

    @property
    def dataset(self) -> Dataset:
        return self.grant.dataset  # type: ignore[return-value]

    @property
    def version(self) -> Version | None:
        return self.dataset.current

    @property
    def fields(self) -> list[Field]:
        return [field for field in self.dataset.schema.fields if field.name in self.grant.columns]


class Outdated(models.Model):
    """A version that a restore has brought back after another had replaced it. No roster is read from it."""

    version = models.OneToOneField(Version, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return str(self.version)
