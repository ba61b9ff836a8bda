"""Noisy tables with the description of their noise. This is what is stored, and all that answers read."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import special

from release.privacy.domain import Floats
from release.privacy.sql import fitting, strategy
from release.privacy.sql.cells import DTYPES
from release.privacy.sql.measures import Statistic
from release.privacy.sql.measuring import Noisy
from release.privacy.sql.needs import Dimension
from release.privacy.sql.passes import Pass
from release.privacy.sql.strategy import Axes
from release.privacy.sql.terms import Type

FORMAT = 1
# Noisy counts contradict an official total if they fall short of it by so many deviations.
_CONTRADICTION = 10
# In about so many lumps an amount that was cut off falls among the cells; and more, for each part lost.
_LUMPS, _MORE_LUMPS = 3, 50


@dataclass(frozen=True)
class Member:
    """One measure of a chain."""

    key: str
    statistic: str
    signed: bool
    whole: bool
    radius: float
    losses: tuple[float, ...]
    # Its total, if that is public.
    official: float | None = None

    @property
    def loss(self) -> float:
        """Which way a signed amount was cut is not known."""
        return self.losses[len(self.losses) // 2] if self.losses and not self.signed else 0


@dataclass(frozen=True, eq=False)
class Measurement:
    subject: str
    filters: frozenset[str]
    dimensions: tuple[Dimension, ...]
    members: tuple[Member, ...]
    concentrated: bool
    # The tables that were drawn, and the deviation of one draw in each, in radii.
    deviations: Mapping[Axes, float]
    # The widest of them, with a row for each member: by least squares, and as they are shown. A quantile's
    # first has its low and high, and the second its value.
    raw: Mapping[Axes, Floats]
    shown: Mapping[Axes, Floats]
    # Their places in the plan.
    statements: tuple[int, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(each.size for each in self.dimensions)

    @cached_property
    def keys(self) -> list[tuple[str, int]]:
        """Each with the place of its dimension."""
        return [(key, at) for at, dimension in enumerate(self.dimensions) for key in dimension.keys]

    def covering(self, axes: Axes) -> Axes | None:
        among = (table for table in self.raw if {*axes} <= {*table})
        return min(among, key=lambda table: strategy.size(self.shape, table), default=None)

    def deviation(self, member: int, axes: Axes) -> float:
        """Of a cell, in radii."""
        return self._deviation(axes) * math.sqrt(len(self.members) - member)

    @cached_property
    def _deviation(self) -> Callable[[Axes], float]:
        """It sums over all the tables, and each question asks for it several times."""
        return lru_cache(256)(partial(strategy.deviation, self.shape, self.deviations))

    def tables(self, axes: Axes) -> tuple[Floats, Floats]:
        """Raw and shown, each flat."""
        table = self.covering(axes) or ()
        raw, shown = (fitting.summed(each[table], table, axes, 1) for each in (self.raw, self.shown))
        return raw.reshape(len(raw), -1), shown.reshape(len(shown), -1)

    def _noise(self, axes: Axes, count: int, random: np.random.Generator) -> Floats:
        shape = tuple(self.shape[axis] for axis in axes)
        noise = stratified(count, math.prod(shape), random, gaussian=self.concentrated)
        if len(self.deviations) == 1:
            return noise * self._deviation(axes)
        scales = np.zeros((2,) * len(axes))
        for pattern in strategy.subsets(axes):
            precision = strategy.precision(self.shape, self.deviations, pattern)
            scales[tuple(int(axis in pattern) for axis in axes)] = (precision * math.prod(shape)) ** -0.5
        scales = scales[np.ix_(*(np.arange(size).clip(0, 1) for size in shape))]
        return fitting.rotated(noise.reshape(count, *shape) * scales, 1).reshape(count, -1)

    def draws(self, axes: Axes, count: int, random: np.random.Generator) -> list[Floats]:
        """For each member, `count` tables that might be the true one."""
        found, noise = [], np.zeros(1)
        lost: dict[tuple[float, ...], Floats] = {}
        for member, raw, shown in reversed([*zip(self.members, *self.tables(axes), strict=True)]):
            noise = noise + self._noise(axes, count, random)
            tables, sizes = raw + noise * member.radius, np.abs(shown) + 1e-9 * member.radius
            if member.losses in lost:
                # The same units were scaled, so about the same part of each cell is lost.
                tables += lost[member.losses] * sizes * random.uniform(0.6, 1.4, tables.shape)
            elif member.losses:
                lumpy = (
                    member.statistic == Statistic.SUM and sum(bool(each.losses) for each in self.members) == 1
                )
                lost[member.losses] = _lost(member, raw, sizes, count, random, lumpy=lumpy) / sizes
                tables += lost[member.losses] * sizes
            if member.official is not None:
                tables += (member.official - tables.sum(axis=1, keepdims=True)) / len(raw)
            found.append(tables)
        return found[::-1]

    def to_json(self) -> dict[str, Any]:
        def listed(table: Floats) -> list[float | None]:
            return pl.Series(table.ravel(), nan_to_null=True).to_list()

        types = {dtype: type.value for type, dtype in DTYPES.items()}
        return {
            "format": FORMAT,
            "subject": self.subject,
            "filters": sorted(self.filters),
            "dimensions": [
                [
                    {"key": key, "type": types[column.dtype], "labels": column.to_physical().to_list()}  # type: ignore[index]
                    for key, column in zip(each.keys, each.labels, strict=True)
                ]
                for each in self.dimensions
            ],
            "members": [asdict(each) | {"losses": [*each.losses]} for each in self.members],
            "noise": "gaussian" if self.concentrated else "laplace",
            "deviations": [[[*axes], each] for axes, each in self.deviations.items()],
            "tables": [[[*axes], listed(raw), listed(self.shown[axes])] for axes, raw in self.raw.items()],
            "statements": [*self.statements],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        dimensions = []
        for keys in stored["dimensions"]:
            columns = {
                f"k{at}": pl.Series(each["labels"], dtype=DTYPES[Type(each["type"])])
                for at, each in enumerate(keys)
            }
            dimensions.append(Dimension(tuple(each["key"] for each in keys), pl.DataFrame(columns)))
        raw, shown = (
            {
                tuple(table[0]): np.array(table[place], dtype=float).reshape(
                    -1, *(dimensions[at].size for at in table[0])
                )
                for table in stored["tables"]
            }
            for place in (1, 2)
        )
        return cls(
            stored["subject"],
            frozenset(stored["filters"]),
            tuple(dimensions),
            tuple(Member(**each | {"losses": tuple(each["losses"])}) for each in stored["members"]),
            stored["noise"] == "gaussian",
            {tuple(axes): each for axes, each in stored["deviations"]},
            raw,
            shown,
            tuple(stored["statements"]),
        )


def stratified(count: int, cells: int, random: np.random.Generator, *, gaussian: bool) -> Floats:
    """Noise with a deviation of 1, evenly spread, so that a few draws give one cell's interval exactly."""
    chances = (np.arange(count)[:, None] + 0.5) / count
    laplace = np.sign(0.5 - chances) * np.log(2 * np.minimum(chances, 1 - chances)) / math.sqrt(2)
    return random.permuted(np.tile(special.ndtri(chances) if gaussian else laplace, cells), axis=0)


def _lost(
    member: Member, raw: Floats, sizes: Floats, count: int, random: np.random.Generator, *, lumpy: bool
) -> Floats:
    """What the radius cut off. How it falls among the cells is not measured, so that varies widely."""
    total = max(np.abs(raw).sum() if member.signed else raw.sum(), member.radius)
    places = (np.arange(len(member.losses)) + 0.5) / len(member.losses)
    lost = total * np.interp((random.permutation(count)[:, None] + 0.5) / count, places, member.losses)
    if lumpy:
        # A small loss is that of a few large units, who may be in any cell.
        lumps = _LUMPS + _MORE_LUMPS * member.losses[len(places) // 2]
        weights = random.gamma(lumps * (0.8 * sizes / sizes.sum() + 0.2 / len(sizes)), size=(count, len(raw)))
    else:
        weights = sizes * random.gamma(2, size=(count, len(raw)))
    lost = lost * weights / weights.sum(axis=1, keepdims=True).clip(1e-300)
    return lost * random.choice([-1, 1], lost.shape) if member.signed else lost


def _official(noisy: Noisy, place: int, total: float, deviation: float) -> float | None:
    """Blanks in a required column, or a unit past its limit, may leave rows out. Noisy counts tell."""
    measure, rows = noisy.block.measures[place], noisy.block.source.rows
    if rows.official is None or measure.statistic is not Statistic.COUNT or measure.term.value is None:
        return None
    most = (total + _CONTRADICTION * deviation) * (1 + 2 * max(noisy.radii[place].losses, default=0))
    return rows.official if rows.official <= most + 1 else None


def _fit(noisy: Noisy, counts: fitting.Tables) -> Measurement:
    block, shape = noisy.block, noisy.block.source.shape
    deviations = {axes: price.deviation() for axes, price in block.prices.items()}
    tables = {axes: each.reshape(-1, *(shape[axis] for axis in axes)) for axes, each in noisy.tables.items()}
    members: list[Member] = []
    raws: list[fitting.Tables] = []
    showns: list[fitting.Tables] = []
    for place, (measure, own) in enumerate(zip(block.measures, noisy.radii, strict=True)):
        facts = (
            measure.key,
            measure.statistic.value,
            measure.is_signed,
            measure.is_whole,
            own.length,
            own.losses,
        )
        raw = fitting.unbiased(shape, {axes: each[place] for axes, each in tables.items()}, deviations)
        total, scale = float(next(iter(raw.values())).sum()), own.length * math.sqrt(len(noisy.radii) - place)
        member = Member(
            *facts, _official(noisy, place, total, scale * strategy.deviation(shape, deviations, ()))
        )
        shown = raw
        if not (block.is_quantile or member.signed):
            more = 1 + member.loss
            noise = {axes: each * scale * more for axes, each in deviations.items()}
            total = total * more if member.official is None else member.official
            scaled, guide = (
                {axes: each * more for axes, each in raw.items()},
                showns[-1] if showns else counts,
            )
            shown = fitting.fitted(shape, scaled, noise, total=total, lump=own.length / 2, guide=guide)
        members, raws, showns = [*members, member], [*raws, raw], [*showns, shown]
    raw, shown = (
        {axes: np.array([each[axes] for each in found]) for axes in found[0]} for found in (raws, showns)
    )
    if block.is_quantile:
        raw = {axes: each[1:] for axes, each in tables.items()}
    rows = block.source.rows
    about = rows.subject, frozenset(rows.filters), tuple(block.source.dimensions), tuple(members)
    return Measurement(*about, block.price.concentrated, deviations, raw, shown, noisy.statements)


def fit(noisy: Sequence[Noisy]) -> list[Measurement]:
    """Counts come first, since they tell where the amounts of the same rows lie."""
    found: dict[int, Measurement] = {}
    counts: dict[Pass, fitting.Tables] = {}
    for place, each in sorted(enumerate(noisy), key=lambda pair: pair[1].block.measures[0].key):
        found[place] = own = _fit(each, counts.get(each.block.source, {}))
        if own.members[0].statistic == Statistic.COUNT:
            counts.setdefault(each.block.source, {axes: table[0] for axes, table in own.shown.items()})
    return [found[place] for place in range(len(noisy))]
