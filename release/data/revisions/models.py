from django.db import models

from gateway.models import DatedModel
from release.data.datasets.models import Dataset, Version


class Revision(DatedModel):
    """A schema that a steward has proposed."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="revisions")
    # The descriptors. `before` is the dataset's when this was proposed and, later, when it was approved.
    before = models.JSONField()
    after = models.JSONField()
    reason = models.TextField()
    # The one that carries the rows over, once it is approved.
    version = models.OneToOneField(Version, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return self.dataset.title
