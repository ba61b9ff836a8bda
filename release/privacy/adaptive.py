"""Synthetic rows from a model that is corrected, round by round, where it is most wrong.

Each round privately picks a table of two or three columns, measures it with noise, and refits the model.
The model, and so every score, depends on the rows only through earlier noisy answers. The steps' shares add
up to the cost.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy.accountant import Accountant, Price
from release.privacy.cost import Cost
from release.privacy.method import Method, Result
from release.privacy.synthetic import drawing, groups, label, margins, planning, ties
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

_MOST_ROUNDS = 240
# Of each round's budget. Past this signal, the worst table is plain to see and less will do.
_CHOICE_SHARE, _CLEAR_SIGNAL = 0.1, 3000
_TIE_CHOICE_SHARE = 0.2
_LEAST_TIE_ROUNDS = 12
MOST_FITS = 70
_STEPS = 8
_FINAL_STEPS = 200
_MOST_CANDIDATES = 1500
# Counting a triple takes a pass over the rows, so fewer are tried on a long table.
_LEAST_TRIPLES, _MOST_TRIPLES, _TRIPLES_WORK = 500, 1500, 40_000_000
_MOST_CELLS = 6000
# The most groups that each column of a triple may have, in any order, and how many such shapes are tried.
_TRIPLE_LIMITS = ((5, 5, 5), (8, 8, 8), (16, 16, 16), (32, 3, 3), (32, 8, 5), (32, 16, 8), (32, 32, 5))
_SHAPES = 5
# In deviations: what each cell costs a table, and how far the model may miss a cell for nothing.
_PENALTY = 0.1
_SLACK = 0.5


def rounds_for(price: Price, varying: int, size: float) -> int:
    """More rounds find more relations but measure each worse, so they grow with the signal."""
    if varying < 2:
        return 0
    wanted = 1.5 * varying * (signal(price, size, varying) / 150) ** (0.45 if price.concentrated else 0.35)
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
    sizing: Callable[[Margins], int] | None = None,
) -> Result:
    """Draws as many rows as there seem to be, or as `sizing` makes of the noisy figures."""
    random = np.random.default_rng()
    found, model, tables = learn(Curator.of(table, plan, accountant), random, progress)
    size = sizing(found) if sizing else None
    released = drawing.draw(plan, found, model, dict.fromkeys(_order(plan, found, tables)), random, size)
    progress(1)
    return label.result(released, plan, accountant, found, tables)


def _order(plan: SyntheticPlan, found: Margins, tables: list[Measurement]) -> list[int]:
    """A column is balanced in the groups of those before it, above all the first.

    So the most measured one leads, then those with many bins. A tied column must follow its source.
    """
    measured = Counter(view.column for table in tables for view in table.views if table.views[0].level >= 0)
    tied = {tie.column for tie in found.ties}
    order = sorted(
        range(len(plan.columns)), key=lambda column: (column in tied, -found.binnings[column].sizes[0])
    )
    first = max(order, key=lambda column: (column not in tied, measured[column]))
    return [first, *(column for column in order if column != first)]


def learn(
    curator: Curator, random: np.random.Generator, progress: Progress
) -> tuple[Margins, Mixture, list[Measurement]]:
    plan, found = curator.plan, margins.measure(curator)
    progress(0.1)

    tables: list[Measurement] = []
    if (rounds := _rounds(curator, found)) >= _LEAST_TIE_ROUNDS:
        share = (curator.left - found.reserved) / rounds
        choosing = share * portion(_TIE_CHOICE_SHARE)
        tied, tables = ties.find(curator, found, choosing, share - choosing, rounds // 4)
        found = found.tied(tied)
    model = Mixture(found, plan.rules, random)
    for table in tables[len(found.ties) :]:
        model.add(table)
    tables = _correct(curator, found, model, random) + tables
    if found.amounts:
        model.fit(4 * _STEPS)
    for amount in found.amounts:
        others = [column for column in found.varying if column not in (amount.column, curator.thinning)]
        tables += groups.measure(curator, plan, found, model, amount, others)
    progress(0.7)
    model.fit(_FINAL_STEPS, settle=True)
    progress(0.8)
    return found, model, tables


def _rounds(curator: Curator, found: Margins) -> int:
    return rounds_for(curator.price.part(1 - found.reserved), len(found.varying), found.size)


def _correct(
    curator: Curator, found: Margins, model: Mixture, random: np.random.Generator
) -> list[Measurement]:
    """The rounds. Where they are many, a few that share no two columns pass between one fit and the next."""
    if not (rounds := _rounds(curator, found)):
        return []
    share = (curator.left - found.reserved) / rounds
    choosing = share * portion(_CHOICE_SHARE * min(max((_CLEAR_SIGNAL / found.signal) ** 0.5, 0.4), 1))
    deviation = curator.deviation(share - choosing)
    candidates = _candidates(curator.plan, found, deviation, random)
    tables: list[Measurement] = []
    for batch in np.array_split(np.arange(rounds), min(rounds, MOST_FITS)):
        shortlist = [candidates[each] for each in random.permutation(len(candidates))[:_MOST_CANDIDATES]]
        expected = [model.table(candidate.views) for candidate in shortlist]
        for chosen in curator.worst_fitted(
            shortlist, expected, found.size, choosing, len(batch), _SLACK * deviation
        ):
            tables.append(curator.measure(chosen.views, share - choosing))
            model.add(tables[-1])
        model.fit(_STEPS)
    return tables


def _candidates(
    plan: SyntheticPlan, found: Margins, deviation: float, random: np.random.Generator
) -> list[Candidate]:
    """Pairs and triples at several levels of detail, less those that noise would swamp."""
    most = min(found.size / (1.5 * deviation), _MOST_CELLS)
    pairs = (pair for columns in itertools.combinations(found.varying, 2) for pair in found.pairs(*columns))
    tables = [pair for pair in pairs if found.worth_measuring(pair, most)]
    triples = list(itertools.combinations(found.varying, 3))
    tried = min(max(_TRIPLES_WORK // max(found.size, 1), _LEAST_TRIPLES), _MOST_TRIPLES)
    shapes = sorted({shape for limits in _TRIPLE_LIMITS for shape in itertools.permutations(limits)})
    for each in random.permutation(len(triples))[:tried]:
        views = dict.fromkeys(
            found.within(triples[each], shapes[shape]) for shape in random.permutation(len(shapes))
        )
        tables += [each for each in views if found.worth_measuring(each, most)][:_SHAPES]
    return [
        Candidate(views, plan.weight(views), _PENALTY * deviation * found.cells(views)) for views in tables
    ]


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, concentrated=True, across_units=True)
