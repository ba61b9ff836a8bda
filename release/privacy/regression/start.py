"""Where each column lies and how far it spreads, however loose its bounds: a frame for the first step.

It buys a histogram of each column, and a finer one if that is too coarse.
Rows made up from those give the frame.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import ndimage

from release.privacy import domain, filters
from release.privacy.accountant import Accountant, Mechanism, Price
from release.privacy.domain import Floats
from release.privacy.regression import formula, units
from release.privacy.regression.terms import Model, Shape, Term, Values
from release.privacy.regression.units import Units
from release.tables.schema import Field, Kind

_FIRST_SHARE, _SECOND_SHARE = Fraction(7, 100), Fraction(4, 100)
# Units are few if they would fill no more than so many bins clear of the noise.
_FEW, _SECOND_SHARE_OF_FEW = 6, Fraction(14, 100)
_EVEN_BINS, _HALVINGS = 8, 24
_MADE_UP, _FORCED = 4000, 50
# Noise alone stands this high in a bin, and beside a bin that counts, once in so many times.
_CHANCE, _NEARBY_CHANCE = 2e-4, 0.1


@dataclass(frozen=True)
class Start:
    # Of the price, which it took.
    share: Fraction
    # Whether every column was found, and the outcome can be seen to vary.
    is_seen: bool
    units: float
    # Takes a row of the design to coordinates that are about uncorrelated, with a mean square of 1.
    frame: Floats
    # The design of the made-up rows, scaled so that their products add up to the mean ones.
    usual: Floats
    # Rows that make a rare category seem commoner. A frame that stretched it out to a mean square of 1
    # would make its few units so long that they set the radius for all.
    ballast: Floats
    # Of the outcome.
    mean: float
    deviation: float


def _edges(field: Field, where: filters.Where) -> Floats:
    """Even bins, and ever finer ones toward zero or the bound that is nearest to it."""
    if field.kind is Kind.CATEGORY:
        return np.arange(len(field.categories) + 1.0)
    low, high = formula.span(field, where)
    high += domain.is_whole(field)
    near = (high - low) / 2.0 ** np.arange(4, _HALVINGS)
    anchor = min(max(0, low), high)
    edges = np.concatenate([np.linspace(low, high, _EVEN_BINS + 1), anchor - near, [anchor], anchor + near])
    return _rounded(field, edges.clip(low, high))


def _rounded(field: Field, edges: Floats) -> Floats:
    edges = np.unique(np.ceil(edges) if domain.is_whole(field) else edges)
    return edges if len(edges) > 1 else edges.repeat(2)


@dataclass(frozen=True)
class _Histogram:
    field: Field
    edges: Floats
    counts: Floats
    price: Price
    bound: float

    def _above(self, chance: float) -> np.ndarray:
        return self.counts > self.bound * self.price.reach(chance)

    @property
    def clear(self) -> float:
        return self.bound * self.price.reach(_CHANCE)

    @property
    def is_seen(self) -> bool:
        return self.field.kind is Kind.CATEGORY or bool(self._above(_CHANCE).any())

    @property
    def _is_spike(self) -> bool:
        """Whether the one bin that stands clear of the noise is a single value, such as zero."""
        width, whole = np.diff(self.edges)[self.counts.argmax()], self.edges[-1] - self.edges[0]
        is_point = width <= (whole / 2 ** (_HALVINGS - 2) if self.field.kind is Kind.NUMBER else 1)
        return bool(is_point and self._above(_CHANCE).sum() < 2)

    @property
    def is_flat(self) -> bool:
        """Whether no run of bins can be seen to hold anyone, beside a spike."""
        others = np.append(np.delete(self.counts, self.counts.argmax()), 0)
        runs = (np.convolve(others, np.ones(size)).max() / math.sqrt(size) for size in (2, 4, 8))
        return self._is_spike and bool(max(runs) < 2.5 * self.price.deviation(self.bound))

    @cached_property
    def believed(self) -> Floats:
        """A stray bin far from the rest would set the scale, so only what noise cannot explain counts."""
        kept = ndimage.binary_propagation(self._above(_CHANCE), mask=self._above(_NEARBY_CHANCE))
        kept[self.counts.argmax()] = True
        if self._is_spike and kept.sum() == 1:
            # The rest give the scale, and are likeliest where three bins hold most.
            others = ndimage.uniform_filter1d(np.where(kept, 0, self.counts), 3, mode="constant")
            kept[np.where(kept, -np.inf, others).argmax()] = True
        return np.where(kept, self.counts.clip(self.bound * self.price.reach(_NEARBY_CHANCE)), 0)

    @property
    def finer(self) -> Floats | None:
        """Other edges, if nearly all rows lie in one or two wide bins. The same again if none was seen."""
        if not self.is_seen:
            return self.edges
        weights, fullest = self.believed / self.believed.sum(), int(self.counts.argmax())
        held = np.flatnonzero(weights > 0.03)
        low, high = self.edges[min(held, default=fullest)], self.edges[max(held, default=fullest) + 1]
        if (
            self._is_spike
            or np.ptp([*held, fullest]) > 1
            or (self.field.kind is not Kind.NUMBER and high - low < 5)
        ):
            return None
        return _rounded(self.field, np.concatenate([self.edges, np.linspace(low, high, 2 * _EVEN_BINS + 1)]))

    def made_up(self) -> Floats:
        random, weights = np.random.default_rng(), self.believed
        # Evenly spaced and then shuffled, so that a small bin gets its share.
        places = np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(_MADE_UP) + 0.5) / _MADE_UP)
        cells = self.edges[places] + random.random(_MADE_UP) * np.diff(self.edges)[places]
        return random.permutation(cells if self.field.kind is Kind.NUMBER else np.floor(cells))


def _measured(rows: Units, edges: dict[Field, Floats], mechanism: Mechanism) -> dict[Field, _Histogram]:
    bins = [np.searchsorted(each[1:-1], rows.values[field.name], "right") for field, each in edges.items()]
    counts = units.noisy_histograms(rows, bins, [len(each) - 1 for each in edges.values()], mechanism)
    bound = units.histogram_bound(len(edges), mechanism)
    return {
        field: _Histogram(field, edges[field], each, mechanism, bound)
        for field, each in zip(edges, counts, strict=True)
    }


def _tests(column: Term) -> Term:
    return tuple(factor for factor in column if factor.shape is Shape.TEST)


def _ballast(model: Model, values: Values) -> Floats:
    """For each combination of categories, what some rows would add to its own columns if they had it."""
    size = len(model.columns)
    share, parts = min(max(1 / (2 * size), 0.02), 0.1), [np.zeros((size, size))]
    some = {name: cells[:_FORCED] for name, cells in values.items()}
    for tests in dict.fromkeys(filter(None, map(_tests, model.columns))):
        parts.append(part := np.zeros((_FORCED, size)))
        lacking = max(share - np.nan_to_num(np.var(math.prod(test.of(values) for test in tests))), 0)
        for place, column in enumerate(model.columns):
            if _tests(column) == tests:
                part[:, place] = math.prod(factor.of(some) for factor in column if factor not in tests)
        part *= math.sqrt(lacking / _FORCED)
    # A few rows with the same products.
    return np.linalg.qr(_finite(np.concatenate(parts))).R


def _finite(rows: Floats) -> Floats:
    return np.where(np.isfinite(rows).all(axis=1, keepdims=True), rows, 0)


def _frame(rows: Floats) -> Floats:
    sizes = np.linalg.norm(rows, axis=0)
    sizes[sizes == 0] = 1
    _, spreads, axes = np.linalg.svd(rows / sizes, full_matrices=False)
    return (axes.T / spreads.clip(1e-7)) @ axes / sizes[:, None]


def start(model: Model, rows: Units, price: Price, accountant: Accountant) -> Start:
    edges, share = {field: _edges(field, model.where) for field in model.fields}, _FIRST_SHARE
    found = _measured(rows, edges, accountant.at(price.part(share), "start"))
    count = max(1, *(each.believed.sum() for each in found.values()))
    if edges := {field: finer for field, each in found.items() if (finer := each.finer) is not None}:
        second = _SECOND_SHARE if count > _FEW * found[model.outcome.field].clear else _SECOND_SHARE_OF_FEW
        again = _measured(rows, edges, accountant.at(price.part(second), "start"))
        found |= {field: each for field, each in again.items() if each.is_seen}
        share += second
    values = {field.name: each.made_up() for field, each in found.items()}
    outcome = model.outcome.of(values)
    outcome = outcome[np.isfinite(outcome)]
    mean, deviation = (float(outcome.mean()), float(outcome.std())) if outcome.size else (0, 1)
    usual, ballast = _finite(model.design(values)[0] / math.sqrt(_MADE_UP)), _ballast(model, values)
    frame = _frame(np.concatenate([usual, ballast]))
    is_flat = found[model.outcome.field].is_flat and model.outcome.shape is not Shape.TEST
    is_seen = all(each.is_seen for each in found.values()) and not is_flat
    return Start(share, is_seen, count, frame, usual, ballast, mean, deviation or 1)
