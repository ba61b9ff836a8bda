"""Synthetic rows from a weighted Bayesian network.

Columns join the network one at a time. The exponential mechanism picks each with the parents that tell most
about it, net of the noise that their table would carry. Each family's table is then measured once. Weights
scale the scores and divide the budget. The steps' shares add up to the cost.
"""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.method import Method, Result
from release.privacy.synthetic import drawing, groups, label, margins, planning
from release.privacy.synthetic.bins import View
from release.privacy.synthetic.curator import Candidate, Curator
from release.privacy.synthetic.margins import Margins
from release.privacy.synthetic.mixture import Mixture
from release.privacy.synthetic.planning import SyntheticPlan, portion
from release.tables.progress import Progress
from release.tables.schema import Schema

NAME = "bayes"
TITLE = Message("Synthetic rows from a Bayesian network")
SUMMARY = Message(
    "Makes up rows from a network in which each column depends on up to three others. The network can be "
    "drawn and explained, and weights say which columns matter most."
)
OPTIONS = planning.OPTIONS

_MOST_PARENTS = 3
_MOST_CELLS = 6000
# On wide or long tables, a random part of the families is tried: so many in all, and that times the rows.
_MOST_TRIES = 40_000
_WORK = 4_000_000_000
_FIRST_PAIRS = 400
# Of what the histograms leave.
_CHOICE_SHARE = 0.15
# Deviations charged to a family for each cell. Its noise averages 0.8, but the model removes most of that.
_PENALTY = 0.18
_STEPS = 300
# The most groups that each column may have, in a family with several parents.
_LIMITS = (3, 5, 8, 16)

# Parents, then the child.
Family = tuple[View, ...]
Item = TypeVar("Item")


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> SyntheticPlan:
    return planning.plan(schema, cost, options, lambda price, varying, size: max(varying - 1, 0))


def draw(table: pl.DataFrame, plan: SyntheticPlan, accountant: Accountant, progress: Progress) -> Result:
    curator = Curator.of(table, plan, accountant)
    random = np.random.default_rng()
    found = margins.measure(curator)
    progress(0.1)
    families = _structure(curator, curator.plan, found, random)
    progress(0.5)

    claims = [portion(curator.plan.weight(each) * found.cells(each) ** 0.33) for each in families]
    left = curator.left - found.reserved
    tables = [
        curator.measure(family, left * claim / sum(claims))
        for family, claim in zip(families, claims, strict=True)
    ]
    # Families overlap. One model reconciles their tables, and the conditionals are read from it.
    model = Mixture(found, curator.plan.rules, random)
    for measured in tables:
        model.add(measured)
    if found.amounts:
        model.fit(_STEPS // 4)
    for amount in found.amounts:
        # Only the relations within a family reach the rows.
        kin = [{view.column for view in family} for family in families]
        others = {column for each in kin if amount.column in each for column in each} - {
            amount.column,
            curator.thinning,
        }
        tables += groups.measure(curator, curator.plan, found, model, amount, sorted(others))
    model.fit(_STEPS, settle=True)
    progress(0.8)

    children = {family[-1].column: [view.column for view in family[:-1]] for family in families}
    children.pop(len(plan.columns), None)
    roots = [column for column in range(len(plan.columns)) if column not in children]
    network = {column: children.get(column, []) for column in (*roots, *children)}
    released = drawing.draw(plan, found, model, network, random)
    progress(1)
    names = [field.name for field in plan.columns]
    described = [
        {"column": names[column], "parents": [names[parent] for parent in parents]}
        for column, parents in network.items()
    ]
    result = label.result(released, plan, accountant, found, tables)
    return replace(result, facts=result.facts | {"network": described})


def _structure(
    curator: Curator, plan: SyntheticPlan, found: Margins, random: np.random.Generator
) -> list[Family]:
    """The first choice is among all pairs, and its parent becomes the root."""
    waiting, steps = found.varying, len(found.varying) - 1
    if steps < 1:
        return []
    each_step = (curator.left - found.reserved) / steps
    share = each_step * portion(_CHOICE_SHARE)
    deviation = curator.deviation(each_step - share)
    most = min(found.size / deviation, _MOST_CELLS)
    tries = min(_WORK // (max(found.size, 1) * steps), _MOST_TRIES // steps) + 20

    def candidates(options: Iterable[Family]) -> list[Candidate]:
        return [
            Candidate(family, plan.weight(family), _PENALTY * deviation * found.cells(family))
            for family in dict.fromkeys(options)
            # The column of thinning is not drawn, so none can depend on it.
            if found.worth_measuring(family, most)
            and all(view.column != curator.thinning for view in family[:-1])
        ]

    def with_parent(newest: int, placed: list[int]) -> list[Candidate]:
        """The families that become possible once `newest` has joined those `placed`."""
        pairs = candidates(pair for child in waiting for pair in found.pairs(newest, child))
        others = [each for count in range(1, _MOST_PARENTS) for each in itertools.combinations(placed, count)]
        shape = len(others), len(waiting), len(_LIMITS)
        picks = random.choice(math.prod(shape), min(math.prod(shape), tries), replace=False)
        return _some(pairs, _MOST_TRIES // steps, random) + candidates(
            found.within((*others[each], newest, waiting[child]), [_LIMITS[limit]] * (len(others[each]) + 2))
            for each, child, limit in zip(*np.unravel_index(picks, shape), strict=True)
        )

    first = _some(list(itertools.permutations(waiting, 2)), _FIRST_PAIRS, random)
    options = candidates(pair for columns in first for pair in found.pairs(*columns))
    placed: list[int] = []
    families: list[Family] = []
    while waiting:
        families.append(curator.most_dependent(options, share).views)
        joining = [view.column for view in families[-1] if view.column not in placed]
        waiting = [column for column in waiting if column not in joining]
        options = [option for option in options if placed and option.views[-1].column in waiting]
        for column in joining:
            options += with_parent(column, placed) if waiting else []
            placed.append(column)
    return families


def _some(items: list[Item], most: int, random: np.random.Generator) -> list[Item]:
    return [items[each] for each in random.permutation(len(items))[:most]]


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, concentrated=True, across_units=True)
