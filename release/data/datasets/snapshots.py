"""Snapshots: a version's rows, with a keyed token in place of each subject."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, TypeVar

import polars as pl

from accounts.approvals.models import Approval
from gateway.prepared import Prepared
from release.data import stored_tables
from release.data.datasets import cache, cohorts, links, members
from release.data.datasets.members import OWNER, Contents
from release.data.datasets.models import Version
from release.data.suppression.models import Part, Suppression
from release.ledger.actions import check_committed
from release.ledger.models import Charge
from release.tables import persons
from release.tables.schema import Schema

Rows = TypeVar("Rows")


def write(version: Version, contents: Contents) -> tuple[str, str]:
    """The snapshot's name, and that of its identifiers."""
    return (
        stored_tables.put(version.folder, contents.rows),
        stored_tables.put(version.folder, contents.identities) if contents.identities.width else "",
    )


def identities(version: Version) -> pl.DataFrame:
    return stored_tables.get(version.identities) if version.identities else pl.DataFrame()


def contents(version: Version) -> Contents:
    """For copying or deleting one subject's own rows, or checking links. Never for a method."""
    return Contents(version.schema, stored_tables.get(version.snapshot), identities(version))


def _rows(version: Version) -> pl.DataFrame:
    """As a private method takes them: no person is more than one unit."""
    rows = members.with_bounded_units(members.counted_rows(version), version.schema)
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


def _approved(approval: Approval) -> Any:
    """Whatever two approvers agree to has a `version`, and `versions` if it reads several."""
    if approval.state != Approval.State.APPROVED or not approval.earlier_decider_id:
        raise ValueError("Real rows need two approvals.")
    return approval.kind.model._default_manager.get(pk=approval.target_id)


_version = Prepared(
    Version,
    lambda id: Version.objects.filter(id=id),
    related=["dataset"],
    defer=["report", "problem", "overlaps"],
)


def versions_of(permit: Charge | Approval) -> list[Version]:
    ids = (
        permit.version_ids if isinstance(permit, Charge) else [each.id for each in _approved(permit).versions]
    )
    return [version for id in ids for version in _version(id)]


def _read(permit: Charge | Approval, warm: bool, columns: Collection[str] | None) -> pl.DataFrame:
    if isinstance(permit, Charge):
        version = Version.objects.defer("report", "problem", "overlaps").get(id=permit.version_id)
        rows, reach = _rows(version), permit.spend.reach
        return rows.filter(cohorts.paid_for(reach, version)) if reach else rows
    version = _approved(permit).version
    stored = version.schema.identifiers if version.identities else ()
    names = tuple(field.name for field in stored if columns is None or field.name in columns)
    load = partial(_identified, version, names)
    table = cache.remembered((version.snapshot, names), load) if warm else load()
    table = _for_extract(table, version.schema) if columns is None and names else table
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
    return _afresh(partial(_read, permit, warm, columns))


def read_declared(approval: Approval, columns: Collection[str]) -> pl.DataFrame:
    """As `read_rows`, under a declaration that is in force. So it may be called inside a transaction."""
    return _afresh(partial(_read, approval, True, columns))


def _afresh(read: Callable[[], Rows]) -> Rows:
    try:
        return read()
    except FileNotFoundError:  # A deletion has just replaced the files.
        return read()


def _bounded_units(tables: dict[Version, pl.DataFrame]) -> dict[Version, pl.Series]:
    """Only where they may differ from the unit's column. A stack's were bounded as it was built."""
    kinds = links.kinds_of(version.dataset for version in tables)
    alike: dict[str, dict[Version, tuple[pl.Series, pl.Series | None]]] = defaultdict(dict)
    for version, rows in tables.items():
        if (schema := version.schema).unit and schema.max_units == 1:
            alike[kinds[version.dataset.slug]][version] = (
                rows[schema.unit],
                rows.get_column(OWNER, default=None),
            )
    bounded: dict[Version, pl.Series] = {}
    for group in alike.values():
        if any(owners is not None for _, owners in group.values()):
            bounded |= zip(group, persons.bounded_together(list(group.values())), strict=True)
    return bounded


def _read_linked(permit: Charge | Approval) -> dict[Version, tuple[pl.DataFrame, pl.Series | None]]:
    tables = {version: members.counted_rows(version) for version in versions_of(permit)}
    bounded, reach = _bounded_units(tables), permit.spend.reach if isinstance(permit, Charge) else None
    found = {}
    for version, rows in tables.items():
        units = bounded.get(version)
        if reach:
            paid = cohorts.paid_for(reach, version)
            rows, units = rows.filter(paid), None if units is None else units.filter(paid)
        found[version] = rows.drop(OWNER, strict=False), units
    return found


def read_linked(permit: Charge | Approval) -> dict[Version, tuple[pl.DataFrame, pl.Series | None]]:
    """As `read_rows`, for the SQL engine: the rows of each version that the permit names.

    Beside them are their units, if those are not the unit's column: in all the tables, a person is one unit.
    """
    check_committed(permit)
    return _afresh(partial(_read_linked, permit))


def derive(
    version: Version, sources: list[Version], combine: Callable[[list[pl.DataFrame]], pl.DataFrame]
) -> str:
    """From snapshots to a snapshot, uncharged like an import: no row or figure comes out of it."""
    # A deletion may not have reached the sources yet.
    suppressed = Suppression.tokens(Part.DATASETS)
    tables = [
        Contents(source.schema, members.counted_rows(source), pl.DataFrame())
        .without(suppressed)
        .rows.drop(members.key_tokens(source.schema))
        for source in sources
    ]
    return stored_tables.put(version.folder, combine(tables))
