"""A schema's `primaryKey` and `foreignKeys`, to and from a descriptor."""

from collections.abc import Collection
from typing import Any

from release.tables import limits
from release.tables.fields import invalid_schema
from release.tables.schema import Link, Schema


def parse_keys(descriptor: dict[str, Any]) -> tuple[tuple[str, ...], tuple[Link, ...]]:
    """A link from a table to itself has a blank `table`, unless the descriptor names it."""
    names = [entry.get("name") for entry in descriptor["fields"] if isinstance(entry, dict)]
    primary, foreign = descriptor.get("primaryKey") or [], descriptor.get("foreignKeys") or []
    if not isinstance(foreign, list) or len(foreign) > limits.MAX_LINKS:
        raise invalid_schema(
            "“foreignKeys” must be a list of at most %(limit)s keys.", limit=limits.MAX_LINKS
        )
    links = tuple(dict.fromkeys(_link(entry, number, names) for number, entry in enumerate(foreign, 1)))
    return _columns(primary, "primaryKey", names) if primary else (), links


def describe_keys(schema: Schema) -> dict[str, Any]:
    """A schema that was narrowed to some of its columns keeps the keys that are whole."""
    names = {field.name for field in schema.fields}
    described = {
        "primaryKey": list(schema.primary_key) if names.issuperset(schema.primary_key) else [],
        "foreignKeys": [_describe_link(link) for link in schema.links if names.issuperset(link.columns)],
    }
    return {key: value for key, value in described.items() if value}


def _describe_link(link: Link) -> dict[str, Any]:
    reference = {"resource": link.table, "fields": list(link.references)}
    return {"fields": list(link.columns), "reference": reference} | (
        {"inherits": True} if link.inherits else {}
    )


def _link(entry: Any, number: int, names: Collection[Any]) -> Link:
    reference = entry.get("reference") if isinstance(entry, dict) else None
    table = reference.get("resource", "") if isinstance(reference, dict) else None
    if not isinstance(reference, dict) or not isinstance(table, str) or len(table) > limits.MAX_NAME_LENGTH:
        raise invalid_schema(
            "Foreign key %(number)s needs “fields”, and a “reference” with “resource” and “fields”.",
            number=number,
        )
    columns = _columns(entry.get("fields"), "foreignKeys.fields", names)
    references = _columns(reference.get("fields"), "foreignKeys.reference.fields", None)
    if len(columns) != len(references):
        raise invalid_schema(
            "Foreign key %(number)s must have as many fields as it refers to.", number=number
        )
    return Link(columns, table, references, entry.get("inherits") is True)


def _columns(value: Any, key: str, names: Collection[Any] | None) -> tuple[str, ...]:
    listed = [value] if isinstance(value, str) else value
    texts = isinstance(listed, list) and all(isinstance(name, str) for name in listed)
    if not texts or not 0 < len(set(listed)) == len(listed):
        raise invalid_schema("“%(key)s” must be a field's name, or a list of different names.", key=key)
    for name in listed:
        if names is not None and name not in names:
            raise invalid_schema(
                "“%(key)s” names “%(name)s”, which is not one of the schema's fields.",
                key=key,
                name=name[: limits.MAX_NAME_LENGTH],
            )
    return tuple(listed)
