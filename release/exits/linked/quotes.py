"""What a linked release would cost and be good for, from public facts alone."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, ClassVar

from django.conf import settings

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.crypto import sm3
from gateway.errors import TooLarge
from gateway.messages import Message
from release.access.grants.permissions import authority_over
from release.access.grants.scope import Use
from release.data.datasets import sizes
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import dataset_named, ready_version
from release.exits.linked import sources
from release.exits.publications import pacing
from release.exits.publications.models import Publication
from release.exits.publications.quotes import Quote
from release.exits.queries.bills import Bill
from release.exits.queries.tables import Opened
from release.ledger.models import Budget, Charge
from release.privacy import choosing, linked
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.effort import reading_seconds
from release.privacy.linked import effort, planning
from release.privacy.linked.layout import MAX_TABLES
from release.privacy.method import Forecast
from release.tables.schema import Role


@dataclass(frozen=True, kw_only=True)
class LinkedQuote(Quote):
    JOB: ClassVar[str] = "linked.draw"

    plan: linked.LinkedPlan
    holder: User | Partner
    # Of the private tables, the topmost first.
    versions: Sequence[Version]
    public: Mapping[str, Opened]

    @property
    def further(self) -> list[Version]:
        return list(self.versions[1:])

    def _columns(self, version: Version) -> list[str]:
        """Keys are made up, so no grant need list them."""
        node = self.plan.node(version.dataset.slug)
        keys = (name for lookup in node.lookups for name in lookup.link.columns)
        names = {*keys, *(field.name for field in node.columns)}
        return [field.name for field in node.schema.attributes if field.name in names]

    @property
    def reads(self) -> list[dict[str, Any]]:
        """As `queries.uses` spells them."""
        private = [
            {"dataset": str(each.dataset_id), "columns": self._columns(each), "where": {}}
            for each in self.versions
        ]
        return private + [
            {
                "dataset": str(opened.version.dataset_id),
                "version": str(opened.version.id),
                "columns": opened.columns,
                "cut": opened.cut,
                "names": any(field.role is Role.IDENTIFIER for field in opened.source.schema.fields),
            }
            for opened in map(self.public.__getitem__, self.plan.public)
        ]

    @property
    def question(self) -> str:
        private = [[str(each.id), each.schema.max_rows] for each in self.versions]
        public = [self.public[slug].source.stamp for slug in self.plan.public]
        return sm3.hex_digest(json.dumps([super().question, private, public]))

    @cached_property
    def bill(self) -> Bill:
        """One grant for each table must cover its columns. A budget that tables share is charged once."""
        read = {version: [Use(self._columns(version), {})] for version in self.versions}
        return Bill.of(self.holder, read, Spend(self.plan.cost, concentrated=True, standing=self.is_edition))

    @property
    def budgets(self) -> list[Budget]:
        return self.bill.budgets

    @cached_property
    def spend(self) -> Spend:
        return self.bill.spend

    def charge(self, actor: User | None, holder: User | Partner) -> Charge:
        return self.bill.charge(actor=actor)

    def under_grant_of(self, holder: User | Partner) -> "LinkedQuote":
        grant = replace(self, holder=holder).bill.grants[self.version.dataset]
        return replace(self, holder=holder, grant=grant)

    @property
    def forecast(self) -> Forecast:
        return self.plan.forecast

    @cached_property
    def _rows(self) -> dict[str, float]:
        return covered_rows(self.versions)

    @property
    def allowed(self) -> timedelta:
        reading = sum(reading_seconds(each.schema, pacing.LEAST_ROWS_READ) for each in self.versions)
        return pacing.with_slack(reading + effort.seconds(self.plan, self._rows))

    def check_room(self) -> None:
        with_room(self.plan).check_room(max(self._rows.values()))
        if self.allowed.total_seconds() > settings.JOB_SECONDS:
            message = Message(
                "These tables would pass the time that a job may take here. Choose fewer tables or columns, "
                "or ask the operator to raise the limits on jobs."
            )
            raise TooLarge("release_too_large", message, field="options")


def covered_rows(versions: Sequence[Version]) -> dict[str, float]:
    """By table: a declared size with some to spare, or else what a question's deadline is set for."""
    return {
        each.dataset.slug: max(pacing.SMALL_TABLE, pacing.DECLARED_SLACK * declared)
        if (declared := each.dataset.schema.approximate_rows)
        else sizes.covered_rows(each)
        for each in versions
    }


def with_room(plan: linked.LinkedPlan) -> linked.LinkedPlan:
    return replace(
        plan, most_rows=int(settings.JOB_MIB * 2**20 * pacing.WORKING_SHARE / effort.bytes_per_row(plan))
    )


def _named(actor: User | Partner, dataset: Dataset, options: Mapping[str, Any]) -> list[Version]:
    slugs = choosing.given(options, planning.OPTIONS).get("tables")
    if slugs is None:
        return [*map(ready_version, sources.family(actor, dataset))]
    others = [slug for slug in planning.listed(slugs, "tables") if slug != dataset.slug]
    if len(others) >= MAX_TABLES:
        raise choosing.refuse("A linked release takes 1 to %(limit)s private tables.", limit=MAX_TABLES)
    datasets = [dataset, *(dataset_named(actor, slug) for slug in others)]
    for each in datasets:
        authority_over(actor, each)
    return [*map(ready_version, datasets)]


def planned(
    versions: Sequence[Version], public: Mapping[str, Opened], cost: Cost, options: Mapping[str, Any]
) -> linked.LinkedPlan:
    named = {**options, "tables": [version.dataset.slug for version in versions]}
    return linked.plan(sources.sources(versions, public), cost, named)


def quote(
    *,
    actor: User | Partner,
    dataset: Dataset,
    cost: Cost,
    options: Any,
    is_edition: bool = False,
    publication: Publication | None = None,
) -> LinkedQuote:
    """A `publication` that is stored keeps its versions."""
    versions = publication.versions if publication else _named(actor, dataset, options)
    public = sources.public_tables(actor, versions)
    public = sources.as_read(public, publication.reads) if publication else public
    plan = planned(versions, public, cost, options)
    if (top := plan.tables[0].name) != dataset.slug:
        raise choosing.refuse("Request this of the dataset at the top, “%(name)s”.", name=top)
    by_slug = {version.dataset.slug: version for version in versions}
    found = LinkedQuote(
        version=versions[0],
        grant=None,
        method_name=linked.NAME,
        plan=plan,
        is_edition=is_edition,
        holder=actor,
        versions=[by_slug[node.name] for node in plan.tables],
        public=public,
    )
    if publication:
        return replace(found, grant=publication.grant)
    found.check_room()
    return found.under_grant_of(actor)
