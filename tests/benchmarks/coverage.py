"""How often a query's 95% interval holds the true value, and whether count error equals theory."""

from fractions import Fraction

import numpy as np

from release.privacy import noise
from release.tables.schema import Schema
from tests.release.privacy.queries.asking import SPECS, ask, covered
from tests.release.privacy.tables import category, frame

SIZES = (0, 3, 50, 2000)
SETTINGS = {"ε 1": 1, "ε 8": 8}
TARGET = 7


def _measure(name, epsilon):
    """Quantiles take a choice for each group, so they get fewer groups."""
    copies, runs = {"median": (18, 4), "quantile": (18, 4), "top": (18, 25)}.get(name, (100, 6))
    return np.concatenate([covered(name, SIZES, copies, epsilon) for _ in range(runs)])


def _count_error(report):
    schema = Schema((category("g", map(str, range(10_000))),))
    table = frame(schema, g=[str(group) for group in range(10_000)] * 40)
    errors = [ask(table, schema, "count", 1, group_by=["g"])["value"].to_numpy() - 40 for _ in range(5)]
    ratio = float(np.sqrt(np.mean(np.square(errors)))) / noise.laplace_deviation(1, Fraction(1))
    report.figure("count error at ε 1: distance from theory", 100 * abs(ratio - 1), unit="%", at_most=3)


def intervals(report):
    report.heading("Intervals that hold the true value, by rows in the group; two rows a person")
    row = ("{:<11}{:<8}" + "{:>8}" * len(SIZES) + "{:>16}").format
    report.line(row("statistic", "price", *SIZES, f"width at {SIZES[-1]}"))
    misses = {}
    for name in SPECS:
        for setting, epsilon in SETTINGS.items():
            sizes, held, widths = _measure(name, epsilon).T
            shares = [f"{held[sizes == size].mean():.1%}" if size in sizes else "-" for size in SIZES]
            report.line(row(name, setting, *shares, f"{np.median(widths[sizes == SIZES[-1]]):.3g}"))
            misses[name] = max(misses.get(name, 0), 100 * (1 - held.mean()))
    for name, missed in misses.items():
        report.figure(f"{name}: intervals that miss, in the worst setting", missed, unit="%", at_most=TARGET)
    _count_error(report)
