"""A population's spending, from the ledger alone."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from django.db.models import Count, Min, Sum
from django.utils import timezone

from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Actor, Role
from release.data.datasets import cohorts
from release.data.datasets.models import Dataset, Division
from release.data.datasets.permissions import is_trusted_with
from release.ledger.models import Allowance, Budget, Charge

RECENT = timedelta(days=90)
# A first day's spending is no pace.
SHORTEST = timedelta(days=7)
FURTHEST_DAYS = 100 * 365


@dataclass(frozen=True)
class Spender:
    name: str
    charges: int
    epsilon: Decimal
    delta: Decimal
    # Of the population's budget. Under zCDP and with cohorts it is not in proportion to ε.
    share: float


@dataclass(frozen=True)
class Statement:
    budgets: list[Budget]
    spenders: list[Spender]
    runs_out_on: date | None
    division: Division | None
    allowances: list[Allowance]


def check_may_read(actor: Actor, dataset: Dataset) -> None:
    if Role.AUDITOR not in actor.roles and not is_trusted_with(actor, dataset):
        raise Forbidden(
            "forbidden", Message("Only the steward, approvers and auditors may see who spent what.")
        )


def _runs_out_on(budget: Budget) -> date | None:
    """At the pace of the last 90 days. None if nothing was spent in them."""
    now = timezone.now()
    recent = budget.entries.filter(charge__created_at__gte=now - RECENT).aggregate(
        amount=Sum("amount"), delta=Sum("delta")
    )
    if not recent["amount"]:
        return None
    span = min(RECENT, max(SHORTEST, now - budget.charges.aggregate(first=Min("created_at"))["first"]))
    spans_left = min(getattr(budget.unspent, name) / spent for name, spent in recent.items() if spent)
    end = timezone.localdate() + timedelta(days=min(math.floor(span.days * spans_left), FURTHEST_DAYS))
    # A horizon keeps something for its last month.
    return (
        max(end, budget.lasts_until.replace(day=1))
        if budget.lasts_until and budget.for_later_months.amount
        else end
    )


def _spenders(whole: Budget) -> list[Spender]:
    """Largest first, each with what was charged, which a public size doubles."""
    terms = ("requester_id", "requester_name", "epsilon", "delta", "neighbour")
    alike = whole.entries.values_list(*(f"charge__{name}" for name in terms)).annotate(
        Count("id"), Sum("amount")
    )
    spenders: dict[tuple[str, str], Spender] = {}
    for id, name, epsilon, delta, neighbour, count, load in alike:
        each = Charge(epsilon=epsilon, delta=delta, neighbour=neighbour).spend.charged
        so_far = spenders.get((id, name), Spender(name, 0, Decimal(0), Decimal(0), 0))
        spenders[id, name] = Spender(
            name,
            so_far.charges + count,
            so_far.epsilon + count * each.epsilon,
            so_far.delta + count * each.delta,
            so_far.share + float(load / whole.capacity),
        )
    return sorted(spenders.values(), key=lambda spender: -spender.share)


def with_shares(charges: Iterable[Charge], whole: Budget) -> None:
    """Gives each its `share` of the budget."""
    loads = dict(whole.entries.filter(charge__in=list(charges)).values_list("charge", "amount"))
    for charge in charges:
        charge.share = float(loads[charge.id] / whole.capacity)  # type: ignore[attr-defined]


def statement(*, actor: Actor, dataset: Dataset) -> Statement:
    check_may_read(actor, dataset)
    spenders = _spenders(dataset.population.budget)
    ends = [end for budget in dataset.budgets if (end := _runs_out_on(budget))]
    granted = list(dataset.population.allowances.all())
    return Statement(dataset.budgets, spenders, min(ends, default=None), cohorts.current(dataset), granted)
