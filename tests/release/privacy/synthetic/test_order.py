"""Order between columns and decimal places: how a schema declares them, and that releases keep them."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from gateway.errors import Invalid
from release.data.joins.recipes import unit_join_schema
from release.data.joins.stacking import stack_schema
from release.privacy import ordering
from release.tables.descriptor import describe, parse_schema
from release.tables.revising import differences
from tests.release.privacy.tables import frame, release

both = pytest.mark.parametrize("method", ["bayes", "adaptive"])
DAYS = {"type": "date", "constraints": {"minimum": "2015-01-01", "maximum": "2030-12-31"}}
MONEY = {"type": "number", "constraints": {"required": True, "minimum": 0, "maximum": 1000}}
FIELDS = {
    "id": {"role": "identifier"},
    "start": DAYS,
    "end": DAYS | {"notBelow": "start"},
    "granted": MONEY | {"decimals": 0, "notBelow": "paid"},
    "paid": MONEY | {"decimals": 1, "notBelow": "spent"},
    "spent": MONEY | {"decimals": 2},
}
IN_ORDER = (pl.col("start") <= pl.col("end")).fill_null(True) & pl.col("paid").is_between("spent", "granted")


def schema_with(impossible=None, **changes):
    fields = [{"name": name} | entry | changes.get(name, {}) for name, entry in FIELDS.items()]
    return parse_schema({"fields": fields, "privacy": {"unit": "id", "impossible": impossible}})


SCHEMA = schema_with()


def projects(size):
    random = np.random.default_rng(0)
    start, granted = random.integers(17_500, 19_500, size), random.integers(20, 200, size)
    end, paid = start + random.integers(0, 60, size), granted * random.uniform(0.9, 1, size)
    return frame(SCHEMA, id=range(size), start=start, end=end, granted=granted, paid=paid, spent=0.95 * paid)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"end": {"notBelow": "begin"}}, "“end” cannot be compared with “begin”"),
        ({"end": {"notBelow": "paid"}}, "cannot be compared"),
        ({"id": {"notBelow": "paid"}}, "cannot be compared"),
        ({"end": {"notBelow": ["start"]}}, "name of another column"),
        ({"end": {"notBelow": "end"}}, "back to itself"),
        ({"spent": {"notBelow": "granted"}}, "back to itself"),
        ({"spent": {"constraints": {"minimum": 1001, "maximum": 1002}}}, "wholly below"),
        ({"end": {"decimals": 2}}, "for the type “number”"),
        ({"paid": {"decimals": 11}}, "from 0 to 10"),
        ({"paid": {"decimals": True}}, "from 0 to 10"),
        ({"paid": {"constraints": {"minimum": 0.25, "maximum": 9}}}, "more decimal places"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_cause(changes, cause):
    with pytest.raises(Invalid, match=cause):
        schema_with(**changes)


def test_declarations_follow_a_schema_into_its_parts_views_and_revisions():
    def kept(schema):
        return {field.name: (field.decimals, field.not_below) for field in schema.fields}

    assert kept(parse_schema(describe(SCHEMA)))["granted"] == (0, "paid")
    assert kept(parse_schema(describe(replace(SCHEMA, fields=SCHEMA.fields[:4]))))["granted"] == (0, "")
    assert kept(unit_join_schema(SCHEMA, SCHEMA, "old", "Old"))["old.paid"] == (1, "old.spent")
    other = schema_with(paid={"decimals": 3, "notBelow": None})
    stacked = kept(stack_schema({"a": SCHEMA, "b": other}, common_unit=True))
    assert (stacked["paid"], stacked["end"]) == ((3, ""), (None, "start"))
    assert [str(each) for each in differences(other, SCHEMA)] == [
        "Made-up values of “paid” will have other decimal places.",
        "In made-up rows, “paid” will never be below “spent”.",
    ]


@both
@pytest.mark.parametrize("epsilon", ["0.02", 2])
def test_no_row_is_out_of_order_or_has_more_places_than_declared(method, epsilon):
    rows = release(method, projects(1500), SCHEMA, epsilon).rows
    assert rows.select(IN_ORDER.all()).item()
    for name, places in (("granted", 0), ("paid", 1), ("spent", 2)):
        assert rows[name].to_list() == [round(value, places) for value in rows[name]]


def test_an_order_holds_across_a_column_that_is_left_out():
    rows = release("bayes", projects(1500), SCHEMA, columns="granted,spent").rows
    assert (rows["granted"] >= rows["spent"]).all()


def test_noised_records_have_the_declared_places():
    paid = release("laplace", projects(300), SCHEMA, 50, columns="paid").rows["paid"]
    assert paid.to_list() == [round(value, 1) for value in paid]
    assert (paid % 1 > 0).any()


def test_an_order_and_impossible_combinations_hold_together_when_every_true_row_breaks_them():
    schema = schema_with([{"spent": {"maximum": 500.5}, "granted": {"minimum": 0}}])
    rows = release("bayes", projects(300), schema, 100).rows
    assert rows.height > 250
    assert rows.select((IN_ORDER & (pl.col("spent") > 500.5)).all()).item()


def test_mending_keeps_each_columns_values_where_rows_can_trade_them():
    random = np.random.default_rng(0)
    start = random.integers(17_500, 19_500, 4000)
    rows = frame(SCHEMA, start=start, end=start + random.integers(-100, 400, 4000))
    mended = ordering.mend(rows, ordering.pairs(SCHEMA, SCHEMA.fields[1:3]))
    assert (mended["start"] <= mended["end"]).all()
    assert mended["start"].equals(rows["start"])
    assert (mended["end"].sort() - rows["end"].sort()).dt.total_days().abs().mean() < 3
    assert (mended["end"] == rows["end"]).mean() > 0.55


@pytest.mark.parametrize("exceptions", [0, 0.2])
def test_an_order_of_dates_that_nobody_declared_is_kept_only_if_the_rows_have_it(exceptions):
    table, schema = projects(5000), schema_with(end={"notBelow": None})
    early = pl.int_range(pl.len()) < exceptions * 5000
    table = table.with_columns(end=pl.when(early).then(pl.col("start").dt.offset_by("-2y")).otherwise("end"))
    rows = release("bayes", table, schema, 30, columns="start,end").rows
    assert ((rows["start"] > rows["end"]).mean() > 0) == bool(exceptions)
