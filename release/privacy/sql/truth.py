"""What a plan's statements give with no noise and no scaling. Not private: for evidence and benchmarks."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from release.privacy.domain import Floats, Ints
from release.privacy.sql import answers, deriving, measuring, strategy
from release.privacy.sql.answers import Answer
from release.privacy.sql.deriving import Figure
from release.privacy.sql.measurements import Measurement, Member
from release.privacy.sql.passes import Contributions, Tables
from release.privacy.sql.planning import Block, Layout


def _quantiles(block: Block, cells: Ints, values: Floats) -> Floats:
    rows = pl.DataFrame({"cell": cells, "x": values}).drop_nans()
    found = rows.group_by("cell").agg(pl.col("x").quantile(float(block.measures[0].q), "linear"))
    table = np.full((1, math.prod(block.source.shape)), np.nan)
    table[0, found["cell"].to_numpy()] = found["x"].to_numpy()
    return table


def _exact(block: Block, pieces: Sequence[Contributions]) -> Measurement:
    source, tables = block.source, {}
    finest = np.concatenate([found.cells for found in pieces])
    values = [np.concatenate([found.values[each.key] for found in pieces]) for each in block.measures]
    for axes in strategy.widest(block.shares):
        cells, shape = measuring.cells_on(source.shape, axes, finest), [source.shape[axis] for axis in axes]
        if block.is_quantile:
            table = _quantiles(block, cells, values[0])
        else:
            table = np.array([np.bincount(cells, each, math.prod(shape)) for each in values])
        tables[axes] = table.reshape(-1, *shape)
    members = (
        Member(each.key, each.statistic, each.is_signed, each.is_whole, 0, ()) for each in block.measures
    )
    about = source.rows.subject, frozenset(source.rows.filters), tuple(source.dimensions), tuple(members)
    return Measurement(*about, False, dict.fromkeys(tables, 1), tables, tables)


def truth(tables: Tables, layout: Layout) -> list[Answer]:
    figures = {}
    for source in layout.passes:
        found = source.pieces(source.fetch(tables))
        for block in (each for each in layout.blocks if each.source is source):
            exact = _exact(block, found)
            for need in block.needs:
                route = deriving.routes(need, [exact])[0]
                figures[need] = Figure(route.gathered(exact.tables(route.axes)[1][route.place]))
    return [answers.tabulate(statement, figures) for statement in layout.statements]
