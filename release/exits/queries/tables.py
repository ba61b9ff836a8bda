"""Datasets as the tables that one asker may name in SQL."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.manifests import declared
from release.access.grants import scope
from release.access.grants.models import Grant
from release.access.grants.permissions import grants_on
from release.data.datasets import links, sizes
from release.data.datasets.models import Dataset, Version
from release.privacy import sql
from release.tables.links import is_by_name
from release.tables.schema import Schema

Asker = User | Partner


@dataclass(frozen=True)
class Opened:
    """The columns of a version that are declared public, as far as one reader may see them."""

    version: Version
    columns: list[str]
    # The rows that they see, as each grant's region column and regions. Empty for all rows.
    cut: list[list[Any]]
    rows: Callable[[], pl.DataFrame]
    # What an exact answer says of itself.
    notes: Callable[[], list[str]]
    # Counts an exact read against their limits.
    count: Callable[[], None]
    # Logs a disclosure. It takes the entry's further details.
    record: Callable[..., None]

    @cached_property
    def source(self) -> sql.Source:
        whole, shown = self.version.schema, set(self.columns)
        key = links.key_of(whole)
        schema = Schema(
            tuple(field for field in whole.fields if field.name in shown),
            primary_key=key if shown.issuperset(key) else (),
            links=tuple(replace(link, inherits=False) for link in whole.links if shown >= set(link.columns)),
        )
        return sql.Source(
            self.version.dataset.slug,
            schema,
            public_rows=self.rows,
            tokens=links.tokens_of,
            stamp=json.dumps([str(self.version.id), self.columns, self.cut]),
            complete=not self.cut,
        )


@dataclass(frozen=True)
class Opener:
    """Declared by the app that serves exact data. It gives None where the reader may see none."""

    open: Callable[[Asker, Dataset], Opened | None]


@dataclass(frozen=True)
class Table:
    dataset: Dataset
    version: Version
    source: sql.Source
    # Empty for the steward, and for a public table.
    grants: Sequence[Grant] = ()
    opened: Opened | None = None

    @property
    def name(self) -> str:
        return self.dataset.slug

    @property
    def is_public(self) -> bool:
        return self.opened is not None

    @property
    def schema(self) -> Schema:
        """The columns that they may use. No grant lists a key, since none can be shown."""
        whole = self.source.schema
        covered = {field.name for field in scope.narrowed(whole, list(self.grants)).fields}
        covered.update(field.name for field in whole.keys if field in whole.identifiers)
        usable = (field for field in whole.fields if field.name in covered and self.source.offers(field))
        return replace(whole, fields=tuple(usable), impossible=())


def sources(versions: Sequence[Version]) -> dict[str, sql.Source]:
    """As private tables, by name."""
    kinds = links.kinds_of(version.dataset for version in versions)
    return {
        (slug := version.dataset.slug): sql.Source(
            slug,
            version.schema,
            unit_kind=kinds[slug],
            most_rows=sizes.covered_rows(version),
            tokens=links.tokens_of,
            stamp=str(version.id),
            official_rows=version.official_rows,
            numbering=str(version.dataset.population_id) if is_by_name(kinds[slug]) else "",
        )
        for version in versions
    }


class Rights:
    """What one asker may read. Each dataset is looked up once, so it is for one request only."""

    def __init__(self, actor: Asker) -> None:
        self.actor = actor
        self._datasets: dict[str, Dataset] = {}
        self._grants: dict[Dataset, list[Grant] | Forbidden] = {}
        self._opened: dict[Dataset, Opened | None] = {}

    def _held(self, dataset: Dataset) -> list[Grant] | Forbidden:
        if dataset not in self._grants:
            self._datasets[str(dataset.id)] = dataset
            try:
                self._grants[dataset] = grants_on(self.actor, dataset)
            except Forbidden as refusal:
                self._grants[dataset] = refusal
        return self._grants[dataset]

    def may_ask(self, dataset: Dataset) -> bool:
        return not isinstance(self._held(dataset), Forbidden)

    def grants(self, dataset: Dataset) -> list[Grant]:
        """As `grants_on`."""
        if isinstance(held := self._held(dataset), Forbidden):
            raise held
        return held

    def opened(self, dataset: Dataset) -> Opened | None:
        if dataset not in self._opened:
            self._datasets[str(dataset.id)] = dataset
            found = (opener.open(self.actor, dataset) for opener in declared(Opener))
            self._opened[dataset] = next(filter(None, found), None)
        return self._opened[dataset]

    def dataset(self, id: str) -> Dataset:
        if id not in self._datasets:
            self._datasets[id] = Dataset.objects.get(id=id)
        return self._datasets[id]

    def private(self, versions: Sequence[Version], *, granted: bool = True) -> list[Table]:
        """Unless `granted`, no grant is looked for."""
        found = sources(versions)
        return [
            Table(each.dataset, each, found[each.dataset.slug], self.grants(each.dataset) if granted else ())
            for each in versions
        ]

    def public(self, datasets: Iterable[Dataset]) -> list[Table]:
        opened = filter(None, map(self.opened, datasets))
        return [Table(each.version.dataset, each.version, each.source, opened=each) for each in opened]
