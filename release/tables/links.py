"""Linked tables: a table inherits its unit along a foreign key. This is decided from schemas alone."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from release.tables import limits
from release.tables.descriptor import describe, parse_fields, parse_schema
from release.tables.fields import invalid_schema
from release.tables.schema import Field, Kind, Link, Role, Schema
from release.tables.words import fold

# Where no `maxRows` is given. Generous, since questions scale a unit's rows down rather than drop them.
USUAL_ROWS, _FURTHER_ROWS = 100, 10


def linked_schema(
    name: str, descriptor: dict[str, Any], parents: Mapping[str, Schema], public: Collection[str] = ()
) -> Schema:
    """The table's schema, with the unit that it names or else inherits.

    `parents` has every table that it links to, and theirs in turn. Those in `public` pass no unit on.
    """
    bare = parse_fields(descriptor, public=name in public)
    links = (replace(link, table=link.table or name, inherits=False) for link in bare.links)
    bare = replace(bare, links=tuple(dict.fromkeys(links)))
    for link in bare.links:
        _check_columns(bare, link, bare if link.table == name else parents[link.table])
    if name in public:
        return bare
    private = [link for link in bare.links if link.table != name and link.table not in public]
    for link in private:
        bare = _with_identifiers(bare, link, parents[link.table])

    privacy = descriptor.get("privacy", {})
    if isinstance(privacy, dict):
        if privacy.get("lookedUp"):  # A schema as it was stored: its unit is inherited afresh.
            bare = replace(bare, fields=tuple(f for f in bare.fields if f.name != privacy.get("unit")))
        privacy = {key: value for key, value in privacy.items() if key != "lookedUp"}
        if source := _source(bare, privacy.get("unit"), private, parents):
            bare = _inheriting(bare, privacy.get("unit"), source, parents[source.table])
            given = {key: value for key, value in privacy.items() if value is not None}
            privacy = {"maxRows": bare.max_rows} | given | {"unit": bare.unit}
    schema = parse_schema(describe(bare) | {"privacy": privacy}, countable=True)
    return replace(schema, looked_up=bare.looked_up)


def keyed_by_unit(schema: Schema) -> Schema:
    """For a table that others link to: with no unit, a primary key of one identifier is its unit."""
    key = schema.primary_key
    if schema.unit is None and len(key) == 1 and schema.field(key[0]).role is Role.IDENTIFIER:
        return replace(schema, unit=key[0])
    return schema


def unit_kinds(schemas: Mapping[str, Schema]) -> dict[str, str]:
    """For each table a word, the same for two tables when their unit columns hold the same subjects.

    Give it the tables' ancestors too, or two that meet only in one of those are taken to differ.
    """
    merged: dict[str, str] = {}

    def root(word: str) -> str:
        while word in merged:
            word = merged[word]
        return word

    words = {name: _word(name, schema) for name, schema in schemas.items()}
    for name, schema in schemas.items():
        if (link := schema.unit_link) and link.table in schemas:
            first, last = sorted((root(words[name]), root(words[link.table])))
            if first != last:
                merged[last] = first
    return {name: root(word) for name, word in words.items()}


def _word(name: str, schema: Schema) -> str:
    if schema.unit is None or schema.max_units > 1:
        return f"rows:{name}"
    declared = schema.field(schema.unit).format
    return f"format:{declared}" if declared else f"name:{schema.unit}"


def is_by_name(kind: str) -> bool:
    """Whether only a column's name says that tables of this kind hold the same subjects."""
    return kind.startswith("name:")


def _unit_column(link: Link, parent: Schema) -> str | None:
    """The child's column that holds the parent's unit, if the key has one."""
    return dict(zip(link.references, link.columns, strict=True)).get(parent.unit or "")


def _check_columns(schema: Schema, link: Link, parent: Schema) -> None:
    known = {field.name: field for field in parent.fields}
    for column, reference in zip(link.columns, link.references, strict=True):
        facts = {"column": column, "table": link.table, "reference": reference[: limits.MAX_NAME_LENGTH]}
        if reference not in known:
            raise invalid_schema("“%(column)s” refers to “%(reference)s”, which “%(table)s” lacks.", **facts)
        ours, theirs = schema.field(column), known[reference]
        # Whole numbers, categories and identifiers all compare as text.
        apart = ours.kind is not theirs.kind and {ours.kind, theirs.kind} & {Kind.NUMBER, Kind.DATE}
        if apart or (ours.kind is Kind.TEXT and len({ours.format, theirs.format} - {""}) > 1):
            raise invalid_schema(
                "“%(column)s” is of another type than “%(reference)s” in “%(table)s”, which it refers to.",
                **facts,
            )


def _with_identifiers(schema: Schema, link: Link, parent: Schema) -> Schema:
    """A copy of an identifier is an identifier, and is spelled as the original is."""
    originals = {c: parent.field(r) for c, r in zip(link.columns, link.references, strict=True)}

    def copied(field: Field) -> Field:
        original = originals.get(field.name)
        if original is None or original.role is not Role.IDENTIFIER:
            return field
        form = original.format or field.format
        return replace(
            original,
            name=field.name,
            title=field.title,
            format=form,
            required=field.required,
            missing_values=field.missing_values,
        )

    return replace(schema, fields=tuple(map(copied, schema.fields)))


def _unit_names(table: str, parents: Mapping[str, Schema]) -> list[str | None]:
    """What the unit is called in that table, and in those that it has it from."""
    link = parents[table].unit_link
    above = _unit_names(link.table, parents) if link and link.table in parents else []
    return [parents[table].unit, *above]


def _source(schema: Schema, named: Any, private: list[Link], parents: Mapping[str, Schema]) -> Link | None:
    """The link that brings the unit. None if the table has a unit of its own, or no private parent."""
    direct = {column: link for link in private if (column := _unit_column(link, parents[link.table]))}
    if named is not None:
        if named in [field.name for field in schema.fields]:
            return direct.get(named)
        private = [link for link in private if named in _unit_names(link.table, parents)]
        direct = {column: link for column, link in direct.items() if link in private}
    for link in private:
        if parents[link.table].unit is None:
            raise invalid_schema(
                "“%(table)s” names no unit that could be inherited. "
                "Give “privacy.unit” in its schema, or in this one.",
                table=link.table,
            )
    kinds = unit_kinds(parents)
    if len(direct) > 1 or len({kinds[link.table] for link in private}) > 1:
        raise invalid_schema(
            "The foreign keys lead to different units, in %(tables)s. Choose one as “privacy.unit”.",
            tables=", ".join(dict.fromkeys(link.table for link in private)),
        )
    return next(iter([*direct.values(), *private]), None)


def _inheriting(schema: Schema, named: str | None, link: Link, parent: Schema) -> Schema:
    links = tuple(replace(each, inherits=each == link) for each in schema.links)
    schema = replace(schema, links=links)
    most = min(max(USUAL_ROWS, _FURTHER_ROWS * parent.max_rows), limits.MAX_ROWS_PER_UNIT)
    if schema.primary_key and set(schema.primary_key) <= set(link.columns):
        most = parent.max_rows
    if column := _unit_column(link, parent):
        return replace(schema, unit=column, max_rows=1 if schema.primary_key == (column,) else most)
    original = parent.field(str(parent.unit))
    name = named or original.name
    while fold(name) in {fold(field.name) for field in schema.fields}:
        name = f"{link.table}_{name}"
    added = replace(original, name=name, missing_values=())
    return replace(schema, fields=(*schema.fields, added), unit=name, max_rows=most, looked_up=True)
