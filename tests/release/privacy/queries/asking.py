"""A short way to ask, and how often intervals hold the truth."""

import numpy as np
import polars as pl

from release.privacy import queries, sql
from release.privacy.cost import Cost
from release.privacy.queries import batches
from release.tables.schema import Schema
from tests.release.privacy.tables import PERSON, category, frame, number

# So large that counts come out exact.
EXACT = 1_000_000


def make_plan(schema, specs, epsilon=1, delta=0, total=None):
    parsed = [queries.parse(schema, spec) for spec in specs]
    return batches.plan(
        sql.Source("my-data", schema, official_rows=total), parsed, Cost.parse(epsilon, delta)
    )


def as_frame(table):
    return pl.DataFrame(table["rows"], table["columns"], orient="row", infer_schema_length=None)


def run(table, plan):
    return [*map(as_frame, batches.run(table, plan))]


def ask(table, schema, statistic, epsilon=EXACT, delta=0, **spec):
    return run(table, make_plan(schema, [{"statistic": statistic, **spec}], epsilon, delta))[0]


SHAPES = {
    "even": lambda random, size: random.uniform(0, 100, size),
    "skewed": lambda random, size: random.lognormal(1.5, 1, size).clip(0, 100),
    "ends": lambda random, size: 100.0 * (random.random(size) < 0.9),
    "tied": lambda random, size: np.where(random.random(size) < 0.8, 30, random.uniform(0, 100, size)),
}
SPECS = {
    "count": {"statistic": "count"},
    "people": {"statistic": "people"},
    "sum": {"statistic": "sum", "column": "x"},
    "mean": {"statistic": "mean", "column": "x"},
    "variance": {"statistic": "variance", "column": "x"},
    "median": {"statistic": "median", "column": "x"},
    "quantile": {"statistic": "quantile", "column": "x", "q": 0.9},
    "histogram": {"statistic": "histogram", "column": "x", "bins": [0, 50, 100]},
    "top": {"statistic": "top", "column": "x", "bins": [0, 50, 100], "k": 1},
}
_TRUTHS = {
    "count": lambda values, label: len(values),
    "people": lambda values, label: (len(values) + 1) // 2,
    "sum": lambda values, label: values.sum(),
    "mean": lambda values, label: values.mean() if len(values) else np.nan,
    "variance": lambda values, label: values.var() if len(values) else np.nan,
    "median": lambda values, label: np.median(values) if len(values) else np.nan,
    "quantile": lambda values, label: np.quantile(values, 0.9) if len(values) else np.nan,
    "histogram": lambda values, label: ((values >= 50) == label.startswith("50")).sum(),
}
_TRUTHS["top"] = _TRUTHS["histogram"]


def covered(name, sizes, copies, epsilon=1):
    """For groups of each size and shape, two rows a person: the size, whether the interval held, its width.

    An empty group has no mean, variance or quantile to hold, and is left out.
    """
    random = np.random.default_rng(3)
    groups = [draw(random, size) for size in sizes for draw in SHAPES.values() for _ in range(copies)]
    schema = Schema(
        (PERSON, category("g", map(str, range(len(groups)))), number("x", 0, 100)), unit="person", max_rows=2
    )
    owners = np.repeat(np.arange(len(groups)), [len(values) for values in groups])
    people = np.concatenate([np.arange(len(values)) // 2 for values in groups]) * len(groups) + owners
    table = frame(schema, g=pl.Series(owners).cast(pl.String), x=np.concatenate(groups))
    table = table.with_columns(person=pl.Series(people, dtype=pl.UInt32))
    plan = make_plan(schema, [SPECS[name] | {"group_by": ["g"]}], epsilon)
    (answer,) = run(table, plan)
    found = []
    for line in answer.iter_rows(named=True):
        values = groups[int(line["g"])]
        if not np.isnan(truth := _TRUTHS[name](values, line.get("x"))):
            found.append((len(values), line["low"] <= truth <= line["high"], line["high"] - line["low"]))
    return np.array(found, dtype=float)
