"""Synthetic rows from a model that is corrected, round by round, where it is most wrong.

Each round privately picks a table of two or three columns, measures it with noise, and refits the model.
The model, and so every score, depends on the rows only through earlier noisy answers. The steps' shares add
up to the cost.
"""

import itertools
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy.accountant import Accountant, Price
from release.privacy.cost import Cost
from release.privacy.method import Method, Result
from release.privacy.synthetic import drawing, groups, label, margins, planning
from release.privacy.synthetic.curator import Candidate, Curator, Measurement
from release.privacy.synthetic.margins import Margins
from release.privacy.synthetic.mixture import Mixture
from release.privacy.synthetic.planning import SyntheticPlan, portion, signal
from release.tables.progress import Progress
from release.tables.schema import Schema

NAME = "adaptive"
TITLE = Message("Synthetic rows, adaptive")
SUMMARY = Message(
    "Makes up rows from a model that is corrected, round by round, where it is most wrong. It is the most "
    "accurate method for most tables, above all with a δ."
)
OPTIONS = planning.OPTIONS

_MOST_ROUNDS = 150
# Of each round's budget.
_CHOICE_SHARE = 0.1
_STEPS = 8
_FINAL_STEPS = 200
_MOST_CANDIDATES = 1500
_MOST_TRIPLES = 500
_MOST_CELLS = 4000
# The most groups that each column of a triple may have.
_TRIPLE_LIMITS = ((5, 5, 5), (8, 8, 8), (16, 16, 16), (32, 3, 3), (3, 32, 3), (3, 3, 32))
# Deviations charged to a table for each cell. Its noise averages 0.8, but the model removes most of that.
_PENALTY = 0.3


def rounds_for(price: Price, varying: int, size: float) -> int:
    """More rounds find more relations but measure each worse, so they grow with the signal."""
    if varying < 2:
        return 0
    wanted = 1.4 * varying * (signal(price, size, varying) / 150) ** (0.45 if price.concentrated else 0.35)
    return min(max(round(wanted), 1), varying * (varying - 1), _MOST_ROUNDS)


def plan(
    schema: Schema, cost: Cost, options: Mapping[str, Any], part: Fraction = Fraction(1)
) -> SyntheticPlan:
    """With a `part` below 1, it spends that much of the cost, in the kind of noise that the cost implies."""
    return planning.plan(schema, cost, options, rounds_for, part)


def draw(
    table: pl.DataFrame,
    plan: SyntheticPlan,
    accountant: Accountant,
    progress: Progress,
    size: int | None = None,
) -> Result:
    """Draws `size` rows, or else as many as there seem to be."""
    random = np.random.default_rng()
    found, model, tables = learn(Curator.of(table, plan, accountant), random, progress)
    # Columns with many bins go first: the later a column, the more groups it is balanced in.
    order = sorted(range(len(plan.columns)), key=lambda column: -found.binnings[column].sizes[0])
    released = drawing.draw(plan, found, model, dict.fromkeys(order), random, size)
    progress(1)
    return label.result(released, plan, accountant, found, tables)


def learn(
    curator: Curator, random: np.random.Generator, progress: Progress
) -> tuple[Margins, Mixture, list[Measurement]]:
    plan, found = curator.plan, margins.measure(curator)
    progress(0.1)

    model = Mixture(found, plan.rules, random)
    tables = []
    if rounds := rounds_for(curator.price.part(1 - found.reserved), len(found.varying), found.size):
        share = (curator.left - found.reserved) / rounds
        choosing = share * portion(_CHOICE_SHARE)
        candidates = _candidates(plan, found, curator.deviation(share - choosing), random)
        for _ in range(rounds):
            shortlist = [candidates[each] for each in random.permutation(len(candidates))[:_MOST_CANDIDATES]]
            expected = [model.table(candidate.views) for candidate in shortlist]
            chosen = curator.worst_fitted(shortlist, expected, found.size, choosing)
            tables.append(curator.measure(chosen.views, share - choosing))
            model.add(tables[-1])
            model.fit(_STEPS)
    if found.amounts:
        model.fit(4 * _STEPS)
    for amount in found.amounts:
        others = [column for column in found.varying if column not in (amount.column, curator.thinning)]
        tables += groups.measure(curator, plan, found, model, amount, others)
    progress(0.7)
    model.fit(_FINAL_STEPS, settle=True)
    progress(0.8)
    return found, model, tables


def _candidates(
    plan: SyntheticPlan, found: Margins, deviation: float, random: np.random.Generator
) -> list[Candidate]:
    """Pairs and triples at several levels of detail, less those that noise would swamp."""
    tables = [pair for columns in itertools.combinations(found.varying, 2) for pair in found.pairs(*columns)]
    triples = list(itertools.combinations(found.varying, 3))
    for each in random.permutation(len(triples))[:_MOST_TRIPLES]:
        tables += [found.within(triples[each], limits) for limits in _TRIPLE_LIMITS]
    most = min(found.size / (1.5 * deviation), _MOST_CELLS)
    return [
        Candidate(views, plan.weight(views), _PENALTY * deviation * found.cells(views))
        for views in dict.fromkeys(tables)
        if found.worth_measuring(views, most)
    ]


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, concentrated=True, across_units=True)
