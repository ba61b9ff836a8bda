"""The time and memory that a release takes with its evidence, from its plan and a number of rows alone.

Seconds are those of one core of the reference machine, rounded up. `make bench ARGS=effort` checks them.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from release.privacy import adaptive, bayes, counts, domain, laplace, lda, masked, pca, rules
from release.privacy.accountant import Price
from release.privacy.evidence.risk import MAX_REHEARSED_ROWS
from release.privacy.learning import model
from release.privacy.method import Plan
from release.privacy.pca.pipeline import count_features
from release.privacy.registry import get_method
from release.privacy.rules import reviewing, searching
from release.privacy.synthetic import mixture, planning
from release.tables import limits
from release.tables.schema import Schema

# A deadline allows this many times the estimate, which is that of an idle machine.
SAFETY = 2
# One draw from OpenDP's exact sampler.
_DRAW = 12e-6
_MODELS = (model.LOGISTIC, model.SVM, model.LINEAR)


def _width(plan: Plan) -> int:
    return len(plan.options["columns"]) + 1


def _laplace(plan: Any, rows: float) -> float:
    return rows * sum(_DRAW if domain.is_numeric(field) else 1e-6 for field in plan.columns)


def _axes(plan: Any, rows: float) -> float:
    features = count_features(plan.columns)
    each_row = 1.2 * _DRAW * plan.components + 5e-7 * _width(plan) + 1e-7 * features + 2e-10 * features**2
    return 0.1 + 3e-5 * features**2 + 5e-8 * features**3 + rows * each_row


def _mixture(plan: Any, rows: float) -> tuple[Price, float, float]:
    """The price at the lowest row limit, a factor for the model's classes, and seconds besides the fit."""
    price = replace(plan.price, rows=1) if plan.limit_share else plan.price
    classes = mixture.classes_for(planning.signal(price, rows, len(plan.columns)), rows)
    amounts = sum(lattice.wide for lattice in plan.lattices)
    return price, 0.45 + classes / 350, _width(plan) * (0.02 + 3e-6 * rows) + amounts * (0.08 + 1e-6 * rows)


def _bayes(plan: Any, rows: float) -> float:
    # With more rows, its tables have more cells.
    _, classes, rest = _mixture(plan, rows)
    return _width(plan) * (0.06 + 0.13 * min(rows / 40_000, 1)) * classes + rest


def _adaptive(plan: Any, rows: float) -> float:
    price, classes, rest = _mixture(plan, rows)
    rounds = adaptive.rounds_for(price, len(plan.columns), rows)
    fits = min(rounds, adaptive.MOST_FITS)
    return (0.05 * fits + 0.0005 * rounds * (fits + 50)) * classes + rest


def _tables(plan: Any, rows: float) -> float:
    return _DRAW * counts.MAX_CELLS + 0.015 * len(plan.counted) + 2e-7 * rows * _width(plan)


def _rules(plan: Any, rows: float) -> float:
    items, longest = len(plan.items), plan.sizes[-1]
    search = plan.top * longest * min(items, searching.MAX_ITEMS) * (1e-4 + 2e-9 * rows)
    # At worst, the review counts every itemset to find the true top.
    steps = min(2 * sum(math.comb(items, size + 1) for size in range(longest)), reviewing.MAX_STEPS)
    review = steps * (1e-5 + 2e-11 * longest * rows)
    return search + review + 5 * _DRAW * items + 1e-6 * rows * _width(plan)


def _model(plan: Any, rows: float) -> float:
    """The model, its rehearsal, and the one without noise."""
    scores = model.score_count(plan.label)
    one_pass = 8e-9 * rows * scores * (_width(plan) + 6)
    draws = _DRAW * scores * plan.encoding.width
    steps = plan.options.get("steps")
    training = steps * (one_pass + draws) if steps else 150 * one_pass + 2 * draws
    return 0.2 + 2 * training + 100 * one_pass + 20 * draws


def _masked(plan: Any, rows: float) -> float:
    return rows * _width(plan) * 4e-6 + 2e-4 * _width(plan) ** 2


_SECONDS: dict[str, Callable[[Any, float], float]] = {
    adaptive.NAME: _adaptive,
    bayes.NAME: _bayes,
    counts.NAME: _tables,
    pca.NAME: _axes,
    lda.NAME: _axes,
    laplace.NAME: _laplace,
    rules.NAME: _rules,
    masked.NAME: _masked,
    **dict.fromkeys(_MODELS, _model),
}


def reading_seconds(schema: Schema, rows: float) -> float:
    """To decrypt a snapshot, filter it and cut each unit down to its limit."""
    cells = min(rows * len(schema.fields), limits.MAX_CELLS)
    return 3e-8 * cells + (1e-6 * rows if schema.unit else 0)


def seconds(method_name: str, plan: Plan, rows: float) -> float:
    """For a method that gets `rows` rows, its package and its evidence."""
    run, plan = _SECONDS[method_name], plan.narrowed
    if get_method(method_name).aggregate:
        return run(plan, rows)
    return (
        run(plan, rows) + run(plan, min(rows / 2, MAX_REHEARSED_ROWS)) + evidence_seconds(_width(plan), rows)
    )


def run_seconds(method_name: str, plan: Plan, rows: float) -> float:
    return _SECONDS[method_name](plan, rows)


def evidence_seconds(width: int, rows: float) -> float:
    """To pack a table of rows and judge it, besides the rehearsal's run."""
    rehearsed = min(rows / 2, MAX_REHEARSED_ROWS)
    return 0.1 + 0.02 * width + rehearsed * (3e-5 + 8e-6 * min(width, 20)) + 1e-6 * rows * width


def bytes_per_row(method_name: str, plan: Any) -> int:
    if method_name in _MODELS:
        return 64 * (_width(plan) + model.score_count(plan.narrowed.label))
    each_cell = 120 if method_name == masked.NAME else 24 if get_method(method_name).aggregate else 40
    return each_cell * (_width(plan) + plan.options.get("components", 0))
