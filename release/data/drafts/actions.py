"""What a steward does in the schema editor."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from django.db import transaction

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid, passes
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import refusing_duplicates
from release.data import staging
from release.data.datasets import actions as datasets
from release.data.datasets.models import Dataset, Version
from release.data.drafts import searches
from release.data.drafts.columns import Column, Source, Use
from release.data.drafts.models import DRAFTS, Draft, Finding
from release.data.uploads import Upload
from release.ledger import actions as ledger
from release.ledger.models import Population
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.tables.links import USUAL_ROWS
from release.tables.words import fold

READ_JOB, FIND_JOB = "draft.read", "draft.find"


@contextmanager
def _refusing_taken_slug() -> Iterator[None]:
    message = Message(
        "An unfinished upload has this short name. Choose another, or finish or discard that one."
    )
    with refusing_duplicates(Conflict("slug_taken", message, field="slug")):
        yield


def _open_population(actor: User, draft: Draft) -> Population:
    return ledger.population_named(
        actor=actor, slug=draft.population_slug, total=draft.cost, accounting=draft.accounting
    )


def begin(
    *, actor: User, slug: str, upload: Upload, total: Cost, population: str = "", **listing: Any
) -> Draft:
    require_role(actor, Role.STEWARD)
    ledger.check_ceiling(total)
    datasets.check_slug_free(actor, slug)
    draft = Draft(
        steward=actor,
        slug=slug.lower(),
        population_slug=ledger.population_slug(population, slug),
        epsilon=total.epsilon,
        delta=total.delta,
        **listing,
    )
    ledger.check_accounting(total, draft.accounting, draft.population)
    with staging.receiving(draft, upload):
        with _refusing_taken_slug():
            draft.save()
        if draft.population:  # An earlier draft may have left it, with a smaller total.
            _open_population(actor, draft)
        log.record(actor, "dataset.staged", draft, slug=draft.slug)
        jobs.enqueue(READ_JOB, draft.id)
    return draft


def _lock_for_editing(actor: User, draft: Draft) -> None:
    require_role(actor, Role.STEWARD)
    if draft.steward_id != actor.id:
        raise Forbidden("not_steward", Message("Only this dataset's steward may do this."))
    # Before the draft, in the order that accepting its preview would lock them.
    if draft.version_id:
        Version.objects.select_for_update().filter(id=draft.version_id).first()
    DRAFTS.begin(draft, "edited")
    draft.problem = None


def _withdraw_import(actor: User, draft: Draft) -> None:
    """Its preview goes, with the empty dataset that was made for it."""
    if draft.version and not draft.version.dataset.current_id:
        datasets.remove_empty(actor=actor, dataset=draft.version.dataset)
        draft.version = None


@transaction.atomic
def rename(*, actor: User, draft: Draft, title: str, slug: str) -> None:
    _lock_for_editing(actor, draft)
    slug, before = slug.lower(), draft.slug
    if slug != before:
        datasets.check_slug_free(actor, slug)
        _withdraw_import(actor, draft)
        # A population that was only named after it follows, unless it has paid for something.
        if draft.population_slug == before and not draft.charges.exists():
            draft.population_slug = ledger.population_slug(slug)
    draft.title, draft.slug = title, slug
    with _refusing_taken_slug():
        draft.save()
    if slug != before:
        log.record(actor, "dataset.staged", draft, slug=slug)


def _check_described(columns: list[Column], unit: str, max_rows: int) -> None:
    if unit and not any(column.name == unit and column.is_identifier for column in columns):
        raise Invalid("invalid_unit", Message("This column must be set to an identifier."), field="unit")
    if skipped := [
        column.label for column in columns if column.use == Use.SKIP and (column.key or column.link)
    ]:
        message = Message("“%(name)s” is a key, so it must be stored.", name=skipped[0])
        raise Invalid("invalid_schema", message)
    if max_rows > 1 and not unit and not any(column.link for column in columns):
        message = Message("Choose the column that tells whose each row is, or allow one row each.")
        raise Invalid("invalid_unit", message, field="unit")
    if not any(column.is_attribute for column in columns):
        raise Invalid("invalid_schema", datasets.ONLY_IDENTIFIERS)
    stored = [column for column in columns if column.use != Use.SKIP]
    names = Counter(name for column in stored for name in {fold(column.name), fold(column.label)})
    if twice := [column.title for column in stored if column.title and names[fold(column.title)] > 1]:
        message = Message("Two columns would be called “%(name)s”. Rename one.", name=twice[0])
        raise Invalid("invalid_schema", message)


def _still_fits(old: Column, new: Column, same_people: bool) -> bool:
    if old.source == Source.DISCOVERED and not same_people:
        return False
    if old.source in (Source.DISCOVERED, Source.DECLARED) and old.measure != new.measure:
        return old.use == new.use and old.use in (Use.CATEGORY, Use.DATE)
    if {old.use, new.use} == {Use.INTEGER, Use.NUMBER}:
        return not any(bound % 1 for bound in old.domain.values())
    return old.use == new.use


@transaction.atomic
def describe_columns(*, actor: User, draft: Draft, columns: list[Column], unit: str, max_rows: int) -> None:
    """Says what each column is. A domain goes if it no longer fits its column, or the unit it protected."""
    _lock_for_editing(actor, draft)
    _check_described(columns, unit, max_rows)
    before, people = draft.columns, (draft.unit, draft.beside_unit)
    draft.columns, draft.unit, draft.max_rows = columns, unit, max_rows
    linked = [new.name for old, new in zip(before, columns, strict=True) if new.link not in ("", old.link)]
    # A column that refers to its people has many rows for each, unless it is the key here too.
    if max_rows == 1 and unit in linked and [column.name for column in columns if column.key] != [unit]:
        draft.max_rows = USUAL_ROWS
    same_people = people == (unit, draft.beside_unit) and bool(unit or not linked)
    draft.columns = [
        new.with_domain(old.domain if _still_fits(old, new, same_people) else {}, old.source)
        for old, new in zip(before, columns, strict=True)
    ]
    draft.save()


@transaction.atomic
def enter_domains(
    *,
    actor: User,
    draft: Draft,
    columns: Collection[Column],
    approximate_rows: int | None,
    typed: dict[str, str],
) -> None:
    """Keeps all that the second page holds, whichever of its buttons was pressed."""
    _lock_for_editing(actor, draft)
    entered = {column.name: column for column in columns}
    draft.columns = [entered.get(column.name, column) for column in draft.columns]
    draft.approximate_rows, draft.typed = approximate_rows, typed
    draft.save()


def take_finding(draft: Draft, finding: Finding) -> None:
    """The caller holds the lock on `draft`."""
    found = finding.domains
    if empty := [column.label for column in draft.columns if found.get(column.name) == {}]:
        message = Message(
            "Nothing could be settled for: %(columns)s. Type the values, or leave the column out.",
            columns=", ".join(empty),
        )
        draft.problem = Invalid("nothing_found", message).to_json()
    draft.columns = [
        replace(column.with_domain(found[column.name], finding.source), from_rows=False)
        if found.get(column.name)
        else column
        for column in draft.columns
    ]
    DRAFTS.take(None, draft, "search_ended")


def _start(finding: Finding) -> None:
    finding.save()
    jobs.enqueue(FIND_JOB, finding.id)


@transaction.atomic
def discover(*, actor: User, draft: Draft, names: Collection[str], cost: Cost) -> None:
    """Charges the population, like any other reading of its rows. Asking the same again is free."""
    _lock_for_editing(actor, draft)
    if not draft.unit and any(column.link for column in draft.columns):
        message = Message(
            "A private search cannot follow a link to tell whose each row is. "
            "Choose that column on the first page, or type the values."
        )
        raise Invalid("invalid_unit", message)
    question = searches.question(draft, names)
    plan = searches.plan(question, cost)
    cost = plan.cost
    for earlier in draft.findings.exclude(charge=None).exclude(domains=None).select_related("charge"):
        if earlier.question == question and earlier.charge and earlier.charge.cost == cost:
            take_finding(draft, earlier)
            return
    searches.check_promising(plan, draft.approximate_rows)
    population = _open_population(actor, draft)
    ledger.check_affordable(draft.budgets, Spend(cost))
    charge = ledger.charge(
        actor=actor, requester=actor, budgets=[population.budget], spend=Spend(cost), version_id=draft.id
    )
    DRAFTS.take(actor, draft, "search_begun")
    _start(Finding(draft=draft, source=Source.DISCOVERED, question=question, charge=charge))


@transaction.atomic
def declare_public(*, actor: User, draft: Draft, names: Collection[str], reason: str) -> None:
    """The true extremes and every category go into the public schema, and the steward's reason is logged."""
    _lock_for_editing(actor, draft)
    question = searches.question(draft, names)
    for column in draft.columns:
        if column.looks_identifying and column.name in question["columns"]:
            message = Message(
                "The values of “%(name)s” seem to identify people, so they cannot be declared public. "
                "Type its categories, find them privately, or make it an identifier.",
                name=column.label,
            )
            raise Invalid("identifying_column", message)
    if not reason.strip():
        message = Message("Say where these values are already public.")
        raise Invalid("reason_required", message, field="reason")
    DRAFTS.take(actor, draft, "domains_declared_public", columns=list(question["columns"]), reason=reason)
    _start(Finding(draft=draft, source=Source.DECLARED, question=question))


def close(actor: User | None, draft: Draft, step: str) -> None:
    draft.typed = None
    staging.close(DRAFTS, actor, draft, step)


def drop(draft: Draft) -> None:
    """For a caller that logs the reason itself."""
    close(None, draft, "dropped")


@transaction.atomic
def finish(*, actor: User, draft: Draft) -> Version:
    """Hands the file and its schema to the usual import, which shows its preview."""
    _lock_for_editing(actor, draft)
    attributes = [column for column in draft.columns if column.is_attribute]
    if lacking := [column.label for column in attributes if not column.domain]:
        message = Message(
            "These columns still need bounds or categories: %(columns)s.", columns=", ".join(lacking)
        )
        raise Invalid("invalid_schema", message)
    _withdraw_import(actor, draft)
    if not passes(datasets.check_slug_free, actor, draft.slug):
        message = Message(
            "A dataset has taken this short name meanwhile. Go back one page, and give another."
        )
        raise Conflict("slug_taken", message)
    version = datasets.create_dataset(
        actor=actor,
        slug=draft.slug,
        title=draft.title,
        description=draft.description,
        upload=draft.as_upload(),
        schema=json.dumps(draft.descriptor).encode(),
        total=draft.cost,
        population=draft.population_slug,
        accounting=draft.accounting,
        approximate_rows=draft.approximate_rows,
        preview=True,
        schema_on_hold=draft.findings.exists(),
    )
    log.record(
        actor, "dataset.schema_written", version.dataset, sources={c.name: c.source for c in attributes}
    )
    # Its searches were paid for before it was known to inherit another population.
    ledger.carry_over(actor=actor, charges=draft.charges, budget=version.dataset.population.budget)
    draft.version = version
    draft.save()
    return version


def forget_imported(dataset: Dataset, **_: object) -> None:
    """A draft stays open until its import is accepted, so that its steward can come back to it."""
    for draft in Draft.objects.select_for_update(no_key=True).filter(
        id__in=dataset.versions.values("draft"), state__in=Draft.OPEN
    ):
        ledger.carry_over(actor=None, charges=draft.charges, budget=dataset.budgets[-1])
        close(None, draft, "imported")


@transaction.atomic
def discard(*, actor: User, draft: Draft) -> None:
    """What it has spent stays spent."""
    _lock_for_editing(actor, draft)
    _withdraw_import(actor, draft)
    close(actor, draft, "staging_discarded")
