from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from django.db import models

from gateway.fields import EncryptedField
from gateway.models import DatedModel, UUIDModel
from release.access.grants.models import Held
from release.data.datasets.models import Dataset, Version
from release.exits.queries.bills import notes_on
from release.exits.queries.tables import sources
from release.ledger.models import Charge
from release.privacy import queries
from release.privacy.queries import batches


class Answer(UUIDModel):
    """The one answer to one statement, batch of queries or regression. All who ask the same share it.

    One with no charge is exact, or follows from measurements. It is worked out again whenever it is read.
    """

    question = models.CharField(max_length=64, unique=True)
    # The first of `versions`, which are those of all its tables, public ones included.
    version = models.ForeignKey(Version, models.PROTECT, null=True)
    versions = models.ManyToManyField(Version, related_name="+")
    charge = models.OneToOneField(Charge, models.PROTECT, null=True)
    # Empty for a statement, whose text each inquiry has.
    specs = models.JSONField(default=list)
    official_rows = models.PositiveBigIntegerField(null=True)
    # For each query, its `columns` and `rows`; or each coefficient of a regression.
    # Null between the charge and the first result. Empty once a deletion has taken it away.
    tables = models.JSONField(null=True)
    # Of a statement: what it reads, as `Reading.uses` gives it, and the sentences that go with it.
    uses = models.JSONField(default=list)
    notes = models.JSONField(default=list)
    # The number of each private table's version, by its name. Earlier releases stored none.
    pins = models.JSONField(default=dict)
    # The ids of the measurements that it follows from, if it was free.
    derived_from = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.question

    @property
    def is_undrawn(self) -> bool:
        return self.charge_id is not None and self.tables is None

    @property
    def payment(self) -> Charge:
        """Of one that is known to have been charged for, as every batch is."""
        return cast(Charge, self.charge)

    @property
    def sole_version(self) -> Version:
        """Of a batch."""
        return cast(Version, self.version)

    @cached_property
    def batch(self) -> list[queries.Query]:
        return [queries.parse(self.sole_version.schema, spec) for spec in self.specs]

    @cached_property
    def plan(self) -> batches.Plan:
        """Of a batch."""
        versions, spend = [self.sole_version], self.payment.spend
        (source,) = sources(versions).values()
        plan = batches.plan(replace(source, official_rows=self.official_rows), self.batch, spend.cost)
        return replace(plan, notes=notes_on(versions, spend.reach))


class Inquiry(Held, DatedModel):
    """One caller's asking."""

    answer = models.ForeignKey(Answer, models.PROTECT)
    # For each query as it was asked, its place in the answer, whose order is canonical.
    order = models.JSONField(default=list)
    # In their own spelling, which nobody who shares the answer sees. None for a batch.
    sql = EncryptedField(context="inquiry.sql", null=True)
    # Of a regression: its `formula` as typed, the `publication` that they explored, and their `findings`.
    regression = EncryptedField(context="inquiry.regression", null=True)
    # A digest of the statement and of the price or accuracy that they named.
    terms = models.CharField(max_length=64, blank=True, default="", db_index=True)
    paid = models.BooleanField()

    # The `quotes.Quote` that it was made from in this very request, which need not be worked out again.
    quote: Any = None

    class Meta(Held.Meta):
        ordering = ["-created_at"]

    @property
    def dataset(self) -> Dataset:
        """Of a batch."""
        return self.answer.sole_version.dataset

    @property
    def datasets(self) -> list[Dataset]:
        return list(dict.fromkeys(version.dataset for version in self.answer.versions.all()))

    @property
    def queries(self) -> list[queries.Query]:
        return [self.answer.batch[place] for place in self.order]


class Measurement(UUIDModel):
    """Noisy figures that a charge bought, kept so that whatever follows from them is free."""

    charge = models.ForeignKey(Charge, models.PROTECT, related_name="+")
    # The engine's digest of the rows and of what was measured on them.
    subject = models.CharField(max_length=128, db_index=True)
    # Whether it has been delivered or published, and not withdrawn.
    serves = models.BooleanField(default=False)
    # What the statements that it was made for read. An asker's grants must cover it all.
    uses = models.JSONField()
    notes = models.JSONField()
    body = EncryptedField(context="measurement.body")
