"""Each statistic, under both kinds of noise, loses its whole charge to the worst person and no more."""

from dataclasses import replace

import numpy as np
import pytest

from release.privacy import queries
from release.privacy.queries import answering, bounding
from release.privacy.queries.query import STATISTICS
from release.tables.schema import Schema
from tests.audits.bounds import TooLittleNoise, assert_spends, charge_of
from tests.audits.replay import joined, person, replay
from tests.release.privacy.local import exactly
from tests.release.privacy.queries.asking import SPECS, make_plan
from tests.release.privacy.tables import PERSON, category, frame, integer, number

pytestmark = pytest.mark.slow
SCHEMA = Schema(
    (PERSON, category("g", "abcd"), number("x", 0, 100), integer("debt", -500, 10)), unit="person", max_rows=3
)
# Tied values, so that every round of a quantile's search has places on both sides of them.
TABLE = frame(SCHEMA, person=range(400), g=list("abcd") * 100, x=[50.1] * 320 + [30] * 80, debt=[0] * 400)
ASKED = SPECS | {
    "low quantile": SPECS["quantile"] | {"q": 0.3},
    "top two": SPECS["top"] | {"bins": [0, 25, 50, 75, 100], "k": 2},
    "negative sum": {"statistic": "sum", "column": "debt"},
}
PRICES = {"laplace": (0.5, 0), "gaussian": (0.02, 0.001)}


def assert_spent(specs, mechanism, schema=SCHEMA):
    """The person's rows are beyond the limit and the bounds, and in one group or in all."""
    plan, rows = make_plan(schema, specs, *PRICES[mechanism]), 20 if schema.unit else 1
    assert plan.mechanism == mechanism
    people = [
        person(schema, rows, g=groups, x=x, debt=-(10**9))
        for groups in ("a", list("abcd"))
        for x in (np.inf, -1e300, 30)
    ]
    people.append(person(schema, rows, g="a"))
    found = replay(lambda table: queries.run(table, plan), TABLE, [joined(TABLE, each) for each in people])
    found.assert_kind(plan.cost)
    assert_spends(found.worst, charge_of(plan.cost), nearly=0.999)


@pytest.mark.parametrize("mechanism", PRICES)
@pytest.mark.parametrize("name", ASKED)
def test_a_statistic_by_group(name, mechanism):
    assert_spent([ASKED[name] | {"group_by": ["g"]}], mechanism)


def test_every_statistic_is_audited():
    assert {spec["statistic"] for spec in ASKED.values()} == set(STATISTICS)


@pytest.mark.parametrize("mechanism", PRICES)
def test_a_batch_is_one_charge_even_if_it_repeats_a_question(mechanism):
    assert_spent([ASKED[name] for name in ("count", "count", "sum", "variance", "median")], mechanism)


@pytest.mark.parametrize("mechanism", PRICES)
@pytest.mark.parametrize("narrower", [{"max_rows": 2}, {"where": {"g": ["a", "b"]}}], ids=["limit", "filter"])
def test_a_query_of_fewer_rows(narrower, mechanism):
    assert_spent([ASKED["mean"] | narrower], mechanism)


@pytest.mark.parametrize("name", ["people", "sum", "median"])
def test_each_row_is_a_person_where_there_is_no_unit(name):
    assert_spent([ASKED[name]], "laplace", replace(SCHEMA, fields=SCHEMA.fields[1:], unit=None, max_rows=1))


def test_which_rows_of_others_stay_does_not_depend_on_a_person(monkeypatch):
    """Or they would move a sum by more than their own rows. Replay fixes the shuffle, so it is walked."""
    schema = replace(SCHEMA, max_rows=1)
    plan = make_plan(schema, [ASKED["sum"]], *PRICES["laplace"])

    def kept(table, plan, paid):
        return table.columns["x"][bounding.bounded(table, plan.queries[0]).kept]

    monkeypatch.setattr(answering, "measure", kept)
    monkeypatch.setattr(answering, "tabulate", lambda values, plan: tuple(values[values < 100]))
    others = frame(schema, person=[0, 0], g=["a"] * 2, x=[1.0, 2.0], debt=[0] * 2)
    one = person(schema, 2, g="a", x=100, debt=0)
    for table in (others, joined(others, one), joined(one, others)):
        if exactly.distribution(lambda table=table: queries.run(table, plan)) != {(1,): 0.5, (2,): 0.5}:
            raise TooLittleNoise("a person changes which rows of others stay")
