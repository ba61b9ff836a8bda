"""What one extreme unit does to everything that is measured."""

import math
import random
from datetime import date
from functools import cache

import numpy as np
import polars as pl

from release.privacy import sql
from release.privacy.accounting import Spend
from tests.audits import replay
from tests.audits.bounds import assert_within, charge_of
from tests.release.privacy.sql import linked

AMOUNTS = (math.nan, math.inf, -math.inf, 1e308, -1e308, 500.0, -50.0, 0.0, -0.0, 5e-324, None)


@cache
def _stranger():
    """A person, a firm and a row of the census. The person's keys are also those of other people's rows."""
    dice, taken = random.Random(2), linked.raw()["projects"]["id"].to_list()
    ids = taken + [f"X-{at}" for at in range(1500)]
    odd = [{"amount": dice.choice(AMOUNTS), "year": dice.choice([None, 1, 2022, 2**62])} for _ in range(20)]
    odd += [{"began": date.max, "ended": date.min, "host": -1}, *[{}] * 30]
    rows = {
        "people": [{"pid": "X", "school": "S2", "income": 1e308, "age": 999}, {"pid": "X", "sex": None}],
        "projects": [{"pid": "X", "id": each, "firm": "F1"} | dice.choice(odd) for each in ids],
        "payments": [{"pid": "X", "project": dice.choice(ids[:300]), "fee": 10**9} for _ in range(1500)],
        "firms": [{"fid": "X", "revenue": math.inf}],
        "census": [{"rooms": 99, "rent": math.nan}],
    }
    return {name: linked.frame(name, each, dice) for name, each in rows.items()}


@cache
def worlds():
    """With the stranger, the stranger alone, and nobody. Other units come in another order as well."""
    both = {name: pl.concat([rows, linked.raw()[name]]) for name, rows in _stranger().items()}
    for name in ("projects", "payments"):
        both[name] = both[name].sort(pl.col("pid").str.reverse(), maintain_order=True)
    return [*map(linked.prepared, (both, _stranger(), dict.fromkeys(both)))]


def assert_private(plan):
    """The stranger loses no more than the price, and adds just what it would add if it were alone."""
    texts = [each.text for each in plan.statements]

    def run(tables):
        noisy = sql.measure(tables, plan, Spend(plan.cost, concentrated=plan.concentrated))
        return [(each.radii, each.tables) for each in noisy]

    result, draws = replay.record(run, linked.tables())
    others = []
    for world in worlds():
        script = iter(draws)
        again, moved = replay.record(run, world, lambda _, script=script: next(script).answer)
        assert repr(again) == repr(result), f"{texts}\nthe rows reach the result without noise"
        assert [(each.kind, each.scale) for each in moved] == [(each.kind, each.scale) for each in draws]
        others.append(moved)
    lost = sum(draw.loss(each) for draw, each in zip(draws, others[0], strict=True))
    assert_within(lost, charge_of(plan.cost))
    for without, both, alone, nobody in zip(draws, *others, strict=True):
        if without.kind not in replay.CHOICES:
            assert not nobody.exact.any(), f"{texts}\nnobody adds something"
            # But for the rounding of a total.
            moved = np.abs(both.exact - without.exact - alone.exact).max()
            assert moved <= 1e-6 * without.scale, f"{texts}\none unit moves another"
    return lost / charge_of(plan.cost)
