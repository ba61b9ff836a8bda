"""Impossible combinations: how a schema declares them, and that no synthetic row has one."""

import json
from datetime import date

import numpy as np
import polars as pl
import pytest

from gateway.errors import Invalid
from release.tables.descriptor import describe, load_schema, parse_schema
from release.tables.schema import Condition
from tests.release.privacy.tables import frame, make_plan, release

both = pytest.mark.parametrize("method", ["bayes", "adaptive"])

FIELDS = [
    {"name": "id", "role": "identifier"},
    {"name": "age", "type": "integer", "constraints": {"required": True, "minimum": 0, "maximum": 99}},
    {"name": "degree", "constraints": {"required": True, "enum": ["none", "master", "doctor"]}},
    {"name": "pay", "type": "number", "constraints": {"minimum": 0, "maximum": 1e6}},
    {"name": "hired", "type": "date", "constraints": {"minimum": "2000-01-01", "maximum": "2024-12-31"}},
    {"name": "retired", "type": "boolean"},
]
RULES = [
    {"degree": ["doctor", "master"], "age": {"maximum": 20}},
    {"pay": {"minimum": 0.3}, "hired": {"minimum": "2010-06-15", "maximum": "2020-01-01"}, "retired": [True]},
]
BROKEN = ((pl.col("degree") != "none") & (pl.col("age") <= 20)) | (
    (pl.col("pay") >= 0.3)
    & pl.col("hired").is_between(date(2010, 6, 15), date(2020, 1, 1))
    & (pl.col("retired") == "true")
)


def schema_with(rules):
    return parse_schema({"fields": FIELDS, "privacy": {"impossible": rules}})


SCHEMA = schema_with(RULES)


def people(size):
    random = np.random.default_rng(0)
    return frame(
        SCHEMA,
        age=random.integers(0, 60, size),
        degree=random.choice(["none", "master", "doctor"], size).tolist(),
        pay=random.choice([0, 0.3, 5000], size),
        hired=random.integers(11_000, 20_000, size),
        retired=random.choice(["false", "true"], size).tolist(),
    )


def test_combinations_are_read_in_schema_order_and_survive_a_round_trip():
    assert SCHEMA.impossible[0] == (Condition("age", maximum=20), Condition("degree", ("master", "doctor")))
    assert load_schema(json.dumps(describe(SCHEMA), sort_keys=True).encode()) == SCHEMA
    assert "privacy" not in describe(schema_with([]))


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("age", "two or more"),
        ({"age": {"maximum": 3}}, "two or more"),
        ({"height": ["1"], "degree": ["none"]}, "height"),
        ({"id": ["1"], "degree": ["none"]}, "“id” is not a column that can be released"),
        ({"age": {"maximum": 3}, "degree": ["professor"]}, "professor"),
        ({"age": {"maximum": 3}, "degree": [["none"]]}, "not a category"),
        ({"age": {"maximum": 3}, "degree": []}, "list of its categories"),
        ({"age": {"maximum": 3}, "degree": {"maximum": 3}}, "list of its categories"),
        *(({"age": ends, "degree": ["none"]}, "“maximum” or both") for ends in ([3], {}, {"max": 3})),
        *(
            ({"age": {"maximum": end}, "degree": ["none"]}, "needs numbers")
            for end in ("3", True, None, np.nan)
        ),
        ({"age": {"maximum": 2.5}, "degree": ["none"]}, "whole numbers"),
        ({"age": {"minimum": 5, "maximum": 4}, "degree": ["none"]}, "holds no value"),
        ({"age": {"minimum": 100}, "degree": ["none"]}, "holds no value"),
        ({"hired": {"minimum": 2010}, "degree": ["none"]}, "needs dates"),
    ],
)
def test_a_bad_combination_is_refused_by_number_and_cause(rule, cause):
    with pytest.raises(Invalid, match=f"combination 2: .*{cause}"):
        schema_with([RULES[0], rule])


@pytest.mark.parametrize("rules", [RULES[0], RULES * 101])
def test_anything_but_a_list_of_bounded_length_is_refused(rules):
    with pytest.raises(Invalid, match="list of at most 200"):
        schema_with(rules)


@pytest.mark.slow
@both
@pytest.mark.parametrize("epsilon", ["0.02", 1000])
def test_none_appears_even_if_true_rows_have_them(method, epsilon):
    table = people(400)
    for shown in (table, table.filter(BROKEN)):
        assert release(method, shown, SCHEMA, epsilon).rows.filter(BROKEN).is_empty()


@both
def test_rows_just_outside_a_combination_keep_their_share(method):
    table = people(4000).filter(~BROKEN)
    rows = release(method, table, SCHEMA, 4, columns="age,degree").rows
    for part in (pl.col("age") <= 20, pl.col("age").is_between(21, 25) & (pl.col("degree") != "none")):
        assert rows.select(part.mean()).item() == pytest.approx(table.select(part.mean()).item(), abs=0.025)


@both
def test_where_the_model_holds_nothing_possible_the_plan_supplies_a_row(method):
    table = frame(SCHEMA, age=[3] * 50, degree=["doctor"] * 50)
    rows = release(method, table, SCHEMA, 1_000_000, columns="age,degree").rows
    assert rows.height == 50
    assert rows.filter(pl.col("age") <= 20, pl.col("degree") != "none").is_empty()


@both
def test_combinations_that_leave_no_row_are_refused_unless_a_column_is_left_out(method):
    degrees = ["none", "master", "doctor"]
    schema = schema_with([{"age": ends, "degree": degrees} for ends in ({"maximum": 20}, {"minimum": 21})])
    with pytest.raises(Invalid, match="age, degree"):
        make_plan(method, schema)
    assert not make_plan(method, schema, columns="age,pay").rules.rules
