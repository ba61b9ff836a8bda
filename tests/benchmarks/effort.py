"""Whether the estimates behind a release's deadline cover its method, package and evidence."""

import time
from decimal import Decimal

import numpy as np
import polars as pl

from release.privacy import effort
from release.privacy.cost import Cost
from release.privacy.evidence import assess
from release.privacy.registry import METHODS
from release.tables import writing
from release.tables.descriptor import parse_schema

# Rows, columns, and categories in every second column.
SHAPES = ((2000, 3, 4), (2000, 30, 20), (30_000, 12, 12))
CASES = (
    *((name, "1e-9", {}) for name in ("adaptive", "bayes", "tables", "pca", "laplace", "masked")),
    ("lda", "0", {"label": "c0"}),
    ("rules", "0", {"top": 200, "max_size": 5}),
    ("logistic", "0", {"label": "c0"}),
    ("logistic", "1e-9", {"label": "c0"}),
    ("svm", "0", {"label": "c0", "perturbation": "output"}),
    ("linear", "1e-9", {"label": "c1"}),
)


def _table(rows, columns, categories):
    """Columns that follow three hidden factors."""
    random, names = np.random.default_rng(1), [f"k{number}" for number in range(categories)]
    factors, fields, cells = random.normal(size=(rows, 3)), [], {}
    for place in range(columns):
        values = (factors @ random.normal(size=3) + random.normal(size=rows)).clip(-6, 5.99)
        field = {"name": f"c{place}", "role": "quasi" if place % 3 else "sensitive"}
        if place % 2:
            fields.append(field | {"type": "number", "constraints": {"minimum": -6, "maximum": 6}})
        else:
            fields.append(field | {"type": "string", "constraints": {"enum": names}})
            values = pl.Series(names, dtype=pl.Enum(names)).gather(
                ((values + 6) / 12 * categories).astype(int)
            )
        cells[field["name"]] = values
    return parse_schema({"fields": fields}), pl.DataFrame(cells)


def _seconds(method, table, plan):
    began = time.process_time()
    result = method.run(table, plan)
    named = {"name": "table", "title": "", "label": {}, "readme": ""}
    writing.to_package(table=result.rows, schema=plan.schema, extras=result.extras, **named)
    if method.aggregate:
        method.review(table, result.document or result.rows, plan)
    else:
        assess(table, result.rows, plan, lambda subset: method.run(subset, plan).rows)
    return time.process_time() - began


def estimates(report):
    report.heading("Processor time of a release at ε 4, over its estimate: the worst of three tables")
    tables = [_table(*shape) for shape in SHAPES]
    for name, delta, options in CASES:
        method, ratios = METHODS[name], []
        for schema, table in tables:
            plan = method.plan(schema, Cost(Decimal(0)) if method.exact else Cost.parse("4", delta), options)
            ratios.append(_seconds(method, table, plan) / effort.seconds(name, plan, table.height))
        report.figure(f"{name}, δ {delta}", max(ratios), at_most=effort.SAFETY)
