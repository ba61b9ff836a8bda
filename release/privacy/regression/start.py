"""Where each column lies and how far it spreads, however loose its bounds: a frame for the first step.

The one charged draw is a histogram of each column. Rows made up from those give the frame.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from release.privacy import domain, filters
from release.privacy.accountant import Mechanism
from release.privacy.domain import Floats
from release.privacy.regression import formula, units
from release.privacy.regression.terms import Model, Shape, Term, Values
from release.privacy.regression.units import Units
from release.tables.schema import Field, Kind

_EVEN_BINS, _HALVINGS = 8, 24
_MADE_UP, _FORCED = 4000, 50
# Noise alone stands this high in a bin, and beside a bin that counts, once in so many times.
_CHANCE, _NEARBY_CHANCE = 2e-4, 0.1


@dataclass(frozen=True)
class Start:
    units: float
    # Takes a row of the design to coordinates that are about uncorrelated, with a mean square of 1.
    frame: Floats
    # The design of the made-up rows, scaled so that their products add up to the mean ones.
    usual: Floats
    # Rows that make a rare category seem commoner. A frame that stretched it out to a mean square of 1
    # would make its few units so long that they set the radius for all.
    ballast: Floats
    # Of the outcome. The deviation is 0 if it cannot be seen to vary.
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
    edges = np.unique((np.ceil(edges) if domain.is_whole(field) else edges).clip(low, high))
    return edges if len(edges) > 1 else edges.repeat(2)


def _believed(counts: Floats, clear: float, likely: float) -> Floats:
    """A stray bin far from the rest would set the scale, so only those that noise cannot explain count."""
    kept = ndimage.binary_propagation(counts > clear, mask=counts > likely)
    if not kept.any():
        kept[counts.argmax()] = True
    if kept.sum() == 1 and len(counts) > 1:
        # Nearly all are zero, say. The rest give the scale, and are likeliest where three bins hold most.
        others = ndimage.uniform_filter1d(np.where(kept, 0, counts), 3, mode="constant")
        kept[np.where(kept, -np.inf, others).argmax()] = True
    return np.where(kept, counts.clip(likely), 0)


def _has_tail(counts: Floats, deviation: float) -> bool:
    """Whether some run of bins holds anyone, beside the fullest."""
    others = np.delete(counts, counts.argmax())
    runs = (np.convolve(others, np.ones(size)).max() / math.sqrt(size) for size in (2, 4, 8))
    return others.size > 0 and bool(max(runs) > 2.5 * deviation)


def _made_up(field: Field, edges: Floats, weights: Floats, size: int) -> Floats:
    random = np.random.default_rng()
    # Evenly spaced and then shuffled, so that a small bin gets its share.
    places = np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(size) + 0.5) / size)
    cells = edges[places] + random.random(size) * np.diff(edges)[places]
    return random.permutation(np.floor(cells) if field.kind is not Kind.NUMBER else cells)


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
    return np.linalg.qr(_finite(np.concatenate(parts)), mode="r")


def _finite(rows: Floats) -> Floats:
    return np.where(np.isfinite(rows).all(axis=1, keepdims=True), rows, 0)


def _frame(rows: Floats) -> Floats:
    sizes = np.linalg.norm(rows, axis=0)
    sizes[sizes == 0] = 1
    _, spreads, axes = np.linalg.svd(rows / sizes, full_matrices=False)
    return (axes.T / spreads.clip(1e-7)) @ axes / sizes[:, None]


def start(model: Model, rows: Units, mechanism: Mechanism) -> Start:
    edges = {field: _edges(field, model.where) for field in model.fields}
    bins = [np.searchsorted(each[1:-1], rows.values[field.name], "right") for field, each in edges.items()]
    histograms = units.noisy_histograms(rows, bins, [len(each) - 1 for each in edges.values()], mechanism)
    bound = units.histogram_bound(len(edges), mechanism)
    clear, likely = (bound * mechanism.reach(chance) for chance in (_CHANCE, _NEARBY_CHANCE))
    values, totals = {}, []
    for (field, cuts), counts in zip(edges.items(), histograms, strict=True):
        weights = _believed(counts, clear, likely)
        values[field.name] = _made_up(field, cuts, weights, _MADE_UP)
        totals.append(weights.sum())
    outcome = model.outcome.of(values)
    outcome = outcome[np.isfinite(outcome)]
    mean, deviation = (float(outcome.mean()), float(outcome.std())) if outcome.size else (0, 1)
    usual, ballast = _finite(model.design(values)[0] / math.sqrt(_MADE_UP)), _ballast(model, values)
    is_flat = (histograms[0] > clear).sum() < 2 and not _has_tail(histograms[0], mechanism.deviation(bound))
    frame = _frame(np.concatenate([usual, ballast]))
    return Start(max(*totals, 1), frame, usual, ballast, mean, 0 if is_flat else deviation)
