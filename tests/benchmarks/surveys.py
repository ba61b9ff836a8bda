"""The local protocols: error beside theory, and aggregation beside multi-freq-ldpy."""

import json
import subprocess
import tempfile
import time
from fractions import Fraction

import numpy as np

from release.privacy.local import rehearsal
from release.privacy.local.questions import PROTOCOLS
from release.tables.schema import Field, Kind, Schema
from tests.benchmarks import peers
from tests.release.privacy.local import theory
from tests.release.privacy.tables import frame, make_plan

SIZES = {"warner": 2, "shist": 1, "rappor": 32, "duchi": 31, "harmony": 32, "piecewise": 32, "levels": 32}
CATEGORIES = 64
# This many errors fix their size to 2.5%.
ERRORS = 800
REPORTS = {"krr": 1_000_000, "oue": 200_000, "olh": 20_000}
SPEEDUPS = {"krr": 1, "oue": 2, "olh": 2}


def errors(report):
    report.heading(f"Root mean square error over theory's, from {ERRORS} errors of whole surveys")
    cases = [(count, epsilon) for count in (10_000, 1_000_000) for epsilon in ("0.1", "1", "2")]
    report.line(" " * 10 + "".join(f"{f'{count:,} ε {epsilon}':>17}" for count, epsilon in cases))
    worst = 0
    for name, carrier in PROTOCOLS.items():
        ratios = []
        for count, epsilon in cases:
            protocol = carrier(SIZES.get(name, CATEGORIES), Fraction(epsilon))
            ratios.append(theory.root_mean_square(theory.standard_errors(protocol, count, ERRORS)[0]))
        report.line(f"{name:<10}" + "".join(f"{ratio:>17.3f}" for ratio in ratios))
        worst = max(worst, *(abs(ratio - 1) for ratio in ratios))
    report.figure("farthest from theory", 100 * worst, unit="%", at_most=10)


def amounts(count):
    """Each with its declared highest value, and the most error that two rounds may have over one's."""
    random = np.random.default_rng(0)
    return {
        "log-normal": (random.lognormal(3.5, 1, count), 100_000, 0.25),
        "Pareto": (20 * (1 + random.pareto(1.8, count)), 100_000, 0.25),
        "mostly nothing": (random.lognormal(5, 1, count) * (random.random(count) < 0.3), 100_000, 0.5),
        "1% far out": (
            random.lognormal(3.5, 1, count) * np.where(random.random(count) < 0.01, 500, 1),
            100_000,
            None,
        ),
        "tight bounds": (random.uniform(0, 100, count), 100, None),
    }


def interactive(report, count=10_000, runs=40):
    report.heading(
        f"A mean of {count:,} amounts at ε 2: root mean square error of {runs} surveys, over the mean"
    )
    for name, (values, top, target) in amounts(count).items():
        schema = Schema((Field("amount", Kind.NUMBER, required=True, minimum=0, maximum=top),))
        table, errors, covered = frame(schema, amount=values.clip(0, top)), [], []
        truth = table["amount"].mean()
        for options in ({}, {"first_group": 20}):
            plan = make_plan(rehearsal.METHOD, schema, 2, **options)
            found = [
                rehearsal.METHOD.run(table, plan).document["estimates"]["amount"]["mean"] for _ in range(runs)
            ]
            errors.append(theory.root_mean_square([each["value"] / truth - 1 for each in found]))
            covered.append(np.mean([each["low"] <= truth <= each["high"] for each in found]))
        report.line(
            f"{name}: one round {errors[0]:.1%}, two {errors[1]:.1%}; "
            f"covered {covered[0]:.0%}, {covered[1]:.0%}"
        )
        report.figure(f"{name}: two rounds' error over one's", errors[1] / errors[0], at_most=target)


def rate(name):
    protocol, seconds = PROTOCOLS[name](CATEGORIES, Fraction(1)), []
    reports = protocol.randomize(np.arange(REPORTS[name]) % CATEGORIES)
    for _ in range(3):
        start = time.process_time()
        protocol.read(protocol.tally(reports), len(reports))
        seconds.append(time.process_time() - start)
    return len(reports) / min(seconds)


def speed(report):
    report.heading(f"Reports aggregated a processor second, {CATEGORIES} categories, ε 1, best of 3")
    with tempfile.TemporaryDirectory() as folder:
        command, arguments = peers.command("multi_freq", folder), [str(CATEGORIES), "1", json.dumps(REPORTS)]
        theirs = json.loads(subprocess.check_output([*command, *arguments])) if command else {}
    for name, speedup in SPEEDUPS.items():
        ours, peer = rate(name), theirs.get(name, float("nan"))
        report.line(f"{name}: {ours:,.0f}; multi-freq-ldpy {peer:,.0f}")
        report.figure(f"{name}: time over multi-freq-ldpy's", peer / ours, at_most=1 / speedup)
