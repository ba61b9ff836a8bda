"""The chooser's view of a problem: atoms, which no table splits, and cells as sums of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from release.privacy.official.problem import (
    DIGITS,
    UNIT,
    VALUE,
    Flags,
    Floats,
    Ints,
    Key,
    Problem,
    whole_step,
)


@dataclass(frozen=True, eq=False)
class Demand:
    """`cells` must be free to move together by `needs`, in the eyes of `reader`, or of all but `unit`."""

    unit: int
    reader: int | None
    direction: int
    cells: Ints
    needs: Floats


def entries(matrix: sparse.csr_array, rows: Ints) -> tuple[Ints, Ints, Floats]:
    """Place in `rows`, column and value of each entry of those rows. Slicing costs ten times as much."""
    starts = matrix.indptr[rows]
    sizes = matrix.indptr[rows + 1] - starts
    places = np.repeat(np.arange(len(rows)), sizes)
    at = np.arange(len(places)) + (starts - sizes.cumsum() + sizes)[places]
    return places, matrix.indices[at].astype(np.int64), matrix.data[at]


def distinct(codes: Ints) -> tuple[Ints, Ints]:
    """The first place of each distinct row, and each row's number."""
    numbers = np.zeros(len(codes), np.int64)
    for column in codes.T:
        numbers = np.unique(numbers * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
    return np.unique(numbers, return_index=True)[1], numbers


def coded(rows: pl.DataFrame, columns: Sequence[str]) -> Ints:
    codes = np.zeros((len(rows), len(columns)), np.int64)
    for place, name in enumerate(columns):
        codes[:, place] = rows[name].rank("dense").fill_null(0).to_numpy()
    return codes


class Layout:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        rows = problem.rows
        codes = coded(rows, problem.columns)
        self.first_rows, atoms = distinct(codes)
        self.codes = codes[self.first_rows]
        self.units, units = np.unique(rows[UNIT].to_numpy(), return_inverse=True)

        self.names: list[tuple[int, Key]] = []
        members, cells, firsts = [], [], rows[self.first_rows]
        for number, table in enumerate(problem.tables):
            inside = np.flatnonzero(
                firsts[table.where].fill_null(False) if table.where else np.ones(len(firsts))
            )
            first, cell = distinct(coded(firsts, table.keys)[inside])
            members.append(inside)
            cells.append(cell + len(self.names))
            keys = firsts[inside[first]].select(table.keys).rows() if table.keys else [()] * len(first)
            self.names += [(number, key) for key in keys]
        pairs = np.concatenate(members), np.concatenate(cells)
        # Atoms by cells, and atoms by units.
        self.within = sparse.csr_array((np.ones(len(pairs[0])), pairs), (len(firsts), len(self.names)))
        shape = (len(firsts), len(self.units))
        self.shares = sparse.csr_array((rows[VALUE].to_numpy(), (atoms, units)), shape)
        self.shares.eliminate_zeros()
        self.holdings = self.shares.T.tocsr()
        present = self.within.T @ sparse.csr_array((np.ones(len(rows)), (atoms, units)), shape)
        self.sizes = np.diff(present.tocsr().indptr)

        self.amounts: Floats = self.shares @ np.ones(len(self.units))
        self.totals: Floats = np.asarray(self.within.T @ self.amounts)
        self.alone: Flags = np.diff(self.shares.indptr) == 1
        self.known = np.array([key in problem.tables[table].known for table, key in self.names], bool)
        self.shown = np.array([problem.tables[table].shown for table, _ in self.names], bool)

    def demands(self) -> tuple[Flags, list[Demand]]:
        """The sensitive cells, and what their units need, the largest needs first."""
        settings, whole = self.problem.settings, self.problem.whole
        figures = (self.within.T @ self.shares).tocoo()
        ranked = (
            pl.DataFrame({"cell": figures.row, UNIT: figures.col, VALUE: figures.data})
            .with_columns(pl.col(VALUE).round_sig_figs(DIGITS))
            .sort("cell", VALUE, UNIT, descending=[False, True, False])
            .group_by("cell", maintain_order=True)
            .agg(pl.col(UNIT, VALUE).head(2), rest=pl.col(VALUE).slice(2).sum())
        )
        sensitive = self.sizes < settings.min_units
        wanted: dict[tuple[int, int | None], dict[int, float]] = defaultdict(dict)
        for cell, units, values, rest in ranked.iter_rows():
            for unit, reader, value in zip(units, (None, units[0]), values, strict=False):
                if need := settings.need(value, rest, self.sizes[cell]):
                    sensitive[cell] = True
                    wanted[unit, reader][cell] = need
        demands = []
        for (unit, reader), needs in sorted(wanted.items(), key=lambda each: -sum(each[1].values())):
            cells, down = np.array(list(needs)), np.array(list(needs.values()))
            up = np.array([whole_step(need) for need in down]) if whole else down
            demands += [Demand(unit, reader, 1, cells, up), Demand(unit, reader, -1, cells, down)]
        return sensitive, demands
