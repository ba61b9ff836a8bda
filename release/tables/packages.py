"""A Frictionless data package on disk, as linked tables. Only here is `privacy.public` taken at its word."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import polars as pl

from gateway.errors import Invalid, Refusal
from gateway.messages import Message
from release.tables import limits, persons
from release.tables.conform import conform, expected_names
from release.tables.descriptor import check_descriptor, load_json, read_links
from release.tables.linked_rows import Linked, check_unique, either, link_rows
from release.tables.links import keyed_by_unit, linked_schema, unit_kinds
from release.tables.reading import read_sheet
from release.tables.schema import Link, Schema

MAX_RESOURCES = 100


@dataclass(frozen=True)
class Resource:
    """`rows` conform to `schema`, an inherited unit included. A key of two types compares as text."""

    name: str
    schema: Schema
    rows: pl.DataFrame
    public: bool
    unit_kind: str


def read_package(path: Path) -> dict[str, Resource]:
    """Every schema is checked before any row is read."""
    path = path / "datapackage.json" if path.is_dir() else path
    folder, entries = path.resolve().parent, _entries(load_json(_read(path, limits.MAX_SCHEMA_BYTES)))
    descriptors, links, files = {}, {}, {}
    for name, entry in entries.items():
        with _about(name):
            files[name] = _inside(folder, entry.get("path"))
            descriptors[name] = _descriptor(folder, entry.get("schema"))
            links[name] = [link for link in read_links(descriptors[name]) if link.table not in ("", name)]
            if unknown := [link.table for link in links[name] if link.table not in entries]:
                raise _invalid("It links to “%(table)s”, which the package lacks.", table=unknown[0])
    public = {name for name, descriptor in descriptors.items() if _is_public(descriptor)}
    schemas = _schemas(descriptors, links, public)

    tables: dict[str, Linked] = {}
    for name, schema in schemas.items():
        keys = {link.references for each in links.values() for link in each if link.table == name}
        with _about(name):
            tables[name] = _table(name, schema, files[name], entries[name], tables, keys, name in public)
    kinds = unit_kinds(schemas)
    rows = _by_person(tables, kinds)
    return {name: Resource(name, schemas[name], rows[name], name in public, kinds[name]) for name in entries}


def _invalid(template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_package", Message(template, **values), field="package")


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        message = Message("Table “%(table)s”: %(cause)s", table=name, cause=refusal.message)
        raise type(refusal)(refusal.code, message, field=refusal.field, details=refusal.details) from None


def _read(path: Path, limit: int) -> bytes:
    """One byte past the limit is enough for the file to be refused."""
    if not path.is_file():
        raise _invalid("There is no file “%(path)s”.", path=path.name)
    with path.open("rb") as file:
        return file.read(min(limit, path.stat().st_size) + 1)


def _inside(folder: Path, relative: Any) -> Path:
    relative = relative[0] if isinstance(relative, list) and len(relative) == 1 else relative
    if isinstance(relative, str) and relative.isprintable() and "://" not in relative:
        path = (folder / relative).resolve()
        if path.is_relative_to(folder):
            return path
    raise _invalid("A path must name one file inside the package's folder.")


def _entries(package: Any) -> dict[str, dict[str, Any]]:
    listed = package.get("resources") if isinstance(package, dict) else None
    if not isinstance(listed, list) or not 0 < len(listed) <= MAX_RESOURCES:
        raise _invalid("A package needs “resources”: a list of 1 to %(limit)s tables.", limit=MAX_RESOURCES)
    entries: dict[str, dict[str, Any]] = {}
    for number, entry in enumerate(listed, 1):
        name = entry.get("name") if isinstance(entry, dict) else None
        named = isinstance(name, str) and name.isprintable() and 0 < len(name) <= limits.MAX_NAME_LENGTH
        if not named or str(name).casefold() in map(str.casefold, entries):
            raise _invalid("Resource %(number)s needs a “name” of its own.", number=number)
        entries[str(name)] = entry
    return entries


def _descriptor(folder: Path, schema: Any) -> dict[str, Any]:
    if isinstance(schema, str):
        schema = load_json(_read(_inside(folder, schema), limits.MAX_SCHEMA_BYTES))
    return check_descriptor(schema)


def _is_public(descriptor: dict[str, Any]) -> bool:
    privacy = descriptor.get("privacy")
    return isinstance(privacy, dict) and privacy.get("public") is True


def _schemas(
    descriptors: Mapping[str, dict[str, Any]], links: Mapping[str, list[Link]], public: set[str]
) -> dict[str, Schema]:
    """Parents come before their children."""
    try:
        order = list(
            TopologicalSorter({n: [k.table for k in each] for n, each in links.items()}).static_order()
        )
    except CycleError as error:
        raise _invalid(
            "The foreign keys run in a circle: %(tables)s.", tables=" → ".join(error.args[1])
        ) from None
    schemas: dict[str, Schema] = {}
    for name in order:
        descriptor = descriptors[name]
        keys = [list(link.references) for each in links.values() for link in each if link.table == name]
        names = [entry.get("name") for entry in descriptor["fields"] if isinstance(entry, dict)]
        if keys and not descriptor.get("primaryKey") and all(column in names for column in keys[0]):
            descriptor = descriptor | {"primaryKey": keys[0]}
        with _about(name):
            schema = linked_schema(name, descriptor, schemas, public)
        schemas[name] = keyed_by_unit(schema) if keys and name not in public else schema
    return schemas


def _table(
    name: str,
    schema: Schema,
    file: Path,
    entry: dict[str, Any],
    parents: Mapping[str, Linked],
    referred: set[tuple[str, ...]],
    public: bool,
) -> Linked:
    dialect = entry["dialect"] if isinstance(entry.get("dialect"), dict) else {}
    sheet = read_sheet(
        _read(file, limits.MAX_UPLOAD_BYTES),
        sheet=str(dialect.get("sheetName") or ""),
        header_row=0 if dialect.get("header") is False else None,
        expected=expected_names(schema),
    )
    linked = link_rows(name, schema, conform(sheet, schema, consume=True).table, sheet.row_numbers, parents)
    for columns in referred - {schema.primary_key}:
        check_unique(linked.rows, schema, columns, sheet.row_numbers)
    if public:
        return linked
    persons.check_rows_are_people(linked.rows, schema, sheet.row_numbers, sheet.frame)
    return replace(linked, owners=either(persons.owners(linked.rows, schema), linked.owners))


def _by_person(tables: Mapping[str, Linked], kinds: Mapping[str, str]) -> dict[str, pl.DataFrame]:
    """As the gateway hands a method its rows: no person is more than one unit."""
    rows = {name: table.rows for name, table in tables.items()}
    for kind in {
        kinds[name] for name, table in tables.items() if table.schema.unit and table.owners is not None
    }:
        units = {
            name: rows[name][str(table.schema.unit)] for name, table in tables.items() if kinds[name] == kind
        }
        bounded = persons.bounded_together([(cells, tables[name].owners) for name, cells in units.items()])
        for (name, cells), merged in zip(units.items(), bounded, strict=True):
            rows[name] = rows[name].with_columns(merged.alias(cells.name))
    return rows
