"""What a steward does in the schema editor."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from django.db import transaction
from django.dispatch import Signal
from django.utils.text import slugify

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid, passes
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import refusing_duplicates
from release.data import staging
from release.data.datasets import actions as datasets
from release.data.datasets import lists
from release.data.datasets.models import Dataset, Version
from release.data.drafts.columns import Column, Source, Use
from release.data.drafts.models import DRAFTS, About, Draft
from release.data.uploads import Upload
from release.ledger import actions as ledger
from release.ledger.models import Population
from release.privacy.cost import Cost
from release.tables.links import USUAL_ROWS
from release.tables.words import fold

READ_JOB = "draft.read"
# Sent with `actor`, `dataset`, `evidence` and `stands`, in the transaction that imports a new public list.
list_imported = Signal()


@contextmanager
def _refusing_taken_slug() -> Iterator[None]:
    message = Message(
        "An unfinished upload has this short name. Choose another, or finish or discard that one."
    )
    with refusing_duplicates(Conflict("slug_taken", message, field="slug")):
        yield


def open_population(actor: User, draft: Draft) -> Population:
    return ledger.population_named(
        actor=actor, slug=draft.population_slug, total=draft.cost, accounting=draft.accounting
    )


def free_slug(name: str) -> str:
    """From a file's name, if that has a word in it. SQL takes it for the table's name."""
    stem = slugify(name).replace("-", "_")[:60]
    stem = stem if len(stem) > 3 and stem[0].isalpha() and name.isascii() else ""
    holders = (Dataset.objects.all(), Draft.objects.filter(state__in=Draft.OPEN), Population.objects.all())
    taken = {slug for rows in holders for slug in rows.values_list("slug", flat=True)}
    names = (f"{stem or 'table'}_{number}" if number > 1 or not stem else stem for number in count(1))
    return next(slug for slug in names if slug not in taken)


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
        if draft.population and not draft.is_list:  # An earlier draft may have left it, with a smaller total.
            open_population(actor, draft)
        log.record(actor, "dataset.staged", draft, slug=draft.slug)
        jobs.enqueue(READ_JOB, draft.id)
    return draft


def lock_for_editing(actor: User, draft: Draft) -> None:
    require_role(actor, Role.STEWARD)
    if draft.steward_id != actor.id:
        raise Forbidden("not_steward", Message("Only this dataset's steward may do this."))
    # Before the draft, in the order that accepting its preview would lock them.
    if draft.version_id:
        Version.objects.select_for_update().filter(id=draft.version_id).first()
    DRAFTS.begin(draft, "edited")
    draft.problem = None


def check_way(draft: Draft, *, is_list: bool) -> None:
    if draft.is_list != is_list:
        message = Message("The draft has changed since you opened that page, so nothing was done.")
        raise Conflict("draft_changed", message)


def _withdraw_import(actor: User, draft: Draft) -> None:
    """Its preview goes, with the empty dataset that was made for it."""
    if draft.version and not draft.version.dataset.current_id:
        datasets.remove_empty(actor=actor, dataset=draft.version.dataset)
        draft.version = None


@transaction.atomic
def read_again(*, actor: User, draft: Draft, sheet: str = "", about: str = "") -> None:
    """Starts over on another sheet, or with another answer to the first question."""
    lock_for_editing(actor, draft)
    if draft.findings.exists() or draft.charges.exists():
        message = Message(
            "Values have been taken from these rows already. Discard this, and upload it again."
        )
        raise Conflict("draft_searched", message)
    if (
        not draft.glance
        or sheet not in ("", *draft.glance["other_sheets"])
        or about not in ("", *About.values)
    ):
        raise Invalid(
            "invalid", Message("The draft has changed since you opened that page, so nothing was done.")
        )
    _withdraw_import(actor, draft)
    if sheet:
        draft.sheet, draft.header_row = sheet, None
    draft.about, draft.typed = about or draft.about, None
    DRAFTS.take(actor, draft, "read_again")
    jobs.enqueue(READ_JOB, draft.id)


def read_glance(*, actor: User, draft: Draft) -> dict[str, Any]:
    """Logged while it holds true values."""
    if draft.glance and draft.glance["values"]:
        log.record(actor, "dataset.samples_read", draft)
    return draft.glance or {}


@transaction.atomic
def rename(*, actor: User, draft: Draft, title: str, slug: str) -> None:
    lock_for_editing(actor, draft)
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
    lock_for_editing(actor, draft)
    check_way(draft, is_list=False)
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
    lock_for_editing(actor, draft)
    check_way(draft, is_list=False)
    entered = {column.name: column for column in columns}
    draft.columns = [entered.get(column.name, column) for column in draft.columns]
    draft.approximate_rows, draft.typed = approximate_rows, typed
    draft.save()


def close(actor: User | None, draft: Draft, step: str) -> None:
    draft.typed = draft.glance = None
    staging.close(DRAFTS, actor, draft, step)
    for finding_id in draft.findings.filter(domains=None).values_list("id", flat=True):
        jobs.stop(finding_id)


def drop(draft: Draft) -> None:
    """For a caller that logs the reason itself."""
    close(None, draft, "dropped")


def start_import(actor: User, draft: Draft) -> Version:
    """Hands the file and its schema to the usual import. The caller holds the lock on `draft`."""
    _withdraw_import(actor, draft)
    if not passes(datasets.check_slug_free, actor, draft.slug):
        message = Message(
            "A dataset has taken this short name meanwhile. Go back one page, and give another."
        )
        raise Conflict("slug_taken", message)
    terms: dict[str, Any] = {
        "total": draft.cost,
        "population": draft.population_slug,
        "accounting": draft.accounting,
        "approximate_rows": draft.approximate_rows,
    }
    if draft.is_list:
        terms = {"total": lists.NO_BUDGET, "population": lists.population_of(draft.slug), "as_list": True}
    version = datasets.create_dataset(
        actor=actor,
        slug=draft.slug,
        title=draft.title,
        description=draft.description,
        upload=draft.as_upload(),
        schema=json.dumps(draft.descriptor).encode(),
        preview=not draft.is_list,
        schema_on_hold=draft.is_list or draft.findings.exists(),
        **terms,
    )
    sources = {column.name: column.source for column in draft.columns if column.source}
    log.record(actor, "dataset.schema_written", version.dataset, sources=sources)
    # Its searches were paid for before it was known to inherit another population.
    ledger.carry_over(actor=actor, charges=draft.charges, budget=version.dataset.population.budget)
    draft.version = version
    draft.save()
    return version


@transaction.atomic
def finish(*, actor: User, draft: Draft) -> Version:
    """The import shows its preview."""
    lock_for_editing(actor, draft)
    if lacking := [column.label for column in draft.columns if column.is_attribute and not column.domain]:
        message = Message(
            "These columns still need bounds or categories: %(columns)s.", columns=", ".join(lacking)
        )
        raise Invalid("invalid_schema", message)
    return start_import(actor, draft)


def forget_imported(dataset: Dataset, **_: object) -> None:
    """A draft stays open until its import is accepted, so that its steward can come back to it."""
    for draft in Draft.objects.select_for_update(no_key=True).filter(
        id__in=dataset.versions.values("draft"), state__in=Draft.OPEN
    ):
        ledger.carry_over(actor=None, charges=draft.charges, budget=dataset.budgets[-1])
        if dataset.schema.is_list:
            list_imported.send(sender=None, actor=draft.steward, dataset=dataset, **draft.typed)
        close(None, draft, "imported")


@transaction.atomic
def discard(*, actor: User, draft: Draft) -> None:
    """What it has spent stays spent."""
    lock_for_editing(actor, draft)
    _withdraw_import(actor, draft)
    close(actor, draft, "staging_discarded")
