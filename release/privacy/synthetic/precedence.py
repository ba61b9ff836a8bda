"""Which columns are never below others: as the schema declares, and as noisy counts show of dates."""

import itertools
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from release.privacy.synthetic.bins import Binning, View
from release.privacy.synthetic.curator import Curator, Measurement
from release.privacy.synthetic.planning import SyntheticPlan
from release.tables.schema import Kind

# Rows out of order count as none within this many deviations, and this share of the rows at most.
_DOUBT = 3
_MOST_EXCEPTIONS = 0.02
_LEAST_SHARE, _MOST_SHARE = Fraction(1, 100), Fraction(8, 100)


def orders(curator: Curator, plan: SyntheticPlan, size: int) -> tuple[tuple[int, int], ...]:
    """Dates are compared only where a small share of the budget can tell."""
    found = list(plan.rules.orders)
    dates = [
        column for column, each in enumerate(plan.lattices) if each.field.kind is Kind.DATE and each.size > 1
    ]
    pairs = [
        pair for pair in itertools.combinations(dates, 2) if pair not in found and pair[::-1] not in found
    ]
    share = max(
        curator.share_for(_MOST_EXCEPTIONS * size / _DOUBT, curator.deviation),
        _LEAST_SHARE / max(len(pairs), 1),
    )
    if share * len(pairs) <= _MOST_SHARE:
        doubt = _DOUBT * curator.deviation(share)
        for pair in pairs:
            below, above = curator.precedence(*pair, share)
            if min(below, above) < doubt and max(below, above) > size / 4:
                found.append(pair if below > above else (pair[1], pair[0]))
    return tuple(sorted(found, key=lambda pair: sum(upper == pair[1] for _, upper in found)))


def emptied(plan: SyntheticPlan, binnings: Sequence[Binning], lower: int, upper: int) -> Measurement:
    """As if a table had found no row in the pairs of bins that are wholly out of order, and read no more."""
    ends = []
    for column, sign in ((lower, 1), (upper, -1)):
        binning = binnings[column]
        points = binning.starts if sign > 0 else np.append(binning.starts[1:] - 1, binning.starts[-1])
        values = np.nan_to_num(sign * plan.lattices[column].values(points), nan=-np.inf)
        ends.append(np.full(binning.sizes[0], np.inf))
        np.minimum.at(ends[-1], binning.bin_of_cell, np.where(binning.cell_shares > 0, values, np.inf))
    empty = ends[0][:, None] > -ends[1]
    return Measurement((View(lower, 0), View(upper, 0)), np.zeros(empty.shape), np.where(empty, 1, 1e18))
