"""The one way past the ceiling: some more ε, once in a calendar year. δ stays as it is."""

from decimal import Decimal

from django.conf import settings
from django.utils import timezone

from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from release.ledger.models import Budget, Population
from release.privacy.cost import Cost, plain


def obstacle(population: Population) -> Conflict | None:
    """Why it can have none today."""
    year = timezone.localdate().year
    if not settings.YEARLY_ALLOWANCE:
        return Conflict("no_allowances", Message("This gateway grants nothing past the ceiling."))
    if population.allowances.filter(year=year).exists():
        message = Message(
            "This population has had its allowance for %(year)s. The next can be granted from 1 January.",
            year=year,
        )
        return Conflict("allowance_granted", message)
    if population.budget.epsilon < settings.EPSILON_CEILING:
        message = Message(
            "An allowance is for a population whose budget is at the ceiling, ε %(ceiling)s. "
            "Propose a larger budget first.",
            ceiling=plain(settings.EPSILON_CEILING),
        )
        return Conflict("below_ceiling", message)
    return None


def check(population: Population, epsilon: Decimal) -> None:
    if refusal := obstacle(population):
        raise refusal
    if epsilon > settings.YEARLY_ALLOWANCE:
        message = Message("An allowance is at most ε %(limit)s.", limit=plain(settings.YEARLY_ALLOWANCE))
        raise Invalid("over_ceiling", message, field="epsilon")


def totals_after(population: Population, own: Budget, epsilon: Decimal) -> tuple[Cost, Cost]:
    """The population's, and that of a dataset's own limit, which rises as much but not beyond it."""
    whole = Cost(population.budget.epsilon + epsilon, population.budget.delta)
    return whole, own.cost.at_least(Cost(min(own.epsilon + epsilon, whole.epsilon)))
