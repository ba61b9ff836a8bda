"""A bulletin's options into the engine's statements. No private row is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Refusal
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import is_steward_of, visible_datasets
from release.exits.queries import reading
from release.exits.queries.tables import Rights
from release.privacy import sql
from release.privacy.bulletins import spec
from release.privacy.bulletins.reading import about_table, refuse
from release.tables.schema import Schema

# In all its tables, so that a page and a workbook can hold them.
MAX_FIGURES = 100_000


@dataclass(frozen=True)
class Compiled:
    bulletin: spec.Bulletin
    schemas: dict[str, Schema]
    texts: list[str]
    read: reading.Reading
    # Of the private tables, its own dataset's first.
    versions: list[Version]


def schemas_for(
    actor: User | Partner, dataset: Dataset, named: Sequence[str] = (), pinned: Sequence[Version] = ()
) -> dict[str, Schema]:
    """Of the dataset, of those `named`, and of all that their foreign keys lead to, as they may use them."""
    schemas = {dataset.slug: dataset.schema} | {each.dataset.slug: each.schema for each in pinned}
    rights, seen = Rights(actor), set(schemas)
    while wanted := {*named, *(link.table for each in schemas.values() for link in each.links)} - seen:
        seen |= wanted
        for each in visible_datasets(actor).filter(slug__in=wanted).exclude(current=None):
            if is_steward_of(actor, each):
                schemas[each.slug] = each.schema
            elif opened := rights.opened(each):
                schemas[each.slug] = opened.source.schema
    return schemas


def _datasets_named(options: Any) -> list[str]:
    """Before the options are checked, since that takes these datasets' schemas."""
    tables = options.get("tables") if isinstance(options, Mapping) else None
    listed = tables[: spec.MAX_TABLES] if isinstance(tables, list) else []
    pivots = (each.get("pivot") for each in listed if isinstance(each, Mapping))
    names = (each.get("dataset") for each in pivots if isinstance(each, Mapping))
    return [name for name in names if isinstance(name, str) and name.isprintable() and len(name) <= 80]


def _read(
    actor: User | Partner, texts: Sequence[str], pinned: Sequence[Version], settled: bool
) -> reading.Reading:
    words = {word for text in texts for word in sql.words(text)}
    pins = {each.dataset.slug: each for each in pinned if sql.folded(each.dataset.slug) in words}
    return reading.read(actor, texts, pins, settled=settled)


def _check(table: spec.Table, statement: sql.Statement) -> None:
    if statement.is_public or not any(statement.figures):
        raise refuse("It shows no figure about a private dataset, such as a count or a sum.")
    labels = [name for name, figure in zip(statement.columns, statement.figures, strict=True) if not figure]
    if table.across and table.across not in labels:
        raise refuse(
            "“across” must be one of the columns that it is grouped by: %(known)s.", known=", ".join(labels)
        )


def compiled(
    actor: User | Partner, pinned: Sequence[Version], options: Any, *, exact: bool, settled: bool = False
) -> Compiled:
    """`pinned` begins with the version of its own dataset. Once `settled`, they need no grant."""
    own = pinned[0]
    schemas = schemas_for(actor, own.dataset, _datasets_named(options), pinned)
    bulletin = spec.read(options, schemas)
    texts = bulletin.statements(schemas, exact=exact)
    try:
        read = _read(actor, texts, pinned, settled)
    except Refusal:
        for place, (table, text) in enumerate(zip(bulletin.tables, texts, strict=True)):
            with about_table(place, table.title):
                _read(actor, [text], pinned, settled)
        raise
    for place, (table, statement) in enumerate(zip(bulletin.tables, read.statements, strict=True)):
        with about_table(place, table.title):
            _check(table, statement)
    versions = [table.version for table in read.private]
    if own not in versions:
        raise refuse("No table reads the bulletin's own dataset, “%(name)s”.", name=own.dataset.slug)
    if figures(read.statements) > MAX_FIGURES:
        raise refuse(
            "A bulletin holds at most %(limit)s figures. Drop tables, or make them coarser.",
            limit=f"{MAX_FIGURES:,}",
        )
    return Compiled(bulletin, schemas, texts, read, [own, *(each for each in versions if each != own)])


def figures(statements: Sequence[sql.Statement]) -> float:
    """At most, in all their answers."""
    return sum(each.select.inner.rows * sum(each.figures) for each in statements if each.select)
