"""Association rules: the size, each choice of a length and of an itemset, what was cut, and the supports."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from release.tables.schema import Schema
from tests.audits.bounds import assert_spends
from tests.audits.replay import joined, person, replay, truthfully
from tests.release.privacy.shopping import as_table, dense
from tests.release.privacy.tables import category, frame, make_plan, method_of

pytestmark = pytest.mark.slow
ITEMS = 40


def baskets(size=600):
    """Most are short. A bundle of rare items is there to be searched for."""
    random = np.random.default_rng(0)
    held = random.random((size, ITEMS)) < np.where(np.arange(ITEMS) < 10, 0.25, 0.02)
    held[random.random(size) < 0.15, 20:23] = True
    return as_table(held)


def cutting_most(draw):
    return 0 if "choose_length" in draw.callers else truthfully(draw)


@pytest.mark.parametrize("max_units", [1, 2])
def test_each_step(max_units):
    """The basket with every item is cut the most. Those with one item or one pair are not cut at all."""
    table, schema = baskets()
    schema = replace(schema, max_units=max_units, max_rows=ITEMS * max_units)
    plan, items = make_plan("rules", schema, 20, top=12), schema.field("item").categories
    people = [person(schema, ITEMS, item=items[:length]) for length in (1, 2, ITEMS)]
    if max_units > 1:
        people = [joined(each, each.with_columns(person=each["person"] + " again")) for each in people]
    run = partial(method_of("rules").run, plan=plan)
    found = replay(run, table, [joined(table, each) for each in people], cutting_most)
    # Items and itemsets are counted by one function, before and after the search.
    searched = False
    for draw in found.draws:
        searched |= "discover" in draw.callers
        draw.callers += ("after" if searched else "before",)
    steps = {"count_baskets": "size", "discover": "search", "before": "items", "after": "itemsets"}
    found.assert_steps(plan.cost, found.result.facts["epsilon"], steps, nearly=0.995)


@pytest.mark.parametrize(
    ("commonest", "taken"),
    [([0.9, 0.8, 0.7], []), ([0.7] * 10, ["recount"]), ([0.7] * 14, ["recount", "search"])],
)
def test_dense_rows_are_counted_in_tables(commonest, taken):
    """Any row moves one cell of each table. One with every common item moves the search most."""
    table, schema = dense(600, commonest)
    plan, row = make_plan("rules", schema, 20, top=4), person(schema, 1, **dict.fromkeys(table.columns, "v0"))
    found = replay(partial(method_of("rules").run, plan=plan), table, [joined(table, row)])
    for draw in found.draws:
        draw.callers = tuple(caller for caller in draw.callers if caller != "_tabulate")
    steps = {"count_baskets": "size", "count": "items", "_recount": "recount", "discover": "search"}
    assert [*found.result.facts["epsilon"]] == ["size", "items", *taken, "itemsets"]
    found.assert_steps(
        plan.cost, found.result.facts["epsilon"], steps | {"Tables.measure": "itemsets"}, nearly=0.9999
    )


def test_single_rows_are_counted_whole():
    schema = Schema((category("c"), category("d")))
    plan, table = make_plan("rules", schema, 1, max_size=1), frame(schema, c=["a"] * 9, d=["b"] * 9)
    found = replay(partial(method_of("rules").run, plan=plan), table, [joined(table, table[:1])])
    assert_spends(found.worst, 1, nearly=0.9999)
