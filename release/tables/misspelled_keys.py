"""Refuses misspelled or misplaced keys, which Table Schema would accept as custom properties."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from gateway.messages import Message
from release.tables.fields import invalid_schema

_READ = {
    "": "fields missingValues privacy primaryKey foreignKeys",
    "fields": "name title type role format identifierFormat decimalChar missingValues trueValues falseValues "
    "categories constraints yearsAhead decimals notBelow",
    "constraints": "required minimum maximum enum",
}
# Standard keys that are not read, and must not be taken for misspellings of those above.
_UNREAD = {"": "name title type fieldsMatch", "fields": "rdfType categoriesOrdered", "constraints": ""}
_ALIKE = 0.8
_LONGEST = 40


def _objects(descriptor: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(descriptor, dict):
        return
    yield "", descriptor
    entries = descriptor.get("fields")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict):
            yield "fields", entry
            if isinstance(entry.get("constraints"), dict):
                yield "constraints", entry["constraints"]


def _correction(key: str, level: str, read: Mapping[str, Collection[str]]) -> Message | None:
    spelled = {each.casefold(): each for each in read[level]}
    if close := get_close_matches(key.casefold().strip(), spelled, 1, _ALIKE):
        return Message(
            "The schema has the key “%(key)s”. Write “%(meant)s”.", key=key, meant=spelled[close[0]]
        )
    for place, keys in read.items():
        if key.casefold().replace("_", "") in map(str.casefold, keys):
            if not place:
                return Message("The key “%(key)s” belongs at the top of the schema. Move it there.", key=key)
            return Message("The key “%(key)s” belongs in “%(place)s”. Move it there.", key=key, place=place)
    return None


def check_keys(descriptor: Any, privacy_keys: Collection[str]) -> None:
    read: dict[str, Collection[str]] = {level: keys.split() for level, keys in _READ.items()}
    read["privacy"] = privacy_keys
    passed = {(level, key) for level, keys in _READ.items() for key in f"{keys} {_UNREAD[level]}".split()}
    # On a field, "unit" commonly says what it is measured in.
    passed.add(("fields", "unit"))
    for level, found in _objects(descriptor):
        for key in found:
            if (level, key) not in passed and len(key) <= _LONGEST and key.isprintable():
                if message := _correction(key, level, read):
                    raise invalid_schema(message.template, **message.values)
                passed.add((level, key))
