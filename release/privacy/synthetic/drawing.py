"""Rows from a private model, one column at a time, each given its parents."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from release.privacy import ordering
from release.privacy.domain import Floats, Ints
from release.privacy.synthetic.balancing import balanced, even_throws
from release.privacy.synthetic.bins import WHOLE, Binning, View
from release.privacy.synthetic.margins import Margins
from release.privacy.synthetic.mixture import Mixture
from release.privacy.synthetic.planning import SyntheticPlan

# The rows that are drawn at once, and the most of those times the classes.
_MOST_ROWS, _MOST_BELIEFS = 60_000, 18_000_000
# Balancing matters less as rows grow, and costs more: up to this many, it looks at single cells.
_FEW_ROWS = 150_000
_FEW_CELLS = 128
_MOST_TABLES = 40
# Later columns are balanced within groups of an earlier one: this many, or one for each so many rows.
_GROUPS, _GROUP_ROWS = 32, 400
_REDRAWS = 8
_CALIBRATIONS = 7

# Columns in the order of drawing. With None for parents, a column depends on all that come before it.
Network = Mapping[int, Sequence[int] | None]


def draw(
    plan: SyntheticPlan,
    found: Margins,
    model: Mixture,
    network: Network,
    random: np.random.Generator,
    size: int | None = None,
) -> pl.DataFrame:
    size = found.size if size is None else size
    points = _in_order(plan, found, _points(found, model, network, size, random))
    broken = np.flatnonzero(plan.rules.broken(list(points)))
    for _ in range(_REDRAWS):
        if broken.size:
            points[:, broken] = _in_order(plan, found, _points(found, model, network, broken.size, random))
            broken = broken[plan.rules.broken(list(points[:, broken]))]
    # The model holds little else, so the rest copy other drawn rows, or the row that the plan found.
    if 0 < broken.size < size:
        points[:, broken] = points[:, random.choice(np.delete(np.arange(size), broken), broken.size)]
    else:
        for column, point in plan.possible_row.items():
            points[column, broken] = point
    order = random.permutation(size)
    return pl.DataFrame(
        [lattice.decode(each[order]) for lattice, each in zip(plan.lattices, points, strict=True)]
    )


def _in_order(plan: SyntheticPlan, found: Margins, points: Ints) -> Ints:
    lattices = {column: plan.lattices[column] for pair in found.orders for column in pair}
    drawn = pl.DataFrame([lattice.decode(points[column]) for column, lattice in lattices.items()])
    mended = ordering.mend(
        drawn, [(plan.columns[lower], plan.columns[upper]) for lower, upper in found.orders]
    )
    for column, lattice in lattices.items():
        points[column] = lattice.encode(mended[lattice.field.name])
    return points


def _points(found: Margins, model: Mixture, network: Network, size: int, random: np.random.Generator) -> Ints:
    points = np.empty((len(network), size), dtype=np.int64)
    tables = min(max(_MOST_TABLES * _FEW_ROWS // max(size, 1), 1), _MOST_TABLES)
    slots = [_slots(binning, size) for binning in found.binnings]
    chances = [model.chances(View(column, 0)) for column in range(len(network))]
    chunk = min(_MOST_ROWS, _MOST_BELIEFS // model.classes)
    most_groups = max(_GROUPS, size // _GROUP_ROWS)
    ties = {tie.column: tie for tie in found.ties}
    for start in range(0, size, chunk):
        bins: dict[int, Ints] = {}
        earlier: list[Ints] = []
        # How well each class explains each row so far.
        belief = np.tile(model.masses, (min(chunk, size - start), 1))
        for column, parents in network.items():
            binning, (slot_of_cell, bin_of_slot) = found.binnings[column], slots[column]
            if parents is not None:
                belief[:] = model.masses
                for parent in parents:
                    belief *= chances[parent][bins[parent]]
            tie = ties.get(column)
            odds = tie.chances[bins[tie.source]] if tie else belief @ chances[column].T
            parts = np.bincount(slot_of_cell, binning.cell_shares) / binning.shares[bin_of_slot]
            slot_odds = odds.take(bin_of_slot, axis=1) * parts.astype(np.float32)
            slot_odds /= slot_odds.sum(axis=1, keepdims=True)
            drawn = balanced(slot_odds, earlier, tables, random)
            bins[column] = bin_of_slot[drawn]
            if not tie:
                coarse = binning.levels[binning.level_within(most_groups)][bins[column]]
                earlier.append(drawn if len(bin_of_slot) <= most_groups else coarse)
            if parents is None and not tie:
                belief *= chances[column][bins[column]]
                belief /= np.take_along_axis(odds, bins[column][:, None], axis=1)
                np.maximum(belief, 1e-12, out=belief)
            cells = _cells(binning, slot_of_cell, drawn, random)
            if binning.worths is not None:
                cells = _calibrated(
                    binning, binning.worths[WHOLE], cells, slot_odds.sum(axis=0, dtype=np.float64), random
                )
            widths = np.append(np.diff(binning.starts), 1)
            points[column, start : start + chunk] = binning.starts[cells] + random.integers(widths[cells])
    return points


def _slots(binning: Binning, size: int) -> tuple[Ints, Ints]:
    """What is drawn, an occupied cell or a whole bin: each cell's slot, and each slot's bin."""
    occupied = binning.cell_shares > 0
    # An amount's far cells hold less than a row each, and balancing would draw them too often.
    if binning.worths is not None or size > _FEW_ROWS or occupied.sum() > _FEW_CELLS:
        return binning.bin_of_cell, np.arange(binning.sizes[0])
    return np.maximum(occupied.cumsum() - 1, 0), binning.bin_of_cell[occupied]


def _cells(binning: Binning, slot_of_cell: Ints, slots: Ints, random: np.random.Generator) -> Ints:
    """A cell of each slot by the noisy histogram."""
    chosen = np.empty(len(slots), dtype=np.int64)
    for slot in np.flatnonzero(np.bincount(slots)):
        rows = np.flatnonzero(slots == slot)
        cells = np.flatnonzero((slot_of_cell == slot) & (binning.cell_shares > 0))
        ends = binning.cell_shares[cells].cumsum()
        chosen[rows] = cells[np.searchsorted(ends[:-1], even_throws(len(rows), random) * ends[-1])]
    return chosen


def _calibrated(
    binning: Binning, worths: Floats, cells: Ints, due: Floats, random: np.random.Generator
) -> Ints:
    """Of several draws within the same bins, the one whose total is nearest to that of the rows `due`."""
    total = binning.merger(WHOLE)[0] @ due
    bins = binning.bin_of_cell[cells]
    draws = [cells, *(_cells(binning, binning.bin_of_cell, bins, random) for _ in range(_CALIBRATIONS))]
    return min(draws, key=lambda drawn: abs(worths[drawn].sum() - total))
