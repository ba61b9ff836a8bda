from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Forbidden, Invalid
from gateway.journal import writing as journal
from gateway.messages import Message
from gateway.roles import Actor
from release.ledger import allowances, journalling, refusals
from release.ledger.models import Accounting, Allowance, Budget, Charge, Entry, FurtherVersion, Population
from release.privacy.accounting import Neighbour, Spend, conversion_delta
from release.privacy.cost import Cost, plain
from release.tables.words import fold

SHARE_TOO_LARGE = "share_too_large"

EXHAUSTED, HELD_BACK = refusals.EXHAUSTED, refusals.HELD_BACK


def within_ceiling(total: Cost) -> Cost:
    return Cost(min(total.epsilon, settings.EPSILON_CEILING), min(total.delta, settings.DELTA_CEILING))


def check_ceiling(total: Cost, budgets: Iterable[Budget] = ()) -> None:
    """A dataset may follow the populations among its `budgets` as far as allowances have taken them all."""
    reached = min((budget.epsilon for budget in budgets if hasattr(budget, "population")), default=0)
    for field, name, asked, ceiling in (
        ("epsilon", "ε", total.epsilon, max(settings.EPSILON_CEILING, Decimal(reached))),
        ("delta", "δ", total.delta, settings.DELTA_CEILING),
    ):
        if asked > ceiling:
            message = Message("A budget's %(name)s is at most %(limit)s.", name=name, limit=plain(ceiling))
            raise Invalid("over_ceiling", message, field=field)


def check_accounting(total: Cost, accounting: str, population: Population | None) -> None:
    """Blank asks for nothing."""
    if population and accounting and accounting != population.budget.accounting:
        message = Message(
            "This population's budget is already counted the other way, and that cannot change."
        )
        raise Invalid("invalid_accounting", message, field="accounting")
    if accounting in (Accounting.ZCDP, Accounting.RENYI) and not conversion_delta(total):
        raise Invalid("invalid_delta", Message("This accounting needs a δ above 0."), field="delta")


def best_accounting(total: Cost, *names: str) -> str:
    """For the population of `population_slug`, if it is new. Blank leaves a known one as it is."""
    return "" if find_population(population_slug(*names)) else Accounting.best_for(total)


def open_budget(total: Cost, accounting: str = Accounting.BASIC) -> Budget:
    check_ceiling(total)
    budget = Budget.of(total, accounting)
    budget.save()
    return budget


def population_slug(*names: str) -> str:
    """The first name that is not blank, folded so that another spelling does not open a second budget."""
    return next(filter(None, map(fold, names)))[:80]


def known_populations() -> QuerySet[Population]:
    """Those that can be chosen. A merged one is only another name, and a public list's has no budget."""
    return Population.objects.filter(merged_into=None).exclude(budget__epsilon=0).select_related("budget")


def find_population(name: str) -> Population | None:
    population = Population.objects.filter(slug=fold(name)[:80]).first()
    return population and (population.merged_into or population)


def known_population(name: str) -> Population:
    if population := find_population(name):
        return population
    raise Invalid("unknown_population", Message("There is no such population."), field="population")


def unmerge(population: Population) -> None:
    Population.objects.filter(id=population.id).update(merged_into=None)


def merge(population: Population, into: Population) -> None:
    """For one that no dataset is left in, so that naming it again opens no second budget."""
    Population.objects.filter(Q(id=population.id) | Q(merged_into=population)).update(merged_into=into)
    unmerge(into)


def population_named(*, actor: User, slug: str, total: Cost, accounting: str = "") -> Population:
    """`total` counts only until a dataset or a second person has taken the population up."""
    defaults: dict[str, Any] = {"budget": lambda: open_budget(total, accounting), "created_by": actor}
    population, created = Population.objects.get_or_create(slug=slug, defaults=defaults)
    population = population.merged_into or population
    check_accounting(total, accounting, None if created else population)
    if created:
        accounting = population.budget.accounting
        log.record(actor, "budget.opened", population, slug=slug, accounting=accounting, **total.to_json())
    elif population.created_by_id is None:
        # A restore brought it back. Whoever takes it up again must not be the one to confirm it.
        ownerless = Population.objects.filter(id=population.id, created_by=None, confirmed_by=None)
        ownerless.update(created_by=actor)
        population.refresh_from_db()
    elif Population.objects.filter(
        id=population.id, created_by=actor, confirmed_by=None, dataset=None
    ).exists():
        # Only a draft has used it. What that spent stays spent, but its total need not cap the next one.
        raise_budgets(actor=actor, budgets=[population.budget], total=total)
        population.budget.refresh_from_db()
    return population


def confirm(*, actor: User, population: Population) -> None:
    """Whoever invents a population invents a budget, so a second person agrees that it is a new one."""
    if population.confirmed_by_id:
        return
    if population.created_by_id == actor.id:
        raise Forbidden(
            "own_population", Message("You created this population, so another approver must confirm it.")
        )
    if Population.objects.filter(id=population.id, confirmed_by=None).update(confirmed_by=actor):
        log.record(actor, "budget.confirmed", population, slug=population.slug)


def available(budgets: Iterable[Budget]) -> Cost:
    """The dearest single charge that all of them take today."""
    left = [budget.available for budget in budgets]
    return Cost(min(cost.epsilon for cost in left), min(cost.delta for cost in left))


def _check_covered(budgets: Sequence[Budget], spend: Spend) -> None:
    if short := [budget for budget in budgets if not budget.covers(spend)]:
        raise refusals.shortfall(short, spend)


def check_affordable(budgets: Sequence[Budget], spend: Spend) -> None:
    spend.cost.check_chargeable()
    _check_covered(budgets, spend)


def _locked(budgets: Sequence[Budget]) -> list[Budget]:
    """Always in one order, so that work on overlapping budgets cannot deadlock."""
    return list(Budget.objects.select_for_update().filter(id__in=[b.id for b in budgets]).order_by("id"))


@transaction.atomic
def raise_budgets(*, actor: User, budgets: Sequence[Budget], total: Cost) -> None:
    locked = _locked(budgets)
    check_ceiling(total, locked)
    for budget in locked:
        _lift(actor, budget, total)


def _lift(actor: User, budget: Budget, total: Cost) -> None:
    raised = budget.cost.at_least(total)
    if raised != budget.cost:
        log.record(actor, "budget.raised", budget, before=budget.cost.to_json(), after=raised.to_json())
        budget.set_total(raised)
        budget.save()


@transaction.atomic
def grant_allowance(*, actor: User, id: UUID, population: Population, own: Budget, epsilon: Decimal) -> None:
    """Counts for the year in which it is granted. `own` is the limit of the dataset that asked."""
    locked = {budget.id: budget for budget in _locked([population.budget, own])}
    population.budget, own = locked[population.budget_id], locked[own.id]
    allowances.check(population, epsilon)
    year = timezone.localdate().year
    allowance = Allowance.objects.create(id=id, population=population, year=year, epsilon=epsilon)
    budgets = [population.budget, own]
    for budget, total in zip(budgets, allowances.totals_after(population, own, epsilon), strict=True):
        _lift(actor, budget, total)
    journalling.record_allowance(actor, allowance)
    journalling.note_allowance(allowance, budgets)


@transaction.atomic
def plan_budgets(
    *, actor: User, budgets: Sequence[Budget], until: date | None, reserved_percent: int
) -> None:
    for budget in _locked(budgets):
        budget.plan(until=until, reserved_percent=reserved_percent)
        budget.save()
        log.record(actor, "budget.planned", budget, until=until, reserved_percent=reserved_percent)


def _deduct(locked: Sequence[Budget], paid: Charge, spend: Spend) -> None:
    _check_covered(locked, spend)
    entries = [Entry(charge=paid, budget=budget, **asdict(budget.bear(spend))) for budget in locked]
    for budget in locked:
        budget.save(update_fields=Budget.BORNE)
    Entry.objects.bulk_create(entries)
    journalling.note(paid, entries)


@transaction.atomic
def carry_over(*, actor: Actor | None, charges: QuerySet[Charge], budget: Budget) -> None:
    """Makes a further budget bear charges that were made before it applied."""
    locked = _locked([budget])
    if new := list(charges.exclude(budgets=budget).order_by("created_at")):
        for paid in new:
            _deduct(locked, paid, paid.spend)
        log.record(actor, "budget.carried_over", budget, charges=[paid.id for paid in new])


def _take(
    actor: Actor | None, requester: Actor, locked: Sequence[Budget], spend: Spend, version_ids: Sequence[UUID]
) -> Charge:
    cost, reach = spend.cost, asdict(spend.reach) if spend.reach else None
    version_id, *further = version_ids
    paid = Charge.objects.create(
        epsilon=cost.epsilon,
        delta=cost.delta,
        concentrated=spend.concentrated,
        reach=reach,
        neighbour=spend.neighbour,
        version_id=version_id,
        requester_id=requester.actor_id,
        requester_name=requester.actor_name,
    )
    FurtherVersion.objects.bulk_create(FurtherVersion(charge=paid, version_id=id) for id in further)
    _deduct(locked, paid, spend)
    asker = {"requester": requester.actor_id, "end_department": log.end_department_of(requester)}
    log.record(actor, "budget.charged", paid, **journalling.read_by(version_ids), **asker, **cost.to_json())
    return paid


@transaction.atomic
def charge(
    *,
    actor: Actor | None,
    requester: Actor,
    budgets: Sequence[Budget],
    spend: Spend,
    version_id: UUID,
    further: Sequence[UUID] = (),
) -> Charge:
    """Takes the cost from every budget or from none. One that is listed twice bears it once."""
    spend.cost.check_chargeable()
    journal.check_writable()
    return _take(actor, requester, _locked(budgets), spend, [version_id, *further])


@transaction.atomic
def surcharge(*, actor: User, charges: QuerySet[Charge], budgets: Sequence[Budget]) -> None:
    """Brings charges that hid a person's absence up to the price of hiding their replacement."""
    journal.check_writable()
    locked = _locked(budgets)
    for paid in list(charges.filter(neighbour__in=["", Neighbour.ADDED]).order_by("created_at")):
        _take(actor, actor, locked, replace(paid.spend, neighbour=Neighbour.REST), paid.version_ids)


def check_committed(permit: Model) -> None:
    """And, for a charge, that it is in the journal.

    Durable refuses to run inside another transaction, where the permit could still be rolled back.
    """
    with transaction.atomic(durable=True):
        permit.refresh_from_db()
    if isinstance(permit, Charge):
        journal.flush()
