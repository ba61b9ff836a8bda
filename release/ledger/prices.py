"""What a charge would do to its budgets, in words."""

from collections.abc import Sequence
from decimal import Decimal

from gateway.messages import Message
from release.ledger.actions import available
from release.ledger.models import Budget
from release.ledger.refusals import DOUBLED, shortfall
from release.privacy.accounting import Neighbour, Spend
from release.privacy.cost import LEAST_CHARGE, Cost, plain

FREE = Message("This very question has been answered before. You get the same result, at no cost.")


def in_words(budgets: Sequence[Budget], spend: Spend) -> Message:
    price = _price(budgets, spend)
    if spend.neighbour is Neighbour.REPLACED:
        return Message("%(first)s %(second)s", first=DOUBLED, second=price)
    return price


def share_of(budgets: Sequence[Budget], spend: Spend) -> float:
    """Of what remains, in the budget where it weighs most."""
    return float(max(budget.load_of(spend).amount / (budget.unspent.amount or 1) for budget in budgets))


def as_share(budgets: Sequence[Budget], spend: Spend) -> Message:
    """For someone who does not think in ε."""
    return Message(
        "This takes %(share)s of the budget that remains.", share=f"{100 * share_of(budgets, spend):.3g}%"
    )


def rescaled(epsilon: object, way: str) -> str:
    """What the buttons for more accuracy (`up`) and for less cost make of an ε."""
    return plain(max(Cost.parse(epsilon, 0).epsilon * Decimal(2 if way == "up" else "0.5"), LEAST_CHARGE))


def _price(budgets: Sequence[Budget], spend: Spend) -> Message:
    epsilon, left = spend.charged.epsilon, available(budgets).epsilon
    figures = {"epsilon": plain(epsilon), "left": plain(left)}
    if short := [budget for budget in budgets if not budget.covers(spend)]:
        return shortfall(short, spend).message
    if epsilon <= left and all(not b.in_rho and b.load_of(spend).amount == epsilon for b in budgets):
        return Message(
            "It spends ε %(epsilon)s of the ε %(left)s that can be spent now, leaving ε %(after)s.",
            **figures,
            after=plain(left - epsilon),
        )
    return Message(
        "It costs ε %(epsilon)s. As this budget is counted, that takes %(share)s of what remains.",
        epsilon=plain(epsilon),
        share=f"{100 * share_of(budgets, spend):.3g}%",
    )
