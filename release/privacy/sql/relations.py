"""What a FROM clause gives, and the facts that keep it private.

Every row of a private relation is one unit's, and follows from that unit's rows and public ones alone.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from typing import TYPE_CHECKING

from release.privacy.sql import database
from release.privacy.sql.refusals import refuse, too_complex
from release.privacy.sql.sources import USUAL_ROWS, Catalogue, Scan, Source
from release.privacy.sql.terms import Term, Type
from release.privacy.sql.text import folded
from release.tables.schema import Link

if TYPE_CHECKING:
    from release.privacy.sql.measures import Grid

_MAX_STEPS, _MAX_TABLES = 60_000, 100
# In characters.
_MAX_SQL, _MAX_HELD = 400_000, 2e9
# Nanoseconds for each row that is read.
_SCANNING = 2


class Level(IntEnum):
    PUBLIC = 0
    NOISY = 1
    PRIVATE = 2


@dataclass(frozen=True)
class Column:
    table: str
    name: str
    # Called when a statement names it, which counts as a use.
    term: Callable[[], Term]
    title: str = ""
    # Whether only its table's name finds it, as with the second of two that USING joins.
    shadowed: bool = False
    # An identifier that is no key is not, and * passes over it.
    is_usable: bool = True


@dataclass(frozen=True)
class Lookup:
    """A join along a foreign key, which adds columns to a row and never a second row."""

    child: Scan
    parent: Scan
    link: Link
    conditions: tuple[Term, ...]
    outer: bool

    @property
    def on(self) -> str:
        same_unit = (
            [] if self.parent.source.public_rows else [f"{self.child.alias}.u = {self.parent.alias}.u"]
        )
        return " AND ".join([*same_unit, *(each.sql for each in self.conditions)])

    @property
    def always_finds(self) -> bool:
        schema = self.child.source.schema
        filled = (schema.field(name).required or name == schema.unit for name in self.link.columns)
        return self.parent.source.complete and (self.link.inherits or all(filled))


@dataclass(frozen=True)
class Relation:
    sql: str
    level: Level
    columns: tuple[Column, ...]
    # Tells its rows apart, whatever other units there are; and sorts them where no order is asked for.
    row: str
    order: tuple[str, ...]
    # The most rows that it has.
    rows: float
    where: tuple[str, ...] = ()
    aliases: frozenset[str] = frozenset()
    # Sets of columns in which no two rows agree.
    uniques: tuple[frozenset[str], ...] = ()
    # What holds in every row.
    conditions: tuple[Term, ...] = ()
    scans: tuple[Scan, ...] = ()
    # Those whose rows a further condition would keep from counting at all.
    open: tuple[Scan, ...] = ()
    # Whether noisy figures decide which rows it has.
    is_picked: bool = False
    # The rest is for private rows. First, whether they are all the unit's whose row an outer query is at.
    confined: bool = False
    # Whether an outer join should also have given the public rows that nobody matches.
    lacks_unmatched: bool = False
    unit: str = ""
    kind: str = ""
    # A unit's rows: as declared, and at the very most once they are capped.
    declared: float = 1
    cap: float = 1
    # Whether a unit is sure to have one row at most, even in a table that breaks its schema.
    alone: bool = False
    # The rows that the declared sizes lead one to expect.
    expected: float = USUAL_ROWS
    # If it is one table with its lookups: that table, and those, each after its child's.
    start: Scan | None = None
    lookups: tuple[Lookup, ...] = ()

    @property
    def root(self) -> Scan | None:
        """The table whose rows it has, if nothing but lookups and filters came after."""
        scans = [self.start, *(each.parent for each in self.lookups)] if self.start else []
        return self.start if {scan.alias for scan in scans} == self.aliases else None

    @property
    def is_private(self) -> bool:
        return self.level is Level.PRIVATE

    @property
    def body(self) -> str:
        return f"FROM {self.sql}" + (f" WHERE {' AND '.join(self.where)}" if self.where else "")

    def is_unique(self, terms: Sequence[Term]) -> bool:
        return self.alone or any(unique <= {term.sql for term in terms} for unique in self.uniques)

    def cap_units(self) -> None:
        for scan in self.scans:
            scan.capped = not scan.source.public_rows


@dataclass
class Context:
    """What one statement gathers while it is compiled."""

    catalogue: Catalogue
    # Under which each unit counts with at most so many rows.
    limit: int | None = None
    scans: list[Scan] = field(default_factory=list)
    grids: list["Grid"] = field(default_factory=list)
    # For each private table in a FROM, its unit and that unit's kind.
    units: dict[str, tuple[str, str]] = field(default_factory=dict)
    # The nanoseconds that the steps so far take at worst.
    work: float = 0
    # Constants that are compared with a column, and are none of its categories.
    unknown: list[tuple[str, str]] = field(default_factory=list)
    # Subqueries that raise an error at a second row, and so must never meet true rows.
    raising: list[str] = field(default_factory=list)
    _aliases: int = 0
    _steps: int = 0
    _begun: float = field(default_factory=time.monotonic)

    def alias(self) -> str:
        self._aliases += 1
        if self._aliases > 4 * _MAX_TABLES or len(self.scans) > _MAX_TABLES:
            raise too_complex()
        return f"t{self._aliases}"

    def step(self, count: int = 1) -> None:
        """Aliases and WITH can double a statement again and again."""
        self._steps += count
        if self._steps > _MAX_STEPS:
            raise too_complex()
        # Listing groups and counting public rows are queries too, and there may be many.
        if time.monotonic() > self._begun + database.MAX_SECONDS:
            raise database.too_costly()

    def checked(self, *sql: str) -> str:
        """Grouping sets and WITH can multiply the SQL without a step."""
        if sum(map(len, sql)) > _MAX_SQL:
            raise too_complex()
        return "".join(sql)

    def spend(self, rows: Relation, terms: Sequence[Term], effort: float = 0) -> None:
        """For working these out in every row, and holding them. Nothing stops a pass over true rows."""
        self.work += rows.rows * (effort + sum(term.cost for term in terms))
        made = (term.expanded for term in terms if term.type is Type.TEXT)
        held = rows.rows * sum(term.high for term in made if not term.is_constant and not term.is_scanned)
        if rows.is_private and held > _MAX_HELD:
            raise refuse("At worst those texts take too much memory. Make them shorter.")

    def guarded(self, condition: Term, relation: Relation) -> str:
        """So that the decoy passes. By the unit of the table that is tested, so that it can move there."""
        if not relation.is_private:
            return condition.sql
        tested = (leaf.alias for leaf in condition.leaves() if leaf.alias in relation.aliases)
        unit = next((self.units[alias][0] for alias in tested if alias in self.units), relation.unit)
        return f"({condition.sql} OR {unit} = 0)"


def conjuncts(condition: Term) -> Iterator[Term]:
    """With those that every branch of an OR has, which may be what joins two tables."""
    if condition.template.startswith("({0} AND {1}"):
        for arg in condition.args:
            yield from conjuncts(arg)
        return
    if condition.template.startswith("({0} OR {1}"):
        first, *others = ({each.sql: each for each in conjuncts(arg)} for arg in condition.args)
        yield from (each for sql, each in first.items() if all(sql in other for other in others))
    yield condition


def scanned(context: Context, source: Source, name: str) -> Relation:
    scan, schema = Scan(source, context.alias()), source.schema
    context.scans.append(scan)
    context.work += _SCANNING * source.rows
    alias, table = scan.alias, folded(name)
    columns = tuple(
        Column(
            table,
            each.name,
            partial(scan.term, each, context.catalogue),
            each.title,
            is_usable=source.offers(each),
        )
        for each in schema.fields
    )
    key = frozenset(f"{alias}.c{schema.fields.index(schema.field(each))}" for each in schema.primary_key)
    relation = Relation(
        alias,
        Level.PUBLIC,
        columns,
        f"{alias}.r",
        (f"{alias}.r",),
        source.rows,
        aliases=frozenset([alias]),
        uniques=(key,) if key else (),
        scans=(scan,),
        open=(scan,),
        start=scan,
    )
    if source.public_rows:
        return relation
    context.units[alias] = f"{alias}.u", source.kind
    return replace(
        relation,
        level=Level.PRIVATE,
        unit=f"{alias}.u",
        kind=source.kind,
        declared=min(schema.max_rows, source.cap),
        cap=source.cap,
        alone=source.has_one_row,
        expected=schema.approximate_rows or source.official_rows or USUAL_ROWS,
    )


def _narrowed(column: Column, limits: Sequence[tuple[Term, float, float]]) -> Term:
    term = column.term()
    for limited, low, high in limits:
        if limited.sql == term.sql:
            low, high = min(max(low, term.low), term.high), max(min(high, term.high), term.low)
            term = replace(term, low=low, high=max(low, high))
    return term


def knowing(relation: Relation, conditions: Sequence[Term]) -> Relation:
    """With what follows from conditions that its rows meet."""
    for scan in relation.open:
        scan.conditions += conditions
    limits = [limit for condition in conditions for limit in condition.limits]
    columns = relation.columns
    if limits:
        columns = tuple(replace(each, term=partial(_narrowed, each, limits)) for each in columns)
    return replace(relation, columns=columns, conditions=(*relation.conditions, *conditions))


def filtered(context: Context, relation: Relation, conditions: Sequence[Term]) -> Relation:
    context.spend(relation, conditions)
    where = (*relation.where, *(context.guarded(condition, relation) for condition in conditions))
    picked = relation.is_picked or any(condition.figure for condition in conditions)
    level = max(relation.level, Level.NOISY) if picked else relation.level
    return knowing(replace(relation, where=where, is_picked=picked, level=level), conditions)


@dataclass(frozen=True)
class Select:
    """A whole query. Its columns are c0 and so on, then `r` for its row, `o` for its place and `u`."""

    sql: str
    names: tuple[str, ...]
    terms: tuple[Term, ...]
    # Its rows, with the names that hold inside it.
    inner: Relation
    # The same without what picks rows by their noisy figures.
    unpicked: str
    # Whether a LIMIT leaves it one row at most.
    is_single: bool


def derived(context: Context, select: Select, name: str = "", renamed: Sequence[str] = ()) -> Relation:
    alias, inner = context.alias(), select.inner
    terms = [term.column(alias, f"c{place}") for place, term in enumerate(select.terms)]
    if len(renamed) > len(terms):
        raise refuse("“%(name)s” has more names than columns.", name=name[:100])
    names = [*renamed, *select.names[len(renamed) :]]
    columns = tuple(
        Column(folded(name), each, partial(replace, term, name=each), term.field.title if term.field else "")
        for each, term in zip(names, terms, strict=False)
    )
    outside = {inside.sql: term.sql for inside, term in zip(select.terms, terms, strict=True)}
    if inner.is_private:
        context.units[alias] = f"{alias}.u", inner.kind
    return replace(
        inner,
        sql=f"({select.sql}) AS {alias}",
        columns=columns,
        row=f"{alias}.r",
        order=(f"{alias}.o",),
        where=(),
        confined=False,
        aliases=frozenset([alias]),
        uniques=tuple(
            frozenset(outside[each] for each in unique)
            for unique in inner.uniques
            if unique <= outside.keys()
        ),
        unit=f"{alias}.u" if inner.is_private else "",
    )
