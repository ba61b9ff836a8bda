"""Made-up rows as the tables that ship: fresh keys that join, and the schemas that say so."""

from collections.abc import Mapping
from dataclasses import replace
from string import ascii_uppercase

import polars as pl

from release.privacy.linked.families import Rows
from release.privacy.linked.layout import UNITS, Node
from release.privacy.linked.planning import LinkedPlan
from release.tables.schema import Field, Kind, Role, Schema

Table = tuple[Schema, pl.DataFrame]


def tables(plan: LinkedPlan, made: Mapping[str, Rows]) -> dict[str, Table]:
    """The private tables, parents first, and then the public ones that they refer to."""
    found: dict[str, Table] = {}
    for letter, node in zip(ascii_uppercase, plan.nodes, strict=False):
        rows = made[node.name]
        columns = {field.name: (field, rows.frame[field.name]) for field in node.columns}
        for name in node.serials:
            columns[name] = _serial(node.schema.field(name), letter, rows.frame.height)
        if node.schema.unit in node.inherited:
            schema, units = found[plan.nodes[0].name]
            unit = str(plan.nodes[0].schema.unit)
            columns[node.schema.unit] = schema.field(unit), units[unit].gather(rows.units)
        if node.link:
            schema, above = found[node.link.table]
            for name, reference in zip(node.link.columns, node.link.references, strict=True):
                columns[name] = schema.field(reference), above[reference].gather(rows.parents)
        for lookup in node.lookups:
            schema, places = (
                plan.sources[lookup.link.table].schema,
                rows.frame[lookup.field.name].to_physical(),
            )
            for name, reference in zip(lookup.link.columns, lookup.link.references, strict=True):
                columns[name] = schema.field(reference), lookup.rows[reference].gather(places)
        found[node.name] = _table(node, columns)
    found.pop(UNITS, None)
    for name in plan.public:
        schema, public = plan.sources[name].schema, plan.sources[name].rows
        found[name] = Schema(schema.fields, primary_key=schema.primary_key), pl.DataFrame(public)
    return found


def _serial(field: Field, letter: str, size: int) -> tuple[Field, pl.Series]:
    """A000001 and so on. Each table has its letter, so that a join on the wrong keys finds nothing."""
    numbers = pl.int_range(1, size + 1, eager=True).cast(pl.String).str.zfill(max(len(str(size)), 6))
    return Field(field.name, Kind.TEXT, Role.IDENTIFIER, required=True), letter + numbers


def _table(node: Node, columns: Mapping[str, tuple[Field, pl.Series]]) -> Table:
    fields, cells = [], []
    for name in node.released:
        field, column = columns[name]
        own = node.schema.field(name)
        required = field.required and (own.required or name in (*node.serials, *node.inherited))
        fields.append(replace(field, name=name, title=own.title, required=required, not_below=own.not_below))
        cells.append(column.alias(name))
    unit = node.schema.unit if node.schema.unit in node.released else None
    schema = Schema(
        tuple(fields),
        unit,
        node.schema.max_rows if unit else 1,
        primary_key=node.schema.primary_key or (node.serials if node.parent is None else ()),
        links=tuple(replace(link, inherits=False) for link in node.links),
    )
    return schema, pl.DataFrame(cells)
