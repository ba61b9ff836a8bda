"""How many of the true top itemsets `rules` finds, on sparse baskets and on dense tables."""

import time
from statistics import median

from release.privacy import rules
from release.privacy.rules.baskets import Baskets
from release.privacy.rules.reviewing import commonest
from tests.benchmarks.accuracy import load
from tests.release.privacy.shopping import DENSE, bundles, dense, skewed
from tests.release.privacy.tables import make_plan

RUNS = 15
# The most of the true top that may be missed at ε 1.
TARGETS = {"groceries": 0.2, "adult": 0.2} | dict.fromkeys(DENSE, 0.2) | {"many constant": 0.4}


def measure(table, schema, epsilon, runs=RUNS):
    """Medians of the share found, a count's relative error and processor seconds; and intervals' coverage."""
    plan = make_plan(rules.METHOD, schema, epsilon)
    baskets = Baskets(table, schema.unit, plan.items)
    best = {tuple(plan.items.spell(each)) for each in commonest(baskets, plan.items, plan.sizes, plan.top)}
    figures, covered = [], []
    for _ in range(runs):
        start = time.process_time()
        itemsets = rules.METHOD.run(table, plan).document["itemsets"]
        seconds = time.process_time() - start
        true = [baskets.count(tuple(map(plan.items.names.index, each["items"]))) for each in itemsets]
        pairs = list(zip(itemsets, true, strict=True))
        covered += [each["low"] <= count <= each["high"] for each, count in pairs]
        error = median([abs(each["count"] - count) / max(count, 1) for each, count in pairs] or [1])
        figures.append((sum(tuple(each["items"]) in best for each in itemsets) / len(best), error, seconds))
    return *map(median, zip(*figures, strict=True)), sum(covered) / len(covered)


def itemsets(report):
    report.heading(f"rules: the top 25 itemsets of 2 or 3 items, δ 0, medians of {RUNS}")
    row = "{:<14}{:>5}{:>8}{:>8}{:>9}{:>10}".format
    report.line(row("table", "ε", "found", "error", "seconds", "covered"))
    tables = {name: load(name, report) for name in ("groceries", "adult", "health_panel", "letters")}
    tables |= {"skewed": skewed(20_000), "bundles": bundles(20_000)}
    tables |= {name: dense(size, shares, bond=bond, seed=7) for name, (size, shares, bond) in DENSE.items()}
    for name, loaded in tables.items():
        for epsilon in (0.3, 1, 3) if loaded else ():
            found, error, seconds, covered = measure(*loaded, epsilon)
            report.line(
                row(name, epsilon, f"{found:.2f}", f"{error:.1%}", f"{seconds:.2f}", f"{covered:.1%}")
            )
            if epsilon == 1 and name in TARGETS:
                report.figure(f"{name}: share missed", round(1 - found, 6), at_most=TARGETS[name])
                report.figure(f"{name}: processor time", seconds, unit=" s", at_most=10)
