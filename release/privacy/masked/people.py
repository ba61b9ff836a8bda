"""Rows that a pseudonym links. How many a person has is as telling as any quasi-identifier."""

from collections.abc import Sequence

import numpy as np

from release.privacy.domain import Ints
from release.privacy.masked.partition import Demand, run_starts


def by_row_count(person: Ints, demands: Sequence[Demand]) -> Ints:
    """For each row, how many rows its person keeps; 0 where the row is left out.

    People who keep the same number meet the demands together. Where they would not, they lose their last
    rows and join those with the next smaller number.
    """
    order = np.argsort(person, kind="stable")
    starts = run_starts(person[order])
    turn = np.empty_like(person)
    turn[order] = np.arange(person.size) - np.repeat(starts, np.diff(starts, append=person.size))
    counts = np.bincount(person)[person]
    kept = np.zeros_like(person)
    order = np.argsort(-counts, kind="stable")
    waiting = order[:0]
    for rows in np.split(order, run_starts(counts[order]))[1:]:
        count = counts[rows[0]]
        waiting = np.append(waiting[turn[waiting] < count], rows)
        if all(demand.met_by(waiting) for demand in demands):
            kept[waiting] = count
            waiting = order[:0]
    return kept
