"""The only holder of true links. Whatever leaves it has been noised and charged.

A unit adds at most `WHOLE` to a tally, in all its cells together. That bounds its move in either norm, and
the move of a tally's distance from any public one.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import polars as pl

from release.privacy.accountant import Accountant, Mechanism, Price
from release.privacy.domain import Floats, Ints
from release.privacy.linked.relations import WHOLE, Cross, Likeness, Seats


class LinkCurator:
    def __init__(
        self, above: pl.DataFrame, below: pl.DataFrame, seats: Seats, price: Price, accountant: Accountant
    ) -> None:
        """`above` and `below` have a row for each child: its parent's columns, and its own."""
        self._above, self._below, self._seats = above, below, seats
        self._price, self._accountant = price, accountant
        self._tallies: dict[tuple[str, str], Ints] = {}

    def _at(self, share: Fraction, step: str) -> Mechanism:
        return self._accountant.at(self._price.part(share), step)

    def _tally(self, cross: Cross) -> Ints:
        if (key := (cross.above, cross.below)) not in self._tallies:
            codes = cross.rows.codes(self._above[cross.above]), cross.columns.codes(self._below[cross.below])
            self._tallies[key] = cross.tally(*codes, self._seats.weights)
        return self._tallies[key]

    def strongest(self, candidates: Sequence[Cross], units: int, penalty: float, share: Fraction) -> int:
        """The place of one that is far from `units` units whose children were dealt at random."""
        scores = []
        for cross in candidates:
            expected = np.outer(cross.rows.shares, cross.columns.shares) * units
            distance = abs(self._tally(cross) - np.rint(expected * WHOLE).astype(np.int64)).sum()
            # Past the number of units a penalty says no more, and the score stays far inside 64 bits.
            scores.append(distance - round(min(penalty * np.count_nonzero(expected), units) * WHOLE))
        return self._at(share, "link_choices").choose(np.array(scores), WHOLE)

    def cross(self, cross: Cross, share: Fraction) -> Floats:
        return self._at(share, "links").add_noise(self._tally(cross), WHOLE) / WHOLE

    def likeness(self, likeness: Likeness, share: Fraction) -> Floats:
        members = self._seats.members(
            likeness.groups.codes(self._below[likeness.column]), likeness.groups.size
        )
        counts = likeness.tally(members, self._seats.pair_weights)
        return self._at(share, "likeness").add_noise(counts, WHOLE) / WHOLE
