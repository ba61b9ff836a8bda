"""Links between datasets: who may make one, and what it brings. A link names a dataset by its slug."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from django.db.models import Q

from accounts.people.models import User
from gateway.audit import log
from gateway.workflow import lock
from release.data.datasets import members
from release.data.datasets.models import Dataset
from release.tables import id_spelling
from release.tables.descriptor import describe, parse_schema, read_links
from release.tables.fields import invalid_schema
from release.tables.links import keyed_by_unit, linked_schema, unit_kinds
from release.tables.schema import Field, Link, Schema


def tokens_of(texts: pl.Series, field: Field) -> pl.Series:
    """What a snapshot holds for these values in the identifier column `field`."""
    return members.tokens_of(id_spelling.unify(texts.cast(pl.String), field.format)[0]).alias(texts.name)


def _with_ancestors(schemas: dict[str, Schema]) -> dict[str, Schema]:
    """Adds the datasets that they have their units from."""
    links = (schema.unit_link for schema in schemas.values())
    missing = {link.table for link in links if link} - schemas.keys()
    above = {each.slug: each.schema for each in Dataset.objects.filter(slug__in=missing)} if missing else {}
    return _with_ancestors(schemas | above) if above else schemas


def kinds_of(datasets: Iterable[Dataset]) -> dict[str, str]:
    """By slug, a word that two datasets share when their units are the same subjects."""
    return unit_kinds(_with_ancestors({dataset.slug: dataset.schema for dataset in datasets}))


def unit_fields(schema: Schema) -> list[Field]:
    """Its unit's column, and those that it is inherited from."""
    return [each.field(each.unit) for each in _with_ancestors({"": schema}).values() if each.unit]


def key_of(schema: Schema) -> tuple[str, ...]:
    """What a link may refer to. A unit with one row each serves where no primary key was declared."""
    return schema.primary_key or ((schema.unit,) if schema.unit and schema.max_rows == 1 else ())


def _declared(dataset: Dataset) -> set[str]:
    declared = Dataset.objects.filter(id=dataset.id, current__declarations__state="active")
    return {
        name for names in declared.values_list("current__declarations__columns", flat=True) for name in names
    }


def linkable(actor: User) -> list[Dataset]:
    """Their own datasets, and those of others whose key is declared public."""
    offered = Q(steward=actor) | Q(current__declarations__state="active")
    ready = Dataset.objects.filter(offered, current__isnull=False, budget__isnull=False).distinct()
    return [each for each in ready if each.steward_id == actor.id or _has_declared_key(each)]


def _has_declared_key(dataset: Dataset) -> bool:
    key = key_of(dataset.schema)
    return bool(key) and _declared(dataset).issuperset(key)


def _parent(link: Link, offered: dict[str, Dataset]) -> Dataset:
    if link.table not in offered:
        raise invalid_schema(
            "A foreign key refers to “%(table)s”. That must be the short name of an imported dataset, not a "
            "view, which is yours or whose key is declared public.",
            table=link.table,
        )
    if set(link.references) != set(key_of(offered[link.table].schema)):
        raise invalid_schema(
            "A foreign key must refer to the primary key of “%(table)s”, or to its unit if each has one row.",
            table=link.table,
        )
    return offered[link.table]


def _name_unit(actor: User, parent: Dataset) -> None:
    """Each of its rows was a unit already, and its snapshots hold the key's tokens. No answer changes."""
    lock(parent)
    schema = keyed_by_unit(parse_schema(parent.descriptor))
    parent.descriptor = describe(schema)
    parent.save(update_fields=["descriptor"])
    log.record(actor, "dataset.unit_named", parent, unit=schema.unit)


def schema_for(actor: User, slug: str, descriptor: dict[str, Any]) -> tuple[Schema, Dataset | None]:
    """A new dataset's schema, and the dataset whose unit it inherits. For a caller in a transaction."""
    links = [link for link in read_links(descriptor) if link.table not in ("", slug)]
    offered = {dataset.slug: dataset for dataset in linkable(actor)} if links else {}
    parents = {link.table: _parent(link, offered) for link in links}
    public = {
        name
        for name, parent in parents.items()
        if parent.steward_id != actor.id or _declared(parent) >= {f.name for f in parent.schema.fields}
    }
    schemas = {
        name: each.schema if name in public else keyed_by_unit(each.schema) for name, each in parents.items()
    }
    schema = linked_schema(slug, descriptor, _with_ancestors(schemas), public)
    if schema.unit_link is None:
        return schema, None
    parent = parents[schema.unit_link.table]
    if parent.schema.unit is None:
        _name_unit(actor, parent)
    return schema, parent


def first_child(dataset: Dataset) -> Dataset | None:
    """A dataset that refers to this one, if any does."""
    linking = Dataset.objects.filter(descriptor__has_key="foreignKeys").order_by("slug")
    return next(
        (each for each in linking if dataset.slug in {link.table for link in each.schema.links}), None
    )


def checked_against(dataset: Dataset, schema: Schema) -> Iterable[Dataset]:
    """Only its steward's own: a refusal for a missing parent would tell what another's rows hold."""
    slugs = {link.table for link in schema.links} - {dataset.slug}
    return Dataset.objects.filter(slug__in=slugs, steward=dataset.steward).exclude(current=None)
