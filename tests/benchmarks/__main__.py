"""`python -m tests.benchmarks [NAME...]` measures, and fails on a missed target."""

import argparse
import os
import platform
import sys

from tests.benchmarks import (
    accounting,
    accuracy,
    audit,
    changes,
    coverage,
    datasets,
    effort,
    federated,
    free_answers,
    isolation,
    lda,
    linked,
    lists,
    models,
    official,
    queries,
    registry,
    registry_sync,
    regressions,
    review,
    rules,
    scale,
    sources,
    startup,
    surveys,
    sweep,
    synthetic,
    timing,
    totals,
    tpch,
)
from tests.benchmarks.report import Report

BENCHMARKS = {
    "letters": accuracy.letters,
    "tables": accuracy.tables,
    "pca-amounts": review.amounts,
    "review": review.verdicts,
    "scale": scale.million_rows,
    "effort": effort.estimates,
    "lda": lda.classifiers,
    "models": models.target,
    "models-tables": models.tables,
    "synthetic": synthetic.targets,
    "synthetic-amounts": synthetic.totals,
    "synthetic-census": synthetic.census,
    "synthetic-tables": synthetic.tables,
    "synthetic-scale": synthetic.million_rows,
    "linked": linked.tables,
    "lists": lists.pages,
    "queries": queries.speed,
    "free-answers": free_answers.rollups,
    "money": totals.money,
    "tails": totals.tails,
    "bulletins": totals.bulletins,
    "many-tables": totals.many_tables,
    "tpch": tpch.joins,
    "timing": timing.presence,
    "intervals": coverage.intervals,
    "regressions": regressions.checks,
    "survey-errors": surveys.errors,
    "survey-interactive": surveys.interactive,
    "survey-speed": surveys.speed,
    "federated": federated.training,
    "rules": rules.itemsets,
    "official": official.tables,
    "lookups": registry.lookups,
    "registry": registry.credentials,
    "isolation": isolation.lookups_under_load,
    "registry-sync": registry_sync.syncs,
    "dataset-import": datasets.large_import,
    "dataset-upsert": changes.upsert,
    "sources": sources.syncs,
    "startup": startup.commands,
    "audit": audit.seal,
    "accounting": accounting.years,
    "sweep": sweep.everything,
    "aim": synthetic.aim,
}
# These take too long to run unless they are named.
ON_REQUEST = {"aim"}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; all but aim by default")
    names = parser.parse_args().names or [name for name in BENCHMARKS if name not in ON_REQUEST]
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {', '.join(sorted(unknown))}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    report = Report()
    for name in names:
        BENCHMARKS[name](report)
    if report.missed:
        sys.exit(f"\nMissed: {'; '.join(report.missed)}")


main()
