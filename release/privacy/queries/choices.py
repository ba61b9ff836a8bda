"""Quantiles and the most common categories: the exponential mechanism chooses, and fresh counts check it."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from release.privacy import domain
from release.privacy.accountant import Mechanism, Price
from release.privacy.domain import Floats, Ints
from release.privacy.queries.bounding import Rows
from release.privacy.queries.columns import Mask, stably_sorted
from release.privacy.queries.query import Query
from release.privacy.queries.totals import Estimate, Grid, around_counts, tally, too_few
from release.tables.schema import Field

# The part of the price that goes to counting. The rest goes to choosing.
COUNTING = Fraction(1, 2)
_DIGITS = 5
_ONE_ROUND = 400
_RUNG_RATIO = 1.6
# Counts are noised in fractions of a row, so that small noise is not lumpy.
_FINE = 1024


@dataclass(frozen=True)
class Candidates:
    """The values that a quantile may take: `size` steps of a grid, from `first` steps above `origin`."""

    grid: Grid
    origin: float
    first: int
    size: int

    @classmethod
    def of(cls, field: Field) -> Self:
        low, high = domain.bounds(field)
        grid = Grid.across(field, high - low, _DIGITS)
        # Far from 0, a narrow range has more steps below it than a double can count.
        origin = low if abs(low) > 1e9 * (high - low) else 0.0
        first, last = grid.steps(np.array([low, high]) - origin).tolist()
        return cls(grid, origin, first, last - first + 1)

    def places(self, values: Floats) -> Ints:
        return (self.grid.steps(values - self.origin) - self.first).clip(0, self.size - 1)

    def values(self, places: Ints | Floats) -> Floats:
        return self.origin + self.grid.values(places + self.first)

    @property
    def strides(self) -> tuple[int, ...]:
        """A long list is searched in two rounds: first for a stretch, then within it."""
        return (1,) if self.size <= _ONE_ROUND else (math.isqrt(self.size) + 1, 1)

    @property
    def rungs(self) -> Ints:
        """Where to cut around a chosen place: on both sides of it, and then ever further away."""
        powers = np.arange(math.ceil(math.log(self.size, _RUNG_RATIO)) + 1)
        above = np.unique(np.ceil(_RUNG_RATIO**powers).astype(np.int64))
        return np.concatenate([1 - above[::-1], above])


def quantiles(rows: Rows, query: Query, mechanism: Mechanism) -> Estimate:
    field, q = query.measured, Fraction(query.q)
    candidates = Candidates.of(field)
    keys = [cells * candidates.size + candidates.places(values) for cells, values in rows.measured(query)]
    ranked = stably_sorted(np.concatenate(keys))[0]
    starts = np.arange(query.cells + 1) * candidates.size
    pieces = np.split(ranked, np.searchsorted(ranked, starts[1:]))
    # The last piece holds the rows that do not count, and is treated like the rest.
    groups = [np.subtract(piece, start, out=piece) for piece, start in zip(pieces, starts, strict=True)][:-1]

    choosing = mechanism.part((1 - COUNTING) / len(candidates.strides))
    chosen = _choose_places(groups, candidates, q, choosing)
    cuts = chosen[:, None] + candidates.rungs
    counts = [
        np.diff(np.searchsorted(places, each), prepend=0, append=len(places))
        for places, each in zip(groups, cuts, strict=True)
    ]
    counting = mechanism.part(COUNTING)
    noisy = counting.add_noise(np.array(counts) * _FINE, _FINE) / _FINE
    low, high, unknown = _bracket(noisy, cuts, candidates.size, float(q), counting)

    # A place stands for the values that round to it.
    blur = 0 if domain.is_whole(field) and candidates.grid.exponent == 0 else 1
    places = (chosen, np.minimum(low, chosen) - blur, np.maximum(high, chosen) + blur)
    value, least, most = (candidates.values(each).clip(*domain.bounds(field)) for each in places)
    return Estimate(value, least, most, unknown=unknown)


def _choose_places(groups: list[Ints], candidates: Candidates, q: Fraction, mechanism: Mechanism) -> Ints:
    """A stretch scores 0 if it holds rank q·n, and otherwise loses the ranks by which it misses.

    One row moves (rows below a cut) - q·n by q or by 1 - q.
    """

    def scores(places: Ints, cuts: Ints) -> Ints:
        excess = q.denominator * np.searchsorted(places, cuts) - q.numerator * len(places)
        return -np.maximum(np.maximum(excess[:-1], -excess[1:]), 0)

    stretches, bound = [(0, candidates.size)] * len(groups), max(q.numerator, q.denominator - q.numerator)
    for stride in candidates.strides:
        cuts = [np.append(np.arange(start, stop, stride), stop) for start, stop in stretches]
        best = mechanism.choose_each(map(scores, groups, cuts), bound)
        stretches = [(int(each[at]), int(each[at + 1])) for each, at in zip(cuts, best, strict=True)]
    return np.array([start for start, _ in stretches])


def _bracket(noisy: Floats, cuts: Ints, size: int, q: float, price: Price) -> tuple[Ints, Ints, Mask]:
    """The least and greatest place that the noisy counts between the cuts leave possible; and if too few.

    An end moves in only past cuts that all seem clearly on its side of the quantile. So it passes the truth
    only if the one cut next to the truth misleads, which happens at most 1 time in 40.
    """
    # Stretches outside the range are known to be empty, so their noise is left out.
    edges = np.pad(cuts.clip(0, size), ((0, 0), (1, 1)), constant_values=(0, size))
    inside = np.diff(edges) > 0
    below, draws = (noisy * inside).cumsum(axis=1), inside.cumsum(axis=1)
    excess = below - q * below[:, -1:]
    reach = price.reach() * np.sqrt((1 - q) ** 2 * draws + q**2 * (draws[:, -1:] - draws))
    # The q and 1 - q take in both values that an interpolated quantile lies between.
    under = (excess <= -reach - q) | (edges[:, 1:] == 0)
    over = (excess >= reach + 1 - q) | (edges[:, 1:] == size)
    low = np.where(np.logical_and.accumulate(under, axis=1), edges[:, 1:], 0).max(axis=1)
    high = np.where(np.logical_and.accumulate(over[:, ::-1], axis=1), edges[:, :0:-1], size).min(axis=1)
    unknown = too_few(price, below[:, -1], draws[:, -1])
    return np.where(unknown, 0, low), np.where(unknown, size, high) - 1, unknown


def rank_margin(query: Query, price: Price) -> int:
    """About how many rows lie between a quantile and either end of its interval."""
    q = float(query.q)
    draws = len(Candidates.of(query.measured).rungs) / 2
    return math.ceil(price.part(COUNTING).reach() * math.sqrt(draws * (q**2 + (1 - q) ** 2)))


def tops(rows: Rows, query: Query, mechanism: Mechanism) -> Estimate:
    """Chooses k times without replacement. The counts get fresh noise, so winning does not bias them."""
    size = query.labelled[-1].size
    counts = tally(rows.cells(query.labelled), query.cells * size).reshape(query.cells, size)
    choosing = mechanism.part((1 - COUNTING) / query.k)
    chosen = np.zeros((query.cells, query.k), dtype=np.int64)
    # A row adds 0 or 1 to each count. Doubled and centred, that is ±1: twice the signal at one price.
    scores, left = 2 * counts - counts.sum(axis=1, keepdims=True), [list(range(size)) for _ in counts]
    for turn in range(query.k):
        best = choosing.choose_each([each[among] for each, among in zip(scores, left, strict=True)])
        chosen[:, turn] = [among.pop(at) for among, at in zip(left, best, strict=True)]
    counting = mechanism.part(COUNTING)
    noisy = counting.add_noise(np.take_along_axis(counts, chosen, axis=1))
    order = np.argsort(-noisy, axis=1, kind="stable")
    found = around_counts(np.take_along_axis(noisy, order, axis=1).ravel(), counting)
    return Estimate(found.value, found.low, found.high, np.take_along_axis(chosen, order, axis=1).ravel())
