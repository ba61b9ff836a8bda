"""The SQL that the form shows."""

import pytest

from release.privacy import queries
from tests.release.privacy.tables import MIXED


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
