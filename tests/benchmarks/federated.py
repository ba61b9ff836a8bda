"""Training across parties, beside each party alone, on rows that none of them holds."""

import time
from statistics import median

import numpy as np

from release.privacy import federated
from release.privacy.cost import Cost
from release.privacy.federated.terms import NAMES
from tests.benchmarks.accuracy import load
from tests.benchmarks.report import RUNS
from tests.release.privacy.federated.samples import score

# The rows to train on, the label, and the column that divides the parties.
TABLES = {"adult": (32_561, "income", "relationship"), "health_panel": (14_000, "outwork", "edlevel")}
TARGET, NO_NOISE = 0.82, 100_000


def alone(train, test, schema, label, parties, epsilon):
    """Each party with the whole of ε for one model, and the test rows of all."""
    options = {"label": label, "parties": parties, "algorithm": "fedavg"}
    terms = federated.plan(schema, Cost.parse(epsilon, "1e-9"), options).terms
    return median(score(federated.train(terms, [part]), test) for part in train.partition_by(parties))


def training(report):
    for name, (size, label, parties) in TABLES.items():
        report.heading(f"{name} split by {parties}, at ε 1, δ 1e-9: test accuracy, median of {RUNS}")
        if not (loaded := load(name, report)):
            continue
        table, schema = loaded
        train, test = table[:size], table[size:]
        plan, figures = (
            federated.plan(schema, Cost.parse(1, "1e-9"), {"label": label, "parties": parties}),
            [],
        )
        for _ in range(RUNS):
            start = time.perf_counter()
            model = federated.METHOD.run(train, plan).document
            seconds = time.perf_counter() - start
            models = [model, *(model["federation"]["algorithms"][each]["model"] for each in NAMES)]
            figures.append([*(score(each, test) for each in models), seconds])
        released, *both, seconds = np.median(figures, axis=0)
        rivals = [alone(train, test, schema, label, parties, epsilon) for epsilon in (1, NO_NOISE)]
        report.figure("the most common class", test[label].value_counts()["count"].max() / test.height)
        report.figure("the median party alone", rivals[0])
        report.figure("the median party alone, with next to no noise", rivals[1])
        for title, figure in zip(NAMES.values(), both, strict=True):
            report.figure(title, figure)
        report.figure("the released model", released)
        report.figure("all parties and both algorithms", seconds, unit=" s")
        if name == "adult":
            report.figure("federated: share misclassified", 1 - released, at_most=round(1 - TARGET, 2))
            report.figure(
                "federated: errors over the median party's", (1 - released) / (1 - max(rivals)), at_most=0.99
            )
