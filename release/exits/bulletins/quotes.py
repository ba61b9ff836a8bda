"""What a bulletin would cost and how good each table would be, from public facts alone."""

import json
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from statistics import median
from typing import Any, ClassVar
from uuid import UUID

from django.conf import settings
from django.utils import translation

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.crypto import sm3
from gateway.errors import TooLarge
from gateway.messages import Message
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import check_steward, ready_version
from release.exits.bulletins import compiling, official
from release.exits.bulletins.compiling import Compiled, schemas_for
from release.exits.publications import pacing
from release.exits.publications.models import Publication
from release.exits.publications.quotes import Quote
from release.exits.queries import bills
from release.exits.queries import pacing as query_pacing
from release.ledger.models import Budget, Charge
from release.privacy import sql
from release.privacy.accounting import Spend
from release.privacy.bulletins import evidence
from release.privacy.bulletins.reading import refuse
from release.privacy.bulletins.spec import dated
from release.privacy.cost import Cost
from release.privacy.method import Forecast, Plan, Quality

__all__ = ["OFFICIAL", "PRIVATE", "BulletinQuote", "TableQuote", "quote", "schemas_for"]

PRIVATE, OFFICIAL = "bulletin", "official"
# To work out a table's intervals, and to write each figure in the document, the long table and the workbook.
SECONDS_A_TABLE, SECONDS_A_FIGURE = 0.1, 4e-4


@dataclass(frozen=True)
class TableQuote:
    title: str
    sql: str
    margin: float | None = None
    relative: float | None = None
    hopeless: bool = False
    sentences: tuple[Message, ...] = ()

    @property
    def quality(self) -> Quality:
        return _quality(self.relative)


def _quality(relative: float | None) -> Quality:
    """A margin is about twice the usual error."""
    return Quality.UNKNOWN if relative is None else Quality.of(relative / 2, evidence.GOOD, evidence.FAIR)


@dataclass(frozen=True, kw_only=True)
class BulletinQuote(Quote):
    JOB: ClassVar[str] = "bulletin.draw"

    compiled: Compiled

    @property
    def further(self) -> list[Version]:
        return self.compiled.versions[1:]

    @property
    def reads(self) -> list[dict[str, Any]]:
        return self.compiled.read.uses()

    @property
    def question(self) -> str:
        asked = [super().question, [statement.key for statement in self.compiled.read.statements]]
        return sm3.hex_digest(json.dumps(asked))

    @cached_property
    def tables(self) -> list[TableQuote]:
        bulletin = self.compiled.bulletin
        return [
            TableQuote(dated(table.title, bulletin.year), text)
            for table, text in zip(bulletin.tables, self.compiled.texts, strict=True)
        ]

    @property
    def seconds(self) -> float:
        """What its job takes on the reference machine, besides writing the result."""
        raise NotImplementedError

    @property
    def allowed(self) -> timedelta:
        statements = self.compiled.read.statements
        writing = SECONDS_A_TABLE * len(statements) + SECONDS_A_FIGURE * compiling.figures(statements)
        return pacing.with_slack(self.seconds + writing)

    def under_grant_of(self, holder: User | Partner) -> "BulletinQuote":
        for version in self.compiled.versions:
            check_steward(holder, version.dataset)
        return self

    def check_room(self) -> None:
        sources = (table.source for table in self.compiled.read.private)
        # As stored, as prepared, and as the engine works on it.
        size = 3 * sum(each.rows * sql.row_bytes(each.schema) for each in sources)
        if self.allowed.total_seconds() > settings.JOB_SECONDS or size > settings.JOB_MIB * 2**20:
            message = Message(
                "This bulletin would pass the time or memory that a job may take here. Drop tables, or ask "
                "the operator to raise the limits on jobs."
            )
            raise TooLarge("release_too_large", message, field="options")


@dataclass(frozen=True, kw_only=True)
class PrivateQuote(BulletinQuote):
    planned: sql.Plan

    @cached_property
    def bill(self) -> bills.Bill:
        bill = bills.of(self.compiled.read, self.planned, standing=self.is_edition)
        return replace(bill, versions=self.compiled.versions)

    @property
    def budgets(self) -> list[Budget]:
        return self.bill.budgets

    @cached_property
    def spend(self) -> Spend:
        return self.bill.spend

    def charge(self, actor: User | None, holder: User | Partner) -> Charge:
        return self.bill.charge(actor=actor)

    @property
    def seconds(self) -> float:
        """The rows are gone through again for the evidence."""
        return query_pacing.seconds(self.compiled.versions, self.planned) + self.planned.seconds

    @cached_property
    def tables(self) -> list[TableQuote]:
        return [
            replace(
                table,
                margin=told.margin,
                relative=told.relative,
                hopeless=told.hopeless,
                sentences=told.sentences,
            )
            for table, told in zip(super().tables, self.planned.forecasts, strict=True)
        ]

    @property
    def forecast(self) -> Forecast:
        usual = median(table.relative or 0 for table in self.tables)
        sentences = [
            Message(
                "In the middle table, a figure of average size is likely within about %(percent)s%% of the "
                "true one.",
                percent=f"{100 * usual:,.0f}" if usual >= 0.1 else f"{100 * usual:.2g}",
            )
        ]
        if hopeless := sum(table.hopeless for table in self.tables):
            advice = Message(
                "%(count)s of the %(tables)s tables will be mostly noise. Merge their categories, widen "
                "their bins, give them more weight, or drop them.",
                count=hopeless,
                tables=len(self.tables),
            )
            sentences.append(advice)
        if not all(
            each.dataset.schema.approximate_rows or each.official_rows for each in self.compiled.versions
        ):
            sentences.append(
                Message("This assumes a usual size. Declare the dataset's rough size for a better forecast.")
            )
        sentences.append(Message("Once it is published, any question that follows from its tables is free."))
        return Forecast(_quality(usual), (*sentences, *self.bill.notes))


@dataclass(frozen=True, kw_only=True)
class OfficialQuote(BulletinQuote):
    checked: official.Checked
    request: UUID | None

    @property
    def further(self) -> list[Version]:
        return [*super().further, *self.checked.further]

    @property
    def question(self) -> str:
        """Requests share no result, whose audit could be stale. With no noise, that is no second draw."""
        return sm3.hex_digest(f"{super().question} {self.request}")

    @property
    def kind(self) -> Publication.Kind:
        return Publication.Kind.OFFICIAL

    @property
    def seconds(self) -> float:
        return self.checked.seconds

    @property
    def forecast(self) -> Forecast:
        return Forecast(Quality.UNKNOWN, tuple(self.checked.sentences))

    @property
    def price(self) -> Message:
        return Message("It spends no budget. It needs two approvers, and then a review of what is hidden.")


def planned(compiled: Compiled, cost: Cost, *, gaussian: bool) -> sql.Plan:
    weights = [table.weight for table in compiled.bulletin.tables]
    return sql.plan(compiled.read.statements, cost, weights, gaussian=gaussian)


def quote(
    *,
    actor: User | Partner,
    dataset: Dataset,
    method: str,
    cost: Cost,
    options: Any,
    is_edition: bool = False,
    publication: Publication | None = None,
) -> BulletinQuote:
    """A `publication` that is stored keeps its versions."""
    if publication is None:
        check_steward(actor, dataset)
    pinned = publication.versions if publication else [ready_version(dataset)]
    compiled = compiling.compiled(actor, pinned, options, exact=method == OFFICIAL, settled=bool(publication))
    options = compiled.bulletin.to_json()
    options["language"] = options["language"] or translation.get_language() or settings.LANGUAGE_CODE
    if options["language"] not in dict(settings.LANGUAGES):
        raise refuse("“language” must be one of: %(known)s.", known=", ".join(dict(settings.LANGUAGES)))

    def terms(cost: Cost) -> dict[str, Any]:
        plan = Plan(dataset.schema, cost, (), options, Forecast(Quality.UNKNOWN, ()))
        return {
            "version": pinned[0],
            "grant": None,
            "method_name": method,
            "plan": plan,
            "compiled": compiled,
        }

    found: BulletinQuote
    if method == OFFICIAL:
        if cost.epsilon or cost.delta:
            raise refuse("Official tables are exact, and take no ε or δ.")
        checked = official.check(compiled, publication)
        options["official"] = checked.settings
        found = OfficialQuote(checked=checked, request=publication.id if publication else None, **terms(cost))
    else:
        if options["official"]:
            raise refuse("“official” holds the settings of official tables, which these are not.")
        # Such a budget counts Laplace noise at about ten times what it does Gaussian noise of the same ε.
        plan = planned(compiled, cost, gaussian=any(budget.in_rho for budget in dataset.budgets))
        found = PrivateQuote(planned=plan, is_edition=is_edition, **terms(plan.cost))
    if publication is None:
        found.check_room()
    return found.under_grant_of(actor)
