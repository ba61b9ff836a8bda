import uuid
from functools import cached_property
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.approvals.models import Approval
from gateway.fields import SealedField
from release.catalog.models import Dataset
from release.ledger.models import Priced
from release.privacy import cohorts
from release.privacy.queries.groups import Group

PARTS: dict[str | None, Any] = {"year": _("Year"), "quarter": _("Quarter"), "month": _("Month")}


class Raise(Priced):
    """A steward's proposal. Its price is the dataset's new total."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    dataset = models.ForeignKey(Dataset, models.PROTECT)
    reason = SealedField(context="raise.reason")
    # For each budget, its `population` (blank for the dataset's own), `epsilon` and `delta` at the time.
    before = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.dataset.title


class Horizon(models.Model):
    """A steward's proposal to spread a budget over the months up to a day. With no day, to stop that."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    dataset = models.ForeignKey(Dataset, models.PROTECT)
    until = models.DateField(null=True)
    reserved_percent = models.PositiveSmallIntegerField()
    # The plan that it was to replace, and the population that it was to bind.
    before = models.DateField(null=True)
    population = models.CharField(max_length=80, blank=True, default="")

    def __str__(self) -> str:
        return self.dataset.title


class Division(models.Model):
    """A dataset's rows divided into cohorts, which are charged in parallel. The latest one applies."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="divisions")
    # One entry of a query's `group_by`.
    grouping = models.JSONField()
    # The most cohorts that one unit counts in.
    limit = models.PositiveSmallIntegerField()
    # Names in the vault: for each version, the units that it brought into each cohort.
    members = models.JSONField(default=list)
    # How many rows of the current version count in no cohort. For the steward and approvers only.
    left_out = SealedField(context="division.left_out", default=int)
    is_current = models.BooleanField(default=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["dataset"], condition=models.Q(is_current=True), name="one_division_applies"
            )
        ]

    def __str__(self) -> str:
        field = self.group.field
        return " · ".join(map(str, filter(None, [field.label, PARTS.get(self.group.part)])))

    @cached_property
    def group(self) -> Group:
        return cohorts.parse(self.dataset.schema, self.grouping)


def is_waiting(proposal: Raise | Horizon) -> bool:
    return Approval.objects.filter(target_id=proposal.id, state=Approval.State.PENDING).exists()
