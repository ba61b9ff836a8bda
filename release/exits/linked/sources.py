"""Datasets as the tables of a linked release: which one may name, and what is read of the public ones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from accounts.partners.models import Partner
from accounts.people.models import User
from release.data.datasets import links
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import visible_datasets
from release.exits.queries.tables import Opened, Rights
from release.privacy import linked
from release.privacy.linked.layout import MAX_TABLES
from release.tables.schema import Role


def family(actor: User | Partner, dataset: Dataset) -> list[Dataset]:
    """The dataset, then those that have their unit from it, as far as `actor` may ask about them."""
    rights, found = Rights(actor), [dataset]
    linking = visible_datasets(actor).filter(descriptor__has_key="foreignKeys").exclude(current=None)
    children = [(each, link) for each in linking.order_by("slug") if (link := each.schema.unit_link)]
    for parent in found:
        found += [each for each, link in children if link.table == parent.slug and rights.may_ask(each)]
    return found[:MAX_TABLES]


def head_of(actor: User | Partner, dataset: Dataset) -> Dataset | None:
    """The topmost dataset of a linked release that would hold this one. None if there is nothing to link."""
    link = dataset.schema.unit_link
    parent = visible_datasets(actor).filter(slug=link.table).exclude(current=None).first() if link else None
    if parent and Rights(actor).may_ask(parent):
        return head_of(actor, parent)
    several = dataset.schema.max_rows > 1 and dataset.schema.max_units == 1
    return dataset if several or len(family(actor, dataset)) > 1 else None


def public_tables(actor: User | Partner, versions: Sequence[Version]) -> dict[str, Opened]:
    """Those that the versions refer to and that are open to `actor`, with no identifier but their key."""
    private = {version.dataset.slug for version in versions}
    keys: dict[str, set[str]] = {}
    for link in (link for version in versions for link in version.schema.links if link.table not in private):
        keys.setdefault(link.table, set()).update(link.references)
    rights, found = Rights(actor), {}
    for dataset in Dataset.objects.filter(slug__in=keys).exclude(current=None):
        if (opened := rights.opened(dataset)) and keys[dataset.slug] <= set(opened.columns):
            schema = opened.version.schema
            shown = {*keys[dataset.slug], *(field.name for field in schema.attributes)}
            found[dataset.slug] = replace(opened, columns=[name for name in opened.columns if name in shown])
    return found


def as_read(public: Mapping[str, Opened], reads: Iterable[dict[str, Any]]) -> dict[str, Opened]:
    """No more of them than a stored request names, since that is what its readers must have a right to."""
    named = {use["dataset"]: use for use in reads if "cut" in use}
    return {
        slug: replace(opened, columns=use["columns"])
        for slug, opened in public.items()
        if (use := named.get(str(opened.version.dataset_id)))
        if set(use["columns"]) <= set(opened.columns) and opened.cut == use["cut"]
    }


def sources(versions: Sequence[Version], public: Mapping[str, Opened]) -> dict[str, linked.Source]:
    found = {each.dataset.slug: linked.Source(each.schema, each.dataset.title) for each in versions}
    for slug, opened in public.items():
        schema, served = opened.source.schema, opened.rows()
        rows = pl.DataFrame(served[field.name] for field in schema.fields)
        found[slug] = linked.Source(schema, opened.version.dataset.title, rows)
    return found


def with_public_keys(rows: pl.DataFrame, node: linked.Node) -> pl.DataFrame:
    """A snapshot has tokens for identifiers. Those that stand for a public table's keys become the keys."""
    for lookup in node.lookups:
        for name, reference in zip(lookup.link.columns, lookup.link.references, strict=True):
            if (field := node.schema.field(name)).role is Role.IDENTIFIER:
                keys = lookup.rows[reference].cast(pl.String)
                tokens = links.tokens_of(keys, field)
                first = tokens.is_first_distinct()
                rows = rows.with_columns(
                    rows[name].replace_strict(tokens.filter(first), keys.filter(first), default=None)
                )
    return rows
