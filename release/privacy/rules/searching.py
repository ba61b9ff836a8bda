"""Which itemsets to count: those that the items' supports make likely, and those found beyond them."""

import heapq
import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction

import numpy as np

from release.privacy.accountant import Mechanism
from release.privacy.rules.baskets import Baskets, Items, Itemset

MAX_ITEMS = 160
_MAX_COMBINATIONS = 13_000
_MAX_CANDIDATES = 40_000
# Below 1, since few of the candidates are anywhere near the threshold.
_CAUTION = 0.7


def extensions(itemsets: Iterable[Itemset], frequent: Sequence[int], items: Items) -> list[Itemset]:
    """Each with one item more, in a fixed order."""
    longer = (tuple(sorted((*each, item))) for each in itemsets for item in frequent if item not in each)
    return [each for each in dict.fromkeys(longer) if items.can_meet(each)]


def with_subsets(itemsets: Iterable[Itemset]) -> list[Itemset]:
    """Shortest first."""
    found = {
        subset
        for itemset in itemsets
        for size in range(1, len(itemset) + 1)
        for subset in itertools.combinations(itemset, size)
    }
    return sorted(found, key=lambda itemset: (len(itemset), itemset))


def likeliest(shares: dict[int, float], items: Items, sizes: range, number: int) -> dict[Itemset, float]:
    """The itemsets with the largest shares if items were independent, largest first. Reads no basket."""

    def guess(itemset: Itemset) -> float:
        return math.prod(shares[item] for item in itemset)

    level: list[Itemset] = [()]
    found = []
    for size in range(1, sizes.stop):
        level = heapq.nlargest(number, extensions(level, list(shares), items), key=guess)
        found += level if size in sizes else []
    return {itemset: guess(itemset) for itemset in heapq.nlargest(number, found, key=guess)}


def _combinations(frequent: Sequence[int], items: Items, size: int) -> list[Itemset]:
    width = max(n for n in range(len(frequent) + 1) if math.comb(n, size) <= _MAX_COMBINATIONS)
    return [*filter(items.can_meet, itertools.combinations(sorted(frequent[:width]), size))]


def discover(
    baskets: Baskets,
    items: Items,
    *,
    frequent: Sequence[int],
    known: Collection[Itemset],
    sizes: range,
    threshold: float,
    rounds: int,
    mechanism: Mechanism,
) -> tuple[list[Itemset], Fraction]:
    """The commonest itemsets outside `known`, by the exponential mechanism, and the ε that it took.

    Each round pays the price, and may choose to stop. Who is a candidate follows from earlier answers alone.
    """
    counts: dict[Itemset, int] = {}
    seen, each = set(known), mechanism.per_row

    def admit(candidates: Iterable[Itemset]) -> None:
        for itemset in candidates:
            if itemset not in seen and len(itemset) in sizes and len(counts) < _MAX_CANDIDATES:
                seen.add(itemset)
                counts[itemset] = baskets.count(itemset)

    def grow(itemsets: Iterable[Itemset]) -> None:
        admit(extensions((one for one in itemsets if len(one) + 1 in sizes), frequent, items))

    admit(_combinations(frequent, items, sizes.start))
    grow(known)
    found: list[Itemset] = []
    while counts and len(found) < rounds:
        # Stopping must outweigh the chance that one of many rare candidates is lucky.
        bar = min(round(threshold + _CAUTION * math.log(len(counts)) / each), 2**60)
        # A basket adds 0 or 1 to each count. Doubled and centred, that is ±1: twice the signal at one price.
        scores = 2 * np.array([*counts.values(), bar], dtype=np.int64) - baskets.size
        chosen = mechanism.choose(scores)
        if chosen == len(counts):
            return found, each * (len(found) + 1)
        found.append(list(counts)[chosen])
        del counts[found[-1]]
        grow(found[-1:])
    return found, each * len(found)
