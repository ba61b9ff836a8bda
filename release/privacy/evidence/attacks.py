"""Three attacks on a table, each tried on people who are in it and on people who were held out.

What succeeds on both is knowledge about the population, which a release is meant to give. Only the
difference is a leak about the person.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from release.privacy import domain
from release.privacy.domain import Floats, Ints
from release.privacy.evidence import cells
from release.privacy.evidence.matching import Matcher, matcher
from release.tables.schema import Field, Role

_Z = 1.96
_SECRETS = 8
_CHUNK_CELLS = 400_000
# Scores this close are equal but for rounding.
_TIE = 1e-3
# A guessed number is right if at most this share of people lie between it and the truth.
_NEAR = 0.02
# The attacker tunes on every fourth target, and is measured on the rest.
_TUNING = 4


@dataclass(frozen=True)
class Outcome:
    success: float
    control: float
    # Newcombe's 95% interval of the advantage.
    low: float
    high: float
    secret: Field | None = None

    @property
    def advantage(self) -> float:
        return self.success - self.control

    @classmethod
    def of(cls, members: Floats, outsiders: Floats, secret: Field | None = None) -> Self:
        (success, under, over), (control, below, above) = _wilson(members), _wilson(outsiders)
        gap = success - control
        return cls(success, control, gap - math.hypot(under, above), gap + math.hypot(over, below), secret)


def _wilson(hits: Floats) -> tuple[float, float, float]:
    """The rate, and how far its interval reaches down and up. Fractional hits only make it cautious."""
    rate, pull = float(hits.mean()), _Z**2 / hits.size
    middle = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return rate, rate - middle + reach, middle + reach - rate


@dataclass(frozen=True)
class Targets:
    """One row each of members, then as many held-out people."""

    rows: pl.DataFrame
    population: pl.DataFrame


def attack(
    table: pl.DataFrame, fields: list[Field], targets: Targets, random: np.random.Generator
) -> dict[str, Outcome]:
    """By key. Linkage and attribute inference need two attributes: one to know, and one to learn."""
    # Shuffled, so that the first of several equal matches is a random one.
    table = table[random.permutation(table.height)]
    attributes = [field for field in fields if field.role is not Role.IDENTIFIER]
    hidden = [field for field in attributes if field.role is Role.SENSITIVE]
    marked = 0 < len(hidden) < len(attributes)
    secrets = (hidden if marked else attributes)[-_SECRETS:] if len(attributes) > 1 else []
    if not marked:
        hidden = attributes[1::2]
    matchers = {
        field: matcher(table[field.name], targets.rows[field.name], targets.population[field.name], field)
        for field in fields
    }
    closeness, linked, picks = _search(matchers, hidden, [] if marked else secrets, targets.rows.height)
    outcomes = {"membership": _membership(closeness)}
    if secrets:
        outcomes["linkage"] = Outcome.of(*linked.reshape(2, -1))
        shown = cells.plain(table, secrets, random)
        right = {
            field: _is_right(shown[field.name].gather(picks[0 if marked else position + 1]), field, targets)
            for position, field in enumerate(secrets)
        }
        secret = max(secrets, key=lambda field: _tuning_advantage(right[field]))
        outcomes["attribute"] = Outcome.of(*_measured(right[secret]), secret)
    return outcomes


def _search(
    matchers: dict[Field, Matcher], hidden: list[Field], left_out: list[Field], size: int
) -> tuple[Floats, Floats, Ints]:
    """For each target: how close the best row is, the chance of a link, and the rows to guess from.

    The first row to guess from matches the known columns best; the others, all but each of `left_out`.
    """
    height = next(iter(matchers.values())).index.size
    best, linked = np.empty(size), np.empty(size)
    picks = np.empty((len(left_out) + 1, size), dtype=np.int64)
    step = max(_CHUNK_CELLS // height, 1)
    for start in range(0, size, step):
        part = slice(start, min(start + step, size))
        known, rest = np.zeros((2, part.stop - start, height), dtype=np.float32)
        kept = {}
        for field, column in matchers.items():
            scores = column.scores(part)
            side = rest if field in hidden else known
            side += scores
            if field in left_out:
                kept[field] = scores
        total = known + rest
        best[part] = total.max(axis=1)
        candidates, own = (side >= side.max(axis=1, keepdims=True) - _TIE for side in (known, rest))
        linked[part] = np.count_nonzero(candidates & own, axis=1) / np.count_nonzero(candidates, axis=1)
        picks[0, part] = candidates.argmax(axis=1)
        for position, field in enumerate(left_out, start=1):
            others = total - kept[field]
            picks[position, part] = (others >= others.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
    ceiling = np.sum([column.ceiling for column in matchers.values()], axis=0)
    return np.round((best + 1) / (ceiling + 1), 4), linked, picks


def _tuning_advantage(hits: Floats) -> float:
    members, outsiders = hits.reshape(2, -1)[:, ::_TUNING].mean(axis=1)
    return float(members - outsiders)


def _measured(hits: Floats) -> tuple[Floats, Floats]:
    members, outsiders = np.delete(hits.reshape(2, -1), np.s_[::_TUNING], axis=1)
    return members, outsiders


def _membership(closeness: Floats) -> Outcome:
    """Calls a person a member if some row is closer than a threshold."""
    thresholds = np.unique(closeness.reshape(2, -1)[:, ::_TUNING])
    flags = ((closeness >= threshold).astype(float) for threshold in thresholds)
    return Outcome.of(*_measured(max(flags, key=_tuning_advantage)))


def _is_right(guesses: pl.Series, field: Field, targets: Targets) -> Floats:
    truth = targets.rows[field.name]
    if not domain.is_numeric(field):
        return (domain.to_codes(guesses, field) == domain.to_codes(truth, field)).astype(float)
    ordered = np.sort(domain.to_offsets(targets.population[field.name], field))
    guess, value = domain.to_offsets(guesses, field), domain.to_offsets(truth, field)
    # Ranks in the middle of ties, so that a value beside a spike is not near it.
    first, second = (
        np.searchsorted(ordered, side, "left") + np.searchsorted(ordered, side, "right")
        for side in (guess, value)
    )
    near = np.abs(first - second) <= 2 * _NEAR * ordered.size
    return (near & (np.isnan(guess) == np.isnan(value))).astype(float)
