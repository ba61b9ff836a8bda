"""Which true rows lie in which cell of a piece, and the problem that the pieces of one amount make."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from release.privacy.official import pieces
from release.privacy.official.layout import coded, distinct
from release.privacy.official.pieces import Amount, Piece
from release.privacy.official.problem import UNIT, VALUE, Flags, Floats, Ints, Key, Problem, Settings, Table
from release.privacy.sql import Source, Tables, database
from release.privacy.sql.cells import DTYPES
from release.privacy.sql.needs import Rows
from release.privacy.sql.terms import Term

# A label that is null. No category holds this character.
BLANK = "\0"


def spelled(labels: pl.Series) -> pl.Series:
    if labels.dtype.is_float():
        # Rounding a small negative number gives -0, which is the label 0.
        labels = labels.set((labels == 0).fill_null(False), 0.0)
    return labels.cast(pl.String).fill_null(BLANK)


def column_of(source: Source, name: str) -> str:
    """In a prepared table."""
    return f"c{source.schema.fields.index(source.schema.field(name))}"


@dataclass(frozen=True, eq=False)
class Cut:
    """A piece on true rows. Each array has an entry for every row of its table."""

    piece: Piece
    units: Ints
    values: Floats
    inside: Flags
    # As text, and null in the rows that fail the statement's filter.
    keys: tuple[pl.Series, ...]

    @cached_property
    def _cells(self) -> tuple[Ints, Ints]:
        frame = pl.DataFrame({"all": self.inside, **{str(at): key for at, key in enumerate(self.keys)}})
        first, numbers = distinct(coded(frame.filter("all"), frame.columns))
        return np.flatnonzero(self.inside)[first], numbers

    @property
    def cells(self) -> Ints:
        """The cell of each row that is inside. Only cells that have rows are numbered."""
        return self._cells[1]

    def at_cells(self, columns: Sequence[pl.Series]) -> list[Key]:
        firsts = self._cells[0]
        return list(zip(*(each.gather(firsts) for each in columns), strict=True)) or [()] * len(firsts)

    @cached_property
    def labels(self) -> list[Key]:
        return self.at_cells(self.keys)


def _evaluated(rows: Rows, terms: Sequence[Term], tables: Tables) -> tuple[Flags, dict[str, pl.Series]]:
    """Which rows of the root table pass, and each term's value in them."""
    relation = rows.relation
    assert relation.root  # noqa: S101
    alias, frames = relation.root.alias, {scan.alias: scan.frame(tables) for scan in relation.scans}
    frames[alias] = frames[alias].with_row_index("i")
    unique = list({term.sql: term for term in terms}.values())
    listed = [f"{alias}.i", f"{alias}.u", *(f"{term.sql} AS x{at}" for at, term in enumerate(unique))]
    found = database.on_true_rows(f"SELECT {', '.join(listed)} {relation.body}", frames)
    found = found.filter(pl.col("u") != 0).unique("i")
    found = frames[alias].select("i").join(found, "i", "left", maintain_order="left")
    columns = {term.sql: found[f"x{at}"].cast(DTYPES[term.type]) for at, term in enumerate(unique)}
    return found["u"].is_not_null().to_numpy(), columns


def of(found: Sequence[Piece], tables: Tables) -> list[Cut]:
    """In the order of the pieces, with one pass for each SELECT."""
    sharing, cuts = defaultdict(list), {}
    for piece in found:
        sharing[piece.need.rows].append(piece)
    units = {name: table["u"].rank("dense").cast(pl.Int64).to_numpy() for name, table in tables.items()}
    for rows, alike in sharing.items():
        keys = [key for piece in alike for key in piece.need.keys.values()]
        passing, columns = _evaluated(rows, keys + [test for each in alike for test in each.tests], tables)
        texts = {key.sql: spelled(columns[key.sql]).set(pl.Series(~passing), None) for key in keys}
        for piece in alike:
            (name, column), values = piece.amount, np.ones(len(passing))
            if column:
                values = tables[name][column_of(pieces.root(piece.need).source, column)].to_numpy()
            tests = (columns[test.sql].fill_null(False).to_numpy() for test in piece.tests)
            inside = np.logical_and.reduce([passing, ~np.isnan(values), *tests])
            own = tuple(texts[key.sql] for key in piece.need.keys.values())
            cuts[piece] = Cut(piece, units[name], values, inside, own)
    return [cuts[piece] for piece in found]


@dataclass
class Gathered:
    """The cuts of one amount. Keys and filters that are written differently but agree become one."""

    cuts: Sequence[Cut]
    # For each cut of an earlier edition, the labels of the cells that it hid.
    earlier: Mapping[Cut, set[Key]]
    _keys: dict[str, pl.Series] = field(default_factory=dict)
    _filters: dict[bytes, tuple[str, Flags]] = field(default_factory=dict)
    _names: dict[int, str] = field(default_factory=dict)

    def _key(self, key: pl.Series) -> str:
        if id(key) not in self._names:
            agreeing = (
                name
                for name, other in self._keys.items()
                if (key == other).all() and key.unique().is_in(other.unique().implode()).any()
            )
            name = self._names[id(key)] = next(agreeing, f"key {len(self._keys)}")
            self._keys[name] = self._keys.get(name, key).fill_null(key)
        return self._names[id(key)]

    @cached_property
    def _covered(self) -> Flags:
        return np.logical_or.reduce([cut.inside for cut in self.cuts])

    @cached_property
    def _tables(self) -> dict[Cut, Table]:
        tables = {}
        for cut in self.cuts:
            where = None
            if (cut.inside != self._covered).any():
                new = f"filter {len(self._filters)}", cut.inside
                where = self._filters.setdefault(cut.inside.tobytes(), new)[0]
            tables[cut] = Table(tuple(sorted(set(map(self._key, cut.keys)))), where)
        return tables

    @cached_property
    def places(self) -> dict[Cut, int]:
        """Of each cut's table among the problem's."""
        tables = list(dict.fromkeys(self._tables.values()))
        return {cut: tables.index(table) for cut, table in self._tables.items()}

    def names(self, cut: Cut) -> list[Key]:
        """What the problem calls the cut's cells."""
        return cut.at_cells([self._keys[name] for name in self._tables[cut].keys])

    def problem(self, settings: Settings) -> Problem:
        tables = [replace(table, shown=False) for table in dict.fromkeys(self._tables.values())]
        for cut, place in self.places.items():
            if cut in self.earlier:
                cells = zip(self.names(cut), cut.labels, strict=True)
                known = {name for name, label in cells if label not in self.earlier[cut]}
                tables[place] = replace(tables[place], known=tables[place].known | known)
            else:
                tables[place] = replace(tables[place], shown=True)
        first = self.cuts[0]
        columns = {UNIT: first.units, VALUE: first.values, **self._keys, **dict(self._filters.values())}
        rows = pl.DataFrame(columns).filter(self._covered)
        return Problem(rows, tables, settings, counts=first.piece.amount.column is None)


def by_amount(cuts: Sequence[Cut]) -> dict[Amount, list[Cut]]:
    grouped = defaultdict(list)
    for cut in cuts:
        grouped[cut.piece.amount].append(cut)
    return grouped
