"""Each way of measuring SQL, under both kinds of noise, loses its charge to the worst unit, and no more."""

from dataclasses import replace

import numpy as np
import pytest

from release.privacy import sql
from release.privacy.cost import Cost
from release.tables.schema import Schema
from tests.audits.bounds import assert_spends, charge_of
from tests.audits.replay import joined, person, replay
from tests.release.privacy.tables import PERSON, category, frame, integer, number

pytestmark = pytest.mark.slow
FIELDS = (category("g", "abcd"), category("h", "xy"), number("x", 0, 1000), integer("debt", -50, 10))
SCHEMAS = {
    "declared": Schema((PERSON, *FIELDS), unit="person", max_rows=2, approximate_rows=10),
    "searched": Schema((PERSON, *FIELDS), unit="person", max_rows=32, approximate_rows=10**6),
    "lone rows": Schema(FIELDS, approximate_rows=10),
    "tallied": Schema(FIELDS, approximate_rows=10**6),
}
# Tied values, so that every round of a quantile's search has places on both sides of them.
ROWS = {"g": list("abcd") * 100, "h": list("xy") * 200, "x": [50.1] * 320 + [30] * 80, "debt": [0] * 400}
PRICES = {"laplace": Cost.parse(0.5), "gaussian": Cost.parse(0.02, 0.001)}
FIGURES = [
    "COUNT(*)",
    "SUM(x)",
    "SUM(debt)",
    "COUNT(*), AVG(x)",
    "STDDEV(x)",
    "STDDEV(ABS(debt))",
    "MEDIAN(x)",
    "QUANTILE(x, 0.3)",
    "SUM(x) FILTER (WHERE h = 'x'), SUM(x) FILTER (WHERE h = 'y')",
]


def assert_spent(texts, schema, mechanism, *, limit=None):
    """The unit's rows are beyond the limit and the bounds, and in one group or in all."""
    catalogue = {"t": sql.Source("t", schema)}
    plan = sql.plan([sql.read(text, catalogue, limit=limit) for text in texts], PRICES[mechanism])
    table = frame(schema, **ROWS, **({"person": range(400)} if schema.unit else {}))
    people = [
        person(schema, rows if schema.unit else 1, g=groups, h="x", x=x, debt=-(10**9))
        for groups, rows in (("a", 4096), ("a", 3), (list("abcd"), 300))
        for x in (np.inf, -1e300, 30)
    ]
    people.append(person(schema, 1, g="a", h="x"))
    found = replay(
        lambda rows: sql.run({"t": sql.prepare(rows, schema)}, plan),
        table,
        [joined(table, each) for each in people],
    )
    assert plan.concentrated == (mechanism == "gaussian")
    found.assert_kind(plan.cost)
    assert_spends(
        found.worst * schema.max_units ** (1 + plan.concentrated), charge_of(plan.cost), nearly=0.99
    )
    return plan


@pytest.mark.parametrize("kind", SCHEMAS)
@pytest.mark.parametrize("figure", FIGURES)
def test_a_figure_by_group(figure, kind):
    plan = assert_spent([f"SELECT g, {figure} FROM t GROUP BY g"], SCHEMAS[kind], "laplace")
    if figure == "SUM(x)":
        assert bool(plan.blocks[0].search) == (kind in ("searched", "tallied"))
        assert bool(plan.blocks[0].tallied) == (kind == "tallied")


@pytest.mark.parametrize("kind", SCHEMAS)
@pytest.mark.parametrize("figure", ["COUNT(*)", "SUM(x)", "MEDIAN(x)"])
def test_a_figure_under_gaussian_noise(figure, kind):
    assert_spent([f"SELECT g, {figure} FROM t GROUP BY g"], SCHEMAS[kind], "gaussian")


@pytest.mark.parametrize("mechanism", PRICES)
@pytest.mark.parametrize("kind", ["searched", "tallied"])
def test_a_bulletin_is_one_charge(kind, mechanism):
    texts = [f"SELECT {keys}, COUNT(*), SUM(x) FROM t GROUP BY {keys}" for keys in ("g, h", "g, debt", "h")]
    assert_spent([*texts, "SELECT SUM(x) FROM t WHERE g = 'a'"], SCHEMAS[kind], mechanism)


def test_units_counted_once_in_each_group():
    assert_spent(["SELECT g, COUNT(DISTINCT person) FROM t GROUP BY g"], SCHEMAS["declared"], "laplace")


def test_a_lower_limit_on_rows():
    assert_spent(["SELECT g, COUNT(*), SUM(debt) FROM t GROUP BY g"], SCHEMAS["searched"], "laplace", limit=2)


@pytest.mark.parametrize("mechanism", PRICES)
def test_a_person_who_may_be_several_units_pays_for_them_all(mechanism):
    assert_spent(["SELECT COUNT(*) FROM t"], replace(SCHEMAS["declared"], max_units=3), mechanism)
