"""Noisy supports from joint tables, for dense data, where most baskets hold most of the listed itemsets.

A table over a base of items has a cell for each way to hold some of them. A basket falls in one cell, so the
table costs what one count does, and gives the support of every subset of the base.

Tables are pooled by parity: for a set of items, the baskets that lack an even number of them, less the rest.
A table's parities have uncorrelated errors, so each is averaged alone over the tables that have it.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from release.privacy.accountant import Mechanism
from release.privacy.rules.baskets import Baskets, Itemset
from release.privacy.rules.counting import RISK, Support

WIDEST = 12


def _subsets(itemset: Itemset, longest: int) -> Iterator[Itemset]:
    for size in range(longest + 1):
        yield from itertools.combinations(itemset, size)


def _cover(itemsets: Sequence[Itemset], width: int) -> list[Itemset]:
    """Each itemset joins the base that it widens least."""
    bases: list[set[int]] = []
    for itemset in map(set, itemsets):
        roomy = [base for base in bases if len(base | itemset) <= width]
        if roomy:
            min(roomy, key=lambda base: len(itemset - base)).update(itemset)
        else:
            bases.append(itemset)
    return [tuple(sorted(base)) for base in bases]


def choose_bases(itemsets: Sequence[Itemset]) -> list[Itemset]:
    """Wide tables have many cells to add up, and narrow ones share ε among many. Reads no basket."""
    longest = max(map(len, itemsets))

    def variance(bases: list[Itemset]) -> float:
        precision: dict[Itemset, float] = defaultdict(float)
        for base in bases:
            for subset in _subsets(base, longest):
                precision[subset] += 1 / 2 ** len(base) / len(bases) ** 2
        return sum(
            1 / precision[part] / 4 ** len(each) for each in itemsets for part in _subsets(each, longest)
        )

    return min((_cover(itemsets, width) for width in range(longest, WIDEST + 1)), key=variance)


class Tables:
    """All that has been measured, for itemsets of up to `longest` items."""

    def __init__(self, longest: int, size: Support) -> None:
        self.longest = longest
        # A weight is one over the square of a margin.
        self._weights: dict[Itemset, float] = defaultdict(float)
        self._sums: dict[Itemset, float] = defaultdict(float)
        self._add((), size.count, max(size.high - size.count, 1))

    def _add(self, itemset: Itemset, parity: float, margin: float) -> None:
        self._weights[itemset] += margin**-2
        self._sums[itemset] += parity * margin**-2

    def measure(self, baskets: Baskets, bases: Sequence[Itemset], mechanism: Mechanism) -> None:
        each = mechanism.part(Fraction(1, len(bases)))
        for base in bases:
            cells = np.zeros(baskets.size, np.int64)
            for item in base:
                cells *= 2
                cells[baskets.holders((item,))] += 1
            noisy = each.add_noise(np.bincount(cells, minlength=2 ** len(base)))
            parities = noisy.astype(float).reshape((2,) * len(base))
            for axis in range(len(base)):
                lacking, holding = np.moveaxis(parities, axis, 0)
                parities = np.stack([holding + lacking, holding - lacking], axis)
            margin = each.reach(RISK) * math.sqrt(noisy.size)
            for subset in _subsets(base, self.longest):
                self._add(subset, float(parities[tuple(int(item in subset) for item in base)]), margin)

    def supports(self) -> dict[Itemset, Support]:
        found = {}
        for itemset in self._weights:
            parts = [*_subsets(itemset, self.longest)]
            count = sum(self._sums[part] / self._weights[part] for part in parts) / len(parts)
            margin = math.sqrt(sum(1 / self._weights[part] for part in parts)) / len(parts)
            found[itemset] = Support(count, count - margin, count + margin)
        return found
