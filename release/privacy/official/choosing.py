"""Which further cells to hide. Each demand is met by the cheapest change to the figures that leaves
the published cells as they are: a small linear program around the cells at risk."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from gateway.errors import Conflict
from gateway.messages import Message
from release.privacy.official.layout import Demand, Layout, entries
from release.privacy.official.problem import Alternative, Alternatives, Flags, Floats, Ints, Key, Problem

# Atoms in the first search, among hidden cells. The second may hide more, and narrows as effort is spent.
NEAR, WIDEST, NARROWEST = 120, 1500, 250
# Effort is about a microsecond, but reckoned from sizes, so that the same rows give the same tables.
EFFORT, POLISH = 30_000_000, 8_000_000
ROUNDS = 60
TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Change:
    atoms: Ints
    moves: Floats
    cells: Ints
    shifts: Floats

    def times(self, factor: float) -> "Change":
        return Change(self.atoms, self.moves * factor, self.cells, self.shifts * factor)


def choose(problem: Problem) -> tuple[list[set[Key]], Alternatives]:
    """The hidden cells of each table, and the alternatives that they leave open."""
    chooser = Chooser(layout := Layout(problem))
    chooser.protect()
    chooser.improve()
    hidden: list[set[Key]] = [set() for _ in problem.tables]
    for cell in np.flatnonzero(chooser.hidden & layout.shown):
        table, key = layout.names[cell]
        hidden[table].add(key)
    alternatives: Alternatives = {}
    for demand, changes in chooser.proofs.items():
        reader = None if demand.reader is None else int(layout.units[demand.reader])
        alternatives[int(layout.units[demand.unit]), reader, demand.direction] = [
            Alternative(layout.first_rows[change.atoms], change.moves) for change in changes
        ]
    return hidden, alternatives


class Chooser:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        sensitive, self.demands = layout.demands()
        self.fixed = (sensitive | ~layout.shown) & ~layout.known
        self.hidden = self.fixed.copy()
        positive = layout.totals[layout.totals > 0]
        # A cell costs 1, and 1 more for each time that it holds the average cell's amount.
        self.costs = 1 + layout.totals / (positive.mean() if len(positive) else 1)
        self.proofs: dict[Demand, list[Change]] = {}
        self.moving: dict[int, list[Change]] = defaultdict(list)
        # The demands that have ever relied on each cell, in order.
        self.relying: dict[int, dict[Demand, None]] = defaultdict(dict)
        self.effort = self.limit = 0
        atoms, cells, _ = entries(layout.within, np.flatnonzero(layout.amounts > 0))
        single = np.bincount(cells, minlength=len(self.hidden))[cells] == 1
        # The atoms that are a cell by themselves, and those cells.
        self.single_atoms, self.single_cells = (
            np.flatnonzero(layout.amounts > 0)[atoms[single]],
            cells[single],
        )

    def protect(self) -> None:
        for demand in self.demands:
            if not self.meet(demand, hiding=True):
                raise Conflict(
                    "cannot_protect",
                    Message("Tables published earlier would expose a unit, whichever cells were hidden now."),
                )

    def improve(self) -> None:
        """While the effort lasts: frees needless cells, then chooses again around one cell at a time."""
        self.limit = self.effort + POLISH
        self.prune(self.further())
        costs = self.costs
        # Only to vary the search. The figures take nothing from it.
        random = np.random.default_rng(0)
        for _ in range(min(ROUNDS, 3 * len(self.further()))):
            if self.effort > self.limit or not len(self.further()):
                break
            hidden, proofs = self.hidden.copy(), self.proofs.copy()
            freed = {cell for each in self.users(random.choice(self.further())) for cell in self.used(each)}
            freed = {cell for cell in freed if not self.fixed[cell]}
            self.hidden[list(freed)] = False
            broken = list(dict.fromkeys(each for cell in sorted(freed) for each in self.users(cell)))
            self.costs = costs * random.lognormal(0, 0.4, len(costs))
            mended = all(
                self.effort <= self.limit and self.meet(broken[place], hiding=True)
                for place in random.permutation(len(broken))
            )
            self.costs = costs
            if mended:
                self.prune(
                    np.array([cell for cell in self.further() if cell in freed or not hidden[cell]], int)
                )
            if not mended or costs[self.hidden].sum() > costs[hidden].sum():
                self.hidden, self.proofs = hidden, proofs

    def prune(self, cells: Ints) -> None:
        for cell in sorted(cells, key=lambda cell: -self.costs[cell] / (1 + len(self.relying[cell]))):
            if self.effort > self.limit:
                return
            self.hidden[cell] = False
            if not all(
                self.effort <= self.limit and self.meet(each, hiding=False) for each in self.users(cell)
            ):
                self.hidden[cell] = True

    def further(self) -> Ints:
        return np.flatnonzero(self.hidden & ~self.fixed)

    def used(self, demand: Demand) -> set[int]:
        return {cell for change in self.proofs[demand] for cell in change.cells.tolist()}

    def users(self, cell: int) -> list[Demand]:
        self.effort += 10 * len(self.relying[cell])
        return [demand for demand in self.relying[cell] if cell in self.used(demand)]

    def meet(self, demand: Demand, *, hiding: bool) -> bool:
        """Finds changes so that each reader is left with one that their own figures do not refute."""
        self.effort += 300
        changes = []
        # None stands for everybody.
        readers = None if demand.reader is None else np.array([demand.reader])
        for change in self.earlier(demand):
            refuting = self.refuting(demand, change)
            if refuting is not None:
                left = refuting if readers is None else np.intersect1d(readers, refuting)
                if readers is None or len(left) < len(readers):
                    changes.append(change)
                    readers = left
                if not len(left):
                    break
        if readers is None:
            if not (first := self.search(demand, np.array([], np.int64), hiding)):
                return False
            changes.append(first)
            readers = self.refuting(demand, first)
            assert readers is not None  # noqa: S101
        groups = [readers] if len(readers) else []
        while groups:
            group = groups.pop()
            # One change for them all is quickest. Failing that, each half may have its own.
            if found := self.search(demand, group, hiding):
                changes.append(found)
            elif len(group) == 1:
                return False
            else:
                groups += np.array_split(group, 2)
        self.proofs[demand] = changes
        for cell in self.used(demand):
            self.relying[cell][demand] = None
        return True

    def earlier(self, demand: Demand) -> list[Change]:
        """Changes already found that, scaled or reversed, move all the demand's cells enough."""
        fitting = []
        for change in self.moving[demand.cells[0]][:-13:-1]:
            places = np.searchsorted(change.cells, demand.cells).clip(max=len(change.cells) - 1)
            if (change.cells[places] == demand.cells).all() and self.hidden[change.cells].all():
                factors = demand.direction * demand.needs / change.shifts[places]
                if (factors * factors[0] > 0).all():
                    fitting.append(change.times(factors[np.abs(factors).argmax()]))
        return fitting

    def spare(self, demand: Demand, atoms: Ints) -> Floats:
        """What the atoms can lose. While the unit's cells rise, none of them may rise at its own cost."""
        spare = self.layout.amounts[atoms]
        if demand.direction > 0:
            own = np.zeros(len(self.layout.amounts))
            _, held, values = entries(self.layout.holdings, np.array([demand.unit]))
            own[held] = values * (1 + self.layout.problem.settings.percent / 100)
            spare = (spare - own[atoms]).clip(0)
        return spare

    def floors(self, demand: Demand, cells: Ints) -> Floats:
        if self.layout.problem.counts and demand.direction > 0:
            return 1 - self.layout.totals[cells]
        return np.full(len(cells), -np.inf)

    def refuting(self, demand: Demand, change: Change) -> Ints | None:
        """The units whose own figures rule the change out, or None if anybody can."""
        slack = TOLERANCE * demand.needs.max()
        left = self.spare(demand, change.atoms) + change.moves + slack
        if (left < 0).any() or (change.shifts + slack < self.floors(demand, change.cells)).any():
            return None
        places, units, values = entries(self.layout.shares, change.atoms)
        refutes = self.layout.alone[change.atoms][places] | (change.moves[places] < 0) & (
            values > left[places]
        )
        return np.unique(units[refutes & (units != demand.unit)])

    def search(self, demand: Demand, readers: Ints, hiding: bool) -> Change | None:
        layout = self.layout
        _, held, _ = entries(layout.holdings, np.array([demand.unit]))
        places, cells, _ = entries(layout.within, held)
        seeds = held[np.unique(places[np.isin(cells, demand.cells)])]
        _, theirs, values = entries(layout.holdings, readers)
        reserved = np.zeros(len(layout.amounts))
        np.maximum.at(reserved, theirs, values)
        usable = (layout.amounts > 0) & ~(layout.alone & (reserved > 0))
        free = usable.copy()
        free[self.single_atoms[~self.hidden[self.single_cells]]] = False
        appeal = (layout.amounts / demand.needs.max()).clip(0.02, 1) * np.where(layout.alone, 0.5, 1)

        wide = max(NARROWEST, int(WIDEST * max(1 - self.effort / EFFORT, 0) ** 2))
        stages = [(free, NEAR, False), (usable if hiding else free, wide, hiding)]
        while hiding and wide < usable.sum():
            stages.append((usable, wide := 4 * wide, True))
        for pool, size, may_hide in stages:
            atoms = around(layout.codes, seeds, pool, appeal * np.where(free, 1, 0.1), size)
            if change := self.solve(demand, atoms, reserved[atoms], may_hide):
                self.hidden[change.cells] = True
                for cell in change.cells[self.fixed[change.cells]].tolist():
                    self.moving[cell].append(change)
                return change
            if not hiding and len(atoms) == free.sum():
                break
        return None

    def solve(self, demand: Demand, atoms: Ints, reserved: Floats, hiding: bool) -> Change | None:
        layout, scale = self.layout, demand.needs.max()
        places, members, _ = entries(layout.within, atoms)
        cells, members, sizes = np.unique(members, return_inverse=True, return_counts=True)
        if not np.isin(demand.cells, cells).all() or layout.known[demand.cells].any():
            return None
        hidden = self.hidden[cells]
        still = layout.known[cells] if hiding else ~hidden
        low, high = np.where(still, 0, self.floors(demand, cells)), np.where(still, 0, np.inf)
        (low if demand.direction > 0 else high)[np.searchsorted(cells, demand.cells)] = (
            demand.direction * demand.needs
        )
        # A cell too small to carry the whole need is dear: others must be hidden beside it.
        costs = np.where(hidden | still, 0, self.costs[cells] * (scale / layout.totals[cells]).clip(1, 100))

        # A cell with one atom here needs no row: its bounds and cost go to the atom.
        least, most = -(self.spare(demand, atoms) - reserved).clip(0), np.full(len(atoms), np.inf)
        single = sizes[members] == 1
        np.maximum.at(least, places[single], low[members[single]])
        np.minimum.at(most, places[single], high[members[single]])
        if (least > most).any():
            return None
        prices = np.bincount(places[single], costs[members[single]], len(atoms))
        prices = prices + np.where(layout.alone[atoms], 0.02, 0.002) * (scale / layout.amounts[atoms]).clip(
            1, 5
        )
        rows = (sizes > 1) & ((costs > 0) | np.isfinite(low) | np.isfinite(high))
        priced = np.flatnonzero(costs[rows] > 0)
        kept = rows[members]
        # Each atom and each priced cell has a rise and a fall, and a priced cell equals its atoms.
        row = np.r_[(rows.cumsum() - 1)[members[kept]], priced]
        column = np.r_[places[kept], len(atoms) + np.arange(len(priced))]
        signs = np.r_[np.ones(kept.sum()), -np.ones(len(priced))]
        width, low, high = len(atoms) + len(priced), low[rows], high[rows]
        least, most = np.r_[least, low[priced]], np.r_[most, high[priced]]
        low[priced] = high[priced] = 0
        matrix: sparse.csc_array = sparse.csc_array(
            (np.r_[signs, -signs], (np.r_[row, row], np.r_[column, column + width])), (len(low), 2 * width)
        )
        self.effort += 2000 + len(layout.amounts) // 10 + len(atoms) * (30 + len(low)) // 6
        step = np.sqrt(scale * demand.needs.min()) / 100
        solved = milp(
            np.tile(np.r_[prices, costs[rows][priced]], 2),
            constraints=LinearConstraint(matrix, low / step, high / step),
            bounds=Bounds(np.r_[least, -most].clip(0) / step, np.r_[most, -least].clip(0) / step),
            options={"presolve": False},
        )
        if solved.x is None or not solved.success:
            return None
        moves = (solved.x[:width] - solved.x[width:])[: len(atoms)] * step
        shifts = np.bincount(members, moves[places], len(cells))
        moved, shifted = np.abs(moves) > 1e-13 * scale, np.abs(shifts) > 1e-11 * scale
        shifted &= ~still
        return Change(atoms[moved], moves[moved], cells[shifted], shifts[shifted])


def around(codes: Ints, seeds: Ints, pool: Flags, appeal: Floats, size: int) -> Ints:
    """About `size` atoms of the pool, in a box of keys that grows from the seeds toward appealing atoms."""
    atoms = np.flatnonzero(pool)
    size += 20 * (len(seeds) - 1)
    if len(atoms) <= 1.5 * size:
        return atoms
    columns, appeal = codes[atoms].T.copy(), appeal[atoms]
    boxes = [np.zeros(top + 1, bool) for top in codes.max(axis=0)]
    for box, values in zip(boxes, codes[seeds].T, strict=True):
        box[values] = True
    outside = sum((~box[column]).astype(np.int64) for box, column in zip(boxes, columns, strict=True))
    nearness = 0.05 ** np.arange(len(boxes) + 1)
    for turn, (box, column) in enumerate(cycle(zip(boxes, columns, strict=True))):
        if turn >= len(boxes) and np.count_nonzero(outside == 0) >= 0.85 * size:
            break
        if not box.all():
            scores = np.where(box, -1, np.bincount(column, appeal * nearness[outside], len(box)))
            added = np.zeros_like(box)
            added[np.argsort(-scores, kind="stable")[: 1 + box.sum() // 4]] = True
            outside = outside - (added & ~box)[column]
            box |= added
    return atoms[outside == 0]
