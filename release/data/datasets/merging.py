"""A file's rows added to those in use, or put in the place of those with their keys."""

from typing import Any

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.data.datasets import links, members, snapshots
from release.data.datasets.members import Contents
from release.data.datasets.models import Mode, Version
from release.tables import persons
from release.tables.conform import other_category
from release.tables.linked_rows import is_among, refuse_rows
from release.tables.schema import Field, Schema

_COUNTS = ("clamped", "outside", "undeclared", "unreadable")


def upsert_key(schema: Schema) -> tuple[str, ...]:
    key = links.key_of(schema)
    if not key or not {field.name for field in schema.in_file}.issuperset(key):
        message = Message(
            "Rows can be updated only by a primary key, or by a unit that has one row. "
            "Give the schema a primary key in a revision, or replace all the rows."
        )
        raise Invalid("no_key", message, field="mode")
    return key


def stored(version: Version, schema: Schema) -> Contents:
    """Its rows under `schema`, which is its own or a revision of that. New columns are blank."""
    rows, identities = members.owned_rows(version), snapshots.identities(version)

    def widened(table: pl.DataFrame, fields: tuple[Field, ...]) -> list[pl.Series]:
        blank = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        columns = ((table.get_column(field.name, default=blank), field) for field in fields)
        return [
            (cells if cells.dtype == f.dtype else cells.cast(pl.String).cast(f.dtype)).alias(f.name)
            for cells, f in columns
        ]

    dropped = {field.name for field in version.schema.attributes} - {field.name for field in schema.fields}
    rows = rows.with_columns(widened(rows, schema.attributes)).drop(dropped)
    return Contents(schema, rows, pl.DataFrame(widened(identities, schema.identifiers)))


def changed_since(version: Version, now: Contents) -> pl.DataFrame | None:
    """The keys that files sent after this one have changed while it waited. Theirs is the newer word."""
    numbered = version.dataset.versions.exclude(number=None).order_by("number")
    first = numbered.filter(created_at__gt=version.created_at).exclude(mode=Mode.REVISE).first()
    before = first and numbered.filter(number__lt=first.number).last()
    if not (before and before.snapshot):
        return None
    kept = {field.name for field in now.schema.fields}
    names = [field.name for field in before.schema.in_file if field.name in kept]
    both = pl.concat(each.table.select(names) for each in (stored(before, now.schema), now))
    key = upsert_key(now.schema)
    return both.filter(both.is_unique()).select(key) if set(key) <= set(names) else None


def merge(kept: Contents, new: Contents, numbers: pl.Series) -> Contents:
    """Refuses new rows that repeat a key, or a person, of those that are kept. `numbers` are the file's."""
    schema, whole = new.schema, kept.followed_by(new)
    if key := schema.primary_key:
        refuse_rows(is_among(new.table, kept.table, key), numbers, schema, key, "key_in_use")
    if schema.unit is None and schema.identifiers:
        persons.check_new_people(whole.identities, schema, numbers)
    return whole


def check_not_orphaned(slug: str, whole: Contents, gone: Contents) -> None:
    """A row cannot be removed while another of the same dataset refers to it."""
    for link in (link for link in whole.schema.links if link.table == slug):
        lost = gone.table.filter(~is_among(gone.table, whole.table, link.references))
        referred = pl.DataFrame({c: lost[r] for c, r in zip(link.columns, link.references, strict=True)})
        if count := is_among(whole.table, referred, link.columns).sum():
            message = Message(
                "Rows whose “%(column)s” refers to a row that would be removed: %(count)s.",
                column=", ".join(map(whole.schema.label, link.columns)),
                count=f"{count:,}",
            )
            raise Invalid("missing_parent", message, field="file")


def is_same(before: Contents, after: Contents) -> bool:
    """Whatever the order of their rows."""
    if before.rows.height != after.rows.height:
        return False
    names = [field.name for field in after.schema.fields]
    ours, theirs = before.table.select(names), after.table.select(names)
    differ = pl.DataFrame([ours[name].ne_missing(theirs[name]) for name in names]).max_horizontal()
    return ours.filter(differ).sort(names).equals(theirs.filter(differ).sort(names))


def column_reports(whole: Contents, *reports: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of the files that `whole` was made from, added up. The last gives the examples.

    Which cells were changed is not stored, so one that has since been replaced may still be counted.
    """
    table = whole.table
    found: list[dict[str, Any]] = []
    by_name = [{column["name"]: column for column in report["columns"]} for report in reports]
    for field in whole.schema.in_file:
        parts = [columns[field.name] for columns in by_name if field.name in columns]
        counts = {name: sum(part.get(name, 0) for part in parts) for name in _COUNTS}
        blank = table[field.name].null_count()
        for name in () if other_category(field) else _COUNTS[1:]:  # These left their cells blank.
            counts[name] = min(counts[name], blank)
            blank -= counts[name]
        off = [part["clamped_off"] for part in parts if part["clamped_off"] is not None]
        found.append(
            {"name": field.name, "missing": blank, **counts, "clamped_off": sum(off) if off else None}
            | {"first_rows": parts[-1]["first_rows"] if parts else []}
            | {"clamped_share": max((part.get("clamped_share", 0) for part in parts), default=0)}
        )
    return found
