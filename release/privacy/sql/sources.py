"""The tables that a statement may name, and their rows as the compiled SQL reads them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import polars as pl

from release.privacy import domain
from release.privacy.sql.refusals import refuse
from release.privacy.sql.terms import MAX_TEXT, Key, Term, Type
from release.tables.schema import Field, Kind, Role, Schema

# The size that is taken for a table that declares none.
USUAL_ROWS = 10_000
_BATCH = 2**16


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    schema: Schema
    # Equal for tables whose units are the same subjects. Blank for a table that shares them with none.
    unit_kind: str = ""
    # The most rows that its deadline allows for, from public facts.
    most_rows: int = 0
    # Gives the rows of a public table, whose `schema` holds only the columns that are public.
    public_rows: Callable[[], pl.DataFrame] | None = None
    # Spells a public key as the private column of this field holds it.
    tokens: Callable[[pl.Series, Field], pl.Series] = lambda texts, field: texts
    # Names exactly these rows. A measurement serves only the rows that it was made from.
    stamp: str = ""
    # Whether every foreign key finds its row here, as it may not if some are withheld.
    complete: bool = True
    official_rows: int | None = None
    # Where tables of one kind differ in this, equal units may be different subjects.
    numbering: str = ""

    @property
    def kind(self) -> str:
        return (self.schema.unit and self.unit_kind) or f"table {self.name}"

    @property
    def rows(self) -> int:
        if self.public_rows:
            return self.public.height
        return self.most_rows or self.schema.approximate_rows or USUAL_ROWS

    @property
    def cap(self) -> int:
        """The most rows of a unit that enter a join which multiplies them. Well above what is declared."""
        most = self.schema.max_rows
        return 1 if self.has_one_row else min(4 * most, most + 100)

    @property
    def has_one_row(self) -> bool:
        return self.schema.unit is None or self.schema.primary_key == (self.schema.unit,)

    def offers(self, column: Field) -> bool:
        return _type(column, public=bool(self.public_rows)) is not Type.KEY or column.name in key_columns(
            self.schema
        )

    @cached_property
    def public(self) -> pl.DataFrame:
        rows = self.public_rows() if self.public_rows else pl.DataFrame()
        columns = {"r": pl.int_range(rows.height, dtype=pl.Int64, eager=True)}
        for place, each in enumerate(self.schema.fields):
            cells = rows[each.name]
            wanted = {Type.NUMBER: pl.Float64, Type.DATE: pl.Date}.get(_type(each, public=True), pl.String)
            columns[f"c{place}"] = _truths(cells) if each.spellings else cells.cast(wanted)
        return pl.DataFrame(columns)


Catalogue = Mapping[str, Source]


def _type(column: Field, *, public: bool) -> Type:
    if column.spellings:
        return Type.TRUTH
    if column.kind is Kind.TEXT or column.role is Role.IDENTIFIER:
        return Type.TEXT if public else Type.KEY
    return {Kind.CATEGORY: Type.TEXT, Kind.DATE: Type.DATE}.get(column.kind, Type.NUMBER)


def _truths(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String) == "true"


def hashed(cells: pl.Series) -> pl.Series:
    """Never 0, which is the decoy's. It depends on the value alone, so tables agree."""
    return (cells.cast(pl.String).hash() | 1).set(cells.is_null(), None)


def key_columns(schema: Schema) -> set[str]:
    linked = (name for link in schema.links for name in link.columns)
    return {*schema.primary_key, *linked, *filter(None, [schema.unit])}


def prepare(rows: pl.DataFrame | None, schema: Schema, units: pl.Series | None = None) -> pl.DataFrame:
    """A private table, made once for all the queries that follow. `units` overrides the unit's column.

    `u` is a row's unit and `r` its turn among that unit's rows. One decoy row, of unit 0, passes every filter
    and join, so that DuckDB never finds a step empty and skips the rest.
    """
    rows = pl.DataFrame(schema={each.name: each.dtype for each in schema.fields}) if rows is None else rows
    if schema.unit is None:
        columns = {"u": pl.int_range(1, rows.height + 1, dtype=pl.UInt64, eager=True)}
    else:
        columns = {"u": hashed(rows[schema.unit] if units is None else units).fill_null(1)}
    decoy: dict[str, object] = {"u": 0}
    for place, each in enumerate(schema.fields):
        name, cells = f"c{place}", rows.get_column(each.name, default=None)
        if cells is None:
            cells = pl.Series([], dtype=each.dtype).clear(rows.height)
        if _type(each, public=False) is Type.KEY:
            if each.name in key_columns(schema):
                same = each.name == schema.unit and units is None
                columns[name], decoy[name] = columns["u"] if same else hashed(cells), 0
        elif domain.is_numeric(each):
            values = cells.to_physical().cast(pl.Float64).fill_nan(None).clip(*domain.bounds(each))
            columns[name] = values.cast(pl.Int32).cast(pl.Date) if each.kind is Kind.DATE else values
        else:
            cells = cells.cast(each.dtype, strict=False)
            columns[name] = _truths(cells) if each.spellings else cells
            columns[f"k{place}"] = cells.to_physical()
    table = pl.DataFrame(columns)
    turn = pl.int_range(pl.len(), dtype=pl.UInt32).over("u") if schema.unit else pl.lit(0, pl.UInt32)
    extra = pl.DataFrame({name: [value] for name, value in decoy.items()}, dict.fromkeys(decoy, pl.UInt64))
    whole = pl.concat([table, extra], how="diagonal").with_columns(r=turn)
    if schema.primary_key == (schema.unit,):
        whole = whole.filter(pl.col("r") == 0)
    return _in_batches(whole.rechunk())


def _in_batches(table: pl.DataFrame) -> pl.DataFrame:
    """DuckDB shares a scan among its threads by the batch."""
    return pl.concat(table.iter_slices(_BATCH), rechunk=False) if table.height else table


def row_bytes(schema: Schema) -> int:
    """Of a prepared row, at most."""
    return 12 + sum(2 if each.kind is Kind.CATEGORY else 8 for each in schema.fields)


@dataclass(eq=False)
class Scan:
    """One mention of a table."""

    source: Source
    alias: str
    # The columns that the statement names, and the conditions that every row which counts must meet.
    used: set[str] = field(default_factory=set)
    conditions: list[Term] = field(default_factory=list)
    capped: bool = False
    # Public columns that are matched to identifiers: for each name in the SQL, the column and that field.
    matched: dict[str, tuple[str, Field]] = field(default_factory=dict)

    def frame(self, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        source = self.source
        if source.public_rows:
            return source.public.with_columns(
                hashed(source.tokens(_as_keys(source.public[column]), other)).alias(name)
                for name, (column, other) in self.matched.items()
            )
        table = tables[source.name]
        return _in_batches(table.filter(pl.col("r") < source.cap).rechunk()) if self.capped else table

    def term(self, column: Field, catalogue: Catalogue) -> Term:
        source, public = self.source, self.source.public_rows is not None
        type, name = _type(column, public=public), f"c{source.schema.fields.index(column)}"
        if not source.offers(column):
            raise refuse(
                "“%(name)s” identifies people and is no declared key, so no query may use it.",
                name=column.label,
            )
        self.used.add(column.name)
        facts: dict = {"nullable": not column.required and column.name != source.schema.unit}
        facts["step"] = int(domain.is_whole(column))
        if public:
            facts |= _observed(source.public[name], type)
        elif type is Type.TEXT:
            facts |= {"low": 0, "high": max(map(len, column.categories))}
        elif type in (Type.NUMBER, Type.DATE):
            facts |= dict(zip(("low", "high"), domain.bounds(column), strict=True))
        key = None if public else _key(source, column.name, catalogue)
        sql = f"{self.alias}.{name}"
        return Term(sql, type, origin=(self, column), key=key, alias=self.alias, name=column.label, **facts)


def _as_keys(cells: pl.Series) -> pl.Series:
    return (cells.cast(pl.Int64, strict=False) if cells.dtype.is_float() else cells).cast(pl.String)


def _observed(cells: pl.Series, type: Type) -> dict[str, float]:
    """A public column is as its rows are."""
    sizes = cells.str.len_chars().clip(0, MAX_TEXT) if type is Type.TEXT else cells.to_physical()
    low, high = (float(end or 0) for end in (sizes.min(), sizes.max()) if not isinstance(end, date))  # type: ignore[arg-type]
    return {"low": low, "high": high, "nullable": cells.has_nulls()}


def _key(source: Source, column: str, catalogue: Catalogue, depth: int = 0) -> Key | None:
    schema = source.schema
    if column == schema.unit:
        return Key("", source.kind)
    for link in schema.links:
        if link.inherits and column in link.columns:
            parent, theirs = catalogue.get(link.table), link.references[link.columns.index(column)]
            found = parent and depth < len(catalogue) and _key(parent, theirs, catalogue, depth + 1)
            return found or Key(link.table, theirs, len(link.columns))
    return Key(source.name, column, len(schema.primary_key)) if column in schema.primary_key else None
