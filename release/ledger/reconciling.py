"""Ledger, results and log must tell one story.

Nothing here takes a lock or holds a snapshot. Each comparison is one statement, or reads in an order that
makes what commits meanwhile harmless.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet, Sum
from django.db.models.fields.json import KT

from gateway.audit import expiry
from gateway.audit.models import Event
from gateway.manifests import declared
from gateway.messages import Message
from release.ledger.models import Budget, Charge, Entry
from release.privacy.accounting import epsilon_of
from release.privacy.cost import plain

CHUNK = 2000


@dataclass(frozen=True)
class ChargedResult:
    # Those with no charge, or with one that paid for reading something else.
    unpaid: QuerySet[Any]
    # False if it has no `charge` field, and shares another result's.
    has_charge: bool = True


def paid(**terms: Any) -> Exists:
    return Exists(Charge.objects.filter(id=OuterRef("charge_id"), **terms))


def budgets(**_: object) -> Iterator[Message]:
    summed = Budget.objects.annotate(amounts=Sum("entries__amount"), deltas=Sum("entries__delta"))
    for budget in summed.iterator(CHUNK):
        amount, delta = budget.amounts or Decimal(0), budget.conversion_delta + (budget.deltas or 0)
        spent = budget.rho_spent if budget.in_rho else budget.epsilon_spent
        used = epsilon_of(spent, budget.conversion_delta, budget.least_order) if budget.in_rho else Decimal(0)
        least_epsilon = min(budget.epsilon, used)
        if (spent, budget.delta_spent) != (amount, delta) or budget.epsilon_spent < least_epsilon:
            yield Message(
                "Budget %(id)s shows %(spent)s and δ %(delta_spent)s as spent, which is not what its entries "
                "come to (%(amount)s and δ %(delta)s).",
                id=budget.id,
                spent=plain(spent),
                delta_spent=plain(budget.delta_spent),
                amount=plain(amount),
                delta=plain(delta),
            )
        if max(amount, spent) > budget.capacity or max(delta, budget.delta_spent) > budget.delta:
            yield Message("Budget %(id)s is overspent.", id=budget.id)


def entries(**_: object) -> Iterator[Message]:
    for id in Charge.objects.filter(entries=None).values_list("id", flat=True):
        yield Message("No budget bears charge %(id)s.", id=id)
    # Under plain addition, and outside cohorts, an entry is at least the price. A write-off has no price.
    whole = Entry.objects.filter(budget__conversion_delta=0, charge__reach__isnull=True).exclude(
        charge__version_id=UUID(int=0)
    )
    for budget, id, amount, epsilon in whole.values_list(
        "budget", "charge", "amount", "charge__epsilon"
    ).iterator(CHUNK):
        if amount < epsilon:
            yield Message(
                "Budget %(budget)s bears less than the price of charge %(id)s.", budget=budget, id=id
            )


def _price(epsilon: object, delta: object) -> tuple[str, str] | None:
    try:
        return plain(Decimal(str(epsilon))), plain(Decimal(str(delta)))
    except InvalidOperation:
        return None


def _logged_charges() -> tuple[dict[str, Any], set[str]]:
    """The price in the log for each target, and the targets that it has twice."""
    prices, repeated = {}, set()
    rows = Event.objects.filter(action=expiry.CHARGED).values_list(
        "target", KT("detail__epsilon"), KT("detail__delta")
    )
    for target, *price in rows.iterator(CHUNK):
        if target in prices:
            repeated.add(target)
        prices[target] = _price(*price)
    # Second, since that is where an entry goes when it expires.
    return prices | {target: _price(*price) for target, *price in expiry.expired_charges()}, repeated


def charges(**_: object) -> Iterator[Message]:
    logged, repeated = _logged_charges()
    doubted = {}
    for id, *price in Charge.objects.order_by().values_list("id", "epsilon", "delta").iterator(CHUNK):
        if logged.pop(f"charge:{id}", None) != _price(*price):
            doubted[id] = _price(*price)
    for target in logged:
        yield Message("The log records %(target)s, which the ledger does not have.", target=target)
    for target in repeated:
        yield Message("The log records %(target)s more than once.", target=target)
    # Those made since the first reading are in the second.
    logged = _logged_charges()[0] if doubted else {}
    for id, paid in doubted.items():
        if f"charge:{id}" not in logged:
            yield Message("Charge %(id)s has no entry in the log.", id=id)
        elif logged[f"charge:{id}"] != paid:
            yield Message("Charge %(id)s has another price in the log.", id=id)


def results(**_: object) -> Iterator[Message]:
    for unpaid in (kind.unpaid for kind in declared(ChargedResult)):
        for id in unpaid.values_list("id", flat=True):
            yield Message(
                "The result %(target)s has no charge of its own.",
                target=f"{unpaid.model._meta.model_name}:{id}",
            )
    first, *others = (
        kind.unpaid.model._default_manager.exclude(charge=None).order_by().values_list("charge_id", flat=True)
        for kind in declared(ChargedResult)
        if kind.has_charge
    )
    for id, count in Counter(first.union(*others, all=True).iterator(CHUNK)).items():
        if count > 1:
            yield Message("Charge %(id)s paid for %(count)s results.", id=id, count=count)
