"""Scales each unit's contributions down to a radius, adds them up, and adds noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from release.privacy.accountant import Accountant
from release.privacy.accounting import Spend
from release.privacy.domain import Floats, Ints
from release.privacy.sql import quantiles, radius, strategy
from release.privacy.sql.passes import Contributions, Tables
from release.privacy.sql.planning import Block, Layout
from release.privacy.sql.radius import STEPS, Radius
from release.privacy.sql.strategy import Axes

# Far above any bound, and small enough that a unit's norm stays finite.
_LARGEST = 1e150


@dataclass(frozen=True)
class Noisy:
    """All that a block takes from the rows."""

    block: Block
    statements: tuple[int, ...]
    radii: tuple[Radius, ...]
    # A row for each measure or, for a quantile, its value, low and high.
    tables: dict[Axes, Floats]


def _radius(block: Block, found: Contributions, norms: Floats, accountant: Accountant) -> Radius:
    last = block.measures[-1]
    cells: float = max(strategy.size(block.source.shape, axes) for axes in block.shares)
    if not block.search:
        return Radius(block.declared(last))
    noise = block.spread * block.price.deviation()
    if block.is_quantile:
        noise, cells = cells * quantiles.rank_margin(last, block.price) / 2, math.inf
    mechanism = accountant.at(block.search, "radius")
    whole = block.is_quantile or last.is_whole
    return radius.search(
        norms, found.units, mechanism, declared=block.declared(last), whole=whole, noise=noise, cells=cells
    )


def _limited(block: Block, found: Contributions, values: Floats) -> Floats:
    limit = block.source.rows.limit
    if found.rows is None or not limit or not block.measures[0].statistic.adds_up:
        return values
    return found.scaled(values, found.norms(found.rows), limit)


def _steps(found: Contributions, layers: list[Floats], steps: int) -> list[Ints]:
    """Whatever they hold, a unit's add up to `steps` at most: rounding adds under 1, and cuts only take."""
    norms = sum(map(found.norms, layers), np.zeros(1))
    cut = [(found.scaled(each, norms, 1) * (steps - 1)).astype(np.int64) for each in layers]
    return cut if found.units is None else [each * found.units for each in cut]


def cells_on(shape: Sequence[int], axes: Axes, cells: Ints) -> Ints:
    """From places among all the dimensions' cells to places in one table."""
    if len(axes) == len(shape):
        return cells
    found = np.zeros_like(cells)
    for axis in axes:
        found = found * shape[axis] + cells // math.prod(shape[axis + 1 :]) % shape[axis]
    return found


def _totals(
    block: Block, found: Contributions, accountant: Accountant
) -> tuple[list[Radius], dict[Axes, Floats]]:
    """A chain is measured as the differences of its members, which together are no longer than the first."""
    values = [
        _limited(block, found, found.values[each.key].clip(-_LARGEST, _LARGEST)) for each in block.measures
    ]
    norms = [found.norms(each) for each in values]
    radii = [Radius(block.declared(each)) for each in block.measures[:-1]]
    radii.append(_radius(block, found, norms[-1], accountant))
    lengths = np.array([[each.length] for each in radii])
    scaled = [found.scaled(*each) / each[2] for each in zip(values, norms, lengths[:, 0], strict=True)]
    layers = _steps(found, [a - b for a, b in zip(scaled, [*scaled[1:], 0], strict=True)], STEPS)
    tables, prices = {}, block.prices
    for axes in block.shares:
        cells = cells_on(block.source.shape, axes, found.cells)
        exact = np.zeros((len(layers), strategy.size(block.source.shape, axes)), dtype=np.int64)
        for row, layer in zip(exact, layers, strict=True):
            np.add.at(row, cells, layer)
        noisy = accountant.at(prices[axes], "totals").add_noise(exact, STEPS) / (STEPS - 1)
        tables[axes] = noisy[::-1].cumsum(axis=0)[::-1] * lengths
    return radii, tables


def _quantile(
    block: Block, found: Contributions, accountant: Accountant
) -> tuple[list[Radius], dict[Axes, Floats]]:
    (measure,), ((axes, price),) = block.measures, block.prices.items()
    values = found.values[measure.key]
    counted = np.isfinite(values).astype(np.float64)
    own = _radius(block, found, found.norms(counted), accountant)
    (weights,) = _steps(found, [counted / own.length], quantiles.STEPS)
    figures = quantiles.estimate(
        measure,
        found.cells,
        values,
        weights,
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
            found = source.run(tables)
            for block in (each for each in layout.blocks if each.source is source):
                radii, figures = (_quantile if block.is_quantile else _totals)(block, found, accountant)
                noisy.append(Noisy(block, layout.places(block), tuple(radii), figures))
    return noisy
