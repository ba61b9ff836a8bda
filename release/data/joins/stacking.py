"""Datasets with the same columns, one under another: the schema from public facts, and the rows. No Django.

Each source is first cut to its own `max_rows`, so a person who is in all of them has at most the sum. With a
common unit, those rows share one token. Without one, each source's units stay apart, and `max_units` says how
many of them one person may be. Someone who is in several units of a source is cut as one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import polars as pl

from gateway import identifiers
from gateway.errors import Invalid
from gateway.messages import Message
from release.data.joins.recipes import BOUNDED, limited
from release.tables import persons
from release.tables.amounts import unit_of
from release.tables.descriptor import describe, parse_schema
from release.tables.fields import identifier_format
from release.tables.limits import MAX_ROWS, MAX_ROWS_PER_UNIT
from release.tables.schema import Field, Kind, Role, Schema
from release.tables.words import fold

MAX_SOURCES = 32


def _refuse_field(field: str, template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_join", Message(template, **values), field=field)


def _check_columns(sources: Mapping[str, Schema]) -> None:
    kinds = {slug: {(f.name, f.kind) for f in schema.attributes} for slug, schema in sources.items()}
    (first, expected), *others = kinds.items()
    for slug, found in others:
        if found != expected:
            name = min(found ^ expected)[0]
            holder = sources[first if name in dict(expected) else slug]
            raise _refuse_field(
                "stack",
                "Stacked datasets need the same columns, of the same types. “%(first)s” and “%(other)s” "
                "differ in “%(name)s”.",
                first=first,
                other=slug,
                name=holder.label(name),
            )


def _check_measures(fields: Sequence[Field]) -> None:
    numbers = (field for field in fields if field.kind in (Kind.INTEGER, Kind.NUMBER))
    measured = [(unit, field) for field in numbers if (unit := unit_of(field.title, field.name))]
    for (unit, field), (other, rival) in pairwise(measured):
        if unit.power != other.power or not unit.converts_to(other):
            raise _refuse_field(
                "stack",
                "Stacked columns need the same unit, but one is “%(first)s” and another “%(other)s”.",
                first=field.label,
                other=rival.label,
            )


def _widest(fields: Sequence[Field]) -> Field:
    _check_measures(fields)
    first, places = fields[0], [field.decimals for field in fields if field.decimals is not None]
    return replace(
        first,
        decimals=max(places) if len(places) == len(fields) else None,
        not_below=first.not_below if all(field.not_below == first.not_below for field in fields) else "",
        role=Role.SENSITIVE if any(field.role is Role.SENSITIVE for field in fields) else Role.QUASI,
        required=all(field.required for field in fields),
        minimum=min((field.minimum for field in fields if field.minimum is not None), default=None),
        maximum=max((field.maximum for field in fields if field.maximum is not None), default=None),
        categories=tuple(dict.fromkeys(name for field in fields for name in field.categories)),
        # A yes-or-no field has room for no third category, and one source's blank may be another's category.
        spellings=first.spellings if all(field.spellings for field in fields) else (),
        missing_values=tuple(
            each for each in first.missing_values if all(each in field.missing_values for field in fields)
        ),
    )


def _common_unit(schemas: Sequence[Schema], declared: bool) -> Field | None:
    """ID numbers of one kind mean the same everywhere. Other identifiers do only if the steward says so."""
    units = [schema.field(schema.unit) for schema in schemas if schema.unit]
    formats, everywhere = {identifier_format(unit) for unit in units}, len(units) == len(schemas)
    if declared and (not everywhere or len(formats - {""}) > 1):
        raise _refuse_field(
            "common_unit", "For a common unit, every dataset must name its unit, and all must be of one kind."
        )
    numbered = everywhere and formats in ({identifiers.RESIDENT_ID}, {identifiers.USCC})
    return units[0] if declared or numbered else None


def stack_schema(sources: Mapping[str, Schema], *, common_unit: bool) -> Schema:
    schemas = list(sources.values())
    max_rows = sum(schema.max_rows for schema in schemas)
    if len(schemas) > MAX_SOURCES or max_rows > MAX_ROWS_PER_UNIT:
        raise _refuse_field(
            "stack",
            "A stack takes up to %(sources)s datasets, whose “maxRows” add up to at most %(limit)s.",
            sources=MAX_SOURCES,
            limit=f"{MAX_ROWS_PER_UNIT:,}",
        )
    _check_columns(sources)
    base, common = schemas[0], _common_unit(schemas, common_unit)
    fields = [_widest([schema.field(field.name) for schema in schemas]) for field in base.attributes]
    name = base.unit or "unit"
    while fold(name) in {fold(field.name) for field in fields}:
        name = f"source {name}"
    sizes = [schema.approximate_rows or 0 for schema in schemas]
    title = base.field(base.unit).title if base.unit else "保护单位"
    stacked = Schema(
        (common or Field(name, Kind.TEXT, Role.IDENTIFIER, title=title), *fields),
        unit=name,
        max_rows=max_rows,
        max_units=1 if common else len(schemas),
        approximate_rows=min(sum(sizes), MAX_ROWS) if all(sizes) else None,
        missing_values=tuple(
            each for each in base.missing_values if all(each in s.missing_values for s in schemas)
        ),
        impossible=tuple(each for each in base.impossible if all(each in s.impossible for s in schemas)),
    )
    return parse_schema(describe(stacked))


def stack(
    tables: Sequence[pl.DataFrame], sources: Sequence[Schema], view: Schema, owner: str
) -> pl.DataFrame:
    """The column `owner` keeps the token by which a deletion finds a person's rows."""
    known = [
        (
            table[source.unit] if source.unit else pl.int_range(table.height, eager=True).cast(pl.String),
            table.get_column(owner, default=None),
        )
        for table, source in zip(tables, sources, strict=True)
    ]
    common = view.max_units == 1
    bounded = persons.bounded_together(known) if common else [persons.bounded_units(*each) for each in known]
    parts = []
    for place, (whole, source) in enumerate(zip(tables, sources, strict=True)):
        table = limited(whole, bounded[place], source.max_rows)
        blank = pl.repeat(None, table.height, dtype=pl.String, eager=True)
        tokens = table[source.unit] if source.unit else blank
        columns = [
            table[field.name].cast(pl.String).cast(field.dtype) if field.categories else table[field.name]
            for field in view.attributes
        ]
        columns.append((table[BOUNDED] if common else f"{place}:" + table[BOUNDED]).alias(str(view.unit)))
        columns.append(table.get_column(owner, default=blank).fill_null(tokens).alias(owner))
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts)
