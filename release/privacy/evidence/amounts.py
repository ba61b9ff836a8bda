"""Each amount's total and tail. Shares of groups miss both when a few values lie far out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import domain
from release.privacy.domain import Floats
from release.privacy.evidence.faults import LEAST_ROWS, Fault, chance
from release.privacy.wording import amount, percent, rounded
from release.tables.schema import Field

# Of the sum of the true values' sizes.
_BAD_TOTAL = 0.15
_BAD_TAIL = 1.5
MISLEADING_FACTOR = 2
_TAIL_SHARE = 0.01
_LEAST_TAIL_ROWS = 20


def is_amount(field: Field) -> bool:
    """Whether adding its values up means anything."""
    return domain.is_numeric(field) and not field.is_time


def values(column: pl.Series, field: Field) -> Floats:
    """NaN where missing."""
    return domain.to_offsets(column, field) + domain.bounds(field)[0]


def factor(true: float, released: float) -> float:
    """How many times one is the other. Of opposite signs, they are endlessly far apart."""
    if true * released <= 0:
        return 1 if true == released else math.inf
    return max(true / released, released / true)


@dataclass(frozen=True)
class Figure:
    true: float
    released: float
    # How far chance could put them apart.
    leeway: float

    @property
    def gap(self) -> float:
        return abs(self.released - self.true)

    @property
    def is_clear(self) -> bool:
        return self.gap > self.leeway

    @property
    def change(self) -> Message:
        if self.true and self.released / self.true > 2:
            return Message("%(ratio)s times as much", ratio=amount(rounded(self.released / self.true, 2)))
        gap = f"{self.gap / abs(self.true):.0%}" if self.true * self.released > 0 else amount(self.gap)
        if gap in ("0%", "0"):
            return Message("about the same")
        if self.released > self.true:
            return Message("%(gap)s too high", gap=gap)
        return Message("%(gap)s too low", gap=gap)

    @property
    def words(self) -> dict[str, Any]:
        return {"true": amount(self.true), "released": amount(self.released), "change": self.change}

    def to_json(self, *, off: bool) -> dict[str, Any]:
        return self.words | {"change": self.change.to_json(), "off": off}


@dataclass(frozen=True)
class Amount:
    field: Field
    total: Figure
    mean: Figure
    # The mean of the values' sizes, which stays a yardstick where gains and losses cancel.
    scale: float
    rows: int
    # The mean of the values that lie furthest out, their share of the rows, and the true median.
    tail: Figure
    tail_share: float
    median: float

    @property
    def total_error(self) -> float:
        return self.total.gap / (self.scale * self.rows) if self.total.is_clear else 0

    @property
    def tail_factor(self) -> float:
        if not self.tail.is_clear or self.tail.gap < _BAD_TOTAL * self.scale:
            return 1
        return factor(self.tail.true - self.median, self.tail.released - self.median)

    def faults(self) -> Iterator[Fault]:
        name = self.field.label
        if self.total_error > _BAD_TOTAL:
            sentence = Message(
                "The total of “%(name)s” is %(released)s in the release but %(true)s in the true data "
                "(%(change)s).",
                name=name,
                **self.total.words,
            )
            # A total that is off only by the number of rows still gives the right averages.
            gaps = self.total_error, self.mean.gap / self.scale
            far = min(gaps) > 0.5 and factor(self.total.true, self.total.released) > MISLEADING_FACTOR
            yield Fault(sentence, 1 + self.total_error / _BAD_TOTAL, far)
        if self.tail_factor > _BAD_TAIL:
            yield Fault(
                Message(
                    "The most extreme %(share)s of “%(name)s” average %(released)s in the release but "
                    "%(true)s in the true data (%(change)s).",
                    share=percent(self.tail_share),
                    name=name,
                    **self.tail.words,
                )
            )

    def to_json(self) -> dict[str, Any]:
        return {
            "column": self.field.label,
            "total": self.total.to_json(off=self.total_error > _BAD_TOTAL),
            "mean": self.mean.to_json(off=self.mean.is_clear and self.mean.gap > _BAD_TOTAL * self.scale),
            "tail": self.tail.to_json(off=self.tail_factor > _BAD_TAIL),
            "tail_share": percent(self.tail_share),
        }


def measure(true: pl.DataFrame, released: pl.DataFrame, fields: list[Field]) -> list[Amount]:
    """From whole tables: a sample could miss the one row that swamps a total. The furthest off come first."""
    fields = [*filter(is_amount, fields)]
    found = []
    for field in fields:
        before, after = (values(side[field.name].drop_nulls(), field) for side in (true, released))
        if before.size >= LEAST_ROWS and before.any():
            found.append(_compare(before, after, field, true.height, len(fields)))
    return sorted(found, key=lambda each: (-each.total_error, -each.tail_factor))


def _leeway(true: Floats, rows: float, checks: int, *, up: bool) -> float:
    centred = true - true.mean()
    squares = centred * centred
    third = squares @ centred / true.size
    return float(chance(squares.mean(), third if up else -third, np.array(rows), checks))


def _compare(before: Floats, after: Floats, field: Field, rows: int, checks: int) -> Amount:
    total, released = float(before.sum()), float(after.sum())
    # A blank adds nothing, and a sample has more blanks or fewer.
    added = np.pad(before, (0, rows - before.size))
    after = after if after.size else np.zeros(1)
    mean, median = float(before.mean()), float(np.median(before))

    share = min(max(_TAIL_SHARE, _LEAST_TAIL_ROWS / before.size), 0.5)
    side = 1 if before.max() - median >= median - before.min() else -1
    tails = [_largest(side * each, share) for each in (before, after)]
    beyond = np.maximum(side * before - tails[0].min(), 0) / share
    ends = [float(each.mean()) for each in tails]
    return Amount(
        field,
        total=Figure(total, released, rows * _leeway(added, rows, checks, up=released > total)),
        mean=Figure(mean, float(after.mean()), _leeway(before, after.size, checks, up=after.mean() > mean)),
        scale=float(np.abs(before).mean()),
        rows=before.size,
        tail=Figure(
            side * ends[0], side * ends[1], _leeway(beyond, after.size, checks, up=ends[1] > ends[0])
        ),
        tail_share=share,
        median=median,
    )


def _largest(numbers: Floats, share: float) -> Floats:
    first = numbers.size - max(round(share * numbers.size), 1)
    return np.partition(numbers, first)[first:]
