from django.db import models

from accounts.approvals.models import Approval
from gateway.fields import EncryptedField
from gateway.models import UUIDModel
from release.data.datasets.models import Dataset
from release.ledger.fields import ExactField
from release.ledger.models import Priced
from release.privacy.cost import EPSILON_PLACES


class Raise(Priced, UUIDModel):
    """A steward's proposal. Its price is the dataset's new total."""

    dataset = models.ForeignKey(Dataset, models.PROTECT)
    reason = EncryptedField(context="raise.reason")
    # For each budget, its `population` (blank for the dataset's own), `epsilon` and `delta` at the time.
    before = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.dataset.title


class Horizon(UUIDModel):
    """A steward's proposal to spread a budget over the months up to a day. With no day, to stop that."""

    dataset = models.ForeignKey(Dataset, models.PROTECT)
    until = models.DateField(null=True)
    reserved_percent = models.PositiveSmallIntegerField()
    # The plan that it was to replace, and the population that it was to bind.
    before = models.DateField(null=True)
    population = models.CharField(max_length=80, blank=True, default="")

    def __str__(self) -> str:
        return self.dataset.title


class AllowanceRequest(UUIDModel):
    """A steward's request for ε past the ceiling."""

    dataset = models.ForeignKey(Dataset, models.PROTECT)
    # The slug of the one that the approvers are told of.
    population = models.CharField(max_length=80)
    epsilon = ExactField(places=EPSILON_PLACES)
    reason = EncryptedField(context="allowancerequest.reason")

    def __str__(self) -> str:
        return self.dataset.title


def is_waiting(proposal: Raise | Horizon) -> bool:
    return Approval.objects.filter(target_id=proposal.id, state=Approval.State.PENDING).exists()
