"""Scales each unit's contributions down to a radius, adds them up, and adds noise."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce

import numpy as np

from release.privacy.accountant import Accountant
from release.privacy.accounting import Spend
from release.privacy.domain import Floats, Ints
from release.privacy.sql import quantiles, radius, strategy, tallies
from release.privacy.sql.measures import Measure, Statistic
from release.privacy.sql.passes import Contributions, Tables
from release.privacy.sql.planning import Block, Layout
from release.privacy.sql.radius import STEPS, Radius
from release.privacy.sql.strategy import Axes

Drawn = tuple[list[Radius], dict[Axes, Floats]]


@dataclass(frozen=True)
class Noisy:
    """All that a block takes from the rows."""

    block: Block
    statements: tuple[int, ...]
    radii: tuple[Radius, ...]
    # A row for each measure or, for a quantile, its value, low and high.
    tables: dict[Axes, Floats]


def _radius(block: Block, norms: Iterable[tuple[Floats, Ints | None]], accountant: Accountant) -> Radius:
    measure = block.scaled[0]
    declared, whole = block.declared(measure), measure.bound == 1 and (block.is_quantile or measure.is_whole)
    if not block.search:
        return Radius(declared)
    cells: float = max(strategy.size(block.source.shape, axes) for axes in block.shares)
    noise = block.spread * block.price.deviation() * math.sqrt(len(block.scaled))
    if block.is_quantile:
        noise, cells = cells * quantiles.rank_margin(measure, block.price) / 2, math.inf
    mechanism = accountant.at(block.search, "radius")
    return radius.search(norms, mechanism, declared=declared, whole=whole, noise=noise, cells=cells)


def limited(block: Block, found: Contributions, measure: Measure) -> Floats:
    """Under a limit, a unit with more rows weighs as that many."""
    values, limit = found.values[measure.key], block.source.rows.limit
    if found.rows is None or not limit or not measure.statistic.adds_up:
        return values
    return values * found.spread(limit / np.maximum(found.norms(found.rows), limit))


def _steps(found: Contributions, layers: list[Floats], steps: int) -> list[Ints]:
    """Whatever they hold, a unit's add up to `steps` at most: rounding adds under 1, and cuts only take."""
    factors = found.spread((steps - 1) / np.maximum(reduce(np.add, map(found.norms, layers)), 1))
    cut = [(each * factors).astype(np.int64) for each in layers]
    return cut if found.weights is None else [radius.weighted(each.clip(0), found.weights) for each in cut]


def cells_on(shape: Sequence[int], axes: Axes, cells: Ints) -> Ints:
    """From places among all the dimensions' cells to places in one table."""
    if len(axes) == len(shape):
        return cells
    found = np.zeros_like(cells)
    for axis in axes:
        found = found * shape[axis] + cells // math.prod(shape[axis + 1 :]) % shape[axis]
    return found


def _totals(block: Block, pieces: Sequence[Contributions], accountant: Accountant) -> Drawn:
    """A chain is measured as the differences of its members, which together are no longer than the first."""
    measures, head, shape = block.measures, block.scaled[0], block.source.shape
    norms = ((found.norms(limited(block, found, head)), found.weights) for found in pieces)
    radii = block.radii(own := _radius(block, norms, accountant))
    exact = {axes: np.zeros((len(measures), strategy.size(shape, axes)), np.int64) for axes in block.shares}
    for found in pieces:
        factors = found.spread(own.length / np.maximum(found.norms(limited(block, found, head)), own.length))
        scaled = [
            limited(block, found, each) * (factors if each in block.scaled else 1) / other.length
            for each, other in zip(measures, radii, strict=True)
        ]
        layers = _steps(found, [*(a - b for a, b in itertools.pairwise(scaled)), scaled[-1]], STEPS)
        for axes, table in exact.items():
            cells = cells_on(shape, axes, found.cells)
            for row, layer in zip(table, layers, strict=True):
                np.add.at(row, cells, layer)
    # One unit moves a count of lone rows by exactly 1, and noise in whole numbers is then the narrower.
    is_whole = block.source.rows.relation.alone and measures[-1].statistic is Statistic.COUNT
    step, bound = (STEPS - 1, 1) if is_whole else (1, radius.BOUND)
    tables, scale = {}, np.array([[each.length] for each in radii]) * step / (STEPS - 1)
    for axes, price in block.prices.items():
        noisy = accountant.at(price, "totals").add_noise(exact[axes] // step, bound)
        tables[axes] = noisy[::-1].cumsum(axis=0, dtype=float)[::-1] * scale
    return radii, tables


def _quantile(block: Block, pieces: Sequence[Contributions], accountant: Accountant) -> Drawn:
    (measure,), ((axes, price),) = block.measures, block.prices.items()
    counted = [(found, np.isfinite(found.values[measure.key]).astype(np.float64)) for found in pieces]
    own = _radius(block, ((found.norms(rows), None) for found, rows in counted), accountant)
    figures = quantiles.estimate(
        measure,
        np.concatenate([found.cells for found in pieces]),
        np.concatenate([found.values[measure.key] for found in pieces]),
        np.concatenate([_steps(found, [rows / own.length], quantiles.STEPS)[0] for found, rows in counted]),
        accountant.at(price, "quantile"),
        size=math.prod(block.source.shape),
        radius=own.length,
        loss=own.losses[len(own.losses) * 3 // 4] if own.losses else 0,
    )
    return [own], {axes: figures}


def measure(tables: Tables, layout: Layout, paid: Spend) -> list[Noisy]:
    """`tables` holds each private table as `prepare` makes it."""
    accountant, noisy = Accountant.of(paid), []
    # A warning would be a log line that depends on the rows.
    with np.errstate(all="ignore"):
        for source in layout.passes:
            rows = source.fetch(tables)
            pieces = cache(partial(source.pieces, rows))
            for block in (each for each in layout.blocks if each.source is source):
                if block.is_quantile:
                    radii, figures = _quantile(block, pieces(), accountant)
                else:
                    found = [tallies.tallied(source, rows, block.measures)] if block.tallied else pieces()
                    radii, figures = _totals(block, found, accountant)
                noisy.append(Noisy(block, layout.places(block), tuple(radii), figures))
    return noisy
