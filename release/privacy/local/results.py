"""From sums to estimates for those who responded, with 95% intervals.

Each ε's group is read alone and weighted by its size. Weighting by precision would give less variance, but
would count the cautious for less, and they may well answer differently.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

import numpy as np

from release.privacy.domain import Floats, Ints
from release.privacy.local.accuracy import REACH
from release.privacy.local.design import Design
from release.privacy.local.protocol import Means, Oracle, Protocol, Reading
from release.privacy.local.questions import Kind, Question
from release.privacy.local.shist import SuccinctHistogram
from release.privacy.local.tallies import Sums

# A decoded text is shown once its share stands this many deviations above nothing.
_CONFIRMED = 3.5
# A mean among those who have a key is told once their share stands this many above nothing.
_HELD = 3


class Measure(StrEnum):
    SHARE = "share"
    # Over all respondents; for a key, counting 0 for those without it.
    MEAN = "mean"
    # Over those who hold the key. A ratio of two estimates, and so not quite unbiased.
    HOLDERS_MEAN = "holders_mean"


@dataclass(frozen=True)
class Estimate:
    option: str
    measure: Measure
    value: float
    low: float
    high: float
    # The nearest figures that could be true together.
    consistent: float


@dataclass(frozen=True)
class _Group:
    respondents: int
    protocol: Protocol
    tally: Ints
    count: int


def project(shares: Floats, total: float, *, exactly: bool) -> Floats:
    """The nearest shares from 0 to 1 that add up to `total`, or to no more: all are shifted alike."""
    if not exactly and shares.clip(0, 1).sum() <= total:
        return shares.clip(0, 1)
    low, high = shares.min() - 1, shares.max()
    for _ in range(100):
        shift = (low + high) / 2
        low, high = (shift, high) if (shares - shift).clip(0, 1).sum() > total else (low, shift)
    return (shares - high).clip(0, 1)


def ratio(top: float, bottom: float, variances: tuple[float, float], covariance: float) -> Floats:
    """A ratio from -1 to 1, and Fieller's interval: all of that range while `bottom` could be nothing."""
    value, a = top / bottom if bottom > 0 else 0, bottom**2 - REACH**2 * variances[1]
    if a <= 0 or bottom <= 0:
        return np.array([value, -1, 1]).clip(-1, 1)
    b, c = top * bottom - REACH**2 * covariance, top**2 - REACH**2 * variances[0]
    reach = math.sqrt(max(0, b**2 - a * c))
    return np.array([value, min(value, (b - reach) / a), max(value, (b + reach) / a)]).clip(-1, 1)


def span(question: Question, measure: str) -> tuple[float, float]:
    """Where the true figure must lie."""
    if measure == Measure.SHARE:
        return 0, 1
    if measure == Measure.MEAN and question.kind is Kind.KEY_VALUE:
        return min(0, question.minimum), max(0, question.maximum)
    return question.minimum, question.maximum


def too_few(question: Question, rows: Sequence[Estimate]) -> list[bool]:
    """Marks what is all noise: the interval spans everything, or nobody is seen to hold the key."""
    held = {
        row.option: row.value > _HELD * (row.value - row.low) / REACH
        for row in rows
        if row.measure == Measure.SHARE
    }

    def judge(row: Estimate) -> bool:
        least, most = span(question, row.measure)
        unheld = row.measure == Measure.HOLDERS_MEAN and not held[row.option]
        # Stored figures are rounded.
        return unheld or row.high - row.low >= 0.999 * (most - least)

    return [*map(judge, rows)]


def _read(question: Question, group: _Group, texts: Sequence[str]) -> Reading:
    protocol, most = group.protocol, question.most
    if isinstance(protocol, SuccinctHistogram):
        return protocol.measure(group.tally, group.count, texts)
    read = protocol.read(group.tally, group.count)
    if question.kind is Kind.MULTIPLE:
        if isinstance(protocol, Means):
            return Reading.of_shares((1 + read.mean) / 2, read.variance / 4)
        return Reading.of_shares(most * read.mean[:-1], most**2 * read.variance[:-1])
    if question.kind is Kind.KEY_VALUE and isinstance(protocol, Oracle):
        # For each key: its values rounded down, those rounded up, and both.
        (down, up), variances = read.mean[:-1].reshape(-1, 2).T, read.variance[:-1].reshape(-1, 2).T
        both = variances.sum(axis=0) + 2 * protocol.covariance(down, up)
        means = most * np.array([down, up, down + up])
        return Reading(means, most**2 * np.array([*variances, both]), np.zeros(means.shape))
    return read


def _pool(question: Question, groups: Sequence[_Group], texts: Sequence[str]) -> tuple[Floats, Floats]:
    """Means and their variances. People's differences count only as far as some drew another question."""
    everyone, means, variances = sum(group.respondents for group in groups), [], []
    for group in groups:
        read, weight = _read(question, group, texts), group.respondents / everyone
        means.append(weight * read.mean)
        variances.append(weight**2 * (read.variance / group.count - read.spread / group.respondents))
    return np.sum(means, axis=0), np.sum(variances, axis=0).clip(0)


def _rows(
    options: Sequence[str], measure: Measure, values: Floats, variances: Floats, consistent: Floats
) -> list[Estimate]:
    reach = REACH * np.sqrt(variances.clip(0))
    figures = np.column_stack([values, values - reach, values + reach, consistent]).tolist()
    return [Estimate(option, measure, *row) for option, row in zip(options, figures, strict=True)]


def _keys_and_values(question: Question, means: Floats, variances: Floats) -> list[Estimate]:
    (down, up, shares), (of_down, of_up, of_shares) = means, variances
    low, high, between = question.minimum, question.maximum, (of_shares - of_down - of_up) / 2
    consistent, holders = project(shares, question.most, exactly=False), []
    for place, key in enumerate(question.options):
        of_lead = of_down[place] + of_up[place] - 2 * between[place]
        scaled = ratio(
            (up - down)[place], shares[place], (of_lead, of_shares[place]), (of_up - of_down)[place]
        )
        value, least, most = (low + (high - low) * (1 + scaled) / 2).tolist()
        holders.append(Estimate(key, Measure.HOLDERS_MEAN, value, least, most, value))
    of_means = low**2 * of_down + high**2 * of_up + 2 * low * high * between
    plausible = consistent * [row.value for row in holders]
    return [
        *_rows(question.options, Measure.SHARE, shares, of_shares, consistent),
        *_rows(question.options, Measure.MEAN, low * down + high * up, of_means, plausible),
        *holders,
    ]


def _frequent_texts(question: Question, protocol: SuccinctHistogram, groups: list[_Group]) -> list[Estimate]:
    found = protocol.decode((group.protocol, group.tally) for group in groups)
    texts = list(dict.fromkeys([*question.options, *found]))
    shares, variances = _pool(question, groups, texts)
    shown = (np.arange(len(texts)) < len(question.options)) | (shares > _CONFIRMED * np.sqrt(variances))
    order = [place for place in np.argsort(-shares) if shown[place]]
    consistent = project(shares[order], 1, exactly=False)
    return _rows(
        [texts[place] for place in order], Measure.SHARE, shares[order], variances[order], consistent
    )


def _estimate(question: Question, groups: list[_Group]) -> list[Estimate]:
    if not groups:
        return []
    if isinstance(groups[0].protocol, SuccinctHistogram):
        return _frequent_texts(question, groups[0].protocol, groups)
    means, variances = _pool(question, groups, ())
    if question.kind is Kind.KEY_VALUE:
        return _keys_and_values(question, means, variances)
    if question.kind is Kind.NUMBER:
        half = (question.maximum - question.minimum) / 2
        values = question.minimum + half * (1 + means)
        consistent = values.clip(question.minimum, question.maximum)
        return _rows(question.options or [""], Measure.MEAN, values, half**2 * variances, consistent)
    consistent = project(means, question.most, exactly=not question.has_picks)
    return _rows(question.options, Measure.SHARE, means, variances, consistent)


def estimate(design: Design, sums: Mapping[Decimal, Sums]) -> list[list[Estimate]]:
    """For each question. A group in which nobody drew it is left out of that question."""
    return [
        _estimate(
            question,
            [
                _Group(
                    each.respondents, design.protocols(level)[place], each.tallies[place], each.counts[place]
                )
                for level, each in sums.items()
                if each.counts[place]
            ],
        )
        for place, question in enumerate(design.questions)
    ]
