"""What a release would cost and be good for, from public facts alone."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar

from accounts.partners.models import Partner
from accounts.people.login import fold_username
from accounts.people.models import Standing, User
from gateway.crypto import sm3
from gateway.errors import Forbidden, Invalid
from gateway.messages import Message
from release.access.grants.models import Grant
from release.access.grants.permissions import authority_over, budgets_for
from release.access.grants.scope import grant_for, narrowed
from release.data.datasets.cohorts import reach_of
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import check_not_view, is_steward_of, ready_version
from release.exits.publications import pacing
from release.exits.publications.genres import GENRES, method_named
from release.exits.publications.models import Draw, Publication, recipient_key, use_of
from release.ledger import actions as ledger
from release.ledger import prices
from release.ledger.models import Budget, Charge
from release.privacy import advisor, cohorts
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.method import Forecast, Method, Plan
from release.privacy.registry import METHODS, get_method

NOT_PRIVATE = Message("Not differential privacy: these are real rows, de-identified but not anonymous.")
OFFICIAL = Message(
    "Not differential privacy: these totals are exact, and the cells that would expose a unit are hidden."
)


def meaning_of(kind: str, cost: Cost) -> Message:
    exact: dict[str, Message] = {Publication.Kind.EXTRACT: NOT_PRIVATE, Publication.Kind.OFFICIAL: OFFICIAL}
    return exact.get(kind) or advisor.guessing(cost)


@dataclass(frozen=True)
class Quote:
    # The job that makes its result.
    JOB: ClassVar[str] = "publication.draw"

    version: Version
    grant: Grant | None
    method_name: str
    plan: Plan
    recipient: User | Partner | None = None
    is_edition: bool = False

    @classmethod
    def of(cls, publication: Publication) -> "Quote":
        if genre := publication.genre:
            asked = {"dataset": publication.dataset, "cost": publication.cost, "options": publication.options}
            is_edition = publication.kind == Publication.Kind.EDITION
            return genre.quote(
                actor=publication.holder, is_edition=is_edition, publication=publication, **asked
            )
        return cls(
            publication.version,
            publication.grant,
            publication.method_name,
            publication.plan,
            publication.recipient,
            publication.kind == Publication.Kind.EDITION,
        )

    @property
    def is_exact(self) -> bool:
        return method_named(self.method_name).exact

    @property
    def further(self) -> list[Version]:
        return []

    @property
    def reads(self) -> list[dict[str, Any]]:
        return []

    @property
    def kind(self) -> Publication.Kind:
        if self.is_exact:
            return Publication.Kind.EXTRACT
        return Publication.Kind.EDITION if self.is_edition else Publication.Kind.SINGLE

    @property
    def forecast(self) -> Forecast:
        forecast = forecast_for(get_method(self.method_name), self.plan)
        notes = () if self.is_exact else cohorts.notes(self.spend.reach)
        return replace(forecast, sentences=(*forecast.sentences, *notes))

    @property
    def meaning(self) -> Message:
        return meaning_of(self.kind, self.plan.cost)

    def terms(self, holder: User | Partner) -> dict[str, Any]:
        """What a request records of it."""
        asked = {"method_name": self.method_name, "options": self.plan.options}
        return (
            asked
            | {"epsilon": self.plan.cost.epsilon, "delta": self.plan.cost.delta}
            | Publication.by(holder)
        )

    @property
    def question(self) -> str:
        """Equal for two requests exactly when they ask the same of the same rows."""
        plan = self.plan
        asked = [
            str(self.version.id),
            self.method_name,
            plan.options,
            plan.cost.to_json(),
            plan.schema.max_rows,
        ]
        asked += [recipient_key(self.recipient)] if self.recipient else []
        return sm3.digest(json.dumps(asked, sort_keys=True).encode()).hex()

    @property
    def earlier_draws(self) -> Any:
        return Draw.objects.filter(question=self.question).exclude(state=Draw.State.FAILED)

    @property
    def is_free(self) -> bool:
        """An extract always is. Whether an earlier one is still kept would tell of a deletion."""
        return self.is_exact or self.earlier_draws.exists()

    @property
    def budgets(self) -> list[Budget]:
        return budgets_for(self.version.dataset, self.grant)

    @cached_property
    def spend(self) -> Spend:
        reach = reach_of(self.version.dataset, [self.plan.options.get("where", {})])
        concentrated = get_method(self.method_name).concentrated
        return self.version.priced(Spend(self.plan.cost, concentrated, reach, self.is_edition))

    def under_grant_of(self, holder: User | Partner) -> "Quote":
        uses = [use_of(self.method_name, self.plan.options)]
        return replace(self, grant=grant_for(holder, self.version.dataset, uses, self.spend))

    def check_room(self) -> None:
        """A class has no public size, so only its noisy one can be too large."""
        if "where" not in self.plan.options:
            pacing.with_room(self.method_name, self.plan).check_room(self.plan.schema.approximate_rows or 0)

    def charge(self, actor: User | None, holder: User | Partner) -> Charge:
        return ledger.charge(
            actor=actor, requester=holder, budgets=self.budgets, spend=self.spend, version_id=self.version.id
        )

    @property
    def allowed(self) -> timedelta:
        """How long its job may take."""
        return pacing.allowed_for(self.method_name, self.plan)

    def check_affordable(self) -> None:
        if not self.is_free:
            ledger.check_affordable(self.budgets, self.spend)

    @property
    def share(self) -> Message:
        return self.price if self.is_free else prices.as_share(self.budgets, self.spend)

    @property
    def price(self) -> Message:
        if self.is_exact:
            return Message(
                "It spends no budget. It needs two approvers, and goes to %(name)s alone.",
                name=self.recipient,
            )
        if self.is_free:
            return prices.FREE
        return Message(
            "%(price)s It is charged on approval and never refunded, even if the result is then rejected.",
            price=prices.in_words(self.budgets, self.spend),
        )


def forecast_for(method: Method, plan: Plan) -> Forecast:
    """The method's own, led by a warning where no method could make useful rows."""
    inner = plan.narrowed
    warning = (
        None
        if method.exact or method.aggregate
        else advisor.warning(inner.schema, plan.cost, inner.options["columns"])
    )
    return replace(plan.forecast, sentences=(warning, *plan.forecast.sentences)) if warning else plan.forecast


def read_cost(method: str, epsilon: object, delta: object) -> Cost:
    if method_named(method).exact and {str(epsilon), str(delta)} <= {"None", "", "0"}:
        return Cost(Decimal(0))
    return Cost.parse(epsilon, delta)


def _recipient(actor: User | Partner, dataset: Dataset, name: str) -> User | Partner:
    if not name:
        return actor
    if not is_steward_of(actor, dataset):
        message = Message("Only the dataset's steward may name someone else as the recipient.")
        raise Forbidden("not_steward", message, field="recipient")
    users = User.objects.filter(username=fold_username(name), standing=Standing.VERIFIED, is_active=True)
    # Partners first: anyone could register a partner's client id as their username.
    if found := Partner.objects.filter(client_id=name, is_active=True).first() or users.first():
        return found
    message = Message("No verified account or partner system has this username or client id.")
    raise Invalid("unknown_recipient", message, field="recipient")


def quote(
    *,
    actor: User | Partner,
    dataset: Dataset,
    method: str,
    cost: Cost,
    options: Mapping[str, Any],
    recipient: str = "",
    is_edition: bool = False,
) -> Quote:
    authority_over(actor, dataset)
    if recipient and (method in GENRES or not get_method(method).exact):
        raise Invalid(
            "invalid_recipient", Message("Only a masked extract has a named recipient."), field="recipient"
        )
    if genre := GENRES.get(method):
        return genre.quote(actor=actor, dataset=dataset, cost=cost, options=options, is_edition=is_edition)
    version, chosen = ready_version(dataset), get_method(method)
    if chosen.exact:
        check_not_view(dataset)
    if dataset.schema.max_units > 1 and not chosen.across_units:
        message = Message(
            "These stacked datasets have no common unit, which this method needs. Choose one of: %(known)s.",
            known=", ".join(f"“{name}”" for name, each in METHODS.items() if each.across_units),
        )
        raise Invalid("no_common_unit", message, field="method")
    plan = chosen.plan(dataset.schema, cost, options)
    named = _recipient(actor, dataset, recipient) if chosen.exact else None
    quoted = Quote(version, None, method, plan, named, is_edition)
    quoted.check_room()
    return quoted.under_grant_of(actor)


def advice(*, actor: User | Partner, dataset: Dataset) -> advisor.Advice:
    grant = authority_over(actor, dataset)
    schema = narrowed(dataset.schema, [grant] if grant else [])
    budgets = budgets_for(dataset, grant)

    def share(method: str, cost: Cost) -> float:
        return prices.share_of(budgets, Spend(cost, get_method(method).concentrated))

    in_rho = any(budget.in_rho for budget in budgets)
    return advisor.advise(schema, ledger.available(budgets), share if in_rho else None)
