import json
from collections import Counter
from dataclasses import replace
from datetime import date
from importlib import import_module

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.errors import Invalid
from release.privacy import masked
from release.privacy.cost import Cost
from release.privacy.masked import fragments, labels
from release.tables.conform import conform
from release.tables.descriptor import describe, parse_schema
from release.tables.fields import identifier_format
from release.tables.reading import read_sheet
from release.tables.schema import Field, Kind, Role, Schema
from tests.release.privacy.extracts import EXPERTS, FREE, experts, mask
from tests.release.privacy.tables import PERSON, category, frame, integer, number

SMALL = Schema(
    (
        PERSON,
        Field("name", Kind.TEXT, Role.IDENTIFIER),
        Field("x", Kind.NUMBER, Role.QUASI, minimum=-50, maximum=50),
        Field("c", Kind.CATEGORY, Role.QUASI, categories=("a", "b", "c|d", "e")),
        integer("s", 0, 5, required=False),
        category("t", "pqr", required=False),
    ),
    unit="person",
)
ROWS = st.tuples(
    st.integers(0, 40),
    st.sampled_from(["张三", "张四", "李五", None]),
    st.none() | st.floats(-50, 50),
    st.sampled_from(["a", "a", "b", "c|d", "e", None]),
    st.none() | st.integers(0, 5),
    st.sampled_from(["p", "q", "r", None]),
)


def small(rows):
    return frame(SMALL, **{field.name: [row[n] for row in rows] for n, field in enumerate(SMALL.fields)})


def assert_diverse(rows, quasi, sensitive, least):
    for _, members in rows.group_by(quasi):
        assert all(members[name].drop_nulls().n_unique() >= least for name in sensitive)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(ROWS, min_size=25, max_size=80), st.integers(2, 4), st.integers(1, 3))
def test_k_and_l_hold_in_the_output_and_no_set_of_classes_singles_a_person_out(rows, k, least):
    out, quasi = mask(small(rows), SMALL, k=k, l=least), ["name", "x", "c"]
    assert all(members["person"].n_unique() >= k for _, members in out.group_by(quasi))
    assert_diverse(out, quasi, "st", least if least > 1 else 0)
    trails = Counter(
        frozenset(Counter(own.select(quasi).rows()).items()) for _, own in out.group_by("person")
    )
    assert all(people >= k for people in trails.values())


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(ROWS, min_size=10, max_size=60))
def test_every_cell_is_true_of_its_row(rows):
    table = small([(n, *row[1:]) for n, row in enumerate(rows)])
    both = table.join(mask(table, SMALL, k=2, l=1), on="person", suffix="_out")
    assert both.height == len(rows)
    codes = {name: code for code, name in enumerate([*SMALL.field("c").categories, None])}
    for row in both.iter_rows(named=True):
        assert (row["s"], row["t"]) == (row["s_out"], row["t_out"])
        assert row["name_out"] in ("*", row["name"] and row["name"][0] + "*")
        assert codes[row["c"]] in labels.read_sets(SMALL.field("c"), [row["c_out"]])[0]
        if row["x_out"] is None:
            assert row["x"] is None
        else:
            low, high, blank = labels.read_range(SMALL.field("x"), row["x_out"])
            assert blank if row["x"] is None else low <= row["x"] <= high


def test_the_default_extract_is_complete_shuffled_and_fine_grained():
    table, plan = experts(3000), masked.plan(EXPERTS, FREE, {})
    rows = mask(table, EXPERTS)
    assert rows.schema == pl.Schema({field.name: field.dtype for field in plan.columns})
    assert rows.columns == [name for name in table.columns if name != "passport"]
    assert rows["person"].to_list() != table["person"].to_list()
    assert rows["person"].sort().equals(table["person"].sort())
    classes = rows.group_by("姓名", "mobile", "age", "joined", "city").len()["len"]
    assert classes.min() >= 5
    assert classes.mean() < 10
    assert rows["姓名"].is_in(["张*", "王*", "李*"]).mean() > 0.8
    assert set(rows["mobile"]) == {"138********"}


def test_k_counts_people_even_without_the_pseudonym():
    table = experts(600, people=40)
    rows = mask(table, EXPERTS, columns="age,city,income")
    owners = rows.join(table.select("income", "person"), on="income")
    assert owners.height == 600
    assert owners.group_by("age", "city").agg(pl.col("person").n_unique())["person"].min() >= 5
    assert mask(experts(600, people=4), EXPERTS, columns="age,income").is_empty()


def test_a_rare_number_of_rows_is_cut_to_a_common_one():
    table = experts(30).with_columns(person=pl.Series(["busy"] * 10 + [f"id{n // 2}" for n in range(20)]))
    assert mask(table, EXPERTS, l=1)["person"].value_counts()["count"].to_list() == [2] * 11


def test_a_phone_keeps_its_ending_only_where_k_people_share_it():
    phones = [f"138{n:04}0000" for n in range(10)] + [f"1391234{n:04}" for n in range(10)]
    rows = mask(experts(20).with_columns(mobile=pl.Series(phones)), EXPERTS, columns="mobile,income")
    assert Counter(rows["mobile"]) == {"138****0000": 10, "139********": 10}


@pytest.mark.parametrize(
    ("heading", "value", "shown"),
    [
        ("姓名", "欧阳小明", "欧*"),
        ("full_name", " Ada Lovelace", "A*"),
        ("姓名", "张", "*"),
        ("联系人电话", "+86 138-1234-0000", "138****0000"),
        ("Tel", "12345", "*"),
        ("E-mail", "Ada@Example.org", "a***@example.org"),
        ("邮箱", "no address", "*"),
        ("phone", None, None),
    ],
)
def test_masks(heading, value, shown):
    field = Field(heading, Kind.TEXT, Role.IDENTIFIER)
    assert fragments.masks(pl.Series([value], dtype=pl.String), field)[0].to_list() == [shown]


def test_ranges_have_round_ends_within_the_bounds():
    age, joined = EXPERTS.field("age"), EXPERTS.field("joined")
    assert labels.write_range(age, 31, 57, blank=False) == "30 ~ 59"
    assert labels.write_range(age, 19, 88, blank=True) == "18 ~ 89 | ∅"
    assert labels.write_range(number("x", -1, 1), -0.33, 0.12, blank=False) == "-0.4 ~ 0.2"
    first, last = ((day - date(1970, 1, 1)).days for day in (date(2020, 1, 9), date(2020, 2, 3)))
    assert labels.write_range(joined, first, last, blank=False) == "2020-01-01 ~ 2020-02-29"


def test_the_unit_comes_out_only_as_a_pseudonym():
    table, plan = experts(60, people=20), masked.plan(replace(EXPERTS, unit="姓名"), FREE, {"k": 2})
    table = table.with_columns(姓名="person")
    first, second = (set(masked.METHOD.run(table, plan).rows["姓名"]) for _ in range(2))
    assert len(first) > 10
    assert not first & (second | set(table["姓名"]))
    keyed = masked.METHOD.run(table, plan, pseudonyms=lambda units: [f"for-{unit}" for unit in units]).rows
    owners = keyed.join(table, on="income")
    assert owners["姓名"].to_list() == [f"for-{unit}" for unit in owners["姓名_right"]]


def test_with_no_quasi_identifier_marked_every_column_is_one_and_stays_diverse():
    schema = replace(
        EXPERTS, fields=tuple(replace(f, role=Role.SENSITIVE) for f in EXPERTS.attributes), unit=None
    )
    rows = mask(experts(500), schema)
    assert rows.height == 500
    assert rows.group_by(pl.all()).len()["len"].min() >= 5
    assert not rows["grade"].is_in(["a", "b", "c"]).any()
    assert "marks no column" in " ".join(map(str, masked.plan(schema, FREE, {}).forecast.sentences))


def test_blanks_do_not_count_as_diversity_and_required_columns_have_none():
    rows = [(n, "张三", 1.0, "a", n % 2 or None, "pq"[n % 2]) for n in range(20)]
    assert mask(small(rows), SMALL).is_empty()
    gaps = experts(40).with_columns(pl.when(pl.int_range(40) > 0).then("grade"))
    assert mask(gaps, EXPERTS)["grade"].count() == mask(gaps, EXPERTS).height == 39


def test_the_label_is_frank_and_tells_nothing_of_the_rows():
    plan = masked.plan(EXPERTS, FREE, {})
    results = [masked.METHOD.run(experts(size), plan) for size in (0, 4, 200)]
    assert [result.rows.height for result in results] == [0, 0, 200]
    assert len({json.dumps([result.facts, [*map(str, result.notes)]]) for result in results}) == 1
    for sentence in (masked.SUMMARY, plan.forecast.sentences[0], results[0].notes[0]):
        assert "not differential privacy" in str(sentence)
        assert "de-identified, not anonymous" in str(sentence)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": "passport,age"}, "“passport” identifies people"),
        ({"columns": ["person", "姓名"]}, "not an identifier"),
        ({"columns": "age,absent"}, "absent"),
        ({"columns": []}, "at least one"),
        ({"columns": [["age"]]}, "list of column names"),
        ({"columns": 3}, "list of column names"),
        ({"k": 1}, "“k”"),
        ({"l": "two"}, "“l”"),
        ({"l": 4}, "“grade”"),
        ({"weights": "age:2"}, "weights"),
    ],
)
def test_refusals_name_their_cause(options, cause):
    with pytest.raises(Invalid, match=cause):
        masked.plan(EXPERTS, FREE, options)


def test_it_takes_no_epsilon():
    with pytest.raises(Invalid, match="takes no ε"):
        masked.plan(EXPERTS, Cost.parse(1), {})


@pytest.mark.parametrize("form", ["name", "phone", "email"])
def test_a_declared_format_round_trips_decides_the_mask_and_leaves_import_alone(form):
    entries = [
        {"name": "who", "role": "identifier", "format": form},
        {"name": "holder_name", "role": "identifier", "format": "uscc"},
        {"name": "n", "type": "integer", "constraints": {"minimum": 0, "maximum": 9}},
    ]
    schema = parse_schema({"fields": entries, "privacy": {"unit": "who"}})
    assert parse_schema(describe(schema)) == schema
    assert identifier_format(schema.field("who")) == form
    assert [*map(fragments.kind, schema.identifiers)] == [form, None]
    sheet = read_sheet(b"who,holder_name,n\na1,,1\nA1,,2\n11010519491231002x,,3\n")
    assert conform(sheet, schema).table["who"].to_list() == ["a1", "A1", "11010519491231002X"]


def test_a_person_with_many_rows_is_not_given_away_by_standing_first():
    rows = [(str(n), "张三", 1.0, "a", n % 5, "pq"[n % 2]) for n in range(100)]
    table = small(rows + [("many", "张三", 1.0, "a", 5, "p")] * 200)
    places = [mask(table, SMALL)["s"].index_of(5) for _ in range(12)]
    assert max(places) > 20


def test_a_wide_table_takes_no_more_tries_and_many_uncuttable_columns_hide_no_good_one(monkeypatch):
    partition = import_module("release.privacy.masked.partition")
    cuts, tries = partition._cuts, []
    monkeypatch.setattr(partition, "_cuts", lambda *args: tries.append(1) or cuts(*args))
    rows, random = np.arange(40), np.random.default_rng(1)

    def classes(keys, *demands):
        axes = [partition.Axis(each, each / each.std()) for each in keys]
        return np.unique(partition.partition(rows * 0, axes, [partition.Demand(rows, 5), *demands], 5)).size

    assert classes([(rows == n % 40).astype(int) for n in range(100)] + [rows]) == 8
    tries.clear()
    lone = partition.Demand((rows == 0).astype(int), 2)
    assert (classes([random.permutation(40) for _ in range(300)], lone), len(tries)) == (
        1,
        partition.MOST_TRIES,
    )
