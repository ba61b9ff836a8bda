import json
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from gateway.errors import Invalid
from release.privacy import discovery
from release.privacy.cost import Cost
from release.privacy.discovery import Request
from release.tables import limits
from release.tables.schema import Kind

RANDOM = np.random.default_rng(5)


def make_plan(epsilon=1, delta=0, unit=None, max_rows=1, **kinds):
    requests = [Request(name, kind) for name, kind in kinds.items()]
    return discovery.plan(requests, cost=Cost.parse(epsilon, delta), unit=unit, max_rows=max_rows)


def typical_bounds(values, kind):
    """The median of each bound over nine runs at ε 0.1."""
    table = pl.DataFrame({"x": values}).cast(pl.Date if kind is Kind.DATE else pl.Float64)
    found = [discovery.run(table, make_plan("0.1", x=kind))["x"] for _ in range(9)]
    json.dumps(found, allow_nan=False)
    return [sorted(answer[end] for answer in found)[4] for end in ("minimum", "maximum")]


@pytest.mark.parametrize(
    ("values", "kind", "widest"),
    [
        (RANDOM.integers(18, 91, 3000), Kind.INTEGER, 500),
        (RANDOM.integers(2019, 2025, 3000), Kind.INTEGER, 10_000),
        (RANDOM.lognormal(10, 1, 3000), Kind.NUMBER, 2e6),
        (RANDOM.normal(0, 0.08, 3000), Kind.NUMBER, 2),
        (-RANDOM.uniform(103, 109, 3000), Kind.NUMBER, 500),
    ],
    ids=["age", "year", "income", "signed", "negative"],
)
def test_bounds_hold_nearly_all_values_and_little_else(values, kind, widest):
    low, high = typical_bounds(values, kind)
    assert ((values >= low) & (values <= high)).mean() > 0.95
    assert high - low <= widest
    assert kind is Kind.NUMBER or (type(low), type(high)) == (int, int)


def test_values_that_huddle_far_from_zero_get_close_bounds():
    table = pl.DataFrame({"year": np.arange(3000) % 6 + 2019.0})
    found = [discovery.run(table, make_plan(year=Kind.INTEGER))["year"] for _ in range(25)]
    assert {"minimum": 2000, "maximum": 2040} in found


def test_dates_get_whole_years():
    low, high = typical_bounds(RANDOM.integers(-7000, 10_900, 3000), Kind.DATE)
    assert "1920-01-01" <= low <= "1950-01-01"
    assert "1999-12-31" <= high <= "2029-12-31"
    assert (low[4:], high[4:]) == ("-01-01", "-12-31")


def test_wild_values_give_bounds_that_a_schema_takes():
    table = pl.DataFrame(
        {
            "x": [float("inf"), -1e300, float("nan"), None] * 500,
            "top": [1e300] * 2000,
            "d": [date(1, 1, 1), date(9999, 12, 31)] * 1000,
        }
    )
    found = discovery.run(table, make_plan(1000, x=Kind.NUMBER, top=Kind.INTEGER, d=Kind.DATE))
    assert found["x"] == {"minimum": -(10**15), "maximum": 10**15}
    assert found["top"]["minimum"] < found["top"]["maximum"] == 10**15
    assert found["d"] == {"minimum": "1800-01-01", "maximum": "2199-12-31"}


@pytest.mark.parametrize("size", [0, 50])
def test_blank_columns_give_nothing(size):
    table = pl.DataFrame(schema={"who": pl.String, "x": pl.Float64, "d": pl.Date, "c": pl.String}).clear(size)
    plan = make_plan(1000, "1e-9", "who", 2, x=Kind.NUMBER, d=Kind.DATE, c=Kind.CATEGORY)
    assert discovery.run(table, plan) == {"x": {}, "d": {}, "c": {}}


def test_categories_count_people_and_come_sorted():
    # 30 people with three rows each stay below a threshold that 90 people would pass.
    values = ["乙"] * 200 + ["b"] * 300 + ["a"] * 150 + [None] * 200 + ["few"] * 90
    table = pl.DataFrame({"who": [*range(850), *[*range(900, 930)] * 3], "c": values})
    plan = make_plan(1, "1e-10", "who", 3, c=Kind.CATEGORY)
    assert plan.category_threshold == 72
    assert discovery.run(table, plan) == {"c": {"categories": ["a", "b", "乙"]}}


def test_only_what_a_schema_can_declare_is_named(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 2)
    table = pl.DataFrame({"c": ["x" * 5000, ""] * 900 + ["z"] * 700 + ["a"] * 500 + ["m"] * 300})
    assert discovery.run(table, make_plan(1, "1e-9", c=Kind.CATEGORY)) == {"c": {"categories": ["a", "z"]}}


def test_delta_is_charged_only_for_categories():
    assert make_plan(1, "1e-9", x=Kind.NUMBER).cost == Cost(Decimal(1))
    assert make_plan(1, "1e-9", x=Kind.NUMBER, c=Kind.CATEGORY).cost == Cost.parse(1, "1e-9")


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({}, "at least one"),
        ({"town": Kind.CATEGORY}, "town.*δ"),
        ({"remarks": Kind.TEXT}, "remarks"),
        ({"who": Kind.INTEGER, "unit": "who"}, "who.*identifiers"),
        ({"x": Kind.INTEGER, "max_rows": 0}, "at least 1"),
    ],
)
def test_refusals_name_the_cause(asked, cause):
    with pytest.raises(Invalid, match=cause):
        make_plan(**asked)


def test_a_column_asked_for_twice_is_refused():
    with pytest.raises(Invalid, match="twice"):
        discovery.plan([Request("x", Kind.DATE)] * 2, cost=Cost.parse(1), unit=None, max_rows=1)
