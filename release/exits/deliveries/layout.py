"""The names of a front table, its columns and its flags, which differ from province to province."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message

# PostgreSQL would cut a longer name short.
MAX_NAME_BYTES = 63
_ODD = re.compile(r"""[\x00-\x1f\x7f"'`;\\]|^\s|\s$|^$""")
TYPES = {"integer": pl.Int64, "number": pl.Float64, "date": pl.Date, "text": pl.String}


@dataclass(frozen=True)
class Column:
    # In the release, and in the front table.
    name: str
    front: str
    kind: str

    def takes(self, dtype: pl.DataType) -> bool:
        return self.kind in (kind_of(dtype), "text") or (self.kind == "number" and dtype.is_integer())


def kind_of(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    return "date" if dtype == pl.Date else "text"


@dataclass(frozen=True)
class Layout:
    table: str
    columns: tuple[Column, ...]
    id_column: str = "cd_id"
    batch_column: str = "cd_batch"
    operation_column: str = "cd_operation"
    time_column: str = "cd_time"
    insert_flag: str = "I"
    update_flag: str = "U"
    delete_flag: str = "D"
    # It has a row for each batch, and shares `batch_column` and `time_column`.
    batch_table: str = "cd_batches"
    table_column: str = "cd_table"
    count_column: str = "cd_count"
    # Blank if the platform's table has none.
    source_column: str = "cd_source"

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"columns": [*map(asdict, self.columns)]}

    @classmethod
    def from_json(cls, terms: Mapping[str, Any]) -> Self:
        return cls(**{**terms, "columns": tuple(Column(**column) for column in terms["columns"])})

    @classmethod
    def of(cls, types: Mapping[str, pl.DataType], names: Mapping[str, str], **terms: str) -> Self:
        """`names` says what the front table calls those columns that it names otherwise."""
        for name in names.keys() - types.keys():
            raise _invalid("columns", Message("The dataset has no column “%(name)s”.", name=name))
        columns = (Column(name, names.get(name, name), kind_of(dtype)) for name, dtype in types.items())
        layout = cls(columns=tuple(columns), **terms)
        layout._check()
        return layout

    def _check(self) -> None:
        def named(*fields: str) -> list[tuple[str, str]]:
            return [(field, getattr(self, field)) for field in fields]

        for field, table in named("table", "batch_table"):
            for part in table.split(".", 1):
                _check_names([(field, part)])
        shared = named("batch_column", "time_column")
        own = [("columns", column.front) for column in self.columns]
        _check_names([*shared, *named("id_column", "operation_column"), *own])
        source = named("source_column") if self.source_column else []
        _check_names([*shared, *named("table_column", "count_column"), *source])
        _check_distinct(named("table", "batch_table"))
        _check_distinct(named("insert_flag", "update_flag", "delete_flag"))


def _invalid(field: str, message: Message) -> Invalid:
    return Invalid("invalid_layout", message, field=field)


def _check_distinct(names: Iterable[tuple[str, str]]) -> None:
    seen = Counter[str]()
    for field, name in names:
        seen[name.casefold()] += 1
        if seen[name.casefold()] > 1:
            raise _invalid(field, Message("“%(name)s” is used twice. Rename one.", name=name))


def _check_names(names: list[tuple[str, str]]) -> None:
    for field, name in names:
        if _ODD.search(name) or len(name.encode()) > MAX_NAME_BYTES:
            message = Message(
                "“%(name)s” cannot be a name in a database. Give it one of at most %(limit)s bytes, with no "
                "quotes or semicolons.",
                name=name[:80],
                limit=MAX_NAME_BYTES,
            )
            raise _invalid(field, message)
    _check_distinct(names)
