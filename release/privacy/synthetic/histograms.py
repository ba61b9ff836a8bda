"""Each column's noisy histogram. Cells come from the schema; crowded ones are split and counted again."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from release.privacy.domain import Floats, Ints
from release.privacy.synthetic.curator import Curator
from release.privacy.synthetic.lattice import Lattice

_MOST_PARTS = 128
_MOST_CELLS = 1500
# A cell should hold about this many deviations of noise.
_CELL_SIGNAL = 3.0


@dataclass(frozen=True)
class Histogram:
    """A cell runs from its start to the next. The last is the blank."""

    starts: Ints
    counts: Floats
    variances: Floats


def passes(lattice: Lattice, signal: float) -> int:
    """How often to count a column, when the rows number `signal` deviations of a single count's noise."""
    if not lattice.ordered or lattice.size <= max(min(4 * signal, _MOST_PARTS), 12):
        return 1
    if lattice.size <= 1000 or signal < 100:
        return 2
    return 3 if signal < 2000 or lattice.size <= 10_000 else 4


def measure(
    curator: Curator, column: int, lattice: Lattice, cuts: Ints, size: float, share: Fraction
) -> Histogram:
    times = passes(lattice, size / curator.deviation(share))
    share /= times
    deviation = curator.deviation(share)
    starts = cuts
    if lattice.ordered:
        parts = lattice.size if times == 1 else min(max(size / deviation / _CELL_SIGNAL, 6), _MOST_PARTS / 2)
        starts = np.union1d(cuts, _first_cuts(lattice, parts))
    found = Histogram(starts, curator.histogram(column, starts, share), np.full(len(starts), deviation**2))
    for _ in range(times - 1):
        starts = _split(found, deviation)
        found = _combine(found, starts, curator.histogram(column, starts, share), deviation**2)
    return found


def recount(curator: Curator, column: int, lattice: Lattice, found: Histogram, share: Fraction) -> Histogram:
    """An amount once more, with crowded cells split, and the others cut at 1, 2 and 5 times powers of ten."""
    deviation = curator.deviation(share)
    steps = np.outer(10 ** np.arange(16), [1, 2, 5, -1, -2, -5]).ravel()
    steps = steps[(steps > lattice.low) & (steps < lattice.high) & (abs(steps) >= _shortest(lattice))]
    starts = np.union1d(_split(found, deviation), steps)
    return _combine(found, starts, curator.histogram(column, starts, share), deviation**2)


def _shortest(lattice: Lattice) -> int:
    """The length of the cell next to zero: 1 in the column's own unit, or less if its range is short."""
    return int(10 ** max(min(lattice.places, math.floor(math.log10(lattice.size)) - 3), 1))


def _round_cuts(start: int, stop: int, parts: float) -> Ints:
    """Multiples of the shortest round length that makes at most about `parts` parts."""
    least = max((stop - start) / parts, 1)
    power = 10 ** math.floor(math.log10(least))
    length = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return np.arange(-(-start // length) * length, stop, length)


def _first_cuts(lattice: Lattice, parts: float) -> Ints:
    """Even cells, ever shorter ones toward zero where loose bounds leave the values, and likely spikes."""
    even = _round_cuts(lattice.low, lattice.missing, parts)
    anchor = min(max(0, lattice.low), lattice.high)
    spikes = [anchor, anchor + 1]
    if parts >= 16:
        spikes += [lattice.low + 1, lattice.high]
    length = lattice.size / parts
    top = math.floor(math.log10(max(length, 1)))
    depth = 10 if lattice.quantity else 2
    near = [10**power for power in range(max(top - depth + 1, 1), top + 1) if 10**power >= _shortest(lattice)]
    cuts = np.array([*even, *spikes, *(anchor + side * step for step in near for side in (-1, 1))], np.int64)
    return cuts[(cuts >= lattice.low) & (cuts <= lattice.high)]


def _split(found: Histogram, deviation: float) -> Ints:
    """A crowded cell's first value gets a cell of its own, because spikes sit at round values."""
    crowding = np.maximum(found.counts[:-1], 0) / (_CELL_SIGNAL * deviation) * (np.diff(found.starts) > 1)
    crowding *= min(1, _MOST_CELLS / 3 / max(crowding.sum(), 1))
    density = found.counts[:-1] / np.diff(found.starts)
    around = np.pad(density, 1)
    # A cell far denser than its neighbours may hide a spike at any value, so it is split as far as can be.
    peaked = (density > 4 * np.maximum(around[:-2], around[2:])) & (crowding >= 5)
    cuts = [found.starts]
    for cell in np.flatnonzero(crowding >= 1.5):
        start, stop = map(int, found.starts[cell : cell + 2])
        parts = _MOST_PARTS if peaked[cell] else min(max(2 * crowding[cell], 5), _MOST_PARTS)
        cuts += [_round_cuts(start, stop, parts), np.array([start + 1])]
    return np.unique(np.concatenate(cuts))


def _combine(before: Histogram, starts: Ints, counts: Floats, variance: float) -> Histogram:
    """Joins two passes by least squares, and undoes each split that found nothing but an even spread."""
    parent = np.searchsorted(before.starts, starts, side="right") - 1
    parts = np.bincount(parent)
    gain = variance / (before.variances + parts * variance)
    counts = counts + ((before.counts - np.bincount(parent, counts)) * gain)[parent]
    totals, total_variances = np.bincount(parent, counts), before.variances * parts * gain

    widths = np.append(np.diff(starts), 1)
    even = totals[parent] * widths / np.bincount(parent, widths)[parent]
    surprise = np.bincount(parent, (counts - even) ** 2) / variance
    whole = (surprise <= parts + 2 * np.sqrt(2 * parts))[parent]
    # Nor is a first value that stands out no more than noise a spike.
    first = np.append(True, np.diff(parent) > 0)
    plain = first & (widths == 1) & (counts - even < 3 * math.sqrt(variance))
    kept = first | ~(whole | (np.roll(plain, 1) & (widths > 1)))
    heads = np.flatnonzero(kept)
    variances = np.where(whole, (total_variances / parts)[parent], variance * (1 - gain[parent]))
    return Histogram(starts[kept], np.add.reduceat(counts, heads), np.add.reduceat(variances, heads))
