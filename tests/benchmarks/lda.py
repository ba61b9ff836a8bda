"""How well a classifier trained on an `lda` release does on the true rows."""

import time
from dataclasses import replace
from statistics import median

import numpy as np

from release.privacy import lda, pca
from release.privacy.comparison import compare
from release.privacy.cost import Cost
from tests.benchmarks.accuracy import load
from tests.benchmarks.report import RUNS
from tests.release.privacy.classifying import accuracy

LABELS = {"letters": "letter", "adult": "income", "health_panel": "outwork"}
TARGET = 0.66


def measure(method, table, schema, label, epsilon):
    """The forecast, and the medians of accuracy, of an average column's distance, and of seconds."""
    plan = method.plan(schema, Cost.parse(epsilon), {"label": label} if method is lda.METHOD else {})
    figures = []
    for _ in range(RUNS):
        start = time.perf_counter()
        rows = method.run(table, plan).rows
        seconds = time.perf_counter() - start
        distance = np.mean([column["distance"] for column in compare(table, rows, plan.columns)["columns"]])
        figures.append((accuracy(rows, table, plan.columns, label), distance, seconds))
    return plan.forecast.quality, *map(median, zip(*figures, strict=True))


def letters(report):
    report.heading(f"letters at ε 1, δ 0: a classifier's accuracy on the true rows, median of {RUNS}")
    if loaded := load("letters", report):
        score = measure(lda.METHOD, *loaded, "letter", 1)[1]
        report.figure("lda, default options", score)
        report.figure("lda, default options: share misclassified", 1 - score, at_most=round(1 - TARGET, 2))


def tables(report):
    report.heading(f"A classifier trained on each release, medians of {RUNS}")
    row = "{:<19}{:>4}{:>10}{:>7}{:>7}{:>7}{:>10}{:>9}  {}".format
    report.line(row("table", "ε", "majority", "true", "pca", "lda", "distance", "seconds", "forecast"))
    loaded = [(name, label, *pair) for name, label in LABELS.items() if (pair := load(name, report))]
    loaded += [
        (f"{name}, 800 rows", label, table.sample(800, seed=0), schema)
        for name, label, table, schema in loaded
        if schema.unit is None
    ]
    for name, label, table, schema in loaded:
        schema = replace(schema, approximate_rows=round(table.height, -2))
        majority = table[label].value_counts()["count"].max() / table.height
        true = accuracy(table, table, schema.attributes, label)
        for epsilon in (1,) if table.height == 800 else (0.1, 1, 4):
            peer = measure(pca.METHOD, table, schema, label, epsilon)[1]
            forecast, score, distance, seconds = measure(lda.METHOD, table, schema, label, epsilon)
            figures = (f"{figure:.3f}" for figure in (majority, true, peer, score, distance))
            report.line(row(name, epsilon, *figures, f"{seconds:.1f}", forecast))


def classifiers(report):
    letters(report)
    tables(report)
