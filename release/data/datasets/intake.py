"""From a version's file, and the version in use, to its rows and their report. Nothing is stored here."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import polars as pl

from gateway.errors import Invalid
from gateway.jobs.actions import Progress
from gateway.messages import Message
from release.data.datasets import links, lists, merging, relinking
from release.data.datasets.members import OWNER, Contents, tokens_of
from release.data.datasets.models import Mode, Version
from release.data.datasets.permissions import ready_version
from release.data.suppression.models import Part, Suppression
from release.tables import fit, headers, persons
from release.tables.conform import conform, expected_names, parse_columns
from release.tables.deliveries import DELETED
from release.tables.linked_rows import Linked, is_among, link_rows
from release.tables.progress import stage, unreported
from release.tables.reading import Sheet, split_deleted
from release.tables.schema import Schema
from release.tables.words import fold

SAMPLE_ROWS = 10
SKIPPED_LISTED = 200


@dataclass(frozen=True)
class Intake:
    contents: Contents
    report: dict[str, Any]
    # Why the file does not fit the schema.
    misfits: list[Message]
    # Only a database's rows are compared with those in use: whoever sends a file means to make a version.
    is_unchanged: bool = False
    # See `Version.by_person`.
    by_person: bool = True


def _sheet(version: Version, progress: Progress) -> Sheet:
    """If the file in use had no header, neither has this one, unless a row of it names the columns."""
    schema, current = version.schema, version.dataset.current
    expected = expected_names(schema)
    if version.header_row is not None or current is None or current.report["header_row"]:
        return version.read(expected, progress)
    sheet, names = version.read(expected, progress, headless=True), {*map(fold, expected)}
    rows = sheet.frame.head(headers.SAMPLE_ROWS).rows()
    if all(2 * len(names.intersection(map(fold, row))) <= len(schema.fields) for row in rows):
        return sheet
    del sheet
    return version.read(expected)


def _was_deleted(keys: pl.Series) -> pl.Series:
    return tokens_of(keys).is_in(list(Suppression.tokens(Part.DATASETS))).fill_null(False)


def _linked(
    version: Version,
    schema: Schema,
    table: pl.DataFrame,
    numbers: pl.Series,
    rest: pl.DataFrame | None = None,
) -> Linked:
    checked = links.checked_against(version.dataset, schema)
    parents = {parent.slug: relinking.as_linked(ready_version(parent)) for parent in checked}
    return link_rows(version.dataset.slug, schema, table, numbers, parents, _was_deleted, rest)


def _summary(contents: Contents, shown: Contents) -> dict[str, Any]:
    """The sample is from `shown`, which has the rows that came from the file."""
    schema, rows = contents.schema, contents.rows
    sample = shown.rows.head(SAMPLE_ROWS).cast(pl.String)
    masked = (pl.repeat("••••", sample.height, eager=True).alias(field.name) for field in schema.identifiers)
    sample = sample.with_columns(masked).select(field.name for field in schema.in_file)
    count, kept, spanning, shared = rows.height, rows.height, 0, 0
    if schema.unit:
        units, owners = contents.identities[schema.unit], persons.owners(contents.identities, schema)
        rows_each = persons.bounded_units(units, owners).unique_counts()
        count, kept = len(rows_each), int(rows_each.clip(0, schema.max_rows).sum())
        if owners is not None:
            spanning = owners.filter(persons.spans(units, owners)).n_unique()
            shared = int(persons.sharing(units, owners).sum())
    return {
        "people_in_several_units": spanning,
        "shared_rows": shared,
        "units": count,
        "rows_over_limit": rows.height - kept,
        "sample": sample.rows(),
    }


@dataclass(frozen=True)
class _File:
    table: pl.DataFrame
    numbers: pl.Series
    # The keys of the rows to remove.
    removed: pl.DataFrame | None
    report: dict[str, Any]


def _read(version: Version, progress: Progress) -> _File:
    """Its text, which takes most memory, goes when this returns."""
    schema, partial, removed = version.schema, version.mode != Mode.REPLACE, None
    sheet = _sheet(version, stage(progress, 0.15, 0.6))
    if version.mode == Mode.UPSERT:
        sheet, gone = split_deleted(sheet)
        removed = parse_columns(gone, schema, merging.upsert_key(schema)) if gone.frame.height else None
    elif DELETED in sheet.frame:
        raise Invalid("invalid_mode", Message("Only an upsert can delete rows."), field="mode")
    conformed = conform(
        sheet, schema, stage(progress, 0.6, 1), consume=True, partial=partial, empty=removed is not None
    )
    conformed = lists.checked(conformed, schema)
    table, numbers, report = conformed.table, sheet.row_numbers, asdict(conformed.report)
    others = sheet.frame
    # A key that the schema does not allow yet, such as a new year, holds the version and does not fail it.
    if version.dataset.current and (lost := fit.blanked(report, schema, schema.primary_key)):
        keyed = table.select(pl.all_horizontal(pl.col(lost).is_not_null())).to_series()
        table, numbers = table.filter(keyed), numbers.filter(keyed)
        others = others.filter(keyed) if others.width else others
    persons.check_rows_are_people(table, schema, numbers, others)
    if partial:
        persons.check_people_are_stored(table, schema, others)
    report |= lists.left_out(others, version)
    report |= {
        "rows": table.height,
        "rows_without_key": report["rows"] - table.height,
        "sheet": sheet.name,
        "sheets": sheet.sheets,
        "header_row": sheet.header_row,
        "skipped_count": len(sheet.skipped),
        "skipped": [
            {"row": row.row, "reason": row.reason.to_json()} for row in sheet.skipped[:SKIPPED_LISTED]
        ],
    }
    return _File(table, numbers, removed, report)


def own_misfits(version: Version) -> list[Message]:
    """Reads and judges its file with no look at any stored row, so its sender may be told the result."""
    schema, file = version.schema, _read(version, unreported)
    key = merging.upsert_key(schema) if version.mode == Mode.UPSERT else ()
    if set(whole_key := key or schema.primary_key) <= set(file.table.columns):
        link_rows("", replace(schema, primary_key=whole_key, links=()), file.table, file.numbers, {})
    if version.mode == Mode.REPLACE:
        return fit.misfits(file.report, schema)
    return fit.misfits_of_part(file.report, schema, key)


def _contents(version: Version, linked: Linked, progress: Progress) -> tuple[Contents, pl.Series]:
    """Without deleted subjects, and for each row of `linked` whether it was theirs."""
    contents = Contents.of(linked.rows, linked.schema, progress, linked.owners)
    suppressed = Suppression.tokens(Part.DATASETS)
    if version.schema.is_list:
        theirs = lists.were_removed(version, contents.rows, suppressed)
        return contents.filter(~theirs), theirs
    return contents.without(suppressed), contents.about(suppressed)


def _in_use(version: Version) -> Contents:
    """A deletion may not have reached it yet."""
    contents = merging.stored(ready_version(version.dataset), version.schema)
    return contents.without(Suppression.tokens(Part.DATASETS))


def _is_by_person(contents: Contents, base: Version) -> bool:
    """With no unit, rows that an earlier release stored may repeat a person."""
    schema = contents.schema
    return base.by_person or bool(schema.unit) or not persons.repeats(contents.identities, schema).any()


def _replaced(version: Version, progress: Progress) -> Intake:
    schema, current = version.schema, version.dataset.current
    file = _read(version, stage(progress, 0, 0.5))
    contents, deleted = _contents(
        version, _linked(version, schema, file.table, file.numbers), stage(progress, 0.5, 0.8)
    )
    report = file.report | _summary(contents, contents) | {"rows_of_deleted": deleted.sum()}
    same = bool(version.is_delivery and current) and merging.is_same(_in_use(version), contents)
    return Intake(contents, report, fit.misfits(report, schema), same)


def _upserting(version: Version, file: _File, before: Contents) -> tuple[_File, pl.Series]:
    """The file without what later ones have overruled, and which rows in use it replaces or removes."""
    key, removed = merging.upsert_key(before.schema), file.removed
    if (newer := merging.changed_since(version, before)) is not None:
        stands = ~is_among(file.table, newer, key)
        file = replace(file, table=file.table.filter(stands), numbers=file.numbers.filter(stands))
        removed = None if removed is None else removed.filter(~is_among(removed, newer, key))
    gone = is_among(before.table, file.table, key)
    return file, gone if removed is None else gone | is_among(before.table, removed, key)


def _merged(version: Version, progress: Progress) -> Intake:
    schema, current = version.schema, ready_version(version.dataset)
    file, before = _read(version, stage(progress, 0, 0.3)), _in_use(version)
    gone = pl.repeat(False, before.rows.height, eager=True)
    if key := merging.upsert_key(schema) if version.mode == Mode.UPSERT else ():
        file, gone = _upserting(version, file, before)
    kept, old = before.filter(~gone), before.filter(gone)
    checked = replace(schema, primary_key=key or schema.primary_key)
    linked = replace(_linked(version, checked, file.table, file.numbers, kept.table), schema=schema)
    new, deleted = _contents(version, linked, stage(progress, 0.6, 0.8))
    whole = merging.merge(kept, new, file.numbers.filter(~deleted))
    merging.check_not_orphaned(version.dataset.slug, whole, old)
    replaced = int(is_among(new.table, old.table, key).sum()) if key else 0
    change = {
        "added": new.rows.height - replaced,
        "replaced": replaced,
        "removed": old.rows.height - replaced,
        "rows": file.report["rows"],
        "columns": file.report["columns"],
    }
    report = file.report | _summary(whole, new) | {"rows_of_deleted": deleted.sum(), "change": change}
    report |= {
        "rows": whole.rows.height,
        "columns": merging.column_reports(whole, current.report, file.report),
    }
    same = version.is_delivery and merging.is_same(old, new)
    return Intake(
        whole, report, fit.misfits_of_part(file.report, schema, key), same, _is_by_person(whole, current)
    )


def _carried(version: Version, progress: Progress) -> Intake:
    """The rows in use, under a revised schema. Only its new keys and links are checked."""
    schema, current, before = version.schema, ready_version(version.dataset), _in_use(version)
    new = tuple(link for link in schema.links if link not in current.schema.links)
    key = () if schema.primary_key == current.schema.primary_key else schema.primary_key
    checked = replace(schema, primary_key=key, links=new)
    table = before.table.drop(OWNER, strict=False)
    _linked(version, checked, table, pl.int_range(1, table.height + 1, eager=True))
    contents = Contents.of(
        table, schema, stage(progress, 0.1, 0.8), before.rows.get_column(OWNER, default=None)
    )
    report = current.report | _summary(contents, contents) | {"rows": table.height}
    report |= {
        "columns": merging.column_reports(contents, current.report),
        "rows_of_deleted": 0,
        "rows_without_key": 0,
    }
    return Intake(contents, report | {"change": None}, [], by_person=_is_by_person(contents, current))


def take(version: Version, progress: Progress) -> Intake:
    """`progress` gets as far as 0.8."""
    ways = {Mode.REPLACE: _replaced, Mode.REVISE: _carried}
    taken = ways.get(Mode(version.mode), _merged)(version, progress)
    if not version.schema.is_list or taken.is_unchanged:
        return taken
    current = version.dataset.current
    before = merging.stored(current, current.schema).rows if current else pl.DataFrame()
    reasons, report = lists.screened(version, taken.contents.rows, before, taken.report)
    return replace(taken, report=report, misfits=[*taken.misfits, *reasons])
