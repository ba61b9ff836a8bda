"""Populations to survey, and the variance that each protocol's paper gives for them."""

import math
from dataclasses import replace

import numpy as np

from release.privacy.local.protocol import Means
from tests.release.privacy.local import exactly


def population(protocol, count):
    """Answers, and their true shares or means. The same every time."""
    random = np.random.default_rng(1)
    if isinstance(protocol, Means):
        values = (np.linspace(-0.5, 0.7, protocol.size) + random.uniform(-0.5, 0.3, (count, 1))).clip(-1, 1)
        return values, values.mean(axis=0)
    size = len(texts(protocol)) if protocol.NAME == "shist" else protocol.size
    weights = 1 / np.arange(1, size + 1)
    codes = random.choice(size, count, p=weights / weights.sum())
    answers = protocol.spell(texts(protocol))[codes] if protocol.NAME == "shist" else codes
    return answers, np.bincount(codes, minlength=size) / count


def texts(protocol):
    return [chr(0x4E00 + 7 * place) * protocol.size for place in range(200)]


def read(protocol, reports):
    tally = protocol.tally(reports)
    if protocol.NAME == "shist":
        return protocol.measure(tally, len(reports), texts(protocol))
    return protocol.read(tally, len(reports))


def _supported(p, q, shares):
    return (shares * p * (1 - p) + (1 - shares) * q * (1 - q)) / (p - q) ** 2


def variance(protocol, answers, truth):
    """Of one report, for each share or mean."""
    e, k = math.exp(protocol.epsilon), protocol.size
    warner, g = ((e + 1) / (e - 1)) ** 2, round(e) + 1
    squares = (answers**2).mean(axis=0)
    match protocol.NAME:
        case "warner" | "krr":
            return _supported(e / (e + k - 1), 1 / (e + k - 1), truth)
        case "oue":
            return 4 * e / (e - 1) ** 2 + truth
        case "olh":
            return _supported(e / (e + g - 1), 1 / g, truth)
        case "orr":
            # Local hashing, and what least squares costs with this many equations for k unknowns.
            g = protocol.buckets
            equations = len(protocol.seeds) * (g - 1)
            return _supported(e / (e + g - 1), 1 / g, truth) * equations / (equations - k) * (k - 1) / k
        case "rappor" if k <= 32:
            return np.full(k, math.sqrt(e) / (math.sqrt(e) - 1) ** 2)
        case "shist":
            return 3 * warner - truth
        case "duchi":
            others = (k | 1) - 1
            return warner * (2**others / math.comb(others, others // 2)) ** 2 - squares
        case "harmony":
            return k * warner - squares
        case "piecewise":
            root = math.sqrt(e)
            return k * (squares * root / (root - 1) + (root + 3) / (3 * (root - 1) ** 2)) - squares
        case "levels":
            # From the randomizer's exact distribution at each step. A mark is a sixteenth of one bit's worth.
            alone, steps = replace(protocol, size=1), np.linspace(-1, 1, 9)
            reports = [exactly.of_protocol(alone, [step]).items() for step in steps]
            moments = [sum(float(p) * ((mark - 20) / 16) ** 2 for (_, mark), p in each) for each in reports]
            return k * warner * np.interp(answers, steps, moments).mean(axis=0) - squares


def standard_errors(protocol, count, wanted):
    """At least `wanted` errors of whole surveys: in deviations by theory, and as the protocol reports."""
    answers, truth = population(protocol, count)
    expected, by_theory, by_report = np.sqrt(variance(protocol, answers, truth) / count), [], []
    # Warner's two shares add up to 1, so they are one error.
    apart = 1 if protocol.NAME == "warner" else len(truth)
    for _ in range(math.ceil(wanted / apart)):
        reading = read(protocol, protocol.randomize(answers))
        by_theory.append((reading.mean - truth) / expected)
        by_report.append((reading.mean - truth) / np.sqrt((reading.variance - reading.spread) / count))
    return np.array(by_theory), np.array(by_report)


def root_mean_square(errors):
    return float(np.sqrt(np.mean(np.square(errors))))
