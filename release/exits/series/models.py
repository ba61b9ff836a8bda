from datetime import timedelta
from functools import reduce
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from gateway.fields import EncryptedField
from gateway.models import DatedModel
from release.access.grants.models import Held
from release.data.datasets.models import Dataset
from release.exits.publications.models import Asking, Publication
from release.ledger.models import Priced
from release.privacy.accounting import Spend
from release.privacy.cost import Cost


class Pace(models.TextChoices):
    DAILY = "daily", _("At most once a day")
    WEEKLY = "weekly", _("At most once a week")
    MONTHLY = "monthly", _("At most once in 30 days")
    QUARTERLY = "quarterly", _("At most once in 90 days")
    YEARLY = "yearly", _("At most once a year")


INTERVALS: dict[str, timedelta] = {
    Pace.DAILY: timedelta(days=1),
    Pace.WEEKLY: timedelta(days=7),
    Pace.MONTHLY: timedelta(days=30),
    Pace.QUARTERLY: timedelta(days=90),
    Pace.YEARLY: timedelta(days=365),
}


class Series(Asking, Held, Priced, DatedModel):
    """A standing publication. Its cost is that of each edition."""

    class State(models.TextChoices):
        REQUESTED = "requested", _("Awaiting a decision")
        ACTIVE = "active", _("In force")
        REJECTED = "rejected", _("Rejected")
        STOPPED = "stopped", _("Stopped")
        ENDED = "ended", _("Ended")

    dataset = models.ForeignKey(Dataset, models.PROTECT)
    # Of a bulletin: the other private datasets that it was approved to read.
    further = models.ManyToManyField(Dataset, related_name="+")
    method_name = models.CharField(max_length=30)
    options = models.JSONField()
    purpose = models.CharField(max_length=500)
    pace = models.CharField(max_length=10, choices=Pace)
    state = models.CharField(max_length=10, choices=State, default=State.REQUESTED)
    # Why it is over or waiting, as a stored message.
    notice = EncryptedField(context="series.notice", null=True)
    editions = models.ManyToManyField(Publication, related_name="series")
    due_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    class Meta(Held.Meta):
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.title} · {self.method_name}"

    @property
    def datasets(self) -> list[Dataset]:
        return [self.dataset, *(self.further.order_by("slug") if self.genre else ())]

    @property
    def price(self) -> Cost:
        """What an edition of the present versions takes from a budget."""
        versions = (each.current for each in self.datasets if each.current)
        return reduce(lambda spend, version: version.priced(spend), versions, Spend(self.cost)).charged

    @property
    def cause(self) -> dict[str, Any] | None:
        """The refusal behind the notice. It may tell of the requester's share, so it is not for everyone."""
        return self.notice and self.notice.get("cause")
