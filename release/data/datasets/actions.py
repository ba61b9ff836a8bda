"""What a steward does to a dataset."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction
from django.db.models import Max, ProtectedError, Q
from django.dispatch import Signal
from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import lock, require
from release.data import staging
from release.data.datasets import journalling, links, merging, populations, schemas
from release.data.datasets.models import IMPORT_JOB, VERSIONS, Dataset, Mode, Version
from release.data.datasets.permissions import check_not_list, check_not_view, check_steward, ready_version
from release.data.uploads import Upload
from release.ledger import actions as ledger
from release.ledger.models import reads
from release.privacy.cost import Cost
from release.tables import deliveries
from release.tables.descriptor import LIST, check_descriptor, describe, load_json, parse_schema

ONLY_IDENTIFIERS = Message("The schema has only identifiers, so nothing could be released.")

# Sent with `dataset`, in the transaction that gives it a new current version.
imported = Signal()


def _begin_import(actor: User, dataset: Dataset, version: Version) -> None:
    version.dataset, version.schema_number = dataset, dataset.schema_number
    version.save()
    log.record(actor, "dataset.uploaded", dataset, version=version.id, mode=version.mode)
    jobs.enqueue(IMPORT_JOB, version.id)


def slug_taken() -> Conflict:
    return Conflict("slug_taken", Message("A dataset with this short name exists."), field="slug")


def check_slug_free(actor: User, slug: str) -> None:
    if Dataset.objects.filter(slug=slug.lower()).exclude(steward=actor, current=None).exists():
        raise slug_taken()


def _delete_empty(dataset: Dataset) -> None:
    population, budget = dataset.population, dataset.budget
    dataset.delete()
    if budget:
        budget.delete()
    known = population.confirmed_by_id or population.aliases.exists() or population.further_datasets.exists()
    if not known and not population.budget.charges.exists():
        with suppress(ProtectedError):  # By another dataset, or by a federated run.
            population.delete()
            population.budget.delete()


def _clear_failed_attempt(actor: User, slug: str) -> None:
    """A dataset that never held rows gives way, so that its steward can try again under the same name."""
    dataset = Dataset.objects.select_for_update().filter(slug=slug, steward=actor, current=None).first()
    if dataset and not dataset.versions.filter(state__in=Version.OPEN).exists():
        log.record(actor, "dataset.replaced", dataset)
        _delete_empty(dataset)


def check_may_remove(actor: User, dataset: Dataset) -> None:
    check_steward(actor, dataset)
    if dataset.current_id:
        raise Conflict("dataset_in_use", Message("Only a dataset that has never held rows can be removed."))


@transaction.atomic
def remove_empty(*, actor: User, dataset: Dataset) -> None:
    """Also drops any file that is still being read, or awaits its steward."""
    waiting = list(dataset.versions.filter(state__in=Version.OPEN).select_for_update())
    lock(dataset)
    check_may_remove(actor, dataset)
    for version in waiting:
        drop(version)
    log.record(actor, "dataset.removed", dataset, slug=dataset.slug)
    _delete_empty(dataset)


def create_dataset(
    *,
    actor: User,
    slug: str,
    title: str,
    upload: Upload,
    schema: bytes,
    total: Cost,
    population: str = "",
    accounting: str = "",
    description: str = "",
    approximate_rows: int | None = None,
    preview: bool = False,
    schema_on_hold: bool = False,
    as_list: bool = False,
) -> Version:
    """With `preview`, the version waits for `accept` once it has been read.

    One that inherits its unit joins its parent's population, whatever `population` and `accounting` say.
    """
    require_role(actor, Role.STEWARD)
    descriptor = check_descriptor(load_json(schema))
    version = Version(needs_preview=preview)
    try:
        with staging.receiving(version, upload):
            if as_list:
                parsed, parent = parse_schema(descriptor | LIST), None
            else:
                parsed, parent = links.schema_for(actor, slug.lower(), descriptor)
            parsed = replace(parsed, approximate_rows=approximate_rows or parsed.approximate_rows)
            if not parsed.attributes:
                raise Invalid("invalid_schema", ONLY_IDENTIFIERS, field="schema")
            _clear_failed_attempt(actor, slug.lower())
            if parent:
                population, accounting = parent.population.slug, ""
            named = ledger.population_slug(population, slug)
            people = ledger.population_named(actor=actor, slug=named, total=total, accounting=accounting)
            dataset = Dataset.objects.create(
                slug=slug.lower(),
                title=title,
                description=description,
                steward=actor,
                descriptor=describe(parsed),
                budget=ledger.open_budget(total, people.budget.accounting_for(total)),
                population=people,
                schema_on_hold=schema_on_hold,
            )
            facts = {"unit": parsed.unit or "row", "population": dataset.population.slug, **total.to_json()}
            log.record(actor, "dataset.created", dataset, slug=dataset.slug, **facts)
            _begin_import(actor, dataset, version)
    except IntegrityError:
        raise slug_taken() from None
    return version


def add_version(
    *,
    actor: User,
    dataset: Dataset,
    upload: Upload,
    mode: str = Mode.REPLACE,
    preview: bool = False,
    is_delivery: bool = False,
) -> Version:
    """An upsert also removes the rows that `upload` marks as deleted. See `release.tables.deliveries`."""
    check_steward(actor, dataset)
    check_not_view(dataset)
    if mode == Mode.UPSERT:
        merging.upsert_key(dataset.schema)
    if mode != Mode.REPLACE and not dataset.versions.filter(state=Version.State.IMPORTING).exists():
        ready_version(Dataset.objects.get(id=dataset.id))
    is_delivery = is_delivery or deliveries.is_packed(upload.content)
    version = Version(mode=mode, needs_preview=preview, is_delivery=is_delivery)
    with staging.receiving(version, upload):
        if is_delivery:
            Dataset.objects.filter(id=dataset.id, is_fed=False).update(is_fed=True)
        _begin_import(actor, dataset, version)
    return version


def is_overtaken(version: Version) -> bool:
    """Files finish out of order. One with all the rows gives way to any later one, and ends any earlier."""
    later = Version.objects.filter(
        dataset=version.dataset_id, created_at__gt=version.created_at, number__isnull=False
    )
    if version.mode == Mode.REPLACE:
        return later.exclude(mode=Mode.REVISE).exists()
    return version.mode != Mode.REVISE and later.filter(mode=Mode.REPLACE).exists()


def make_current(actor: User | None, version: Version) -> None:
    """The caller holds the lock on `version`."""
    dataset = Dataset.objects.select_for_update(no_key=True).get(id=version.dataset_id)
    if is_overtaken(version):
        close(actor, version, "version_superseded")
        return
    if version.upload:
        transaction.on_commit(partial(default_storage.delete, version.upload), robust=True)
    version.upload = ""
    is_revised = schemas.adopt(version, dataset)
    if version.mode == Mode.REVISE:  # The rows are the same, and so is what is public of their number.
        before = ready_version(dataset)
        version.official_rows, version.size_is_public = before.official_rows, before.size_is_public
    version.number = 1 + (dataset.versions.aggregate(last=Max("number"))["last"] or 0)
    version.ready_at = timezone.now()
    if version.report and not dataset.schema.is_list:  # A list's approvers have yet to see them.
        version.report["sample"] = None  # These true rows were for the preview alone.
    VERSIONS.take(actor, version, "version_ready", number=version.number)
    dataset.current = version
    dataset.save(update_fields=["current"])
    # One that is locked is being decided, and will find itself overtaken.
    for other in dataset.versions.filter(state=Version.State.PREVIEW).select_for_update(skip_locked=True):
        if is_overtaken(other):
            if other.is_held:
                close(actor, other, "version_superseded")
        elif is_revised and other.upload:
            other.needs_preview &= not other.is_held
            read_again(other)
    populations.settle(actor, dataset)
    imported.send(sender=None, dataset=dataset)


@transaction.atomic
def close(actor: User | None, version: Version, step: str, **detail: Any) -> None:
    """Takes a step that deletes its rows, and all that was computed from them."""
    version.report = version.overlaps = None
    version.snapshot = version.identities = ""
    staging.close(VERSIONS, actor, version, step, **detail)
    approvals.withdraw(version)
    version.shards.all().delete()


def read_again(version: Version, revised: dict[str, Any] | None = None) -> None:
    """For one that waits, and still has its file. The caller holds its lock."""
    approvals.withdraw(version)
    version.report, version.overlaps, version.revised = None, None, revised
    version.snapshot = version.identities = ""
    version.shards.all().delete()
    VERSIONS.take(None, version, "read_again")
    jobs.enqueue(IMPORT_JOB, version.id)


def drop(version: Version) -> None:
    """For a caller that logs the reason itself."""
    close(None, version, "dropped")


@transaction.atomic
def accept(*, actor: User, version: Version, row_is_a_person: bool = False) -> Version:
    """It comes back `ready`, `discarded` if a later file has overtaken it, or `importing` if read again."""
    check_steward(actor, version.dataset)
    VERSIONS.begin(version, "version_accepted")
    if version.asks_about_unit and not row_is_a_person:
        raise Invalid(
            "unit_unconfirmed",
            Message("Confirm that nobody has more than one row, or name the unit in the schema."),
            field="row_is_a_person",
        )
    if version.is_held and version.dataset.schema.is_list:
        message = Message("A public list's held file needs two approvers. Send it to them.")
        raise Conflict("needs_approvers", message)
    put_in_use(actor, version)
    return version


def put_in_use(actor: User, version: Version) -> None:
    """For a preview that has been accepted. The caller holds its lock."""
    lock(version.dataset)
    if version.is_held:
        version.is_accepted = True
        VERSIONS.take(actor, version, "version_accepted")
    if version.is_behind and not is_overtaken(version):
        require(version.upload, Message("The dataset has changed since this file was read. Upload it again."))
        version.needs_preview = False
        read_again(version)
    else:
        make_current(actor, version)


@transaction.atomic
def discard(*, actor: User, version: Version) -> None:
    check_steward(actor, version.dataset)
    VERSIONS.begin(version, "version_discarded")
    close(actor, version, "version_discarded")


def read_report(*, actor: User, version: Version) -> dict[str, Any] | None:
    """Logged while it still holds its sample of true rows."""
    if Role.APPROVER not in actor.roles:
        check_steward(actor, version.dataset)
    if version.report and version.report["sample"]:
        log.record(actor, "dataset.preview_read", version.dataset, version=version.id)
    return version.report


def _publish_size(actor: User, dataset: Dataset, version: Version) -> None:
    """From now on requests cost twice their ε, and so do those that have been made of this version."""
    if version.size_is_public:
        return
    built = Version.objects.filter(dataset__sources=dataset, created_at__gte=version.ready_at)
    read = reads(version.id) | reads(built.values("id"), "in")
    if version.number == 1:  # The schema editor may have searched the same rows.
        read |= Q(version_id__in=dataset.versions.values("draft"))
    paid = dataset.budgets[-1].charges.filter(read).distinct()
    try:
        ledger.surcharge(actor=actor, charges=paid, budgets=dataset.budgets)
    except Conflict as refusal:
        if refusal.code not in (ledger.EXHAUSTED, ledger.HELD_BACK):
            raise
        message = Message(
            "A public total doubles the cost of all that has been asked of this version, and the budget "
            "cannot bear that. Leave the official number blank, or propose a larger budget first."
        )
        raise Conflict(refusal.code, message, field="official_rows") from None
    version.size_is_public = True
    version.save(update_fields=["size_is_public"])
    journalling.note_public_size(version)
    if version.mode == Mode.REVISE and version.base:  # It has the same rows.
        _publish_size(actor, dataset, version.base)


@transaction.atomic
def declare_size(
    *, actor: User, dataset: Dataset, approximate_rows: int, official_rows: int | None = None
) -> None:
    """Makes public a rough figure, for forecasts, and any official one for this version."""
    check_steward(actor, dataset)
    check_not_list(dataset)
    lock(dataset)
    dataset.descriptor = describe(
        replace(parse_schema(dataset.descriptor), approximate_rows=approximate_rows)
    )
    dataset.save(update_fields=["descriptor"])
    if official_rows is not None:
        ready_version(dataset)
        # A view's size may give its sources' away.
        for origin in sorted(dataset.origins, key=lambda origin: origin.id):
            lock(origin)
            _publish_size(actor, origin, ready_version(origin))
    if dataset.current_id:
        Version.objects.filter(id=dataset.current_id).update(official_rows=official_rows)
    log.record(
        actor,
        "dataset.size_declared",
        dataset,
        approximate_rows=approximate_rows,
        official_rows=official_rows,
    )


def confirm(*, actor: User, dataset: Dataset) -> None:
    """Part of approving anything on a dataset: a second person agrees to its population and its schema."""
    lock(dataset)
    for source in dataset.sources.order_by("id"):
        confirm(actor=actor, dataset=source)
    if not dataset.is_view:
        # The population that it overlaps may have come to be only since its import.
        populations.settle(actor, dataset)
        ledger.confirm(actor=actor, population=dataset.population)
    if dataset.schema_on_hold:
        if dataset.steward_id == actor.id:
            raise Forbidden(
                "own_schema", Message("You wrote this schema, so another approver must confirm it.")
            )
        dataset.schema_on_hold = False
        dataset.save(update_fields=["schema_on_hold"])
        log.record(actor, "dataset.schema_confirmed", dataset)
