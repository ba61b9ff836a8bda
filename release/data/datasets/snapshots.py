"""Snapshots: a version's rows, with a keyed token in place of each subject."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import polars as pl

from accounts.approvals.models import Approval
from release.data import stored_tables
from release.data.datasets import cache, cohorts, members
from release.data.datasets.members import OWNER, Contents
from release.data.datasets.models import Version
from release.data.suppression.models import Part, Suppression
from release.ledger.actions import check_committed
from release.ledger.models import Charge
from release.tables import persons
from release.tables.schema import Schema


def write(version: Version, contents: Contents) -> tuple[str, str]:
    """The snapshot's name, and that of its identifiers."""
    return (
        stored_tables.put(version.folder, contents.rows),
        stored_tables.put(version.folder, contents.identities) if contents.identities.width else "",
    )


def contents(version: Version) -> Contents:
    """For copying or deleting one subject's own rows, or checking links. Never for a method."""
    identities = stored_tables.get(version.identities) if version.identities else pl.DataFrame()
    return Contents(version.dataset.schema, stored_tables.get(version.snapshot), identities)


def _rows(version: Version) -> pl.DataFrame:
    """As a private method takes them: no person is more than one unit."""
    rows = members.with_bounded_units(members.counted_rows(version), version.dataset.schema)
    return rows.drop(OWNER, strict=False)


def _identified(version: Version, names: tuple[str, ...]) -> pl.DataFrame:
    rows = stored_tables.get(version.snapshot)
    return rows.with_columns(stored_tables.get(version.identities)[list(names)]) if names else rows


def _for_extract(table: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """Makes each person one unit, so that nobody fills a class of k alone."""
    if schema.unit is None:
        return table.filter(~persons.repeats(table, schema))
    # Only the snapshot knows the people that a row inherits.
    owners = table.get_column(OWNER, default=None) if schema.unit_link else persons.owners(table, schema)
    return table.with_columns(persons.bounded_units(table[schema.unit], owners))


def _approved_version(approval: Approval) -> Version:
    """Whatever two approvers agree to has a `version`."""
    if approval.state != Approval.State.APPROVED or not approval.earlier_decider_id:
        raise ValueError("Real rows need two approvals.")
    target: Any = approval.kind.model._default_manager.get(pk=approval.target_id)
    return target.version


def _read(permit: Charge | Approval, warm: bool, columns: Collection[str] | None) -> pl.DataFrame:
    if isinstance(permit, Charge):
        version = Version.objects.defer("report", "problem", "overlaps").get(id=permit.version_id)
        rows, reach = _rows(version), permit.spend.reach
        return rows.filter(cohorts.paid_for(reach, version)) if reach else rows
    version = _approved_version(permit)
    stored = version.dataset.schema.identifiers if version.identities else ()
    names = tuple(field.name for field in stored if columns is None or field.name in columns)
    load = partial(_identified, version, names)
    table = cache.remembered((version.snapshot, names), load) if warm else load()
    table = _for_extract(table, version.dataset.schema) if columns is None and names else table
    return table.drop(OWNER, strict=False)


def read_rows(
    permit: Charge | Approval, *, warm: bool = False, columns: Collection[str] | None = None
) -> pl.DataFrame:
    """The only way from a snapshot to a method.

    A committed charge buys the rows. On an exact path, a second person's approval buys their identifiers too:
    all, for a masked extract, or those among `columns`. A unit that is not among them stays a token.
    `warm` keeps an approval's rows in memory for its next use.
    """
    check_committed(permit)
    try:
        return _read(permit, warm, columns)
    except FileNotFoundError:  # A deletion has just replaced the files.
        return _read(permit, warm, columns)


def derive(
    version: Version, sources: list[Version], combine: Callable[[list[pl.DataFrame]], pl.DataFrame]
) -> str:
    """From snapshots to a snapshot, uncharged like an import: no row or figure comes out of it."""
    # A deletion may not have reached the sources yet.
    suppressed = Suppression.tokens(Part.DATASETS)
    tables = [
        Contents(source.dataset.schema, members.counted_rows(source), pl.DataFrame())
        .without(suppressed)
        .rows.drop(members.key_tokens(source.dataset.schema))
        for source in sources
    ]
    return stored_tables.put(version.folder, combine(tables))
