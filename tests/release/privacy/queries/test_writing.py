"""The SQL that the form shows."""

import pytest

from release.privacy import queries
from release.tables.schema import Schema
from tests.release.privacy.queries.asking import ask
from tests.release.privacy.tables import MIXED, category, frame


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        (
            {"statistic": "histogram", "column": "age", "width": 5, "where": "field=医学;age>=30"},
            'SELECT FLOOR("age" / 5) * 5 AS "age_group", COUNT(*) AS "value" FROM "my-data" '
            """WHERE "age" >= 30 AND "field" = '医学' GROUP BY 1""",
        ),
        (
            {"statistic": "top", "column": "joined", "part": "year", "k": 3},
            'SELECT YEAR("joined") AS "joined_year", COUNT(*) AS "value" FROM "my-data" '
            "GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
        ),
        (
            {"statistic": "people", "group_by": [{"column": "age", "bins": [30]}]},
            """SELECT CASE WHEN "age" < 30 THEN '18 ~ 29' WHEN "age" >= 30 THEN '30 ~ 90' END """
            'AS "age_group", COUNT(DISTINCT "person") AS "value" FROM "my-data" GROUP BY 1',
        ),
    ],
)
def test_a_query_reads_as_a_person_would_write_it(spec, text):
    assert " ".join(queries.parse(MIXED, spec).to_sql("my-data").split()) == text


@pytest.mark.parametrize("blank", [[], [None]])
def test_a_long_list_is_written_as_what_it_leaves_out_and_means_the_same(blank):
    names = [f"c{n}" for n in range(150)]
    schema, where = Schema((category("g", names, required=False),)), {"g": names[2:] + blank}
    assert "NOT IN ('c0', 'c1')" in queries.parse(schema, {"statistic": "count", "where": where}).to_sql("t")
    groups = ask(frame(schema, g=[*names, None]), schema, "count", where=where, group_by=["g"])
    assert groups["g"].to_list() == where["g"]
    assert groups["value"].round().to_list() == [1] * len(where["g"])
