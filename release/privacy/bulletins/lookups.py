"""A dataset's columns together with those that its foreign keys lead to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from release.privacy.bulletins.reading import refuse
from release.tables.schema import Field, Link, Schema

Schemas = Mapping[str, Schema]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Lookups:
    dataset: str
    schemas: Schemas

    @cached_property
    def ways(self) -> dict[str, tuple[str, Link]]:
        """For each table that can be reached: the one before it on the shortest way, and that one's link."""
        ways: dict[str, tuple[str, Link]] = {}
        for table in (reached := [self.dataset]):
            for link in self.schemas[table].links:
                names = {each.name for each in self.schemas.get(link.table, Schema(())).fields}
                if link.table not in reached and names.issuperset(link.references):
                    ways[link.table] = table, link
                    reached.append(link.table)
        return ways

    @cached_property
    def _homes(self) -> dict[str, tuple[str, Field]]:
        return {
            each.name if table == self.dataset else f"{table}.{each.name}": (table, each)
            for table in reversed([self.dataset, *self.ways])
            for each in reversed(self.schemas[table].attributes)
            if each.name != self.schemas[table].unit
        }

    @cached_property
    def schema(self) -> Schema:
        """As if they were one table. A lookup may find nothing, so none of its columns is required."""
        return Schema(
            tuple(
                each if table == self.dataset else replace(each, name=name, title=each.label, required=False)
                for name, (table, each) in reversed(self._homes.items())
            )
        )

    def field(self, typed: Any) -> Field:
        if found := isinstance(typed, str) and self.schema.find(typed):
            return found
        shown = typed if isinstance(typed, str) and typed.isprintable() else "…"
        raise refuse("The dataset has no column “%(name)s”.", name=shown[:100])

    def table_of(self, name: str) -> str:
        return self._homes[name][0]

    def sql(self, name: str) -> str:
        table, field = self._homes[name]
        return f"{quoted(table)}.{quoted(field.name)}"

    def joined(self, tables: set[str]) -> str:
        """A FROM clause that reaches them, and keeps every row of the dataset."""
        needed = set(tables)
        for table, (before, _) in reversed(self.ways.items()):
            needed |= {before} if table in needed else set()
        lines = [quoted(self.dataset)]
        for table, (before, link) in self.ways.items():
            if table in needed:
                pairs = zip(link.columns, link.references, strict=True)
                tests = (
                    f"{quoted(before)}.{quoted(own)} = {quoted(table)}.{quoted(key)}" for own, key in pairs
                )
                lines.append(f"LEFT JOIN {quoted(table)} ON {' AND '.join(tests)}")
        return "\n".join(lines)
