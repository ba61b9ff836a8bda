"""Why a charge does not fit: which budget is short, and what can be done about it."""

from collections.abc import Sequence
from datetime import date, timedelta

from django.conf import settings
from django.utils import timezone

from gateway.errors import Conflict
from gateway.messages import Message
from release.ledger import allowances
from release.ledger.models import Budget, Population
from release.privacy.accounting import Neighbour, Spend
from release.privacy.cost import plain

EXHAUSTED, HELD_BACK = "budget_exhausted", "budget_held_back"
DOUBLED = Message("The exact number of rows is public, so every request costs twice its ε.")


def _name(budget: Budget) -> Message:
    if population := getattr(budget, "population", None):
        return Message("the lifetime budget of the population “%(name)s”", name=population.slug)
    if dataset := getattr(budget, "dataset", None):
        return Message("the budget of the dataset “%(name)s”", name=dataset.title)
    if hasattr(budget, "grant"):
        return Message("your grant's share of the budget")
    return Message("the budget that you gave this dataset")


def _past_ceiling(population: Population | None, field: str) -> Message:
    if field == "delta" or not (population and settings.YEARLY_ALLOWANCE):
        return Message(
            "It is at the ceiling, and cannot be raised. What has been released is still free to use."
        )
    if refusal := allowances.obstacle(population):
        return refusal.message
    return Message("It is at the ceiling. The steward can ask two approvers for this year's allowance.")


def _remedy(budget: Budget, field: str) -> Message:
    ceiling = settings.DELTA_CEILING if field == "delta" else settings.EPSILON_CEILING
    dataset = getattr(budget, "dataset", None)
    population = dataset.population if dataset else getattr(budget, "population", None)
    if population and field == "epsilon":
        ceiling = max(ceiling, population.budget.epsilon)
    if hasattr(budget, "grant"):
        more = Message("To spend more, apply for another grant.")
    elif getattr(budget, field) >= ceiling:
        more = _past_ceiling(population, field)
    elif budget.pk:
        more = Message("To spend more, the steward must propose a larger budget, up to the ceiling.")
    else:
        more = Message("To spend more, upload the file again with a larger budget.")
    if not getattr(budget.available, field):
        return more
    return Message("Ask for no more than that. %(more)s", more=more)


def shortfall(short: Sequence[Budget], spend: Spend) -> Conflict:
    """Names one that waiting will not help, if there is any. Of equals, the first: a share comes last."""
    exhausted = [budget for budget in short if not budget.load_of(spend) <= budget.unspent]
    only_delta = all(b.load_of(spend).amount <= b.room(standing=spend.standing).amount for b in short)
    field = "delta" if only_delta else "epsilon"
    budget = min(exhausted or short, key=lambda budget: getattr(budget.available, field))
    left = budget.available
    figures = spend.charged.to_json() | {"epsilon_left": plain(left.epsilon), "delta_left": plain(left.delta)}
    if exhausted:
        message = Message(
            "This costs ε %(epsilon)s and δ %(delta)s, but only ε %(epsilon_left)s and δ %(delta_left)s "
            "remain in %(budget)s. %(remedy)s",
            **figures,
            budget=_name(budget),
            remedy=_remedy(budget, field),
        )
    else:
        message = Message(
            "This costs ε %(epsilon)s and δ %(delta)s, but only ε %(epsilon_left)s and δ %(delta_left)s are "
            "free this month in %(budget)s. The rest is kept for later months and standing publications. "
            "Ask for less, or wait until %(day)s.",
            **figures,
            budget=_name(budget),
            day=_next_freed(budget),
        )
    details = [DOUBLED] if spend.neighbour is Neighbour.REPLACED else []
    return Conflict(EXHAUSTED if exhausted else HELD_BACK, message, field=field, details=details)


def _next_freed(budget: Budget) -> date:
    if budget.lasts_until and not budget.for_later_months.amount:
        return budget.lasts_until + timedelta(days=1)
    return (timezone.localdate().replace(day=1) + timedelta(days=31)).replace(day=1)
