"""What holds for every private method that needs no options."""

import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from gateway.errors import Invalid
from release.privacy.comparison import compare
from release.privacy.method import Quality
from release.privacy.registry import get_method
from release.tables.schema import Field, Kind, Schema
from tests.release.privacy.tables import (
    GENERAL,
    MIXED,
    category,
    correlated,
    frame,
    integer,
    make_plan,
    mixed_table,
    number,
    release,
)

pytestmark = [pytest.mark.parametrize("method", GENERAL), pytest.mark.filterwarnings("error::RuntimeWarning")]


def assert_conforms(result, columns):
    assert result.rows.schema == pl.Schema({field.name: field.dtype for field in columns})
    for field in columns:
        values = result.rows[field.name]
        assert not (field.required and values.null_count())
        if field.minimum is not None:
            assert values.drop_nulls().is_between(field.minimum, field.maximum).all()
    for extra in result.extras.values():
        assert np.isfinite(extra.select(pl.col(pl.Float64)).to_numpy()).all()
    json.dumps(result.facts, allow_nan=False)
    assert all(str(note).endswith(".") for note in result.notes)


@pytest.mark.slow
@pytest.mark.parametrize("epsilon", ["0.05", 1, 1_000_000])
@pytest.mark.parametrize("size", [0, 1, 400])
def test_any_table_comes_out_in_the_shape_of_the_schema(method, size, epsilon):
    assert_conforms(release(method, mixed_table(size), MIXED, epsilon), MIXED.attributes)


@pytest.mark.parametrize("field", MIXED.attributes, ids=lambda field: field.name)
def test_one_column_even_if_wholly_blank(method, field):
    table = mixed_table(200)
    for shown in (table, table.with_columns(pl.lit(None, field.dtype).alias(field.name))):
        assert_conforms(release(method, shown, MIXED, 5, columns=[field.name]), [field])


def test_extreme_bounds_work_or_are_refused_from_the_bounds_alone(method):
    schema = Schema(
        (integer("big", -(10**15), 10**15), number("small", 0, 1e-12), number("far", 1e15 - 1, 1e15))
    )
    table = frame(schema, big=[10**15] * 300, small=[1e-12] * 300, far=[1e15] * 300)
    for epsilon in ("0.05", 1_000_000):
        result = release(method, table, schema, epsilon)
        assert_conforms(result, schema.fields)
    assert result.rows["big"].median() == pytest.approx(1e15, rel=1e-3)
    for field in (number("huge", -1e308, 1e308), integer("huge", 0, 4 * 10**18), number("huge", 0, None)):
        with pytest.raises(Invalid, match="huge"):
            make_plan(method, Schema((field,)))


def test_an_epsilon_at_which_padding_could_fill_the_memory_is_refused(method):
    with pytest.raises(Invalid, match=r"at least 0\.0002") as refusal:
        make_plan(method, MIXED, "0.000001")
    assert refusal.value.field == "epsilon"
    assert make_plan(method, MIXED, "0.0002").forecast.sentences


def test_rows_past_the_limit_are_left_out(method):
    table = mixed_table(300).with_columns(person=pl.lit("one and the same"))
    assert release(method, table, MIXED, 1_000_000, columns="age").rows.height == MIXED.max_rows


def test_the_order_of_rows_is_not_kept(method):
    schema = Schema((integer("rank", 0, 999),))
    ranks = release(method, frame(schema, rank=range(1000)), schema, 1_000_000).rows["rank"]
    assert abs(np.corrcoef(ranks, np.arange(1000))[0, 1]) < 0.2


def test_independent_halves_give_quarters(method):
    schema = Schema((category("left"), category("right")))
    table = frame(schema, left=["a", "a", "b", "b"] * 2500, right=["a", "b"] * 5000)
    rows = release(method, table, schema).rows
    shares = rows.group_by("left", "right").len()["len"] / rows.height
    assert shares.to_list() == pytest.approx([0.25] * 4, abs=0.04)


def test_progress_is_the_same_whatever_the_rows(method):
    reports = [[], []]
    for size, seen in zip((0, 300), reports, strict=True):
        get_method(method).run(mixed_table(size), make_plan(method, MIXED, 50), seen.append)
    assert reports[0] == reports[1] == sorted(reports[0])
    assert reports[0][-1] == 1


def test_options_have_one_spelling_that_plans_the_same_again(method):
    first = make_plan(method, MIXED, columns=" field, age,age")
    assert first.options["columns"] == ["age", "field"]
    assert make_plan(method, MIXED, columns=["age", "field"]).options == first.options
    assert make_plan(method, MIXED, **json.loads(json.dumps(first.options))).options == first.options
    assert make_plan(method, MIXED, columns="").columns == MIXED.attributes


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seed": 1}, "seed"),
        ({"columns": "age,height"}, "height"),
        ({"columns": ["person"]}, "person.*identifies"),
        ({"columns": []}, "at least one"),
        ({"columns": 3}, "list of column names"),
        ({"columns": [["age"]]}, "list of column names"),
    ],
)
def test_bad_options_are_refused_by_name(method, options, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        make_plan(method, MIXED, **options)
    assert refusal.value.field == "options"


def test_free_text_is_refused_unless_left_out(method):
    schema = Schema((Field("remarks", Kind.TEXT), integer("age")))
    with pytest.raises(Invalid, match="remarks"):
        make_plan(method, schema)
    assert make_plan(method, schema, columns="age").columns == (schema.field("age"),)


def test_delta_is_accepted_and_charged_only_where_it_is_used(method):
    plan = make_plan(method, MIXED, "0.7", "1e-9")
    gaussian = method in ("adaptive", "bayes") and plan.price.concentrated
    assert (plan.cost.epsilon, plan.cost.delta) == (Decimal("0.7"), Decimal("1e-9") if gaussian else 0)
    assert gaussian or "δ" in str(plan.forecast.sentences[-1])


def test_an_unknown_name_is_refused_with_the_known_ones(method):
    with pytest.raises(Invalid, match=method) as refusal:
        get_method(method.upper())
    assert refusal.value.field == "method"


@pytest.mark.slow
def test_forecasts_agree_with_what_comes_out(method):
    table, schema = correlated(4000, 4)
    schema = replace(schema, approximate_rows=4000)
    for epsilon, quality in (("0.005", Quality.POOR), (2000, Quality.GOOD)):
        plan = make_plan(method, schema, epsilon)
        assert plan.forecast.quality is quality
        assert compare(table, get_method(method).run(table, plan).rows, plan.columns)["quality"] == quality
