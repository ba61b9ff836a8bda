"""The only holder of true rows. Whatever leaves it has been noised and charged.

A row adds its weight to one count of a table, and a unit's weights add up to the row limit at most. Its
values of an amount add up to the radius at most. Either bounds both norms. Counts, sums and scores are exact
integers, built from the rows and public figures.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy import noise, rows, weighing
from release.privacy.accountant import Accountant, Mechanism, Price
from release.privacy.domain import Floats, Ints
from release.privacy.sql import radius
from release.privacy.sql.radius import Radius
from release.privacy.synthetic.bins import Binning, View
from release.privacy.synthetic.planning import SyntheticPlan, portion

# Public shares and weights enter scores as whole multiples of one over these.
_SHARE_STEPS = 2**12
_WEIGHT_STEPS = 2**10
# A whole row, where rows are weighed, and a radius, in whole steps.
_ROW_STEPS = 2**12
_SUM_STEPS = 2**24
# Keeps every score inside 64 bits.
_MAX_FIGURE = 2**49
# The cells of a typical table, whose noise is set against the rows that a limit would misplace.

_USUAL_CELLS = 40
# Past this loss, the model learns which rows were thinned: by none of these factors, the first, or both.
_LEAST_LOSS = 0.02
_THINNED = (1.25, 2.1)
# Below this, noise on integers is nil and a model need not chase it.
_LEAST_DEVIATION = 0.3


@dataclass(frozen=True)
class Measurement:
    views: tuple[View, ...]
    counts: Floats
    variance: Floats | float


@dataclass(frozen=True)
class Candidate:
    """A table that could be measured. Its score is `weight` times the amount by which it beats `penalty`."""

    views: tuple[View, ...]
    weight: float
    penalty: float

    def overlaps(self, other: "Candidate") -> bool:
        return len({view.column for view in self.views} & {view.column for view in other.views}) > 1


@dataclass(frozen=True)
class Amount:
    """A column that is also measured as sums. A blank in a required one counts as its `mean`."""

    column: int
    radius: float
    mean: float
    # What is left for its sums by group.
    share: Fraction
    # What a row of each cell adds to its sums, its total, and that total's variance, all in radii.
    worths: Floats | None = None
    total: float = 0
    variance: float = 0


class Curator:
    """Counts come out in rows of the whole table, whatever the row limit took off."""

    def __init__(self, truncated: pl.DataFrame, plan: SyntheticPlan, accountant: Accountant) -> None:
        self._rows, self.plan = truncated, plan
        # The column that tells how far the row limit thinned a row, if the plan has gained one.
        self.thinning: int | None = None
        self._price, self._accountant = plan.price, accountant
        self._binnings: Sequence[Binning] = ()
        self._groups: dict[View, NDArray[np.int16]] = {}
        self._tables: dict[tuple[View, ...], Ints] = {}
        self._dependence: dict[tuple[View, ...], int] = {}
        self._scaled: dict[tuple[int, float], Floats] = {}
        # Without them, each row stands alone, and the price allows for the rows of one person.
        self._units: Ints | None = None
        self._weights: Floats | None = None
        self._most_rows = 1
        self.limit = Radius(1)

    @classmethod
    def of(cls, table: pl.DataFrame, plan: SyntheticPlan, accountant: Accountant) -> Self:
        """Cuts each unit to the declared limit, then weighs its rows down to a lower one if that pays."""
        schema = plan.schema
        kept = rows.limit(table, schema.unit, schema.max_rows)
        curator = cls(kept.select(field.name for field in plan.columns), plan, accountant)
        if plan.limit_share and schema.unit:
            curator._weigh(kept[schema.unit].rank("dense").fill_null(1).cast(pl.Int64).to_numpy() - 1, plan)
        return curator

    def _weigh(self, units: Ints, plan: SyntheticPlan) -> None:
        self._units, self._price = units, replace(self._price, rows=1)
        sizes, self._most_rows = np.bincount(units), plan.schema.max_rows
        misplaced = _USUAL_CELLS * self.deviation(Fraction(1, 2 * len(self.plan.lattices)))
        mechanism = self._mechanism("limit", plan.limit_share)
        self.limit = weighing.choose(sizes, mechanism, max_rows=plan.schema.max_rows, noise=misplaced)
        if self.limit.losses:
            each = (weighing.kept(sizes, self.limit.length) * _ROW_STEPS).astype(np.int64)
            self._weights = (np.minimum(each, self._bound) // sizes)[units].astype(np.float64)
        if self._weights is not None and self.loss > _LEAST_LOSS:
            self.plan, self.thinning = plan.with_thinning, len(plan.columns)
            classes = np.searchsorted(_THINNED, _ROW_STEPS / np.maximum(self._weights, 1))
            self._rows = self._rows.with_columns(self.plan.lattices[-1].decode(classes))

    @property
    def has_units(self) -> bool:
        return self._units is not None

    @property
    def loss(self) -> float:
        """What the row limit seems to take off, as a share of what it leaves."""
        return float(np.median(self.limit.losses or 0))

    @property
    def bias(self) -> float:
        """About how far, as a share, the row limit may move a count."""
        return self.loss / (1 + self.loss)

    @property
    def _steps(self) -> int:
        return _ROW_STEPS if self.limit.losses else 1

    @property
    def _bound(self) -> int:
        return round(self.limit.length * self._steps)

    @property
    def _row(self) -> float:
        """One row of the whole table, in steps."""
        return self._steps / (1 + self.loss)

    @property
    def price(self) -> Price:
        """One that would buy as much noise on a count."""
        return self._price.part(portion((self._row / self._bound) ** (1 + self._price.concentrated)))

    @property
    def left(self) -> Fraction:
        """As a share of the plan's price."""
        return 1 - sum(self._accountant.spent.values()) / self._price.amount

    def deviation(self, share: Fraction) -> float:
        return max(self._price.part(share).deviation(self._bound) / self._row, _LEAST_DEVIATION)

    def sum_deviation(self, share: Fraction) -> float:
        """In radii."""
        return max(self._price.part(share).deviation(), _LEAST_DEVIATION / 10)

    def share_for(self, wanted: float, deviation: Callable[[Fraction], float]) -> Fraction:
        """The share, up to all, at which a `deviation` is about as low as `wanted`."""
        whole = deviation(Fraction(1))
        return portion((whole / max(wanted, whole)) ** (1 + self._price.concentrated))

    def _mechanism(self, step: str, share: Fraction) -> Mechanism:
        return self._accountant.at(self._price.part(share), step)

    def _noised(self, step: str, counts: Ints, share: Fraction) -> Floats:
        return self._mechanism(step, share).add_noise(counts, self._bound) / self._row

    def _counted(self, cells: NDArray, size: int) -> Ints:
        return np.bincount(cells, self._weights, size).astype(np.int64, copy=False)

    def count(self, share: Fraction) -> float:
        return float(self._noised("count", self._counted(np.zeros(self._rows.height, np.int8), 1), share)[0])

    def _points(self, column: int) -> Ints:
        lattice = self.plan.lattices[column]
        return lattice.encode(self._rows[lattice.field.name])

    def _values(self, column: int) -> Floats:
        return self.plan.lattices[column].values(self._points(column))

    def _cells(self, column: int, starts: Ints) -> Ints:
        return np.searchsorted(starts, self._points(column), side="right") - 1

    def histogram(self, column: int, starts: Ints, share: Fraction) -> Floats:
        return self._noised("histograms", self._counted(self._cells(column, starts), len(starts)), share)

    def precedence(self, first: int, second: int, share: Fraction) -> Floats:
        """The rows in which the first column is below the second, and those in which it is above."""
        before, after = self._values(first), self._values(second)
        return self._noised("order", self._counted((before < after) + 2 * (before > after), 3)[1:], share)

    def _norms(self, column: int, mean: float) -> tuple[Floats, Floats]:
        """Each row's value, and how much each unit's add up to, whatever their signs."""
        values = np.nan_to_num(self._values(column), nan=mean * self.plan.lattices[column].field.required)
        return values, abs(values) if self._units is None else np.bincount(self._units, abs(values)).astype(
            np.float64
        )

    def radii(self, column: int, mean: float, share: Fraction) -> Callable[[float, float], Radius]:
        """Draws the ladder once. From it follows a radius for any noise, in radii, and number of cells."""
        declared = self.plan.lattices[column].largest * self._most_rows
        rungs, mechanism = radius.ladder(declared, whole=False), self._mechanism("radii", share)
        exact = radius.histogram(self._norms(column, mean)[1], None, rungs)
        counts = mechanism.add_noise(exact, radius.BOUND) / radius.STEPS
        return partial(radius.choose, counts, rungs, declared, self._price.part(share))

    def _summed(self, amount: Amount, view: View | None) -> Ints:
        """By the view's groups, or else the sizes of the values above zero and of those below it."""
        if (key := (amount.column, amount.radius)) not in self._scaled:
            values, norms = self._norms(amount.column, amount.mean)
            # One step short, and cut toward zero, so that rounding cannot take a unit past the radius.
            factors = (_SUM_STEPS - 1) / np.maximum(norms, amount.radius)
            self._scaled.clear()
            self._scaled[key] = np.trunc(values * (factors if self._units is None else factors[self._units]))
        steps = self._scaled[key]
        if view is None:
            return np.bincount(steps < 0, abs(steps), 2).astype(np.int64)
        size = self._binnings[view.column].sizes[view.level]
        return np.bincount(self._groups[view], steps, size).astype(np.int64)

    def _noised_sums(self, amount: Amount, view: View | None, share: Fraction) -> Floats:
        return self._mechanism("sums", share).add_noise(self._summed(amount, view), _SUM_STEPS) / _SUM_STEPS

    def total(self, amount: Amount, share: Fraction) -> Floats:
        return self._noised_sums(amount, None, share)

    def sums(self, amount: Amount, views: tuple[View, ...], share: Fraction) -> Measurement:
        return Measurement(
            views,
            self._noised_sums(amount, views[1], share).reshape([1, -1, 1][: len(views)]),
            self.sum_deviation(share) ** 2,
        )

    def worst_summed(
        self, amount: Amount, candidates: Sequence[Candidate], expected: Sequence[NDArray], share: Fraction
    ) -> Candidate:
        """Scores the L1 distance from the `expected` sums. One unit moves it by a radius."""
        distances = [
            abs(
                self._summed(amount, candidate.views[1])
                - _whole(sums.ravel().astype(np.float64) * _SUM_STEPS)
            ).sum()
            for candidate, sums in zip(candidates, expected, strict=True)
        ]
        return self._choose(candidates, np.array(distances), _SUM_STEPS, _SUM_STEPS, share, "sum_choices")

    def adopt(self, binnings: Sequence[Binning]) -> None:
        """Puts each row in its bins. A blank in a required column is drawn from the noisy histogram."""
        self._binnings = binnings
        for column, binning in enumerate(binnings):
            cells = self._cells(column, binning.starts)
            bins = binning.bin_of_cell[cells]
            if self.plan.lattices[column].field.required:
                blank = np.flatnonzero(cells == len(binning.starts) - 1)
                chances = noise.uniform(2**53, len(blank)) / 2**53
                bins[blank] = np.searchsorted(binning.shares.cumsum()[:-1], chances, side="right")
            for level, groups in enumerate(binning.levels):
                self._groups[View(column, level)] = groups.astype(np.int16)[bins]

    def _tally(self, views: tuple[View, ...]) -> Ints:
        shape = [self._binnings[view.column].sizes[view.level] for view in views]
        cells = self._groups[views[0]].astype(np.int32)
        for view, size in zip(views[1:], shape[1:], strict=True):
            cells *= size
            cells += self._groups[view]
        return self._counted(cells, math.prod(shape)).reshape(shape)

    def _table(self, views: tuple[View, ...]) -> Ints:
        if views not in self._tables:
            finest = tuple(View(view.column, 0) for view in views)
            if len(views) == 2 and views != finest:
                # Adding up a pair's finest table saves a pass over the rows.
                first, second = (self._binnings[view.column].merger(view.level) for view in views)
                self._tables[views] = first @ self._table(finest) @ second.T
            else:
                self._tables[views] = self._tally(views)
        return self._tables[views]

    def measure(self, views: tuple[View, ...], share: Fraction) -> Measurement:
        return Measurement(
            views, self._noised("tables", self._table(views), share), self.deviation(share) ** 2
        )

    def worst_fitted(
        self,
        candidates: Sequence[Candidate],
        expected: Sequence[NDArray],
        size: int,
        share: Fraction,
        count: int,
        slack: float,
    ) -> list[Candidate]:
        """Scores the L1 distance from `size` rows in the `expected` shares, less `slack` in each cell.

        One row moves it by 1. Each of `count` choices costs `share`, and passes over tables that have two
        columns of an earlier one.
        """
        true = [self._table(candidate.views).ravel() for candidate in candidates]
        starts = np.cumsum([0, *map(len, true[:-1])])
        public = _whole(
            np.concatenate([shares.ravel() for shares in expected], dtype=np.float64) * size * self._row
        )
        distances = np.add.reduceat(
            np.maximum(abs(np.concatenate(true) - public) - round(slack * self._row), 0), starts
        )
        chosen: list[Candidate] = []
        for _ in range(count):
            places = [place for place, each in enumerate(candidates) if not any(map(each.overlaps, chosen))]
            places = places or list(range(len(candidates)))
            left = [candidates[place] for place in places]
            chosen.append(self._choose(left, distances[places], self._bound, self._row, share))
        return chosen

    def most_settled(self, candidates: Sequence[Candidate], share: Fraction) -> Candidate:
        """Scores the rows that hold the second column's commonest value for their value of the first.

        A row raises a score by 0 or 1. A choice is blind to a move of all scores alike, so that is as if it
        moved each by a half, either way.
        """
        settled = np.array([self._table(candidate.views).max(axis=1).sum() for candidate in candidates])
        return self._choose(candidates, 2 * settled, self._bound, 2 * self._row, share, "tie_choices")

    def most_dependent(self, candidates: Sequence[Candidate], share: Fraction) -> Candidate:
        """Scores the L1 distance from a table whose last column follows its noisy histogram everywhere.

        One row moves a true count by 1, and the counts that it is compared with by at most 1 in all.
        Rounding the sum down keeps the move within 2.
        """
        for views in {candidate.views for candidate in candidates} - self._dependence.keys():
            true = self._table(views) if len(views) == 2 else self._tally(views)
            binning = self._binnings[views[-1].column]
            shares = np.floor(binning.merger(views[-1].level) @ binning.shares * _SHARE_STEPS).astype(
                np.int64
            )
            gaps = true * _SHARE_STEPS - true.sum(axis=-1, keepdims=True) * shares
            self._dependence[views] = int(abs(gaps).sum()) // _SHARE_STEPS
        distances = np.array([self._dependence[candidate.views] for candidate in candidates])
        return self._choose(candidates, distances, 2 * self._bound, self._row, share)

    def _choose(
        self,
        candidates: Sequence[Candidate],
        distances: Ints,
        move: int,
        unit: float,
        share: Fraction,
        step: str = "choices",
    ) -> Candidate:
        """A person moves a distance by `move` at most, and a penalty of 1 is `unit` of it."""
        weights = np.array([candidate.weight for candidate in candidates])
        steps = np.ceil(weights / weights.max() * _WEIGHT_STEPS).astype(np.int64)
        scores = steps * (
            distances - _whole(np.array([candidate.penalty for candidate in candidates]) * unit)
        )
        return candidates[self._mechanism(step, share).choose(scores, move * _WEIGHT_STEPS)]


def _whole(figures: Floats) -> Ints:
    return np.rint(np.clip(figures, -_MAX_FIGURE, _MAX_FIGURE)).astype(np.int64)
