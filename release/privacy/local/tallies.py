"""All that is kept of the reports made at one ε: how many there were, and their sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from release.privacy.domain import Ints
from release.privacy.local.design import Report
from release.privacy.local.protocol import Protocol


@dataclass(frozen=True)
class Sums:
    respondents: int
    # For each question, how many reports answered it, and its protocol's tally of them.
    counts: list[int]
    tallies: list[Ints]

    @classmethod
    def of(cls, protocols: Sequence[Protocol], reports: Sequence[Report]) -> Self:
        counts, tallies = [], []
        for place, protocol in enumerate(protocols):
            parts = [report.parts[place] for report in reports if report.parts[place] is not None]
            counts.append(len(parts))
            tallies.append(protocol.tally(np.array(parts, np.int64).reshape(-1, len(protocol.bounds))))
        return cls(len(reports), counts, tallies)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.respondents + other.respondents,
            [ours + theirs for ours, theirs in zip(self.counts, other.counts, strict=True)],
            [ours + theirs for ours, theirs in zip(self.tallies, other.tallies, strict=True)],
        )

    def to_json(self) -> dict[str, Any]:
        """Without the zeros, which most of an S-Hist tally is."""
        sparse = [[each.size, each.nonzero()[0].tolist(), each[each != 0].tolist()] for each in self.tallies]
        return {"respondents": self.respondents, "counts": self.counts, "tallies": sparse}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        tallies = []
        for size, places, values in stored["tallies"]:
            tallies.append(np.zeros(size, np.int64))
            tallies[-1][places] = values
        return cls(stored["respondents"], stored["counts"], tallies)
