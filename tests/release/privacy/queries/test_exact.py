"""Exact answers, against the standard library's."""

import statistics as reference
from datetime import date

import polars as pl
import pytest

from release.privacy.queries import parse
from release.privacy.queries.exact import answer
from release.tables.schema import Field, Kind, Role, Schema

SCHEMA = Schema(
    (
        Field("id", Kind.TEXT, Role.IDENTIFIER),
        Field("field", Kind.CATEGORY, categories=("a", "b", "c")),
        Field("staff", Kind.INTEGER, minimum=0, maximum=10**15),
        Field("grant", Kind.NUMBER, minimum=0, maximum=100),
        Field("day", Kind.DATE, minimum=date(2023, 1, 1), maximum=date(2024, 12, 31)),
    ),
    unit="id",
)
ROWS = [
    ("x", "a", 1, 0.1, date(2023, 1, 1)),
    ("x", "a", 2, 0.2, date(2023, 1, 5)),
    ("y", "a", 10, None, date(2024, 3, 1)),
    ("x", "b", 7, 5.5, None),
    ("z", None, None, 1.0, date(2024, 3, 3)),
]
TABLE = pl.DataFrame(ROWS, {field.name: field.dtype for field in SCHEMA.fields}, orient="row")


def values(table=TABLE, **spec):
    return [row[-3] for row in answer(table, parse(SCHEMA, spec))["rows"]]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"statistic": "count"}, [3, 1, 0, 1]),
        ({"statistic": "count", "column": "grant"}, [2, 1, 0, 1]),
        ({"statistic": "people"}, [2, 1, 0, 1]),
        ({"statistic": "sum", "column": "grant"}, [0.3, 5.5, 0, 1]),
        ({"statistic": "sum", "column": "staff", "where": "staff>=2"}, [12, 7, 0, 0]),
        ({"statistic": "mean", "column": "staff"}, [pytest.approx(13 / 3), 7, None, None]),
        (
            {"statistic": "variance", "column": "staff"},
            [pytest.approx(reference.pvariance([1, 2, 10])), 0, None, None],
        ),
        ({"statistic": "median", "column": "grant"}, [0.15, 5.5, None, 1]),
        ({"statistic": "quantile", "column": "staff", "q": 0.75}, [6, 7, None, None]),
        ({"statistic": "median", "column": "day"}, ["2023-01-05", None, None, "2024-03-03"]),
    ],
)
def test_each_statistic_counts_every_row_of_a_unit(spec, expected):
    assert values(group_by=["field"], **spec) == expected


def test_ranks_and_date_parts():
    spec = {"statistic": "top", "column": "field", "k": 1, "group_by": [{"column": "day", "part": "year"}]}
    rows = answer(TABLE, parse(SCHEMA, spec))["rows"]
    assert rows == [["2023", "a", 2, 2, 2], ["2024", "a", 1, 1, 1], [None, "b", 1, 1, 1]]
    assert values(statistic="histogram", column="grant", bins=[0, 1, 100]) == [2, 2, 1]


def test_a_sum_keeps_every_digit():
    large = pl.DataFrame({"staff": [10**15 - 1] * 10_001})
    assert values(large, statistic="sum", column="staff") == [10_001 * (10**15 - 1)]


@pytest.mark.parametrize(
    ("statistic", "amounts", "expected"),
    [
        ("sum", [1000000.1, -1000000.0], 0.1),
        ("mean", [1000000.1, None, -1000000.0], 0.05),
        ("median", [1000000.1, -1000000.0], 0.05),
        ("variance", [1000000.1, 1000000.2], 0.0025),
        ("sum", [1e-12, 2e-12], 3e-12),
        ("mean", [1 / 3, 2 / 3], 0.5),
    ],
)
def test_decimals_do_not_show_their_binary_rounding(statistic, amounts, expected):
    assert values(pl.DataFrame({"grant": amounts}), statistic=statistic, column="grant") == [expected]


def test_no_rows_is_an_answer_too():
    assert values(statistic="mean", column="grant", where="field=c") == [None]
    assert values(statistic="people", where="field=c") == [0]
