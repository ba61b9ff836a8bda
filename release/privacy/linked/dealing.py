"""Deals made-up children to made-up parents, so that the measured relations hold. No true row comes here.

Children swap seats by the Metropolis rule. Each cell of each relation has a pull, which grows while the cell
is short of its target. Swaps change neither table, so each stays as accurate as its own model made it.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import polars as pl

from release.privacy.domain import Floats, Ints
from release.privacy.linked.measuring import Targets
from release.privacy.linked.relations import WHOLE, Cross, Likeness, Seats

# How fast a pull grows, and how hard the present shortfall pulls by itself. The second damps the first.
_GROWTH, _DAMPING = 0.35, 2.0
_STRONGEST = 30.0
# Swaps loosen a family far faster than they gather one, so likeness above this is first reached by sorting.
_CLOSE = 0.35


def sweeps_for(rows: float) -> int:
    return int(min(max(2e7 / max(rows, 1), 60), 300))


class _Pull:
    def __init__(self, codes: Ints, target: Floats) -> None:
        self.codes, self.target = codes, target
        self._grown = np.zeros_like(target)

    def _pulls(self, counts: Floats, wanted: Floats) -> Floats:
        shortfall = np.clip(np.log((wanted + 0.5) / (counts + 0.5)), -1, 1)
        self._grown = np.clip(self._grown + _GROWTH * shortfall, -_STRONGEST, _STRONGEST)
        return self._grown + _DAMPING * shortfall

    def gains(self, seated: Ints, seats: Ints, others: Ints) -> Floats:
        """For each of `seats`, what it gains by taking the child in the matching seat of `others`."""
        raise NotImplementedError


class _CrossPull(_Pull):
    def __init__(self, cross: Cross, target: Floats, above: Ints, below: Ints, seats: Seats) -> None:
        super().__init__(below, target)
        self._cross, self.above, self._weights = cross, above, seats.weights / WHOLE

    def gains(self, seated: Ints, seats: Ints, others: Ints) -> Floats:
        codes = self.codes[seated]
        counts = self._cross.tally(self.above, codes, self._weights)
        # Swaps cannot change the margins, so the target takes them on and keeps its odds ratios.
        for axis in (0, 1) * 3:
            self.target *= (counts.sum(axis, keepdims=True) + 1e-9) / (
                self.target.sum(axis, keepdims=True) + 1e-9
            )
        pulls = self._pulls(counts, self.target).ravel()
        rows = self.above[seats] * counts.shape[1]
        return pulls[rows + codes[others]] - pulls[rows + codes[seats]]


class _LikenessPull(_Pull):
    def __init__(self, likeness: Likeness, target: Floats, codes: Ints, seats: Seats) -> None:
        super().__init__(codes, target)
        self._likeness, self._seats = likeness, seats
        self._weights = (seats.pair_weights / WHOLE).astype(np.float32)
        # An only child counts with the first family, at no weight.
        self._families = np.zeros(len(codes), dtype=np.int64)
        self._families[seats.with_siblings] = seats.families
        self._parts = np.zeros(len(codes))
        self._parts[seats.with_siblings] = 1 / (seats.sizes[seats.families] - 1)

    def gains(self, seated: Ints, seats: Ints, others: Ints) -> Floats:
        codes, groups = self.codes[seated], self._likeness.groups.size
        members = self._seats.members(codes, groups).astype(np.float32)
        counts = np.maximum(self._likeness.tally(members, self._weights), 0)
        pulls = self._pulls(counts, self.target * counts.sum()).astype(np.float32)[self._likeness.cells]
        toward, pulls = (members @ pulls).ravel(), pulls.ravel()
        old, new, family = codes[seats], codes[others], self._families[seats] * groups
        # The child who leaves is no sibling of the one who comes, nor of itself.
        gain = (
            toward[family + new]
            - pulls[old * groups + new]
            - toward[family + old]
            + pulls[old * (groups + 1)]
        )
        return gain * self._parts[seats]


def deal(
    above: pl.DataFrame, below: pl.DataFrame, seats: Seats, targets: Targets, random: np.random.Generator
) -> Ints:
    """For each seat, the row of `below` that takes it."""
    crosses = [
        _CrossPull(
            each,
            table.copy(),
            each.rows.codes(above[each.above]),
            each.columns.codes(below[each.below]),
            seats,
        )
        for each, table in targets.crosses
    ]
    likenesses = [
        _LikenessPull(each, shares, each.groups.codes(below[each.column]), seats)
        for each, shares in targets.likenesses
    ]
    pulls, size = [*crosses, *likenesses], below.height
    kinds = _kinds(below, targets)
    seated, sweeps = np.arange(size), sweeps_for(size) if pulls else 0
    for sweep in range(sweeps):
        if kinds and sweep == sweeps // 4:
            seated = _gathered(seated, kinds[-1], crosses, seats, random)
        order = random.permutation(size)
        if sweep % 3:
            # Where some columns already fit closely, only a swap of children alike in them can mend the rest.
            alike = kinds if kinds and sweep > sweeps // 4 else [pull.codes for pull in pulls]
            order = order[np.argsort(alike[random.integers(len(alike))][seated[order]], kind="stable")]
        pairs = order[: size // 2 * 2].reshape(-1, 2)
        # Siblings who move at once each count on the other to stay, so fewer move toward the end.
        pairs = pairs[random.random(len(pairs)) < min(0.7, 0.1 + 4 * (1 - sweep / sweeps))]
        pairs = pairs[seats.parents[pairs[:, 0]] != seats.parents[pairs[:, 1]]]
        moving, others = pairs.ravel(), pairs[:, ::-1].ravel()
        gains = np.sum([pull.gains(seated, moving, others) for pull in pulls], axis=0)
        swapped = pairs[gains[::2] + gains[1::2] > random.logistic(size=len(pairs))]
        seated[swapped] = seated[swapped[:, ::-1]]
    return seated


def _kinds(below: pl.DataFrame, targets: Targets) -> list[Ints]:
    """Ever finer kinds of children, by the columns in which siblings are closest. Numbers count twice."""
    keys = []
    for likeness, shares in targets.likenesses:
        if (strength := likeness.strength(shares)) > _CLOSE:
            codes = likeness.groups.codes(below[likeness.column])
            if likeness.groups.ordered and shares[0] < 1 and likeness.groups.size > 8:
                keys += [(strength, codes * 6 // likeness.groups.size), (strength**3, codes)]
            else:
                keys.append((strength, codes))
    kinds = [np.zeros(below.height, dtype=np.int64)]
    for _, codes in sorted(keys, key=lambda key: -key[0]):
        kinds.append(_within(kinds[-1], codes))
    return kinds[1:]


def _within(coarse: Ints, codes: Ints) -> Ints:
    """Numbers each pair. The order turns back at each step of `coarse`, so that neighbours stay alike."""
    size = codes.max(initial=0) + 1
    return np.unique(coarse * size + np.where(coarse % 2, size - 1 - codes, codes), return_inverse=True)[1]


def _gathered(
    seated: Ints, kinds: Ints, crosses: Sequence[_CrossPull], seats: Seats, random: np.random.Generator
) -> Ints:
    """Families filled in order of kind. Children move only among like parents, so the tables stay."""
    strata = reduce(_within, (each.above for each in crosses), np.zeros_like(seated))
    turns = random.permutation(seats.parents.max() + 1)[seats.parents]
    gathered = np.empty_like(seated)
    gathered[np.lexsort((turns, strata))] = seated[np.lexsort((kinds[seated], strata))]
    return gathered
