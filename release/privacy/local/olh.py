"""Optimized local hashing (Wang, Blocki, Li and Jha): a short report, whatever the number of categories.

The respondent draws a hash function, and sends it with the answer's bucket under k-ary randomized response.
The function does not depend on the answer, and for each function the bucket keeps the ratio within e^ε.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Ints
from release.privacy.local import hashing
from release.privacy.local.krr import response_chances
from release.privacy.local.protocol import Oracle, Reports

# Reports at a time, so that the work stays in the processor's cache.
_BLOCK = 32_768


class LocalHashing(Oracle):
    NAME = "olh"
    TITLE = Message("Optimized local hashing")

    @property
    def buckets(self) -> int:
        return hashing.best_buckets(self.epsilon)

    @property
    def bounds(self) -> tuple[int, ...]:
        return (*[hashing.PRIME] * 3, self.buckets)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"buckets": self.buckets}

    @property
    def support(self) -> tuple[Fraction, Fraction]:
        return response_chances(self.buckets, self.epsilon)[0], Fraction(1, self.buckets)

    def randomize(self, answers: Ints) -> Reports:
        seeds = noise.uniform(hashing.PRIME, 3 * answers.size).reshape(-1, 3)
        hashed = hashing.polynomial(seeds, answers, self.buckets)
        sent = noise.randomized_response(hashed, choices=self.buckets, epsilon=self.epsilon)
        return np.column_stack([seeds, sent])

    def tally(self, reports: Reports) -> Ints:
        """Steps each polynomial from one category to the next by its differences, with no multiplication."""
        counts, buckets, prime = np.zeros(self.size, np.int64), np.uint32(self.buckets), hashing.PRIME
        for start in range(0, len(reports), _BLOCK):
            a, b, c, bucket = reports[start : start + _BLOCK].T
            value, step, bend, sent = (
                part.astype(np.uint32) for part in (c, (a + b) % prime, 2 * a % prime, bucket)
            )
            for category in range(self.size):
                counts[category] += np.count_nonzero(value - value // buckets * buckets == sent)
                for total, added in ((value, step), (step, bend)):
                    total += added
                    # Below the prime, the difference wraps round to something larger.
                    np.minimum(total, total - np.uint32(prime), out=total)
        return counts
