"""S-Hist (Bassily and Smith): the frequent values of a domain too large to list, from one bit a person.

A hash sends each text to a channel, where a frequent one is likely to stand alone. The text is written in an
error-correcting code, a Hadamard codeword for each byte, and a respondent sends one bit of it. A third of the
respondents send a bit of a hash of the whole text instead. Those measure what the others found, so finding a
value does not flatter its share. Which bit is sent is drawn without regard to the answer, and the bit itself
goes through Warner's randomized response, so the ratio is e^ε.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Floats, Ints
from release.privacy.local import hashing
from release.privacy.local.protocol import Protocol, Reading, Reports, flip, lean, signed_counts

CHANNELS = 64
ROWS = CHANNELS * 256
# A text is decoded, nine times in ten, once each of its bytes stands this many deviations above the noise.
CLEAR_SIGNAL = 5.5
_TEXTS_IN_A_CHANNEL = 3


def _hadamard(rows: Floats) -> Floats:
    """The Walsh-Hadamard transform of each row."""
    for _ in range(ROWS.bit_length() - 1):
        even, odd = rows[:, ::2], rows[:, 1::2]
        rows = np.concatenate([even + odd, even - odd], axis=1)
    return rows


class SuccinctHistogram(Protocol):
    """An answer is the bytes of at most `size` UTF-16 units."""

    NAME = "shist"
    TITLE = Message("S-Hist")
    SIZES = range(1, 9)

    @property
    def parts(self) -> int:
        """One for each byte, and half as many again that measure."""
        return 3 * self.size

    @property
    def bounds(self) -> tuple[int, ...]:
        return self.parts, ROWS, 2

    @property
    def multipliers(self) -> Ints:
        """Of the channel's hash, and then of each measuring part's."""
        return 2**20 + hashing.fixed_numbers(1 + self.size) % 2**20

    @property
    def parameters(self) -> dict[str, Any]:
        return {"multipliers": self.multipliers.tolist()}

    def spell(self, texts: Sequence[str]) -> Ints:
        padded = b"".join(text.encode("utf-16-be").ljust(2 * self.size, b"\0") for text in texts)
        return np.frombuffer(padded, np.uint8).reshape(-1, 2 * self.size).astype(np.int64)

    def _columns(self, answers: Ints) -> Ints:
        """For each answer and part, the codeword that it sends a bit of."""
        hashes, multipliers = np.ones((len(answers), 1 + self.size), np.int64), self.multipliers
        for byte in answers.T:
            hashes = (hashes + byte[:, None]) * multipliers % hashing.PRIME
        return np.hstack([hashes[:, :1] % CHANNELS * 256 + answers, hashes[:, 1:] % ROWS])

    def randomize(self, answers: Ints) -> Reports:
        parts, rows = (noise.uniform(bound, len(answers)) for bound in (self.parts, ROWS))
        columns = self._columns(answers)[np.arange(len(answers)), parts]
        bits = np.bitwise_count(rows & columns) % 2 == 0
        return np.column_stack([parts, rows, flip(bits, lean(self.epsilon))])

    def tally(self, reports: Reports) -> Ints:
        return signed_counts(reports[:, 0] * ROWS + reports[:, 1], reports[:, 2], self.parts * ROWS)

    def decode(self, tallies: Iterable[tuple[Protocol, Ints]]) -> list[str]:
        """Candidates, from groups at any ε. Some are noise, which `measure` shows."""
        pooled = np.sum([float(lean(each.epsilon)) * tally for each, tally in tallies], axis=0)
        heard = _hadamard(pooled.reshape(self.parts, ROWS)[: 2 * self.size]).reshape(-1, CHANNELS, 256)
        found = []
        for _ in range(_TEXTS_IN_A_CHANNEL):
            best = heard.argmax(axis=2, keepdims=True)
            loudest, spelled = np.take_along_axis(heard, best, 2), best[..., 0].T
            np.put_along_axis(heard, best, loudest - np.median(loudest, axis=0), 2)
            for spelling in spelled[self._columns(spelled)[:, 0] // 256 == np.arange(CHANNELS)]:
                with suppress(UnicodeDecodeError):
                    found.append(bytes(spelling.tolist()).decode("utf-16-be").rstrip("\0"))
        return [text for text in dict.fromkeys(found) if text and text.isprintable()]

    def measure(self, tally: Ints, count: int, texts: Sequence[str]) -> Reading:
        """Unbiased but for hash collisions, which add 1/16,384 to a share on average."""
        heard = _hadamard(tally.reshape(self.parts, ROWS)[2 * self.size :].astype(float))
        columns = self._columns(self.spell(texts))[:, 2 * self.size :]
        shares = 3 * heard[np.arange(self.size), columns].sum(axis=1) / float(lean(self.epsilon)) / count
        return Reading.of_shares(shares, self.variance(0) - shares.clip(0, 1) ** 2)

    def read(self, tally: Ints, count: int) -> Reading:
        return self.measure(tally, count, self.decode([(self, tally)]))

    def variance(self, share: float) -> float:
        return 3 / float(lean(self.epsilon)) ** 2 - share

    @property
    def decoding_variance(self) -> float:
        """What one report gives the share that is heard for a byte."""
        return self.parts / float(lean(self.epsilon)) ** 2
