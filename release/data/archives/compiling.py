"""Turning an archive, or one of its sections, into a version of a dataset."""

import json
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Invalid, Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Role, require_role
from release.data import staging
from release.data.archives import locks
from release.data.archives.models import WORK, Compilation, Tombstone, Work
from release.data.archives.sections import Archive
from release.data.archives.tables import TABLES, Table
from release.data.datasets import actions as datasets
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import check_steward
from release.data.uploads import Upload
from release.ledger import actions as ledger
from release.privacy.cost import Cost
from release.tables.fields import identifier_format
from release.tables.writing import to_csv

DEFAULT_BUDGET = Cost.parse("5", "1e-6")
QUEUED = Compilation.objects.filter(state=Work.QUEUED)


def _made_from(*table_names: str) -> QuerySet[Dataset]:
    made = Compilation.objects.filter(table_name__in=table_names).values("dataset")
    return Dataset.objects.filter(id__in=made).select_related("population")


def _unit_types() -> dict[str, set[str]]:
    """For each population, what its datasets' schemas say that their units are."""
    types: dict[str, set[str]] = {}
    for dataset in Dataset.objects.select_related("population"):
        units = (identifier_format(f) for f in dataset.schema.identifiers if f.name == dataset.schema.unit)
        types.setdefault(dataset.population.slug, set()).update(filter(None, units))
    return types


def _population(archive: Archive, asked: str) -> str:
    """The same people must not get a second budget, so this never opens one where one may exist."""

    def refuse(template: str, /, **values: object) -> Invalid:
        return Invalid("wrong_population", Message(template, **values), field="population")

    asked = ledger.population_slug(asked) if asked.strip() else ""
    if sibling := _made_from(*(name for name, table in TABLES.items() if table.archive is archive)).last():
        slug = sibling.population.slug
        if asked not in ("", slug):
            raise refuse("This archive's datasets all share the population “%(name)s”.", name=slug)
        return slug
    types = _unit_types()
    if asked:
        if types.get(asked) and archive.subject_type not in types[asked]:
            raise refuse("That population is of another kind of subject than this archive's.")
        return asked
    alike = sorted(slug for slug, kinds in types.items() if archive.subject_type in kinds)
    possible = alike or sorted(slug for slug, kinds in types.items() if not kinds)
    if len(alike) == 1 or not possible:
        return alike[0] if alike else f"archive-{archive.name}"
    message = Message(
        "Say whom the archive is about. Name one of these populations if it has the same subjects, "
        "or else a new one: %(names)s.",
        names=", ".join(possible[:20]),
    )
    raise Invalid("population_needed", message, field="population")


def _check_not_empty(is_empty: bool) -> None:
    if is_empty:
        raise Conflict("empty_archive", Message("There are no records to make a dataset of."), field="table")


def _total(epsilon: object, delta: object, usual: Cost) -> Cost:
    return Cost.parse(
        usual.epsilon if epsilon in ("", None) else epsilon, usual.delta if delta in ("", None) else delta
    )


def _check_same_terms(dataset: Dataset, slug: str, population: str, epsilon: object, delta: object) -> None:
    """A program may repeat what it gave the first time, even if that has been changed since."""
    first = Compilation.objects.filter(dataset=dataset).earliest("created_at").terms
    populations = (dataset.population.slug, first["population"])
    totals = (dataset.budgets[-1].cost, Cost.parse(**first["total"]))
    fits = {
        "slug": slug.lower() in ("", dataset.slug),
        "population": not population.strip() or ledger.population_slug(population) in populations,
        "epsilon": any(_total(epsilon, None, total) == total for total in totals),
        "delta": any(_total(None, delta, total) == total for total in totals),
    }
    if differing := [field for field, same in fits.items() if not same]:
        message = Message(
            "The dataset “%(title)s” exists, and a new version keeps its name, population and budget. "
            "Leave this blank.",
            title=dataset.title,
        )
        raise Invalid("dataset_exists", message, field=differing[0])


@transaction.atomic
def request(
    *,
    actor: User,
    table: Table,
    slug: str = "",
    population: str = "",
    epsilon: object = None,
    delta: object = None,
    approximate_rows: int | None = None,
) -> Compilation:
    """The first time makes the dataset. After that only its rough size can be given anew."""
    require_role(actor, Role.STEWARD)
    _check_not_empty(not table.records.exists())
    dataset = _made_from(table.name).exclude(current=None).first()
    total = _total(epsilon, delta, DEFAULT_BUDGET)
    if dataset:
        check_steward(actor, dataset)
        _check_same_terms(dataset, slug, population, epsilon, delta)
        if approximate_rows:
            official = dataset.current.official_rows if dataset.current else None
            datasets.declare_size(
                actor=actor, dataset=dataset, approximate_rows=approximate_rows, official_rows=official
            )
    else:
        slug = slug.lower() or f"archive-{table.name}"
        datasets.check_slug_free(actor, slug)
        ledger.check_ceiling(total)
        population = _population(table.archive, population)
    terms = {"slug": slug, "population": population, "approximate_rows": approximate_rows}
    try:
        compilation = Compilation.objects.create(
            table_name=table.name, steward=actor, terms=terms | {"total": total.to_json()}
        )
    except IntegrityError:
        message = Message("A version of this is being made already. Wait for it to finish.")
        raise Conflict("in_progress", message, field="table") from None
    log.record(actor, "archive.dataset_requested", compilation, table=table.name)
    jobs.enqueue(COMPILE.name, compilation.id)
    return compilation


def _upload(table: Table) -> Upload:
    rows = table.rows()
    _check_not_empty(rows.is_empty())
    return Upload(to_csv(rows), header_row=1)


def _hand_over(compilation: Compilation, table: Table, upload: Upload) -> Version:
    steward, terms = compilation.steward, dict[str, Any](compilation.terms)
    versions = [Version.State.IMPORTING, Version.State.READY]
    if dataset := _made_from(table.name).filter(versions__state__in=versions).first():
        return datasets.add_version(actor=steward, dataset=dataset, upload=upload)
    # Again, since another of the archive's datasets may have been made meanwhile.
    terms["population"] = _population(table.archive, terms["population"])
    return datasets.create_dataset(
        actor=steward,
        title=table.title.chinese,
        upload=upload,
        schema=json.dumps(table.descriptor).encode(),
        total=Cost.parse(**terms.pop("total")),
        **terms,
    )


def _compile(compilation: Compilation, progress: jobs.Progress) -> None:
    table = TABLES[compilation.table_name]
    # Read without the lock, so that feeds go on. Only an erasure meanwhile makes it read again.
    erased, upload = Tombstone.objects.count(), _upload(table)
    progress(0.8)
    with transaction.atomic():
        if locked := staging.locked(QUEUED, compilation.id):
            locks.lock(table.archive.sections)
            if Tombstone.objects.count() != erased:
                upload = _upload(table)
            version = _hand_over(locked, table, upload)
            locked.dataset, locked.version = version.dataset, version
            WORK.take(None, locked, "compiled")
            log.record(
                locked.steward, "archive.compiled", version.dataset, table=table.name, version=version.id
            )


def _fail(compilation: Compilation, refusal: Refusal) -> None:
    WORK.take(None, compilation, "compiling_failed", code=refusal.code)


COMPILE = staging.job("archive.compile", QUEUED, _compile, _fail)
