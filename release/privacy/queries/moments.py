"""Means and variances.

A value lies a share t of the way up its range. For a mean, each row splits one unit of weight into t and
1 - t; for a variance, into t², 2t(1 - t) and (1 - t)². The parts are whole steps that add up to one unit, so
one draw of noise at that sensitivity gives the count and the sums together.
"""

import math
from collections.abc import Callable

import numpy as np

from release.privacy import domain
from release.privacy.accountant import Mechanism, Price
from release.privacy.domain import Floats, Ints
from release.privacy.queries.bounding import Rows
from release.privacy.queries.query import Query
from release.privacy.queries.totals import Estimate, add_up, tally, too_few

UNIT = 2**32
# The 5% by which a variance's interval may miss: for the mean that it is taken about, and for the rest.
_CENTRE_RISK, _SPREAD_RISK = 0.005, 0.045
MOST_VARIANCE = 0.25


def _steps(shares: Floats) -> Ints:
    scaled = shares * UNIT
    return np.rint(scaled, out=scaled).clip(0, UNIT, out=scaled).astype(np.int64)


def _weigh(rows: Rows, query: Query, split: Callable[[Floats], list[Ints]], mechanism: Mechanism) -> Floats:
    """Each cell's noisy weight in each part that `split` makes of a share, and in the rest of the unit."""
    blocks = []
    for cells, values in rows.measured(query):
        values -= domain.bounds(query.measured)[0]
        values /= domain.width(query.measured) or 1
        sums = [add_up(cells, part, query.cells) for part in split(values)]
        blocks.append([*sums, tally(cells, query.cells) * UNIT - sum(sums)])
    return mechanism.add_noise(np.sum(blocks, axis=0), UNIT) / UNIT


def _squared_and_mixed(shares: Floats) -> list[Ints]:
    squares = _steps(shares**2)
    return [squares, np.minimum(_steps(2 * shares * (1 - shares)), UNIT - squares)]


def means(rows: Rows, query: Query, mechanism: Mechanism) -> Estimate:
    """The true weights lie on a line through the origin, whose angle gives the mean.

    The interval holds every mean whose line passes within reach of the noisy weights.
    """
    upper, lower = _weigh(rows, query, lambda shares: [_steps(shares)], mechanism)
    reach, length = mechanism.reach(), np.hypot(upper, lower)
    spread = np.arcsin(reach / np.maximum(length, reach))
    from_middle = np.arctan2(upper - lower, upper + lower)
    # Lines run both ways, so weights near or behind the origin rule nothing out.
    unknown = (length <= reach) | (np.abs(from_middle) + spread >= 3 * math.pi / 4)
    angle = np.where(upper + lower > 0, from_middle, 0).clip(-math.pi / 4, math.pi / 4)
    unknown |= too_few(mechanism, upper + lower, 2)
    value, low, high = (
        (1 + np.tan((angle + turn).clip(-math.pi / 4, math.pi / 4))) / 2 for turn in (0, -spread, spread)
    )
    low, high = np.where(unknown, 0, low - 1 / UNIT), np.where(unknown, 1, high + 1 / UNIT)
    least, most = domain.bounds(query.measured)
    value, low, high = ((least + share * (most - least)).clip(least, most) for share in (value, low, high))
    return Estimate(value, low, high, unknown=unknown)


def mean_margin(query: Query, price: Price, size: float) -> float:
    return domain.width(query.measured) * (0.5 if too_few(price, size, 2) else price.reach() / size)


def variances(rows: Rows, query: Query, mechanism: Mechanism) -> Estimate:
    upper, middle, lower = _weigh(rows, query, _squared_and_mixed, mechanism)
    size = np.maximum(upper + middle + lower, 1 / UNIT)
    mean = (upper + middle / 2) / size
    variance = upper / size - mean**2
    low, high = _variance_interval(mean, variance, size, mechanism)
    unknown = too_few(mechanism, size, 3)
    value = variance.clip(0, MOST_VARIANCE)
    low = np.where(unknown, 0, np.minimum(low, value))
    high = np.where(unknown, MOST_VARIANCE, np.maximum(high, value))
    square = domain.width(query.measured) ** 2
    return Estimate(value * square, low * square, high * square, unknown=unknown)


def _variance_interval(mean: Floats, variance: Floats, size: Floats, price: Price) -> tuple[Floats, Floats]:
    """For the true mean μ and variance v, the sum of (t - μ)² - v over the rows is 0.

    From the noisy weights it is size·(variance + (mean - μ)² - v), which is therefore noise alone, weighted
    by (1 - μ)² - v, -μ(1 - μ) - v and μ² - v. Each round bounds those weights by the last round's interval.
    """
    drift = price.reach(_CENTRE_RISK) * math.sqrt(1.25) / size
    least, most = (mean - drift).clip(0, 1), (mean + drift).clip(0, 1)
    central = np.clip(0.5, least, most)
    low, high = np.zeros_like(mean), np.full_like(mean, MOST_VARIANCE)
    for _ in range(4):
        upper = np.maximum((1 - least) ** 2 - low, high - (1 - most) ** 2)
        lower = np.maximum(most**2 - low, high - least**2)
        length = np.sqrt(upper**2 + (central * (1 - central) + high) ** 2 + lower**2)
        error = price.reach(_SPREAD_RISK) * length / size + 2 / UNIT
        low, high = (end.clip(0, MOST_VARIANCE) for end in (variance - error, variance + drift**2 + error))
    return low, high


def variance_margin(query: Query, price: Price, size: float) -> float:
    """For values spread evenly over the range."""
    if too_few(price, size, 3):
        return MOST_VARIANCE / 2 * domain.width(query.measured) ** 2
    low, high = _variance_interval(np.array(0.5), np.array(1 / 12), np.array(size), price)
    return float(high - low) / 2 * domain.width(query.measured) ** 2
