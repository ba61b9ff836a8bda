"""Charges on their way to the journal, and back from it after a restore."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Model

from gateway.audit import log
from gateway.journal import writing
from release.ledger.models import Budget, Charge, Entry, Population
from release.privacy.accounting import Load
from release.privacy.cost import EPSILON_PLACES

# A budget is named by its owner, since a restore hands its id out again.
_OWNERS = ("population__slug", "dataset__id", "grant__id")
_TOTALS = ("epsilon", "delta", "rho", "conversion_delta")
_STANDING = (
    *("tallies", "planned_on", "lasts_until"),
    *("paced_amount", "paced_delta", "reserved_amount", "reserved_delta"),
)
_CHARGE = (
    *("id", "epsilon", "delta", "version_id", "concentrated", "reach", "neighbour"),
    *("requester_id", "requester_name", "created_at"),
)
NO_VERSION = UUID(int=0)


def _values(row: Model, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def note(paid: Charge, entries: Sequence[Entry]) -> None:
    found = Budget.objects.filter(id__in=[entry.budget_id for entry in entries]).values_list("id", *_OWNERS)
    owners = {id: {name: key for name, key in zip(_OWNERS, keys, strict=True) if key} for id, *keys in found}
    borne = [
        {
            "owner": owners[entry.budget_id],
            "totals": _values(entry.budget, _TOTALS),
            "standing": _values(entry.budget, _STANDING),
            "load": [entry.amount, entry.delta],
        }
        for entry in entries
    ]
    writing.note("charged", charge=_values(paid, _CHARGE), borne=borne)


def reopen(slug: str, budget: Budget) -> Population:
    """A population that was opened after the backup."""
    budget.save()
    population = Population.objects.create(slug=slug, budget=budget)
    log.record(None, "budget.opened", population, slug=slug)
    return population


def _budget(owner: dict[str, str]) -> Budget | None:
    """A dataset or a grant that the backup lacks is gone, with its share. A population never is."""
    budget = Budget.objects.filter(**owner).first() if owner else None
    if budget is None and (slug := owner.get("population__slug")):
        return reopen(slug, Budget(epsilon=Decimal(0), delta=Decimal(0))).budget
    return budget


def _enter(budget: Budget, paid: Charge, load: Load) -> None:
    budget.add(load)
    budget.save()
    Entry.objects.create(charge=paid, budget=budget, amount=load.amount, delta=load.delta)


def _bear_again(budget: Budget, paid: Charge, borne: dict[str, Any]) -> None:
    totals = {name: Decimal(value) for name, value in borne["totals"].items()}
    if budget.entries.exists():
        totals = {name: max(value, getattr(budget, name)) for name, value in totals.items()}
    else:  # It may have been opened anew since, on other terms.
        budget.delta_spent = totals["conversion_delta"]
    for name, value in (totals | borne["standing"]).items():
        setattr(budget, name, value)
    # Less is unspent only if it was written off.
    amount, delta = map(Decimal, borne["load"])
    _enter(budget, paid, Load(min(amount, budget.unspent.amount), min(delta, budget.unspent.delta)))


@transaction.atomic
def replay(noted: dict[str, Any]) -> bool:
    """Returns whether the charge was new to this database. Safe to repeat."""
    facts = noted["charge"]
    paid, created = Charge.objects.get_or_create(id=facts["id"], defaults=facts)
    if created:
        Charge.objects.filter(id=paid.id).update(created_at=facts["created_at"])
        paid.refresh_from_db()
        asked = {"version": paid.version_id, "requester": paid.requester_id, **paid.cost.to_json()}
        log.record(None, "budget.charged", paid, **asked, replayed=True, charged_at=paid.created_at)
    for borne in noted["borne"]:
        budget = _budget(borne["owner"])
        if budget and not budget.entries.filter(charge=paid).exists():
            _bear_again(budget, paid, borne)
    return created


@transaction.atomic
def write_off_all() -> None:
    """For when nobody knows what was spent. Each budget bears one charge for all that it had left."""
    least = Decimal(1).scaleb(-EPSILON_PLACES)
    for budget in Budget.objects.order_by("id"):
        # A cohort that had borne less than others would catch up free.
        budget.tallies = {}
        budget.reserved_amount = budget.reserved_delta = budget.paced_amount = budget.paced_delta = Decimal(0)
        budget.save()
        if budget.unspent == Load():
            continue
        paid = Charge.objects.create(
            epsilon=max(least, budget.remaining.epsilon),
            delta=budget.remaining.delta,
            version_id=NO_VERSION,
            requester_name="shuzha restore",
        )
        log.record(None, "budget.charged", paid, version=NO_VERSION, **paid.cost.to_json(), written_off=True)
        _enter(budget, paid, budget.unspent)
