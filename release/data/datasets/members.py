"""Whom a version's rows are about, and whom else they name. An index answers that without a snapshot."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self
from uuid import UUID

import polars as pl
from django.db import transaction

from gateway import keys
from gateway.workflow import lock
from release.data import stored_tables
from release.data.datasets import list_tokens
from release.data.datasets.models import Shard, Version
from release.tables import persons
from release.tables.linked_rows import either
from release.tables.progress import Progress, in_slices, stage, unreported
from release.tables.schema import Schema

# Where a snapshot keeps the token of a row's person, if the unit does not give it. No method is handed it.
OWNER = "shuzha:owner"
_NUMBER = r"^[0-9A-Z]{18}$"
# Hex digits of a token. A million subjects make shards of 4 KB, and two share all 19 once in 10^16 times.
_PREFIX, _KEPT = 3, 16


def is_searchable(schema: Schema) -> bool:
    return any(persons.is_id_number(field) or persons.is_credit_code(field) for field in schema.identifiers)


def tokens_of(cells: pl.Series, progress: Progress = unreported) -> pl.Series:
    return pl.concat(map(_tokens, in_slices(cells, progress)), rechunk=False)


def _tokens(cells: pl.Series) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    tokens = pl.Series(keys.subject_tokens(distinct.to_list()), dtype=pl.String)
    return cells.replace_strict(distinct, tokens, default=None, return_dtype=pl.String).cast(pl.String)


def key_tokens(schema: Schema) -> list[str]:
    """The identifiers, besides the unit, that a snapshot holds as tokens so that tables can be joined."""
    return [field.name for field in schema.keys if field in schema.identifiers and field.name != schema.unit]


def is_number(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_NUMBER).fill_null(False)


@dataclass(frozen=True)
class Contents:
    """A snapshot, and the identifiers that are kept apart from it in the same row order."""

    schema: Schema
    rows: pl.DataFrame
    identities: pl.DataFrame

    @classmethod
    def of(
        cls,
        table: pl.DataFrame,
        schema: Schema,
        progress: Progress = unreported,
        inherited: pl.Series | None = None,
    ) -> Self:
        """`inherited` has the `OWNER` of each row's parent."""
        rows = pl.DataFrame([table[field.name] for field in schema.attributes])
        owners = persons.owners(table, schema)
        between = 0 if not schema.unit else 1 if owners is None else 0.5
        if schema.unit:
            rows = rows.with_columns(tokens_of(table[schema.unit], stage(progress, 0, between)))
        rows = rows.with_columns(tokens_of(table[name]) for name in key_tokens(schema))
        own = None if owners is None else tokens_of(owners, stage(progress, between, 1))
        if (owners := either(own, inherited)) is not None:
            rows = rows.with_columns(owners.alias(OWNER))
        return cls(schema, rows, pl.DataFrame([table[field.name] for field in schema.identifiers]))

    @property
    def table(self) -> pl.DataFrame:
        """With the identifiers in the place of their tokens."""
        return self.rows.with_columns(self.identities)

    def filter(self, kept: pl.Series) -> Self:
        identities = self.identities.filter(kept) if self.identities.width else self.identities
        return type(self)(self.schema, self.rows.filter(kept), identities)

    def followed_by(self, more: Self) -> Self:
        rows = pl.concat([self.rows, more.rows], how="diagonal")  # Only one may have an `OWNER`.
        return type(self)(self.schema, rows, pl.concat([self.identities, more.identities]))

    def about(self, tokens: Collection[str]) -> pl.Series:
        """For each row, whether it is one of these subjects' own."""
        if self.schema.is_list:
            return list_tokens.about(self.rows, tokens)
        theirs = pl.repeat(False, self.rows.height, eager=True)
        for cells in self.rows:
            if cells.name in (self.schema.unit, OWNER):
                theirs |= cells.is_in(list(tokens)).fill_null(False)
        return theirs

    def mentions(self) -> list[pl.Series]:
        """The tokens in each other identifier column, such as a firm's legal representative."""
        found = []
        owners = persons.owners(self.identities, self.schema) if OWNER in self.rows.columns else None
        for cells in self.identities:
            skipped = ~is_number(cells)
            if owners is not None:
                skipped |= cells.eq_missing(owners) & self.rows[OWNER].is_not_null()
            if cells.name != self.schema.unit and not skipped.all():
                found.append(tokens_of(cells.set(skipped, None)))
        return found

    def without(self, tokens: Collection[str]) -> Self:
        """Their own rows go, and their numbers are blanked in the rows of others."""
        if not tokens:
            return self
        kept = ~self.about(tokens)
        named = {cells.name: cells.is_in(list(tokens)).fill_null(False) for cells in self.mentions()}
        rows, identities = (
            table.with_columns(cells.set(named[cells.name], None) for cells in table if cells.name in named)
            for table in (self.rows, self.identities)
        )
        return type(self)(self.schema, rows, identities).filter(kept)

    def shards(self, version: Version) -> list[Shard]:
        """Not yet saved."""
        found = [(False, named) for named in self.mentions()]
        if unit := self.schema.unit:
            found.append((True, self.rows[unit].filter(is_number(self.identities[unit]))))
        if OWNER in self.rows.columns:
            found.append((True, self.rows[OWNER]))
        return [
            Shard(version=version, own=own, prefix=prefix, tails=tails)
            for own in (False, True)
            if (columns := [tokens for theirs, tokens in found if theirs == own])
            for prefix, tails in _tails_by_prefix(pl.concat(columns, rechunk=False))
        ]


def _needs_sorting(version: Version) -> bool:
    return not version.by_person and bool(version.identities and persons.beside_unit(version.schema))


def _with_owners(rows: pl.DataFrame, identities: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    owners, rows = persons.owners(identities, schema), rows.drop(OWNER, strict=False)
    return rows if owners is None else rows.with_columns(tokens_of(owners).alias(OWNER))


def owned_rows(version: Version) -> pl.DataFrame:
    """All of its snapshot, with `OWNER` as an import would now set it."""
    rows = stored_tables.get(version.snapshot)
    if not _needs_sorting(version):
        return rows
    return _with_owners(rows, stored_tables.get(version.identities), version.schema)


def counted_rows(version: Version) -> pl.DataFrame:
    """The same. With no unit, a subject whom an import would now refuse keeps their first row."""
    rows, schema = owned_rows(version), version.schema
    if schema.max_units > 1 and not version.by_person and OWNER in rows.columns:
        # An old stack cannot be cut again, so it serves without those who are several units of one source.
        units = rows[str(schema.unit)]
        return rows.filter(~persons.spans(units, units.str.extract(r"^(\d+:)") + rows[OWNER]))
    if schema.unit or not _needs_sorting(version):
        return rows
    return rows.filter(~persons.repeats(stored_tables.get(version.identities), schema))


def with_bounded_units(rows: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """A stack with no common unit keeps its sources' units apart, and each was bounded as it was built."""
    if schema.unit is None or schema.max_units > 1 or OWNER not in rows.columns:
        return rows
    return rows.with_columns(persons.bounded_units(rows[schema.unit], rows[OWNER]))


def _tails_by_prefix(tokens: pl.Series) -> Iterator[tuple[str, str]]:
    token = pl.col("token")
    for digit in "0123456789abcdef":  # A sixteenth at a time, to sort in little memory.
        some = tokens.filter(tokens.str.starts_with(digit)).unique().sort().to_frame("token")
        groups = some.group_by(prefix=token.str.head(_PREFIX))
        yield from groups.agg(token.str.slice(_PREFIX, _KEPT).str.join(" ")).iter_rows()


def _tail(token: str) -> str:
    return token[_PREFIX : _PREFIX + _KEPT]


def versions_holding(token: str) -> dict[UUID, bool]:
    """By version, previews included: whether it has rows of their own, or only names them in others'."""
    shards = Shard.objects.filter(prefix=token[:_PREFIX]).order_by("own")
    return {shard.version_id: shard.own for shard in shards if _tail(token) in shard.tails}


@transaction.atomic
def add_shards(version: Version, shards: list[Shard]) -> None:
    """Into those that it has."""
    lock(version)
    known = {(shard.own, shard.prefix): set(shard.tails.split()) for shard in version.shards.all()}
    for shard in shards:
        known.setdefault((shard.own, shard.prefix), set()).update(shard.tails.split())
    version.shards.all().delete()
    merged = (
        Shard(version=version, own=own, prefix=prefix, tails=" ".join(sorted(tails)))
        for (own, prefix), tails in known.items()
    )
    Shard.objects.bulk_create(merged, batch_size=256)


def strike(version: Version, token: str) -> None:
    """The caller holds the lock on `version`."""
    for shard in version.shards.filter(prefix=token[:_PREFIX]):
        shard.tails = " ".join(tail for tail in shard.tails.split() if tail != _tail(token))
        shard.save()
