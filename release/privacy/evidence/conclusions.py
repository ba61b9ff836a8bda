"""What an analyst would conclude from regressing each column on the others, in both tables.

A coefficient has the sign and the t of the two features' partial correlation, so one inverse gives them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from gateway.messages import Message
from release.privacy import domain
from release.privacy.domain import Floats
from release.privacy.evidence import moments
from release.privacy.evidence.faults import Fault, deviations
from release.tables.schema import Field

_MOST_FEATURES = 60
_LEVELS_OF_A_CATEGORY = 3
_LEAST_LEVEL_SHARE = 0.02
_ROWS_FOR_A_FEATURE = 20
# A feature that earlier ones explain all but this much of is left out, as an analyst would.
_LEAST_OWN_PART = 0.05
_SIGNIFICANT = 0.05
# How far a partial correlation moves before one wrong finding faults the release. Lost ones mislead less.
_BAD_MOVE = {"reversed": 0.05, "false": 0.06, "lost": 0.2}
# One value of a larger category is set against a mix of the others, so its effect is looser.
_BAD_MOVE_OF_A_LEVEL = 0.12
# Or this share of all effects are reversed or false, and at least two.
_BAD_SHARE = 0.15


@dataclass(frozen=True)
class _Feature:
    field: Field
    level: str | None = None

    @property
    def name(self) -> str:
        return self.field.label if self.level is None else f"{self.field.label} = {self.level}"

    @property
    def is_outcome(self) -> bool:
        return not self.field.is_time and len(self.field.categories) <= 2


@dataclass(frozen=True)
class Effect:
    outcome: str
    cause: str
    # Partial correlations and their p-values: in the true data, and in the release.
    strength: tuple[float, float]
    p: tuple[float, float]
    of_a_level: bool

    @property
    def kind(self) -> str:
        return "lost" if self.p[1] >= _SIGNIFICANT else "false" if self.p[0] >= _SIGNIFICANT else "reversed"

    @property
    def size(self) -> float:
        tolerated = max(_BAD_MOVE[self.kind], _BAD_MOVE_OF_A_LEVEL * self.of_a_level)
        return abs(self.strength[1] - self.strength[0]) / tolerated

    def finding(self, side: int) -> Message:
        p = "p < 0.001" if self.p[side] < 0.001 else f"p = {self.p[side]:.2g}"
        if self.p[side] >= _SIGNIFICANT:
            return Message("no clear relation (%(p)s)", p=p)
        if self.strength[side] > 0:
            return Message("a positive relation (%(p)s)", p=p)
        return Message("a negative relation (%(p)s)", p=p)

    def to_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "cause": self.cause,
            "kind": self.kind,
            "true": self.finding(0).to_json(),
            "released": self.finding(1).to_json(),
            "strength": [f"{each:+z.2f}" for each in self.strength],
            "off": self.size > 1,
        }


@dataclass(frozen=True)
class Conclusions:
    effects: int
    # Those that come out otherwise, by more than chance. The worst are first.
    changed: list[Effect]

    def count(self, kind: str) -> int:
        return sum(effect.kind == kind for effect in self.changed)

    def faults(self) -> Iterator[Fault]:
        wrong = [effect for effect in self.changed if effect.kind != "lost"]
        many = len(wrong) > max(_BAD_SHARE * self.effects, 1)
        for effect in [effect for effect in self.changed if effect.size > 1][:2] or wrong[: int(many)]:
            yield Fault(
                Message(
                    "Regressing “%(outcome)s” on the other columns, the release shows %(released)s with "
                    "“%(cause)s”, where the true data shows %(true)s.",
                    outcome=effect.outcome,
                    cause=effect.cause,
                    true=effect.finding(0),
                    released=effect.finding(1),
                )
            )


def _features(
    true: pl.DataFrame, released: pl.DataFrame, fields: list[Field]
) -> Iterator[tuple[tuple[int, _Feature], Floats, Floats]]:
    """Each with its rank in its column. A category's commonest value is what its others are set against."""
    for field in fields:
        sides = true[field.name], released[field.name]
        if domain.is_numeric(field):
            yield (0, _Feature(field)), domain.to_offsets(sides[0], field), domain.to_offsets(sides[1], field)
            continue
        before, after = (domain.to_codes(side, field) for side in sides)
        counts = np.bincount(before)[: len(field.categories)]
        codes = np.argsort(-counts, kind="stable")[1 : 1 + _LEVELS_OF_A_CATEGORY]
        for rank, code in enumerate(codes[counts[codes] >= _LEAST_LEVEL_SHARE * before.size]):
            yield (
                (rank, _Feature(field, field.categories[code])),
                1.0 * (before == code),
                1.0 * (after == code),
            )


def _distinct(correlation: Floats, most: int) -> list[int]:
    """Gram and Schmidt's sweep, passing over the features that add nothing."""
    left = correlation.copy()
    kept: list[int] = []
    for position in range(len(left)):
        if left[position, position] > _LEAST_OWN_PART and len(kept) < most:
            kept.append(position)
            left -= np.outer(left[position], left[position]) / left[position, position]
    return kept


def _partial(scaled: Floats) -> tuple[Floats, Floats, Floats]:
    """Partial correlations, their ordinary p-values, and the inverse that gave them."""
    inverse = np.linalg.inv(scaled @ scaled.T + 1e-9 * np.eye(len(scaled)))
    root = np.sqrt(np.diag(inverse))
    partial = np.clip(-inverse / np.outer(root, root), -0.999999, 0.999999)
    freedom = scaled.shape[1] - len(scaled)
    t = partial * np.sqrt(freedom / (1 - partial**2))
    return partial, 2 * special.stdtr(freedom, -np.abs(t)), inverse / root[:, None]


def measure(true: pl.DataFrame, released: pl.DataFrame, fields: list[Field]) -> Conclusions | None:
    """None where there is nothing to regress, or too few rows."""
    rows = min(true.height, released.height)
    offered = sorted(_features(true, released, fields), key=lambda each: each[0][0])[: 2 * _MOST_FEATURES]
    if not offered:
        return None
    before = moments.standardized([each[1] for each in offered])
    kept = _distinct(before @ before.T, min(_MOST_FEATURES, rows // _ROWS_FOR_A_FEATURE))
    features = [offered[position][0][1] for position in kept]
    pairs = [
        (one, two) if _turn(first) > _turn(second) else (two, one)
        for one, first in enumerate(features)
        for two, second in enumerate(features[:one])
        if first.field is not second.field and (first.is_outcome or second.is_outcome)
    ]
    if not pairs:
        return None
    before, after = before[kept], moments.standardized([offered[position][2] for position in kept])
    (had, had_p, unmix), (has, has_p, _) = _partial(before), _partial(after)
    # White's errors, which hold under long tails where the ordinary ones do not.
    squares = (unmix @ before) ** 2
    error = np.sqrt(np.maximum(squares @ squares.T * true.height, 1) / rows)
    clear = np.abs(has - had) > deviations(len(pairs)) * error
    findings = np.sign(had) * (had_p < _SIGNIFICANT), np.sign(has) * (has_p < _SIGNIFICANT)
    changed = [
        Effect(
            features[pair[0]].name,
            features[pair[1]].name,
            strength=(float(had[pair]), float(has[pair])),
            p=(float(had_p[pair]), float(has_p[pair])),
            of_a_level=len(features[pair[1]].field.categories) > 2,
        )
        for pair in pairs
        if clear[pair] and findings[0][pair] != findings[1][pair]
    ]
    return Conclusions(len(pairs), sorted(changed, key=lambda effect: -effect.size))


def _turn(feature: _Feature) -> tuple[bool, bool]:
    """Of two features, the likelier outcome."""
    return feature.is_outcome, feature.level is None
