"""Rows against their keys: each has its own primary key and a parent, whose unit it may inherit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables.conform import MAX_DETAILS
from release.tables.schema import Link, Schema

_PLACE, _INDEX = "place", "shuzha:index"


@dataclass(frozen=True)
class Linked:
    """`owners` has each row's person, where the unit does not give it. See `persons.owners`."""

    schema: Schema
    rows: pl.DataFrame
    owners: pl.Series | None = None


def link_rows(
    name: str,
    schema: Schema,
    table: pl.DataFrame,
    numbers: pl.Series,
    parents: Mapping[str, Linked],
    was_deleted: Callable[[pl.Series], pl.Series] | None = None,
    rest: pl.DataFrame | None = None,
) -> Linked:
    """The conformed `table` with its unit, and with the owners that it inherits. `numbers` are the file's.

    A foreign key may be blank, unless it brings the unit. Links to tables not among `parents` go unchecked,
    as do the keys of subjects who `was_deleted` from the parent, which the caller goes on to remove.
    `rest` has the table's other rows, if `table` is only a part: it may refer to those too.
    """
    if schema.primary_key:
        keys = table.select(schema.primary_key)
        refuse_rows(_is_blank(keys), numbers, schema, schema.primary_key, "blank_key")
        check_unique(table, schema, schema.primary_key, numbers)
    owners = None
    for link in schema.links:
        parent = parents.get(link.table)
        if link.table == name:
            parts = (table,) if rest is None else (table, rest)
            parent = Linked(schema, pl.concat(part.select(link.references) for part in parts))
        if parent is None:
            continue
        places, looks_up = _places(table, link, parent.rows), link.inherits and schema.looked_up
        orphans = places.is_null()
        if not link.inherits:
            orphans &= ~_is_blank(table.select(link.columns))
        if was_deleted and not looks_up and orphans.any():
            for column in link.columns:
                orphans &= ~was_deleted(table[column].cast(pl.String))
        refuse_rows(orphans, numbers, schema, link.columns, "missing_parent", link.table)
        if looks_up:
            units = parent.rows[str(parent.schema.unit)].gather(places)
            table = table.with_columns(units.alias(str(schema.unit)))
        if link.inherits and parent.owners is not None:
            owners = parent.owners.gather(places)
    return Linked(schema, table, owners)


def relinked(child: Linked, parent: Linked) -> tuple[Linked, int]:
    """With the units and owners that `parent` now gives. Rows whose parent is gone keep theirs: how many."""
    schema, rows, owners = child.schema, child.rows, child.owners
    if schema.unit_link is None:
        return child, 0
    places = _places(rows, schema.unit_link, parent.rows)
    if schema.looked_up:
        units, name = parent.rows[str(parent.schema.unit)].gather(places), str(schema.unit)
        rows = rows.with_columns(units.fill_null(rows[name]).alias(name))
    if owners is not None:
        owners = owners.set(places.is_not_null(), None)
    inherited = None if parent.owners is None else parent.owners.gather(places)
    return Linked(schema, rows, either(inherited, owners)), places.null_count()


def either(own: pl.Series | None, inherited: pl.Series | None) -> pl.Series | None:
    """A row's person is the one that it shows itself, or else its parent's."""
    if own is None or inherited is None:
        return inherited if own is None else own
    return own.fill_null(inherited)


def check_unique(table: pl.DataFrame, schema: Schema, columns: Sequence[str], numbers: pl.Series) -> None:
    keys = table.select(columns)
    if keys.n_unique() < keys.height:
        refuse_rows(keys.is_duplicated() & ~_is_blank(keys), numbers, schema, columns, "repeated_key")


def is_among(table: pl.DataFrame, others: pl.DataFrame, key: Sequence[str]) -> pl.Series:
    """For each row, whether one of `others` has its key. A blank key matches none."""
    ours, theirs = (rows.select(pl.col(key).cast(pl.String)) for rows in (table, others))
    found = ours.with_row_index(_INDEX).join(theirs, on=key, how="semi")[_INDEX]
    return pl.repeat(False, table.height, eager=True).scatter(found.sort(), True)


def _is_blank(keys: pl.DataFrame) -> pl.Series:
    return keys.select(pl.any_horizontal(pl.all().is_null())).to_series()


def _places(table: pl.DataFrame, link: Link, parent: pl.DataFrame) -> pl.Series:
    """For each row, where its parent stands, or null."""

    def keys(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame({str(place): rows[name].cast(pl.String) for place, name in enumerate(names)})

    ours, theirs = keys(table, link.columns), keys(parent, link.references)
    theirs = theirs.with_row_index(_PLACE).unique(ours.columns)
    return ours.join(theirs, on=ours.columns, how="left", maintain_order="left")[_PLACE]


def refuse_rows(
    wrong: pl.Series, numbers: pl.Series, schema: Schema, columns: Sequence[str], code: str, table: str = ""
) -> None:
    """It gives rows and never values, since it is stored and no deletion would find them there."""
    if not wrong.any():
        return
    cause = {
        "blank_key": Message("The key is blank, or is not a value that the schema allows."),
        "repeated_key": Message("Another row has the same key."),
        "key_in_use": Message("The dataset has a row with this key already. To replace it, update by key."),
        "missing_parent": Message("No row of “%(table)s” has this key.", table=table),
    }[code]
    rows = numbers.filter(wrong)
    details = [Message("Row %(row)s: %(cause)s", row=row, cause=cause) for row in rows.head(MAX_DETAILS)]
    message = Message(
        "Rows with a wrong key in “%(column)s”: %(count)s. %(first)s",
        column=", ".join(map(schema.label, columns)),
        count=f"{len(rows):,}",
        first=details[0],
    )
    raise Invalid(code, message, field="file", details=details)
