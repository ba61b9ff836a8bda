"""Which budget a dataset draws on, so that the same people never bear two unnoticed."""

from django.db import transaction
from django.db.models import QuerySet

from accounts.approvals.levels import check_reason
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Refusal
from gateway.messages import Message
from gateway.roles import Actor, Role, require_role
from gateway.workflow import lock
from release.data.datasets import journalling, overlaps
from release.data.datasets.models import Dataset, Separation
from release.data.datasets.permissions import check_not_list, check_not_view, check_steward, ready_version
from release.ledger import actions as ledger
from release.ledger.models import Charge, Population


def _imported(**terms: object) -> QuerySet[Dataset]:
    return Dataset.objects.filter(budget__isnull=False, **terms).order_by("id")


def _move(
    actor: User | None,
    datasets: list[Dataset],
    to: Population,
    charges: QuerySet[Charge],
    *,
    named: Population | None,
) -> None:
    ledger.carry_over(actor=actor, charges=charges, budget=to.budget)
    for dataset in datasets:
        dataset.population, dataset.named_population = to, named
        dataset.save(update_fields=["population", "named_population"])
        dataset.also_in.remove(to)
        journalling.note_populations(dataset)
        dataset.views.filter(join__base=dataset).update(population=to)
        log.record(actor, "dataset.population_changed", dataset, population=to.slug)


def _retire(population: Population, into: Population) -> None:
    ledger.merge(population, into)
    journalling.note_merger(population, into)


def _merge(actor: User | None, dataset: Dataset, known: Population) -> bool:
    """Folds its population into the known one, unless that would harm others or cannot be paid for."""
    own = dataset.population
    # A newcomer must not undo what an approver decided for the datasets that were there before it.
    if Separation.objects.filter(population__in=[own, known], other__in=[own, known]).exclude(
        created_at__gte=dataset.created_at
    ):
        return False
    datasets = list(_imported(population=own).select_for_update(no_key=True))
    if own.further_datasets.exists() or (
        own.confirmed_by_id and (len(datasets) > 1 or not known.confirmed_by_id)
    ):
        return False
    try:
        _move(actor, datasets, known, own.budget.charges.all(), named=own)
    except Refusal:
        return False
    _retire(own, known)
    dataset.refresh_from_db(fields=["population", "named_population"])
    return True


def settle(actor: User | None, dataset: Dataset) -> None:
    """Joins each population that its current version largely overlaps. The caller holds its lock."""
    while version := dataset.current:
        known = next((each.population for each in overlaps.find(version, dataset) if each.must_join), None)
        if known is None:
            return
        if not _merge(actor, dataset, known):
            dataset.also_in.add(known)
            journalling.note_populations(dataset)
        log.record(actor, "dataset.population_joined", dataset, population=known.slug, version=version.id)


def check_may_move(actor: Actor, dataset: Dataset) -> None:
    check_steward(actor, dataset)
    check_not_view(dataset)
    check_not_list(dataset)
    if dataset.population.confirmed_by_id:
        raise Conflict("population_confirmed", Message("A dataset cannot leave a confirmed population."))


@transaction.atomic
def join(*, actor: User, dataset: Dataset, population: Population) -> None:
    """For a dataset whose new population turns out to be a known one. What it has spent comes along."""
    lock(dataset)
    check_may_move(actor, dataset)
    left = dataset.population
    _move(actor, [dataset], population, left.budget.charges.all(), named=None)
    if not (left.dataset_set.exists() or left.further_datasets.exists()):
        _retire(left, population)
    settle(actor, dataset)


def check_may_separate(actor: User, dataset: Dataset) -> None:
    require_role(actor, Role.APPROVER)
    if dataset.steward_id == actor.id:
        raise Forbidden("own_dataset", Message("This is your dataset, so another approver must decide."))
    check_not_view(dataset)
    check_not_list(dataset)


def separable(dataset: Dataset) -> list[Population]:
    """Those that an overlap has joined it to, or is about to. Never the one that its steward chose."""
    found = overlaps.find(dataset.current, dataset) if dataset.current else []
    joined = dataset.populations if dataset.named_population_id else dataset.populations[1:]
    return [*joined, *(overlap.population for overlap in found if overlap.must_join)]


def _unmerge(actor: User, dataset: Dataset, home: Population) -> None:
    """Undoes a merger for all the datasets first given `home`. The population they leave gets no refund."""
    ledger.confirm(actor=actor, population=home)
    datasets = list(
        _imported(named_population=home, population=dataset.population).select_for_update(no_key=True)
    )
    ledger.unmerge(home)
    ledger.raise_budgets(
        actor=actor, budgets=[home.budget], total=ledger.within_ceiling(dataset.budgets[-1].cost)
    )
    charges = Charge.objects.filter(budgets__dataset__in=datasets).distinct()
    _move(actor, datasets, home, charges, named=None)
    dataset.refresh_from_db(fields=["population", "named_population"])


@transaction.atomic
def separate(*, actor: User, dataset: Dataset, population: Population, reason: str) -> None:
    """Overrides the joining of `population`. Those who are in both then bear two budgets."""
    check_may_separate(actor, dataset)
    check_reason(reason)
    lock(dataset)
    shared = {each.population: each.shared for each in overlaps.find(ready_version(dataset), dataset)}
    if population not in separable(dataset):
        message = Message("No overlap has joined this dataset to that population.")
        raise Conflict("not_joined", message, field="population")
    if population == dataset.population and (home := dataset.named_population):
        _unmerge(actor, dataset, home)
    else:
        ledger.confirm(actor=actor, population=dataset.population)
        dataset.also_in.remove(population)
        journalling.note_populations(dataset)
    separation = Separation.objects.create(
        population=dataset.population,
        other=population,
        shared=shared.get(population, 0),
        reason=reason,
        approver=actor,
    )
    journalling.note_separation(separation)
    log.record(actor, "dataset.population_separated", dataset, population=population.slug, reason=reason)
    # The budget that it has left may have stood for others that it overlaps.
    settle(actor, dataset)
