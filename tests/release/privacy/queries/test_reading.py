"""One question, however it is spelled; and refusals that name their cause."""

import json
from dataclasses import replace

import pytest

from gateway.errors import Invalid
from release.privacy import queries, sql
from release.privacy.queries import batches
from release.tables.schema import Field, Kind, Schema
from tests.release.privacy.tables import MIXED, category, integer, number

COUNT = {"statistic": "count"}


def where(*triples):
    return COUNT | {"where": [dict(zip(("column", "op", "value"), each, strict=False)) for each in triples]}


def read(asked):
    if isinstance(asked, str):
        (query,) = queries.parse_sql(MIXED, asked, "my-experts")
        return query
    return queries.parse(MIXED, asked)


SAME = [
    (
        COUNT,
        COUNT | {"group_by": [], "where": {}, "column": None, "max_rows": 2},
        "SELECT COUNT(*) FROM my-experts",
        'select count(1) as n from "my-experts";',
        "SELECT COUNT(person) FROM my_experts",
    ),
    ({"statistic": "people"}, {"statistic": "count_distinct"}, "SELECT COUNT(DISTINCT person) FROM data"),
    (
        {"statistic": "median", "column": "age"},
        {"statistic": "quantile", "column": "age", "q": "0.50"},
        "SELECT MEDIAN(AGE) FROM data",
        "SELECT PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY age) FROM data",
    ),
    ({"statistic": "quantile", "column": "age", "q": 0.9}, "SELECT QUANTILE(age, 0.9) FROM data"),
    ({"statistic": "variance", "column": "age"}, "SELECT VAR_POP(`age`) FROM data"),
    (
        {"statistic": "mean", "column": "income", "group_by": ["field", "funded"]},
        {"statistic": "avg", "column": "income", "group_by": ["funded", {"column": "field"}, "funded"]},
        "SELECT funded, d.field AS f, AVG(income) FROM data d GROUP BY 1, f ORDER BY f",
    ),
    (
        {"statistic": "histogram", "column": "age", "bins": [18, 50, 90]},
        COUNT | {"group_by": [{"column": "age", "width": 50}]},
        COUNT | {"group_by": [{"column": "age", "bins": [49.5]}]},
        "SELECT FLOOR(age / 50) * 50, COUNT(*) FROM data GROUP BY 1",
    ),
    (
        COUNT | {"group_by": [{"column": "age", "width": 45}]},
        COUNT | {"group_by": [{"column": "age", "bins": [45, 90, 91]}]},
    ),
    (
        COUNT | {"group_by": ["joined"]},
        COUNT | {"group_by": [{"column": "joined", "part": "year"}]},
        "SELECT COUNT(*) FROM data GROUP BY YEAR(joined)",
        "SELECT COUNT(*) FROM data GROUP BY DATE_TRUNC('year', joined)",
    ),
    (
        COUNT | {"group_by": [{"column": "joined", "part": "month_of_year"}]},
        "SELECT COUNT(*) FROM data GROUP BY EXTRACT(MONTH FROM joined)",
    ),
    (
        COUNT | {"where": {"field": ["医学", "农业"], "age": {"gte": 30, "lte": 39}}},
        COUNT | {"where": "age>29;field=农业|医学;age<40"},
        where(("age", "<", 40), ("field", "not in", ["工程", "unused"]), ("age", "between", [30, 60])),
        "SELECT COUNT(*) FROM data WHERE (field = '医学' OR field = '农业') AND age BETWEEN 30 AND 39",
        "SELECT COUNT(*) FROM data WHERE NOT (40 <= age OR age < 30) AND field IN ('农业', '医学')",
    ),
    (
        COUNT | {"column": "income"},
        where(("income", "not_null")),
        "SELECT COUNT(*) FROM data WHERE income IS NOT NULL",
    ),
    (
        COUNT | {"where": {"income": {"gt": 5000}}},
        "SELECT COUNT(*) FROM data WHERE income NOT BETWEEN -500 AND 5000",
        "SELECT COUNT(*) FROM data WHERE age < 18 OR income > 5000",
    ),
    (COUNT | {"where": {"funded": "no"}}, where(("funded", "!=", "yes"))),
    (
        COUNT | {"where": {"joined": {"gte": "2010-01-01", "lt": "2011-01-01"}}},
        "SELECT COUNT(*) FROM data WHERE YEAR(joined) = 2010",
        "SELECT COUNT(*) FROM data WHERE joined BETWEEN DATE '2010-01-01' AND '2010-12-31'",
    ),
    (
        {"statistic": "top", "column": "field", "k": 2},
        "SELECT field, COUNT(*) AS n FROM data GROUP BY field ORDER BY n DESC LIMIT 2",
    ),
]


@pytest.mark.parametrize("spellings", SAME)
def test_every_spelling_gives_one_json_which_parses_back(spellings):
    (text,) = {json.dumps(read(each).to_json()) for each in spellings}
    assert read(json.loads(text)) == read(spellings[0])


def test_different_questions_stay_apart():
    asked = [*(spellings[0] for spellings in SAME), COUNT | {"max_rows": 1}]
    assert len({read(each).key for each in asked}) == len(asked)


def test_a_select_gives_a_query_for_each_aggregate_with_a_title():
    found = queries.parse_sql(
        MIXED, "SELECT SUM(age), field, COUNT(*) FROM data WHERE age > 29 GROUP BY 2", "t"
    )
    assert [str(query.title) for query in found] == [
        "Sum of age by field, where age ≥ 30",
        "Number of rows by field, where age ≥ 30",
    ]


@pytest.mark.parametrize(
    ("spec", "key"),
    [
        ({}, "statistic"),
        ({"statistic": ["count"]}, "statistic"),
        (COUNT | {"groupby": ["age"]}, "groupby"),
        (COUNT | {"q": 0.5}, "q"),
        *(
            ({"statistic": "sum", "column": name}, "column")
            for name in (None, "x", "field", "joined", "person", 3)
        ),
        ({"statistic": "people", "column": "age"}, "column"),
        *(({"statistic": "quantile", "column": "age", "q": q}, "q") for q in (None, 0, 1, "NaN", True, 1e-9)),
        ({"statistic": "median", "column": "age", "q": 0.9}, "q"),
        ({"statistic": "top", "column": "field", "k": 0}, "k"),
        *((COUNT | {"max_rows": limit}, "max_rows") for limit in (0, 3, 1.5, True, 10**400)),
        *(
            (COUNT | {"group_by": [group]}, "group_by")
            for group in (
                "person",
                ["age"],
                {"column": "field", "width": 2},
                {"column": "age", "width": 0},
                {"column": "age", "part": "year"},
                {"column": "age", "bins": [50, 20]},
                {"column": "age", "bins": [20, float("nan")]},
                {"column": "income", "width": 1e-30},
                {"column": "joined", "part": "day"},
                {"column": "joined", "part": "era"},
            )
        ),
        (COUNT | {"where": {"person": "1"}}, "where"),
        (COUNT | {"where": [[[[]]]]}, "where"),
        (where(("age", "like", 3)), "where"),
        (where(("age", ">")), "where"),
        (where(("income", "!=", 3)), "where"),
        (where(*[("age", ">", 20)] * 51), "where"),
    ],
)
def test_a_wrong_spec_is_refused_at_its_key(spec, key):
    with pytest.raises(Invalid) as caught:
        read(spec)
    assert caught.value.field == key


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("SELECT age FROM data", "aggregate"),
        ("SELECT age, COUNT(*) FROM data", "GROUP BY"),
        ("SELECT MAX(age) FROM data", "MAX"),
        ("SELECT VAR_SAMP(age) FROM data", "VAR_SAMP"),
        ("SELECT COUNT(*) FROM data WHERE age NOT IN () OR age = 20", "IN ()"),
        ("SELECT TOTAL(age) FROM data", "TOTAL"),
        ("SELECT COUNT(*) FROM data WHERE age < 18 OR age > 90", "No value"),
        ("SELECT SUM(age * 2) FROM data", "age * 2"),
        ("SELECT SUM(DISTINCT age) FROM data", "DISTINCT"),
        ("SELECT DISTINCT COUNT(*) FROM data", "DISTINCT"),
        ("SELECT COUNT(*) FILTER (WHERE age > 20) FROM data", "FILTER"),
        ("SELECT SUM(wage) FROM data", "wage"),
        ("SELECT COUNT(*) FROM other", "my-experts"),
        ("SELECT COUNT(*) FROM data, data", "JOIN"),
        ("SELECT COUNT(*) FROM data GROUP BY field HAVING COUNT(*) > 1", "HAVING"),
        ("SELECT COUNT(*) FROM data GROUP BY ROLLUP (field)", "ROLLUP"),
        ("SELECT COUNT(*) FROM data GROUP BY field ORDER BY 1", "ORDER BY"),
        ("SELECT COUNT(*) FROM data LIMIT 1", "LIMIT"),
        ("SELECT COUNT(*) FROM data WHERE age > 30 OR funded = 'no'", "OR"),
        ("SELECT COUNT(*) FROM data WHERE field LIKE 'a%'", "LIKE"),
        ("SELECT COUNT(*) FROM (SELECT 1)", "POST sql"),
        ("SELECT COUNT(*) FROM data; DROP TABLE data", "one SELECT"),
        ("DELETE FROM data", "DELETE"),
        ("SELECT COUNT(* FROM", "cannot be read"),
        ("SELECT 'open", "cannot be read"),
        pytest.param("SELECT " + "(" * 500 + "1" + ")" * 500, "nested", id="deep"),
        pytest.param("SELECT COUNT(*) FROM data WHERE " + "NOT " * 3000 + "age = 20", "SQL", id="negated"),
        pytest.param("SELECT " + "1" * 10**6, "characters", id="huge"),
        (None, "characters"),
    ],
)
def test_sql_outside_the_subset_is_refused_by_name(text, named):
    with pytest.raises(Invalid) as caught:
        queries.parse_sql(MIXED, text, "my-experts")
    assert caught.value.field == "sql"
    assert named in str(caught.value)


@pytest.mark.parametrize(
    "field", [Field("x", Kind.NUMBER), number("x", 0, 1e308), integer("x", 0, 4 * 10**18)]
)
def test_a_sum_without_usable_bounds_is_refused_from_the_schema(field):
    with pytest.raises(Invalid, match="bounds"):
        queries.parse(Schema((field,)), {"statistic": "sum", "column": "x"})


@pytest.mark.parametrize("columns", [3, 12])
def test_grouping_by_many_wide_columns_is_refused(columns):
    schema = Schema(tuple(category(f"c{each}", map(str, range(100))) for each in range(12)))
    spec = COUNT | {"group_by": [f"c{each}" for each in range(columns)]}
    with pytest.raises(Invalid, match="cells") as caught:
        batches.epsilon_for(sql.Source("t", schema), [queries.parse(schema, spec)], 5, 0)
    assert caught.value.field == "group_by"


def test_a_limit_cannot_be_lowered_where_no_unit_says_whose_rows_they_are():
    assert queries.parse(replace(MIXED, unit=None), COUNT | {"max_rows": 1}).max_rows == 2
