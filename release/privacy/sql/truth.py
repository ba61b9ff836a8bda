"""What a plan's statements give with no noise and no scaling. Not private: for evidence and benchmarks."""

import math

import numpy as np
import polars as pl

from release.privacy.domain import Floats
from release.privacy.sql import answers, deriving, measuring, strategy
from release.privacy.sql.answers import Answer
from release.privacy.sql.deriving import Figure
from release.privacy.sql.measurements import Measurement, Member
from release.privacy.sql.passes import Contributions, Tables
from release.privacy.sql.planning import Block, Layout


def _quantiles(block: Block, found: Contributions) -> Floats:
    measure, units = block.measures[0], 1 if found.units is None else found.units
    rows = pl.DataFrame({"cell": found.cells.repeat(units), "x": found.values[measure.key].repeat(units)})
    cells = rows.drop_nans().group_by("cell").agg(pl.col("x").quantile(float(measure.q), "linear"))
    values = np.full((1, math.prod(block.source.shape)), np.nan)
    values[0, cells["cell"].to_numpy()] = cells["x"].to_numpy()
    return values


def _exact(block: Block, found: Contributions) -> Measurement:
    source, tables = block.source, {}
    weights = [
        found.values[each.key] * (1 if found.units is None else found.units) for each in block.measures
    ]
    for axes in strategy.widest(block.shares):
        cells, shape = (
            measuring.cells_on(source.shape, axes, found.cells),
            [source.shape[axis] for axis in axes],
        )
        sums = (np.bincount(cells, each, math.prod(shape)) for each in weights)
        tables[axes] = (_quantiles(block, found) if block.is_quantile else np.array([*sums])).reshape(
            -1, *shape
        )
    members = (
        Member(each.key, each.statistic, each.is_signed, each.is_whole, 0, ()) for each in block.measures
    )
    about = source.rows.subject, frozenset(source.rows.filters), tuple(source.dimensions), tuple(members)
    return Measurement(*about, False, dict.fromkeys(tables, 1), tables, tables)


def truth(tables: Tables, layout: Layout) -> list[Answer]:
    figures = {}
    for source in layout.passes:
        found = source.run(tables)
        for block in (each for each in layout.blocks if each.source is source):
            exact = _exact(block, found)
            for need in block.needs:
                route = deriving.routes(need, [exact])[0]
                figures[need] = Figure(route.gathered(exact.tables(route.axes)[1][route.place]))
    return [answers.tabulate(statement, figures) for statement in layout.statements]
