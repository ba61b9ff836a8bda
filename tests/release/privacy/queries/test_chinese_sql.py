"""SQL as it is typed in Chinese: columns by their titles, and full-width punctuation."""

from dataclasses import replace

import pytest

from gateway.errors import Invalid
from release.privacy import queries
from release.tables.schema import Schema
from tests.release.privacy.tables import PERSON, category, integer, number

FIELDS = ["农业", "农、林（试点）", "“专精特新”，Ａ类；", "O'Brien", "it’s"]
SCHEMA = Schema(
    (
        replace(PERSON, title="身份证号"),
        replace(category("field", FIELDS), title="领域"),
        replace(number("grant", 0, 100), title="经费（万元）"),
        replace(number("funds", 0, 100), title="经费"),
        replace(integer("age", 18, 90), title="2024年 年龄"),
        replace(integer("first", 0, 9), title="次数"),
        replace(integer("second", 0, 9), title="次数"),
        replace(integer("Ｒ＆Ｄ人员", 0, 9), title="age"),
    ),
    unit="person",
)


def read(sql):
    return [query.to_json() for query in queries.parse_sql(SCHEMA, sql, "people")]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (
            "SELECT 领域，COUNT（＊），AVG（经费） FROM\u3000data GROUP BY 领域；",
            "SELECT field, COUNT(*), AVG(funds) FROM data GROUP BY field",
        ),
        ("ＳＥＬＥＣＴ SUM（经费（万元）） FROM people", 'SELECT SUM("grant") FROM data'),
        (
            "SELECT SUM(经费(万元))、SUM(“经费(万元)”) FROM data",
            'SELECT SUM("grant"), SUM("grant") FROM data',
        ),
        ("SELECT COUNT(DISTINCT 身份证号) FROM data", "SELECT COUNT(DISTINCT person) FROM data"),
        (
            "SELECT SUM(Ｒ＆Ｄ人员) FROM data WHERE 2024年 年龄≥３０ AND 经费＜1。5 -- it's ‘so",
            'SELECT SUM("Ｒ＆Ｄ人员") FROM data WHERE age >= 30 AND funds < 1.5',
        ),
    ],
)
def test_titles_and_full_width_punctuation_ask_the_same_question(typed, plain):
    assert read(typed) == read(plain)


@pytest.mark.parametrize(
    ("typed", "category"),
    [
        *((f"{opening}农业{closing}", "农业") for opening, closing in ("‘’", "’‘", "“”", "‘'", "'’", '""')),
        ("‘农、林（试点）’", "农、林（试点）"),
        ("'农、林（试点）'", "农、林（试点）"),
        ("‘“专精特新”，Ａ类；’", "“专精特新”，Ａ类；"),
        ("'“专精特新”，Ａ类；'", "“专精特新”，Ａ类；"),
        ("‘O'Brien’", "O'Brien"),
        ("'O''Brien'", "O'Brien"),
        ("'it’s'", "it’s"),
    ],
)
def test_text_in_quotes_stays_as_typed(typed, category):
    for condition in (f"领域＝{typed}", f"领域 IN （{typed}）"):
        assert read(f"SELECT COUNT(*) FROM data WHERE {condition}")[0]["where"] == {"field": category}


def test_a_name_comes_before_a_title():
    assert read("SELECT SUM(age) FROM data")[0]["column"] == "age"


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SELECT SUM(次数) FROM data", "次数"),
        ("SELECT SUM(领域) FROM data", "领域"),
        ("SELECT COUNT(*) FROM data WHERE 领域 = “经费”", "经费"),
        ("SELECT COUNT(*) FROM data WHERE 领域 = ‘农业", "农业"),
        ("SELECT COUNT(*) FROM data；DROP TABLE data", "one SELECT"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_in_the_words_typed(sql, named):
    with pytest.raises(Invalid, match=named):
        read(sql)
