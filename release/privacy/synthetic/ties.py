"""Columns that another column settles, as a city settles its province.

In a mixture, each class could then hold only one city. So such a column leaves the model, and is read from
the other's value once that is drawn. Its relations need no budget of their own.
"""

import itertools
from fractions import Fraction

import numpy as np

from release.privacy.synthetic.bins import View
from release.privacy.synthetic.curator import Candidate, Curator, Measurement
from release.privacy.synthetic.margins import Margins, Tie

# A tie explains this share of the rows, give or take noise, and at least the second share.
_SETTLED, _NEARLY_SETTLED = 0.99, 0.95
# A count is clear of noise at this many deviations.
_CLEAR = 4
# Of a column whose commonest value holds more than this, there is little to settle.
_MOST_COMMON = 0.7
# What a pair scores for the rows that are not of the commonest value, beside 1 for each row that it misses.
_GAIN = 0.1
_MOST_CELLS = 20_000


def find(
    curator: Curator, found: Margins, choosing: Fraction, share: Fraction, most: int
) -> tuple[list[Tie], list[Measurement]]:
    """Tries the likeliest pair until one fails, up to `most` times. The failed table serves the model."""
    ties: list[Tie] = []
    tables: list[Measurement] = []
    deviation, columns = (
        curator.deviation(share),
        [each for each in found.varying if each != curator.thinning],
    )
    candidates = [
        _candidate(curator, found, source, column)
        for source, column in itertools.permutations(columns, 2)
        if _can_tell(found, source, column, deviation)
    ]
    while candidates and len(tables) == len(ties) < most:
        tables.append(curator.measure(curator.most_settled(candidates, choosing).views, share))
        if tie := _tie(found, tables[-1], deviation):
            ties.append(tie)
            candidates = [
                each
                for each in candidates
                if each.views[0].column != tie.column and each.views[1].column not in (tie.source, tie.column)
            ]
    return ties, tables


def _can_tell(found: Margins, source: int, column: int, deviation: float) -> bool:
    sources, shares = found.binnings[source].shares, found.binnings[column].shares
    return bool(
        sources.size * shares.size <= _MOST_CELLS
        and sources.max() - 0.05 < shares.max() < _MOST_COMMON
        and sources[sources * found.size > _CLEAR * deviation].sum() > _NEARLY_SETTLED
    )


def _candidate(curator: Curator, found: Margins, source: int, column: int) -> Candidate:
    # Where each settles the other, a category is the better one to keep.
    gain = _GAIN * (1 - found.binnings[column].shares.max()) / (1 + curator.plan.lattices[source].ordered / 4)
    return Candidate((View(source, 0), View(column, 0)), 1, found.size * (1 - gain))


def _tie(found: Margins, table: Measurement, deviation: float) -> Tie | None:
    source, column = (view.column for view in table.views)
    clear = np.where(table.counts > _CLEAR * deviation, table.counts, 0)
    doubt = 2 * deviation * len(clear) ** 0.5
    if clear.max(axis=1).sum() < max(_SETTLED * found.size - doubt, _NEARLY_SETTLED * found.size):
        return None
    # A value too rare to show its own gets what the others leave unexplained.
    shares = found.binnings[column].shares
    unexplained = np.maximum(shares - clear.sum(axis=0) / found.size, 0) + 1e-3 * shares
    chances = np.where(clear.any(axis=1, keepdims=True), clear, unexplained)
    return Tie(source, column, (chances / chances.sum(axis=1, keepdims=True)).astype(np.float32))
