"""The shape of a number where cells are too faint or too wide to show it.

Under loose bounds, a few rows of noise in a far cell outweigh the whole column. So past the last cell that
surely holds somebody, counts come from a generalized Pareto tail that is fitted to the noisy ones.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from release.privacy.accountant import Price
from release.privacy.domain import Floats, Ints
from release.privacy.synthetic.histograms import Histogram

# The chance that noise alone makes some far cell of a column look sure.
_FALSE_CELL = 1e-3
_WINDOWS = (1, 2, 4, 8, 16, 32)
# A tail is fitted where its noise could move the total by this share.
_HARM = 0.01
_SHAPES = np.array([-0.5, -0.2, 0.05, 0.25, 0.45, 0.7])
# By how much a true count may miss a smooth tail.
_MISFIT = 0.2
# A tail ends where fewer rows than this lie beyond.
_LAST_ROWS = 0.3
_FINE_RATIO = 1.25


class _Cells(NamedTuple):
    edges: Ints
    noisy: Floats
    variances: Floats
    counts: Floats

    @property
    def mirrored(self) -> "_Cells":
        return _Cells(1 - self.edges[::-1], self.noisy[::-1], self.variances[::-1], self.counts[::-1])

    @property
    def middles(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:] - 1) / 2


def shaped(noisy: Histogram, counts: Floats, price: Price) -> Histogram:
    """The denoised `counts`, on finer cells where the shape calls for them."""
    cells = _Cells(noisy.starts, noisy.counts[:-1], noisy.variances[:-1], counts[:-1])
    if cells.counts.any():
        first, last = len(cells.noisy) - 1 - _last_sure(cells.mirrored, price), _last_sure(cells, price)
        first, last = sorted((first, last))
        core = np.maximum(cells.counts[first : last + 1], 1e-9)
        median = cells.middles[first + np.searchsorted(core.cumsum(), core.sum() / 2)]
        total = float(core @ abs(cells.middles[first : last + 1]))
        cells = _with_tail(cells, last, median, total).mirrored
        cells = _with_tail(cells, len(cells.noisy) - 1 - first, -median, total)
        cells = _sloped(_sloped(cells).mirrored)
    found = np.append(cells.counts, counts[-1])
    if not found.any():
        return Histogram(noisy.starts, counts, noisy.variances)
    found *= counts.sum() / found.sum()
    return Histogram(cells.edges, found, np.append(cells.variances, noisy.variances[-1]))


def _last_sure(cells: _Cells, price: Price) -> int:
    """The last cell from which a run stands clear of the noise. Failing that, the likeliest cell."""
    risk = 2 * _FALSE_CELL / len(cells.noisy)
    alone, normal = price.reach(risk) / price.deviation(), -special.ndtri(risk / 2)
    sure = np.zeros(len(cells.noisy), dtype=np.bool_)
    for length in _WINDOWS:
        sums, doubts = (np.convolve(each, np.ones(length))[length - 1 :] for each in cells[1:3])
        sure |= sums > np.sqrt(doubts) * (normal + (alone - normal) / length**0.5)
    return int(np.flatnonzero(sure)[-1] if sure.any() else (cells.noisy / np.sqrt(cells.variances)).argmax())


def _with_tail(cells: _Cells, last: int, median: float, total: float) -> _Cells:
    edges, noisy, variances, counts = cells
    reach = cells.middles[last + 1 :] - cells.middles[last]
    if np.sqrt(variances[last + 1 :] @ reach**2) <= _HARM * total:
        return cells
    # The fit starts further in, so that the tail carries on from the cells before it.
    first = last
    while first and edges[first - 1] > median and noisy[first : last + 1].sum() < 4 * abs(noisy[last]):
        first -= 1
    first += edges[first] <= median and edges[first + 1] - edges[first] == 1
    start = max(first, last + (noisy[last] > 4 * np.sqrt(variances[last])))
    spread = max(edges[first] - median, (edges[first + 1] - edges[first]) / 3, 1)
    steps = _FINE_RATIO ** np.arange(-4, np.log((edges[-1] - edges[start]) / spread) / np.log(_FINE_RATIO))
    fine = np.union1d(edges[start:], edges[start] + (spread * steps).astype(np.int64))
    fine = fine[fine <= edges[-1]]
    beyond = _fitted(
        edges[first:] - edges[first], noisy[first:], variances[first:], spread, fine - edges[first]
    )
    beyond[beyond < _LAST_ROWS] = 0
    tail = np.maximum(-np.diff(beyond), 0)
    doubts = tail * min(0.5 * beyond[0], 2 * variances[start] / max(beyond[0], 1)) + 1e-6
    kept = zip((edges, noisy, variances, counts), (fine, tail, doubts, tail), strict=True)
    return _Cells(*(np.concatenate([old[:start], new]) for old, new in kept))


def _fitted(edges: Ints, noisy: Floats, variances: Floats, spread: float, wanted: Ints) -> Floats:
    """The posterior median of the rows beyond each of `wanted`. All count from the tail's start."""
    shapes, scales = (
        each.reshape(-1, 1) for each in np.meshgrid(_SHAPES, np.geomspace(spread / 30, 2 * edges[-1], 64))
    )

    def survival(points: Ints) -> Floats:
        return np.asarray(np.maximum(1 + shapes * points / scales, 0) ** (-1 / shapes))

    shares = -np.diff(survival(edges))
    precisions = 1 / (variances + (_MISFIT * noisy) ** 2 * (noisy > 3 * np.sqrt(variances)))
    sizes = np.geomspace(0.5, 2 * max(noisy.max(), noisy.sum(), 1), 48)
    fits = np.outer(shares @ (noisy * precisions), sizes) - np.outer(shares**2 @ precisions, sizes**2 / 2)
    fits -= 2 * np.log1p(np.log(scales / spread) ** 2 / 4)
    chances = np.exp(fits - fits.max()).cumsum()
    tails, size = np.divmod(np.searchsorted(chances, np.linspace(0.005, 0.995, 99) * chances[-1]), len(sizes))
    beyond = survival(wanted)[tails] * sizes[size, None]
    return np.asarray(np.median(beyond - beyond[:, -1:], axis=0))


def _sloped(cells: _Cells) -> _Cells:
    """Above zero, a wide cell between a denser and a thinner one is split along a power law."""
    edges, widths = cells.edges, np.diff(cells.edges)
    spans = np.flatnonzero((edges[:-1] > 0) & (widths > 1))
    places = (np.log(np.maximum(edges[spans], edges[spans + 1] / 20)) + np.log(edges[spans + 1])) / 2
    falls = np.clip(
        -np.diff(np.log(cells.counts[spans] / widths[spans] + 1e-300)) / np.diff(places).clip(1e-9), 0, 4
    )
    parts = [(edges[cell : cell + 1], np.ones(1)) for cell in range(len(widths))]
    for cell, before, after in zip(spans[1:], falls, [*falls[1:], *falls[-1:]], strict=True):
        start, stop = edges[cell : cell + 2]
        if cells.counts[cell] and min(before, after) > 0.15 and 1.4 < stop / start <= 20:
            cuts = np.geomspace(start, stop, round(np.log(stop / start) / np.log(_FINE_RATIO)) + 1)[1:-1]
            cuts = np.union1d([start, stop], cuts.astype(np.int64))
            masses = np.diff(cuts) * (cuts[:-1] + cuts[1:]) ** (-2 * before * after / (before + after))
            parts[cell] = cuts[:-1], masses / masses.sum()
    starts, shares = map(np.concatenate, zip(*parts, strict=True))
    parents = np.searchsorted(edges, starts, side="right") - 1
    return _Cells(np.append(starts, edges[-1]), *(each[parents] * shares for each in cells[1:]))
