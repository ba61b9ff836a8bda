"""Which budgets a dataset draws on, and at what price, on the way to the journal and back after a restore."""

from decimal import Decimal
from typing import Any

from django.db import transaction

from accounts.people.models import User
from gateway.audit import log
from gateway.journal import writing
from release.data.datasets.models import Dataset, Separation, Version
from release.ledger import actions as ledger
from release.ledger.journalling import reopen
from release.ledger.models import Budget, Population
from release.privacy.cost import Cost

Noted = dict[str, Any]


def note_populations(dataset: Dataset) -> None:
    """Those beside its own, whose change is noted as the dataset is saved."""
    further = [
        {"slug": each.slug, "accounting": each.budget.accounting, **each.budget.cost.to_json()}
        for each in dataset.also_in.select_related("budget")
    ]
    named = dataset.named_population and dataset.named_population.slug
    writing.note("overlapped", dataset=dataset.id, named=named, also_in=further)


def note_merger(population: Population, into: Population) -> None:
    writing.note("merged", population=population.slug, into=into.slug)


def note_separation(made: Separation) -> None:
    between = {"population": made.population.slug, "other": made.other.slug}
    writing.note("separated", **between, shared=made.shared, reason=made.reason, approver=made.approver_id)


def note_public_size(version: Version) -> None:
    writing.note("sized", version=version.id)


def _found(slug: str | None) -> Population | None:
    return Population.objects.filter(slug=slug).first() if slug else None


def population_again(slug: str, epsilon: str, delta: str, accounting: str) -> Population:
    """Made anew if the backup lacks it, so that what a dataset spent there stays spent."""
    return _found(slug) or reopen(slug, Budget.of(Cost(Decimal(epsilon), Decimal(delta)), accounting))


def _overlapped(noted: Noted) -> Dataset | None:
    datasets = Dataset.objects.filter(id=noted["dataset"])
    if dataset := datasets.first():
        datasets.update(named_population=_found(noted["named"]))
        dataset.also_in.set([population_again(**terms) for terms in noted["also_in"]])
    return dataset


def _merged(noted: Noted) -> Population | None:
    population, into = _found(noted["population"]), _found(noted["into"])
    if not (population and into):
        return None
    ledger.merge(population, into)
    return population


def _separated(noted: Noted) -> Population | None:
    """If the backup lacks its approver, the separation has to be approved again."""
    population, other = _found(noted["population"]), _found(noted["other"])
    approver = User.objects.filter(id=noted["approver"]).first()
    if not (population and other and approver):
        return None
    Separation.objects.create(
        population=population, other=other, shared=noted["shared"], reason=noted["reason"], approver=approver
    )
    return population


def _sized(noted: Noted) -> Dataset | None:
    versions = Version.objects.filter(id=noted["version"])
    return versions.get().dataset if versions.update(size_is_public=True) else None


KINDS = {"overlapped": _overlapped, "merged": _merged, "separated": _separated, "sized": _sized}


@transaction.atomic
def replay(noted: Noted) -> bool:
    """Returns whether the backup holds what it is about."""
    if target := KINDS[noted["kind"]](noted):
        log.record(None, "backup.replayed", target)
    return target is not None
