"""A release beside the true rows, for the approver. The result is not private: trusted readers only."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gateway.messages import Message
from release.privacy import domain
from release.privacy.domain import Floats
from release.privacy.method import Quality
from release.privacy.wording import percent
from release.tables.schema import Field

_BINS = 12
# Bins follow the true values instead of the bounds, if one would hold more than this share of enough of them.
_CROWDED, _LEAST_TO_FIT = 0.6, 100
_FITTED = (0.15, 0.35, 0.55, 0.75, 0.9, 0.97, 0.995)
# Relations are judged on an even spread of rows and pairs, and on a column's commonest groups.
_PAIR_ROWS = 100_000
_PAIRS = 500
_PAIR_GROUPS = 12


@dataclass(frozen=True)
class _Column:
    field: Field
    labels: list[str | None]
    true: Floats
    released: Floats
    # Of values drawn evenly from the whole domain.
    random: Floats
    true_groups: NDArray[np.int16]
    released_groups: NDArray[np.int16]

    @property
    def title(self) -> str:
        return self.field.label

    @property
    def distance(self) -> float:
        return _distance(self.true, self.released)

    @property
    def random_distance(self) -> float:
        return _distance(self.true, self.random)

    def chance(self, size: int) -> float:
        """The distance that a fresh sample of the true rows would show."""
        return float(np.sqrt(self.true * (1 - self.true) / (2 * math.pi * size)).sum())


def compare(
    true: pl.DataFrame,
    released: pl.DataFrame,
    columns: Sequence[Field],
    *,
    sizes: tuple[int, int] | None = None,
) -> dict[str, Any]:
    """A verdict, and each column's true and released shares, as JSON.

    `sizes` are the numbers of true and released rows, where the tables are only samples of them.
    """
    true_rows, released_rows = sizes or (true.height, released.height)
    counted = [_count(true[field.name], released[field.name], field) for field in columns]
    quality, sentences = _judge(counted, true_rows, released_rows)
    return report(quality, sentences, true_rows) | {
        "released_rows": released_rows,
        "columns": [
            {
                "name": column.field.name,
                "title": column.title,
                "distance": round(column.distance, 6),
                "bins": [
                    {"label": label, "true": round(float(before), 6), "released": round(float(after), 6)}
                    for label, before, after in zip(column.labels, column.true, column.released, strict=True)
                ],
            }
            for column in counted
        ],
    }


def report(quality: Quality, sentences: Sequence[Message], true_rows: int) -> dict[str, Any]:
    """What every review begins with."""
    return {
        "quality": quality.value,
        "sentences": [each.to_json() for each in sentences],
        "true_rows": true_rows,
    }


def furthest(title: str, distance: float) -> Message:
    return Message(
        "The column furthest from the truth is “%(name)s”, at %(distance)s.",
        name=title,
        distance=percent(distance),
    )


def _distance(first: Floats, second: Floats) -> float:
    """Total variation: the share of rows that would have to move."""
    return float(np.abs(first - second).sum() / 2)


def _bins(field: Field, true: Floats) -> tuple[Floats, list[str], bool]:
    """Offsets at which bins start, their labels, and whether they are all of one round length."""
    width, whole = domain.width(field), domain.is_whole(field)
    if width == 0 or (whole and width < _BINS):
        starts = np.arange(width + 1)
        return starts, [domain.show(field, start) for start in starts], True
    starts, present = domain.round_starts(field, width / _BINS), true[~np.isnan(true)]
    fullest = np.bincount(np.searchsorted(starts, present, side="right"), minlength=1).max()
    crowded = present.size >= _LEAST_TO_FIT and fullest > _CROWDED * present.size and np.ptp(present) > 0
    if crowded:
        starts = _fitted_starts(field, present)
    ends = np.append(starts[1:] - whole, width)
    shown = [
        (domain.show(field, start), domain.show(field, end)) for start, end in zip(starts, ends, strict=True)
    ]
    return starts, [first if first == last else f"{first} ~ {last}" for first, last in shown], not crowded


def _fitted_starts(field: Field, present: Floats) -> Floats:
    """Round values near the true quantiles, for a column that loose bounds or a long tail put in one bin."""
    low, whole = domain.bounds(field)[0], domain.is_whole(field)
    # Many amounts are mostly zero. The others are what there is to compare.
    above = present[present > present.min()]
    cuts = np.quantile(above, _FITTED, method="lower")
    if above.size < 0.9 * present.size:
        cuts = np.append(above.min(), cuts)
    cuts, starts = np.unique(cuts), [0.0]
    for cut, gap in zip(cuts, np.diff(cuts, prepend=present.min()), strict=True):
        step = domain.round_length(max(gap / 4, 1 if whole else 1e-300))
        starts.append(float(f"{math.floor((cut + low) / step + 1e-9) * step:.15g}") - low)
    return np.unique(np.clip(starts, 0, domain.width(field)))


def _count(true: pl.Series, released: pl.Series, field: Field) -> _Column:
    labels: list[str | None]
    lengths = None
    if domain.is_numeric(field):
        sides = domain.to_offsets(true, field), domain.to_offsets(released, field)
        starts, names, even = _bins(field, sides[0])
        if not even:
            lengths = np.append(np.diff(starts, append=domain.width(field) + domain.is_whole(field)), 0)
        labels = [*names, None]
        codes = [
            np.where(np.isnan(offsets), len(starts), np.searchsorted(starts, offsets, side="right") - 1)
            for offsets in sides
        ]
    else:
        labels = [*field.categories, None]
        codes = [domain.to_codes(true, field), domain.to_codes(released, field)]
    shares = [np.bincount(side, minlength=len(labels)) / max(len(side), 1) for side in codes]
    group = np.minimum(np.argsort(np.argsort(-shares[0])), _PAIR_GROUPS - 1).astype(np.int16)
    groups = [group[side[_spread(len(side), _PAIR_ROWS)]] for side in codes]
    shown = len(labels) - (field.required and not shares[0][-1] and not shares[1][-1])
    random = np.full(shown, 1 / shown) if lengths is None else lengths[:shown] / lengths.sum()
    return _Column(field, labels[:shown], shares[0][:shown], shares[1][:shown], random, groups[0], groups[1])


def _spread(size: int, most: int) -> NDArray[np.intp]:
    """Up to `most` positions. Steps of the golden ratio fall in with no period that sorted rows may have."""
    if size <= most:
        return np.arange(size)
    return np.unique((np.arange(most) * (math.sqrt(5) - 1) / 2 % 1 * size).astype(np.intp))


def _dependence(first: NDArray[np.int16], second: NDArray[np.int16]) -> tuple[Floats, float]:
    """Joint shares less those of independent columns, and the sum of their squares that chance gives."""
    joint = np.bincount(first * _PAIR_GROUPS + second, minlength=_PAIR_GROUPS**2) / len(first)
    joint = joint.reshape(_PAIR_GROUPS, _PAIR_GROUPS)
    left, right = joint.sum(axis=1), joint.sum(axis=0)
    return joint - np.outer(left, right), (1 - left @ left) * (1 - right @ right) / len(first)


def _relations(columns: list[_Column]) -> tuple[float | None, bool]:
    """How much of the true dependence is kept (independent columns keep 0), and whether any is invented.

    The first is None where the true columns show no more dependence than chance.
    """
    pairs = list(itertools.combinations(columns, 2))
    if not pairs:
        return None, False
    strength = missed = true_chance = released_chance = 0.0
    chosen = _spread(len(pairs), _PAIRS)
    for first, second in (pairs[position] for position in chosen):
        true, chance = _dependence(first.true_groups, second.true_groups)
        released, other_chance = _dependence(first.released_groups, second.released_groups)
        strength += (true**2).sum()
        missed += ((true - released) ** 2).sum()
        true_chance += chance
        released_chance += other_chance
    # Chance varies more over few pairs than over many.
    doubt, slight = 1 + 8 / math.sqrt(len(chosen)), 1e-4 * len(chosen)
    invented = missed > 2 * strength + doubt * (true_chance + released_chance) + 10 * slight
    if strength <= doubt * true_chance + slight:
        return None, invented
    return min(max(1 - (missed - true_chance - released_chance) / (strength - true_chance), 0), 1), invented


def _judge(columns: list[_Column], true_rows: int, released_rows: int) -> tuple[Quality, list[Message]]:
    if not true_rows or not columns:
        return Quality.UNKNOWN, [Message("The dataset has no rows to compare the release with.")]
    if not released_rows:
        return Quality.POOR, [Message("The release has no rows.")]
    distance = float(np.mean([column.distance for column in columns]))
    random = float(np.mean([column.random_distance for column in columns]))
    excess = [column.distance - column.chance(true_rows) for column in columns]
    kept, invented = _relations(columns)
    sized = abs(released_rows - true_rows) <= true_rows / 4

    if np.mean(excess) <= 0.05 and max(excess) <= 0.2 and (kept is None or kept >= 0.4) and not invented:
        quality, verdict = Quality.GOOD, Message("The release is close to the true data.")
    elif np.mean(excess) <= max(0.05, min(0.14, 0.7 * random)):
        quality = Quality.FAIR
        verdict = Message("The release shows the broad shape of the true data, but not its detail.")
    elif distance >= 0.8 * random:
        quality, verdict = Quality.POOR, Message("The release is no better than random rows, or barely so.")
    else:
        quality, verdict = Quality.POOR, Message("The release is far from the true data and would mislead.")

    worst = max(columns, key=lambda column: column.distance)
    sentences = [
        verdict,
        Message(
            "In an average column, %(distance)s of the values are in the wrong group. Purely random rows "
            "would have %(random)s there.",
            distance=percent(distance),
            random=percent(random),
        ),
    ]
    if len(columns) > 1:
        sentences.append(furthest(worst.title, worst.distance))
        sentences.append(
            Message("The true columns show no clear relations to keep.")
            if kept is None
            else Message(
                "The release keeps about %(kept)s of the relations between pairs of columns. Columns drawn "
                "independently of each other would keep none.",
                kept=percent(kept),
            )
        )
    if invented:
        sentences.append(
            Message("The release shows relations between columns that the true data does not have.")
        )
    if not sized:
        sentences.append(
            Message(
                "The release has %(released)s rows and the true data %(true)s, so totals taken from it will "
                "be off.",
                released=f"{released_rows:,}",
                true=f"{true_rows:,}",
            )
        )
    return quality, sentences
