from dataclasses import replace
from functools import cached_property

from django.db import models

from gateway.models import DatedModel, UUIDModel
from release.access.grants.models import Held
from release.data.datasets import exposure
from release.data.datasets.models import Dataset, Version
from release.ledger.models import Charge
from release.privacy import cohorts, queries


class Answer(UUIDModel):
    """The one noisy answer to one batch of queries. Everyone who asks the same shares it."""

    question = models.CharField(max_length=64, unique=True)
    version = models.ForeignKey(Version, models.PROTECT)
    charge = models.OneToOneField(Charge, models.PROTECT)
    specs = models.JSONField()
    official_rows = models.PositiveBigIntegerField(null=True)
    # For each query, its `columns` and `rows`. Null between the charge and the first result.
    tables = models.JSONField(null=True)

    def __str__(self) -> str:
        return self.question

    @cached_property
    def plan(self) -> queries.Plan:
        schema = self.version.dataset.schema
        batch = [queries.parse(schema, spec) for spec in self.specs]
        plan = queries.plan(schema, batch, self.charge.cost, total=self.official_rows)
        return replace(plan, notes=(*cohorts.notes(self.charge.spend.reach), *exposure.notes(self.version)))


class Inquiry(Held, DatedModel):
    """One caller's asking."""

    answer = models.ForeignKey(Answer, models.PROTECT)
    # For each query as it was asked, its place in the answer, whose order is canonical.
    order = models.JSONField()
    paid = models.BooleanField()

    class Meta(Held.Meta):
        ordering = ["-created_at"]

    @property
    def dataset(self) -> Dataset:
        return self.answer.version.dataset

    @property
    def queries(self) -> list[queries.Query]:
        schema = self.dataset.schema
        return [queries.parse(schema, self.answer.specs[place]) for place in self.order]
