"""From noisy counts to shares, without the specks that noise leaves in empty cells."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import isotonic_regression

from release.privacy.accountant import Price
from release.privacy.domain import Floats
from release.privacy.synthetic.histograms import Histogram
from release.privacy.synthetic.lattice import Lattice

# The chance that noise alone makes some empty cell of a column look occupied.
_FALSE_CELL = 0.1
_LEAST_COUNT = 1e-3


def cell_shares(histogram: Histogram, lattice: Lattice, size: float, price: Price) -> Floats:
    counts, deviations = histogram.counts, np.sqrt(histogram.variances)
    widths = np.diff(histogram.starts).astype(np.float64)
    clear = counts > deviations * price.reach(2 * _FALSE_CELL / len(counts)) / price.deviation()
    if lattice.ordered:
        values = _ordered(counts[:-1], deviations[:-1], widths, clear[:-1])
    else:
        values = np.where(
            clear[:-1], counts[:-1], _pooled(counts[:-1] / deviations[0], price) * deviations[0]
        )
    blank = counts[-1] * (counts[-1] > 1.5 * deviations[-1])
    cleaned = np.append(values, blank)
    # The rows that are unaccounted for are likelier in the faint cells than in the clear ones.
    faint = cleaned[~clear].sum()
    if faint > 0 and clear.any():
        doubt, other_doubt = histogram.variances[~clear].sum(), histogram.variances[clear].sum()
        wanted = faint + (size - cleaned.sum()) * doubt / (doubt + other_doubt)
        cleaned[~clear] *= np.clip(wanted / faint, 0.25, 2)
    cleaned[cleaned < _LEAST_COUNT] = 0
    if lattice.field.required:
        cleaned[-1] = 0
    if not cleaned.any():
        cleaned[:-1] = widths
    return cleaned / cleaned.sum()


def _ordered(counts: Floats, deviations: Floats, widths: Floats, clear: np.ndarray) -> Floats:
    """Clear cells stand. Between them, density is taken to fall with the distance from the nearest."""
    anchors = np.flatnonzero(clear)
    if not anchors.size:
        anchors = np.array([np.convolve(counts, [1, 2, 1])[1:-1].argmax()])
    cleaned = np.maximum(_smoothed(counts, deviations, widths), 0)
    middles = (anchors[:-1] + anchors[1:] + 1) // 2
    for anchor, first, past in zip(anchors, [0, *middles], [*middles, len(counts)], strict=True):
        for slope in (np.arange(anchor + 1, past), np.arange(anchor - 1, first - 1, -1)):
            if slope.size:
                cleaned[slope] = _falling(counts[slope], deviations[slope], widths[slope])
    return cleaned


def _smoothed(counts: Floats, deviations: Floats, widths: Floats) -> Floats:
    """Moves each count toward its neighbours, as far as noise explains the roughness there. Spikes stay."""
    if len(counts) < 8:
        return counts
    density, doubt = counts / widths, (deviations / widths) ** 2
    bends = (density[1:-1] - (density[:-2] + density[2:]) / 2) * widths[1:-1]
    by_noise = (doubt[1:-1] + (doubt[:-2] + doubt[2:]) / 4) * widths[1:-1] ** 2
    roughness = uniform_filter1d(bends**2 / by_noise, 7)
    moves = bends * deviations[1:-1] ** 2 / by_noise / np.maximum(roughness, 1) * 0.8
    return counts - np.pad(moves, 1)


def _falling(counts: Floats, deviations: Floats, widths: Floats) -> Floats:
    # Weights by width make each pooled stretch keep its total.
    fit = isotonic_regression(counts / widths, weights=widths, increasing=False)
    heads = fit.blocks[:-1]
    real = np.add.reduceat(counts, heads) > np.sqrt(np.add.reduceat(deviations**2, heads))
    return np.asarray(np.maximum(fit.x, 0) * widths * np.repeat(real, np.diff(fit.blocks)))


def _pooled(scores: Floats, price: Price) -> Floats:
    """Posterior means, in deviations, under the spread of true counts that best explains all the cells."""
    grid = np.linspace(0, 12, 49)
    gaps = np.clip(scores, -6, 12)[:, None] - grid
    likelihood = np.exp(-(gaps**2) / 2 if price.concentrated else -np.sqrt(2) * abs(gaps))
    prior = 1 / (grid + 0.25)
    # Few cells say little about the spread, so they move it little from where it starts.
    for _ in range(min(len(scores), 300)):
        prior *= (1 / (likelihood @ prior)) @ likelihood / len(scores)
    return np.asarray(likelihood @ (prior * grid) / (likelihood @ prior))
