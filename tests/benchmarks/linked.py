"""Linked tables against the untouched truth: children for each parent, relations between tables, likeness."""

import itertools
import json
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from release.privacy import adaptive
from release.privacy.linked import families, reviewing
from tests.benchmarks.report import RUNS, SHARED
from tests.release.privacy.linked import packages
from tests.release.privacy.synthetic.measures import sums_error

# For a package: a child table, its amount, a category that drives that, and a rare value that gets much.
AMOUNTS = {
    "nsfc": ("projects", "金额", "类别", "重点项目"),
    "subsidies": ("subsidies", "amount", "programme", "g"),
    "researchers": ("grants", "amount", "field", "d"),
}


def _distance(first, second):
    """Total variation between two frames' rows."""
    shares = [
        each.group_by(pl.all()).len("n").with_columns(pl.col("n") / each.height) for each in (first, second)
    ]
    both = shares[0].join(shares[1], first.columns, "full", nulls_equal=True)
    return (both["n"].fill_null(0) - both["n_right"].fill_null(0)).abs().sum() / 2


def _coarse(true, made):
    """Both frames, with numbers in the true fifths and categories cut to the true top 11 and the rest."""

    def cut(name):
        column = pl.col(name)
        if true[name].dtype.is_numeric():
            edges = sorted({true[name].quantile(share) for share in (0.2, 0.4, 0.6, 0.8)})
            return pl.sum_horizontal(column > edge for edge in edges).alias(name)
        top = true[name].cast(pl.String).value_counts(sort=True)[name].head(11).to_list()
        return pl.when(column.cast(pl.String).is_in(top)).then(column.cast(pl.String)).alias(name)

    return [each.select(map(cut, true.columns)) for each in (true, made)]


def _kept(true, made, pairs):
    """The share of the true dependence in those pairs of columns. Rows dealt at random keep none."""

    def dependence(rows, pair):
        cells = rows.select(pl.nth(rows.columns.index(name)).cast(pl.String).fill_null("") for name in pair)
        both = cells.group_by(pl.all()).len("both")
        first, second = (cells.group_by(name).len(f"n{side}") for side, name in enumerate(pair))
        table = first.join(second, how="cross").join(both, pair, "left").fill_null(0)
        return {(a, b): (n - i * j / rows.height) / rows.height for a, i, b, j, n in table.rows()}

    missed = strength = 0
    for pair in pairs:
        before, after = dependence(true, pair), dependence(made, pair)
        missed += sum((before.get(cell, 0) - after.get(cell, 0)) ** 2 for cell in before | after)
        strength += sum(gap**2 for gap in before.values())
    return 1 - missed / strength


def measure(path, epsilon):
    """For each child table, its figures: see `tables`."""
    start = time.process_time()
    resources, plan, release = packages.released(path, epsilon)
    seconds, nodes = time.process_time() - start, plan.nodes
    tables = {
        node.name: families.with_unit(resources[node.name].rows, node.schema.unit) for node in plan.tables
    }
    made = families.released_with_units(nodes, {name: rows for name, (_, rows) in release.tables.items()})
    sides, found = [families.gather(nodes, each) for each in (tables, made)], {}
    for node in nodes[1:]:
        count = next(each for each in nodes if each.name == node.parent).counts[node.name].name
        true, made = _coarse(
            *(families.lineage(nodes, side, node.name).drop(families.UNIT) for side in sides)
        )
        own = [families.qualified(node, name) for name in node.features]
        across = [list(pair) for pair in itertools.product(own, sorted(set(true.columns) - set(own)))]
        rows = [side[node.name] for side in sides]
        likeness = np.array(
            [
                [reviewing.likeness(each.frame[name], each.parents) or 0 for each in rows]
                for name in node.features
            ]
            if node.schema.max_rows > 1
            else [[0, 0]]
        )
        within = itertools.combinations(own, min(len(own), 2))
        found[node.name] = (
            _distance(*(side[node.parent].frame[[count]] for side in sides)),
            abs(made.height / true.height - 1),
            np.mean([_distance(true[list(pair)], made[list(pair)]) for pair in within]),
            np.mean([_distance(true[pair], made[pair]) for pair in across]),
            _kept(true, made, across),
            abs(likeness[:, 0] - likeness[:, 1]).mean(),
            abs(likeness[:, 0]).mean(),
            seconds,
        )
    return found


def _packages(folder, report):
    paths = {
        "researchers": packages.write(folder / "researchers", packages.researchers(20_000)),
        "subsidies": packages.write(folder / "subsidies", packages.subsidies()),
        "patents": packages.write(folder / "patents", packages.patents(10_000)),
    }
    if not SHARED.is_dir():
        report.line("The shared data is missing, so only generated packages are measured.")
        return paths
    (panel := folder / "panel").mkdir()
    for name in ("health_panel.csv", "health_panel.schema.json"):
        shutil.copy(SHARED / "data/tables" / name, panel)
    resource = {"name": "health_panel", "path": "health_panel.csv", "schema": "health_panel.schema.json"}
    (panel / "datapackage.json").write_text(json.dumps({"resources": [resource]}))
    return (
        {name: SHARED / "data/linked" / name for name in ("nsfc", "firms")} | {"health_panel": panel} | paths
    )


def tables(report, names=(), epsilons=(1,), runs=RUNS):
    """Total variation of children a parent; the error in the number of rows; mean total variation of pairs of
    columns within the table and across its link; the share of dependence across it that is kept; and the mean
    error in siblings' likeness, beside its true mean size.
    """
    report.heading(f"linked: δ 0, medians of {runs}")
    row = ("{:<26}{:>4}" + "{:>9}" * 8).format
    report.line(
        row(
            "child table",
            "ε",
            "children",
            "rows",
            "within",
            "across",
            "kept",
            "likeness",
            "true",
            "seconds",
        )
    )
    with tempfile.TemporaryDirectory() as folder:
        for (name, path), epsilon in itertools.product(_packages(Path(folder), report).items(), epsilons):
            if names and name not in names:
                continue
            found = [measure(path, epsilon) for _ in range(runs)]
            for table in found[0]:
                figures = [*map(median, zip(*(each[table] for each in found), strict=True))]
                report.line(row(f"{name}/{table}", epsilon, *(f"{each:.3f}" for each in figures)))
                if (name, epsilon) == ("nsfc", 1):
                    report.figure("nsfc: projects a person, total variation", figures[0], at_most=0.02)
    amounts(report, names or AMOUNTS, runs)


def _errors(true, made, amount, by, rich):
    true_mean, mean = (rows.filter(pl.col(by) == rich)[amount].mean() or 0 for rows in (true, made))
    total = abs(made[amount].sum() / true[amount].sum() - 1)
    return sums_error(true, made, amount, by), total, mean / true_mean


def amounts(report, names=AMOUNTS, runs=RUNS):
    """A child table's sums by category, its total, and a rich category's mean over the true one. Beside each
    is the figure for that table alone, with all the budget.
    """
    report.heading(f"linked amounts: ε 1, δ 1e-9, medians of {runs}")
    with tempfile.TemporaryDirectory() as folder:
        for name, path in _packages(Path(folder), report).items():
            if name not in AMOUNTS or name not in names:
                continue
            table, *columns = AMOUNTS[name]
            found, apart = [], []
            for _ in range(runs):
                resources, plan, release = packages.released(path, 1, "1e-9")
                true = resources[table].rows
                alone = adaptive.METHOD.run(true, adaptive.plan(resources[table].schema, plan.cost, {}))
                found.append(_errors(true, release.tables[table][1], *columns))
                apart.append(_errors(true, alone.rows, *columns))
            labels = {f"sums by {columns[1]}": 0.18, "the total": 0.05, f"mean of {columns[2]}": None}
            figures = np.median([found, apart], axis=1).T
            for (label, most), (figure, single) in zip(labels.items(), figures, strict=True):
                report.figure(f"{name}: {label} (alone {single:.3f})", figure, at_most=most)
            report.line(f"{name}: forecast {plan.forecast.quality}")
