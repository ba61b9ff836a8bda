"""Noisy tables, and the private search for bounds and categories."""

import bisect
import math
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats

from release.privacy import discovery
from release.privacy.cost import Cost
from release.tables.schema import Kind, Schema
from tests.audits.bounds import assert_spends
from tests.audits.replay import joined, person, record, replay
from tests.release.privacy.tables import PERSON, category, frame, integer, make_plan, method_of

pytestmark = pytest.mark.slow
SCHEMA = Schema((PERSON, category("c"), category("d"), integer("n")), unit="person", max_rows=3)
TABLE = frame(SCHEMA, person=range(10), c=["a"] * 10, d=["a"] * 10, n=range(10))


@pytest.mark.parametrize("options", [{}, {"by": "c"}, {"where": {"c": "b"}}], ids=str)
def test_noisy_tables(options):
    plan = make_plan("tables", SCHEMA, "0.7", **options)
    people = [person(SCHEMA, 20, c="b", d=["a", "b"], n=[0, 100, 10**9]), person(SCHEMA, 20)]
    run = partial(method_of("tables").run, plan=plan)
    assert_spends(replay(run, TABLE, [joined(TABLE, each) for each in people]).worst, 0.7, nearly=0.9999)


def search(delta, max_rows, **kinds):
    requests = [discovery.Request(name, kind) for name, kind in kinds.items()]
    plan = discovery.plan(requests, cost=Cost.parse(1, delta), unit="who", max_rows=max_rows)
    return partial(discovery.run, plan=plan)


@pytest.mark.parametrize("values", [np.arange(3000.0), np.full(3000, 2020.0)], ids=["wide", "huddled"])
def test_the_search_for_bounds_and_known_categories(values):
    table = pl.DataFrame({"who": range(3000), "x": values, "c": ["a", "b", "c"] * 1000})
    rows = pl.DataFrame({"who": [-1] * 60, "x": [-1e9, 2020, 1e99] * 20, "c": ["a", "b", "c"] * 20})
    found = replay(search("1e-9", 2, x=Kind.NUMBER, c=Kind.CATEGORY), table, [joined(table, rows)])
    assert_spends(found.worst, 1, nearly=0.9999)


@pytest.mark.parametrize(("delta", "max_rows"), [("1e-9", 1), ("1e-6", 3)])
def test_the_categories_of_one_person_alone_are_named_as_rarely_as_delta(delta, max_rows):
    """The threshold is a whole number, and one person fewer would pass δ."""
    run = search(delta, max_rows, c=Kind.CATEGORY, d=Kind.CATEGORY)
    table = pl.DataFrame({"who": [1] * 20, "c": map(str, range(20)), "d": map(str, range(20))})

    def is_named(count):
        return any(record(run, table, lambda draw: np.full_like(draw.exact, count))[0].values())

    least = bisect.bisect_left(range(1024), True, key=is_named)
    draws = record(run, table)[1]
    hidden = sum(stats.dlaplace.logcdf(least - 1 - draw.exact, 1 / draw.scale).sum() for draw in draws)
    assert_spends(-math.expm1(hidden), float(delta), nearly=math.exp(-1 / draws[0].scale))
