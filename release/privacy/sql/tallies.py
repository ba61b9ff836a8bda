"""Where each row is a unit, a million rows come down to a few thousand weighted ones before any scaling.

A row shares its weight of 1 between the two points of the ladder around its amount, so that their weighted
mean is the amount. Every radius is such a point, so scaling the points gives what scaling the rows would.
"""

import math

import numpy as np
import polars as pl

from release.privacy.domain import Ints
from release.privacy.sql import radius
from release.privacy.sql.measures import Measure, Statistic
from release.privacy.sql.passes import PIECE, Contributions, Pass
from release.privacy.sql.radius import STEPS

_POINTS = 2 * radius.RUNGS + 1
_MOST_ENTRIES = 200_000


def entries(source: Pass, measures: tuple[Measure, ...]) -> int | None:
    """How many a chain would come down to. None if it cannot, or would gain nothing."""
    *first, last = measures
    is_amount = last.statistic is Statistic.SUM and not last.is_signed
    counts = first if is_amount else measures
    if not source.rows.relation.alone or any(each.statistic is not Statistic.COUNT for each in counts):
        return None
    size = math.prod(source.shape) * (len(counts) + 1) * (_POINTS if is_amount else 1)
    return size if size <= min(_MOST_ENTRIES, source.entries / 4) else None


def tallied(source: Pass, rows: pl.DataFrame, measures: tuple[Measure, ...]) -> Contributions:
    """`rows` are what the pass fetched."""
    amount = measures[-1] if measures[-1].statistic is Statistic.SUM else None
    counts = [each for each in measures if each is not amount]
    rungs = radius.ladder(amount.bound if amount else 1, whole=False)
    shape = (math.prod(source.shape) + 1, len(counts) + 1, _POINTS if amount else 1)
    whole, above = np.zeros((2, math.prod(shape)), dtype=np.int64)
    for piece in rows.iter_slices(2 * PIECE):
        places = source.cells(piece) * shape[1]
        # Those of a chain count ever fewer rows, so their sum says which of them count this one.
        for each in counts:
            places += 1 if each.term.is_constant else _passes(source.column(piece, each))
        if amount:
            bits = _bits(source.column(piece, amount).to_numpy(), rungs[0], rungs[-1])
            places *= _POINTS
            places += bits >> 51
            np.add.at(above, places, (bits >> 19) & (STEPS - 1))
        np.add.at(whole, places, STEPS)
    weights = whole - above + np.roll(above, 1)
    cells, levels, points = np.indices((shape[0] - 1, *shape[1:])).reshape(3, -1)
    values = {each.key: (levels > place).astype(np.float64) for place, each in enumerate(counts)}
    if amount:
        values[amount.key] = np.concatenate([[0], np.outer(rungs, [1, 1.5]).ravel()])[points]
    return Contributions(cells, values, None, weights=weights[-len(cells) :])


def _passes(tests: pl.Series) -> np.ndarray:
    return (tests.fill_null(False) if tests.has_nulls() else tests).to_numpy()


def _bits(values: np.ndarray, least: float, most: float) -> Ints:
    """The top ones number the point below a value, and the rest give its part of the way to the next."""
    start = np.float64(0.75)
    # fmax also takes the place of a blank.
    return np.minimum(np.fmax(values / least, start), most / least).view(np.int64) - start.view(np.int64)
