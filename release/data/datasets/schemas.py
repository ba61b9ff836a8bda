"""A dataset's schema changes only with a version stored under the new one, so the two always agree."""

from dataclasses import replace
from typing import Any

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from gateway.audit import log
from gateway.jobs import actions as jobs
from gateway.journal import writing
from release.data.datasets import cohorts, links
from release.data.datasets.models import IMPORT_JOB, Dataset, Mode, Version
from release.privacy.masked import fragments
from release.tables import persons, revising
from release.tables.descriptor import describe, parse_schema
from release.tables.schema import Field, Role, Schema

NOTE = "revised"
# Sent with `dataset` before its lock is taken for a version that adds columns, for locks that come first.
widening = Signal()
# Sent with `dataset` and the schema `before`, under the dataset's lock, once it has new columns.
widened = Signal()


def of_today(schema: Schema) -> Schema:
    return revising.follow_calendar(schema, timezone.localdate().year)


def _taken_for(field: Field) -> object:
    """With no format, the heading decides who counts as one person, and which numbers are kept back."""
    if field.role is Role.IDENTIFIER:
        return persons.taken_for(field), fragments.kind(field)
    return not field.categories and (persons.is_id_number(field) or fragments.kind(field) == "phone")


def check(dataset: Dataset, schema: Schema) -> None:
    revising.check_revision(dataset.schema, schema)
    present, named = dataset.schema.fields, {field.name: field for field in schema.fields}
    for field in dataset.schema_with_dropped.fields:
        if field.name in named and field not in present:  # Grants that listed the old one would cover it.
            raise revising.refuse(
                "“%(column)s” was dropped. Give the new column another name.", column=field.name
            )
        if field.name in named and _taken_for(field) != _taken_for(named[field.name]):
            raise revising.refuse(
                "The new name of “%(column)s” would change what kind of personal data it is taken for.",
                column=field.label,
            )
    key = links.key_of(dataset.schema)
    if key != links.key_of(schema) and (child := links.first_child(dataset)):
        raise revising.refuse(
            "“%(table)s” refers to this dataset's rows by “%(key)s”, which must stay their key.",
            table=child.slug,
            key=", ".join(map(schema.label, key)),
        )
    cohorts.check_kept(dataset, schema)


def begin(dataset: Dataset, descriptor: dict[str, Any]) -> Version:
    """For one that is approved. The worker carries the rows over."""
    version = Version.objects.create(
        dataset=dataset,
        mode=Mode.REVISE,
        needs_preview=False,
        revised=descriptor,
        schema_number=dataset.schema_number,
    )
    jobs.enqueue(IMPORT_JOB, version.id)
    return version


def prepare(version: Version) -> None:
    """Settles which schema it is about to be read under."""
    dataset = version.dataset
    is_stale, version.schema_number = version.schema_number != dataset.schema_number, dataset.schema_number
    if version.mode == Mode.REVISE:
        version.revised = describe(of_today(version.schema))
        check(dataset, version.schema)
    elif dataset.schema.is_list:  # It keeps the columns that its steward has added, unless another file has.
        version.revised = None if is_stale else version.revised
    else:
        today = of_today(dataset.schema)
        version.revised = None if today == dataset.schema else describe(replace(today, approximate_rows=None))


def _adds_columns(before: Schema, after: Schema) -> bool:
    return bool({field.name for field in after.fields} - {field.name for field in before.fields})


def announce(version: Version) -> None:
    """In the transaction that will `adopt` its schema, before the dataset is locked."""
    if version.revised and _adds_columns(version.dataset.schema, version.schema):
        widening.send(sender=None, dataset=version.dataset)


def adopt(version: Version, dataset: Dataset) -> bool:
    """Gives the locked dataset the schema that `version` brings. Returns whether that is another one."""
    if not version.revised:
        return False
    before, after = dataset.schema, parse_schema(version.revised)
    after = replace(
        after, unit=before.unit, approximate_rows=after.approximate_rows or before.approximate_rows
    )
    if is_new := describe(after) != describe(before):
        dataset.former, dataset.descriptor = [*dataset.former, dataset.descriptor], describe(after)
        dataset.save(update_fields=["former", "descriptor"])
        cohorts.follow_schema(dataset, before)
        if _adds_columns(before, after):
            widened.send(sender=None, dataset=dataset, before=before)
        log.record(None, "dataset.revised", dataset, version=version.id)
        if version.mode == Mode.REVISE:
            writing.note(NOTE, dataset=dataset.id, descriptor=dataset.descriptor)
    version.dataset, version.schema_number, version.revised = dataset, dataset.schema_number, None
    return is_new


@transaction.atomic
def replay(noted: dict[str, Any]) -> bool:
    """The versions since the backup are lost, so the rows that it has are carried over."""
    dataset = Dataset.objects.filter(id=noted["dataset"]).exclude(current=None).first()
    if dataset is None:
        return False
    queued = dataset.versions.filter(state=Version.State.IMPORTING).values_list("revised", flat=True)
    if noted["descriptor"] in [dataset.descriptor, *dataset.former, *queued]:
        return False
    begin(dataset, noted["descriptor"])
    log.record(None, "backup.replayed", dataset)
    return True
