"""An amount's sums by the groups of other columns: by all that the budget allows, then where most wrong."""

# A table is measured if the total is this many deviations of the noise on its sums.
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from release.privacy.synthetic.bins import KEPT, View
from release.privacy.synthetic.curator import Amount, Candidate, Curator, Measurement
from release.privacy.synthetic.margins import Margins
from release.privacy.synthetic.mixture import Mixture
from release.privacy.synthetic.planning import SyntheticPlan, portion

_LEAST_SIGNAL = 20
_MOST_TABLES = 24
# Where more columns than this are left out, one more table is chosen among them.
_MOST_LEFT_OUT = 5
_CHOSEN_SHARE, _CHOICE_SHARE = Fraction(2, 10), Fraction(1, 10)
_ORDERED_GROUPS = 8
# The claim of a column that the model takes to be unrelated, beside 1 for the most related.
_UNRELATED = 0.2
_PENALTY = 0.3
_MOST_BELIEF = 4
# How many times more firmly the sums of uneven categories are held, and their counts for each time more.
_MOST_FIRMNESS, _COUNT_FIRMNESS = 3, 7
# In squared deviations.
_FAR_OFF = 9


def measure(
    curator: Curator,
    plan: SyntheticPlan,
    found: Margins,
    model: Mixture,
    amount: Amount,
    others: Sequence[int],
) -> list[Measurement]:
    """Adds each to the model as well."""
    if not (others and amount.share):
        return []
    binning = found.binnings[amount.column]
    total = found.size * float(abs(binning.merger(KEPT)[0]) @ binning.shares)

    def signal(share: Fraction) -> float:
        return total / curator.sum_deviation(share)

    def grouped(column: int, share: Fraction) -> tuple[View, ...]:
        most = min(signal(share) / 6, _ORDERED_GROUPS) if plan.lattices[column].ordered else signal(share) / 3
        return View(amount.column, KEPT), *found.within([column], [int(most)]), *found.lift

    claims = _claims(plan, found, model, [grouped(column, amount.share) for column in others])
    shares = _divided(claims, amount.share)
    while len(shares) > _MOST_TABLES or (len(shares) > 1 and signal(min(shares.values())) < _LEAST_SIGNAL):
        del claims[min(claims, key=claims.__getitem__)]
        choosing = len(others) - len(claims) > _MOST_LEFT_OUT
        shares = _divided(claims, amount.share * (1 - choosing * (_CHOSEN_SHARE + _CHOICE_SHARE)))
    tables = [curator.sums(amount, grouped(column, share), share) for column, share in shares.items()]
    if left := amount.share - sum(shares.values()):
        share = left * _CHOSEN_SHARE / (_CHOSEN_SHARE + _CHOICE_SHARE)
        views = [grouped(column, share) for column in others if column not in shares]
        penalty = _PENALTY * curator.sum_deviation(share)
        candidates = [Candidate(each, plan.weight(each), penalty * found.cells(each[1:2])) for each in views]
        expected = [found.size * model.table(each) for each in views]
        tables.append(
            curator.sums(
                amount, curator.worst_summed(amount, candidates, expected, left - share).views, share
            )
        )
    expected = [found.size * model.table(table.views) for table in tables]
    # What scaling took from a unit's rows is only estimated. The total sets the level, and these the shares.
    level = 1.0
    if curator.has_units:
        weights = np.array([1 / (table.variance * table.counts.size) for table in tables])
        modelled, measured = (
            np.dot(weights, [each.sum() for each in side])
            for side in (expected, [table.counts for table in tables])
        )
        level = float(np.clip(modelled / measured, 0.8, 1.25)) if measured else 1
    for table, sums in zip(tables, expected, strict=True):
        # Group means have a longer tail than the model's prior, so a sum that is far off is believed more.
        surprise = (level * table.counts - sums) ** 2 / table.variance
        belief, column = np.clip(surprise / 2, 1.5, _MOST_BELIEF), table.views[1].column
        if not plan.lattices[column].ordered and (firmness := _firmness(table, model)) > 1:
            belief *= firmness
            # Or the fit would meet a rich category's sum with more rows, and leave its mean low.
            counts = found.measurements[column]
            model.add(replace(counts, variance=counts.variance / (_COUNT_FIRMNESS * (firmness - 1))))
        model.add(Measurement(table.views, level * table.counts, table.variance / belief))
        if not plan.lattices[column].ordered:
            far = (surprise > _FAR_OFF) & (abs(table.counts) > 1.5 * abs(sums))
            for group in np.flatnonzero(far):
                model.devote(table.views[0], table.views[1], int(group), level * table.counts.flat[group])
    return tables


def _firmness(table: Measurement, model: Mixture) -> float:
    """How far the groups' means differ beyond noise. Where some do, the rare ones are likely to as well."""
    shares = model.table(table.views[1:]).ravel()
    gaps = table.counts.ravel() - table.counts.sum() * shares / shares.sum()
    return min(float(np.mean(gaps**2 / table.variance)) - 1, _MOST_FIRMNESS)


def _claims(
    plan: SyntheticPlan, found: Margins, model: Mixture, tables: list[tuple[View, ...]]
) -> dict[int, Fraction]:
    """More for a column whose groups' means seem to differ, and for categories, which lack neighbours."""
    gaps = np.array(
        [
            abs(model.table(each) - model.table(each[::2]).item() * model.table(each[1:])).sum()
            for each in tables
        ]
    )
    return {
        view.column: portion(
            plan.weights[view.column]
            * (
                (_UNRELATED + gap)
                * min(max(found.cells((view,)), 6), 16) ** 0.5
                * (1 if plan.lattices[view.column].ordered else 2)
            )
            ** 2
        )
        for (_, view, *_), gap in zip(tables, gaps / (gaps.max() + 1e-12), strict=True)
    }


def _divided(claims: dict[int, Fraction], share: Fraction) -> dict[int, Fraction]:
    return {column: share * claim / sum(claims.values()) for column, claim in claims.items()}
