"""Charges and allowances on their way to the journal, and back from it after a restore."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Model

from accounts.approvals import actions as approvals
from accounts.people.models import User
from gateway.audit import log
from gateway.journal import writing
from release.ledger.models import Allowance, Budget, Charge, Entry, FurtherVersion, Population
from release.privacy.accounting import Load
from release.privacy.cost import EPSILON_PLACES, plain

# A budget is named by its owner, since a restore hands its id out again.
_OWNERS = ("population__slug", "dataset__id", "grant__id")
_TOTALS = ("epsilon", "delta", "rho", "conversion_delta")
_STANDING = (
    *("least_order", "summed_epsilon", "summed_delta", "tallies", "planned_on", "lasts_until"),
    *("paced_amount", "paced_delta", "reserved_amount", "reserved_delta"),
)
_CHARGE = (
    *("id", "epsilon", "delta", "version_id", "concentrated", "reach", "neighbour"),
    *("requester_id", "requester_name", "created_at"),
)
NO_VERSION = UUID(int=0)


def _values(row: Model, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def _terms(budgets: Sequence[Budget]) -> list[dict[str, Any]]:
    found = Budget.objects.filter(id__in=[budget.id for budget in budgets]).values_list("id", *_OWNERS)
    owners = {id: {name: key for name, key in zip(_OWNERS, keys, strict=True) if key} for id, *keys in found}
    return [
        {"owner": owners[each.id], "totals": _values(each, _TOTALS), "standing": _values(each, _STANDING)}
        for each in budgets
    ]


def read_by(version_ids: Sequence[UUID]) -> dict[str, Any]:
    """For a charge's row in the log."""
    first, *further = version_ids
    return {"version": first} | ({"further_versions": further} if further else {})


def note(paid: Charge, entries: Sequence[Entry]) -> None:
    terms = _terms([entry.budget for entry in entries])
    borne = [each | {"load": [entry.amount, entry.delta]} for each, entry in zip(terms, entries, strict=True)]
    writing.note("charged", charge=_values(paid, _CHARGE), further=paid.version_ids[1:], borne=borne)


def note_allowance(allowance: Allowance, lifted: Sequence[Budget]) -> None:
    """With the totals that it led to, so that a replay sets them and never adds."""
    facts = _values(allowance, ("id", "year", "epsilon"))
    writing.note("allowed", population=allowance.population.slug, allowance=facts, lifted=_terms(lifted))


def record_allowance(actor: User | None, allowance: Allowance, **more: Any) -> None:
    facts = {"year": allowance.year, "epsilon": plain(Decimal(allowance.epsilon))}
    log.record(actor, "budget.allowance_granted", allowance.population, **facts, **more)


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


def _take_terms(budget: Budget, terms: dict[str, Any]) -> None:
    totals = {name: Decimal(value) for name, value in terms["totals"].items()}
    if budget.entries.exists():
        totals = {name: max(value, getattr(budget, name)) for name, value in totals.items()}
    else:  # It may have been opened anew since, on other terms.
        budget.delta_spent = totals["conversion_delta"]
    for name, value in (totals | terms["standing"]).items():
        setattr(budget, name, value)


def _bear_again(budget: Budget, paid: Charge, borne: dict[str, Any]) -> None:
    _take_terms(budget, borne)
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
        further = (FurtherVersion(charge=paid, version_id=id) for id in noted.get("further", []))
        FurtherVersion.objects.bulk_create(further)
        asked = {**read_by(paid.version_ids), "requester": paid.requester_id, **paid.cost.to_json()}
        log.record(None, "budget.charged", paid, **asked, replayed=True, charged_at=paid.created_at)
    for borne in noted["borne"]:
        budget = _budget(borne["owner"])
        if budget and not budget.entries.filter(charge=paid).exists():
            _bear_again(budget, paid, borne)
    return created


@transaction.atomic
def replay_allowance(noted: dict[str, Any]) -> bool:
    """Returns whether it was new to this database. Safe to repeat."""
    facts, slug = noted["allowance"], noted["population"]
    if Allowance.objects.filter(population__slug=slug, year=facts["year"]).exists():
        return False
    for terms in noted["lifted"]:
        if budget := _budget(terms["owner"]):
            _take_terms(budget, terms)
            budget.save()
    allowance = Allowance.objects.create(population=Population.objects.get(slug=slug), **facts)
    # The backup may hold its request undecided.
    approvals.withdraw(allowance)
    record_allowance(None, allowance, replayed=True)
    return True


@transaction.atomic
def write_off_all() -> None:
    """For when nobody knows what was spent. Each budget bears one charge for all that it had left."""
    least = Decimal(1).scaleb(-EPSILON_PLACES)
    for budget in Budget.objects.order_by("id"):
        # A cohort that had borne less than others would catch up free.
        budget.tallies, budget.summed_epsilon = {}, None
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
