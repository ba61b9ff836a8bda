"""What is refused is refused by name, from public facts, and before any charge."""

import pytest

from gateway.errors import Invalid
from release.privacy import sql
from tests.release.privacy.sql import linked
from tests.release.privacy.sql.oversized import OVERSIZED

# A statement, words of its refusal, and the form that it points to.
INSTEAD = [
    (
        "SELECT 'all' AS k, region, COUNT(*) FROM people GROUP BY ROLLUP (k, region)",
        "ROLLUP",
        "SELECT 'all' AS k, region, COUNT(*) FROM people GROUP BY k, ROLLUP (region)",
    ),
    ("SELECT MAX(income) FROM people", "MAX is one person's value", "SELECT QUANTILE(age, 0.95) FROM people"),
    (
        "SELECT COUNT(DISTINCT CASE WHEN member THEN region END) FROM people",
        "DISTINCT “region”",
        "SELECT COUNT(*) FROM (SELECT region FROM people GROUP BY 1 HAVING COUNT(*) >= 20) t",
    ),
    (
        "SELECT COUNT(*) FROM people FULL JOIN projects USING (pid)",
        "FULL JOIN",
        "SELECT COUNT(*) FROM people LEFT JOIN projects USING (pid)",
    ),
    (
        "SELECT COUNT(*) FROM people WHERE age > (SELECT AVG(age) FROM people)",
        "noisy figure",
        "SELECT COUNT(*) FROM people WHERE age > 40.2",
    ),
    (
        "SELECT name, COUNT(*) FROM schools LEFT JOIN people ON school = code GROUP BY 1",
        "nobody matches",
        "SELECT name, COUNT(pid) FROM schools LEFT JOIN people ON school = code GROUP BY 1",
    ),
    (
        "SELECT school, COUNT(*) FROM people GROUP BY 1",
        "key of “schools”",
        "SELECT code, COUNT(*) FROM people JOIN schools ON school = code GROUP BY 1",
    ),
    (
        "SELECT amount, COUNT(*) FROM projects GROUP BY 1",
        "“amount” has too many values",
        "SELECT FLOOR(amount / 100) * 100, COUNT(*) FROM projects GROUP BY 1",
    ),
    (
        "SELECT MODE(region) FROM people",
        "For MODE",
        "SELECT region FROM people GROUP BY 1 ORDER BY COUNT(*) DESC LIMIT 1",
    ),
]
WRONG = {
    "": "one SELECT",
    "DELETE FROM people": "not “DELETE”",
    "SELECT COUNT(*) FROM people; SELECT 1": "one SELECT at a time",
    "SELECT COUNT(*) FROM people WHERE sex = 'f": "cannot be read",
    "SELECT COUNT(*) FROM people WHERE sex = '\0'": "cannot be read",
    "SELECT COUNT(*) FROM people CONNECT BY PRIOR (": "cannot be read",
    "SELECT COUNT(*) INTO copy FROM people": "INTO",
    "SELECT COUNT(*) FROM people TABLESAMPLE (10 PERCENT)": "SAMPLE",
    "SELECT COUNT(*) FROM nowhere": "no table “nowhere”",
    "SELECT SUM(incme) FROM people": "Is it “income”",
    "SELECT SUM(收入) FROM people": "Is it “收入（元）”",
    'SELECT COUNT(*) FROM people GROUP BY "planet"': "no column “planet”",
    "SELECT COUNT(pid) FROM people JOIN projects ON people.pid = projects.pid": "More than one column",
    "SELECT sex, COUNT(*) FROM people": "must be in GROUP BY",
    "SELECT SUM(sex) FROM people": "gives a text where a number",
    "SELECT COUNT(*) FROM people WHERE born > '1980-02-30'": "not a date",
    "SELECT COUNT(*) FROM people WHERE born < CURRENT_DATE": "changes by the day",
    "SELECT COUNT(*) FROM people WHERE COUNT(*) > 1": "Use HAVING",
    "SELECT COUNT(*) FROM people WHERE RANDOM() < 0.5": "RANDOM",
    "SELECT COUNT(*) FROM people WHERE sex ~ '('": "missing \\)",
    "SELECT region, COUNT(*) FROM people WHERE region = 'nowhere' GROUP BY 1": "No row can pass",
    "SELECT SUM(COUNT(*)) OVER (ROWS BETWEEN 1 FOLLOWING AND 1 PRECEDING) FROM people": "not supported",
    "WITH RECURSIVE t AS (SELECT 1) SELECT COUNT(*) FROM people": "RECURSIVE",
    "SELECT SUM((SELECT amount FROM projects WHERE pid = p.pid)) FROM people p": "LIMIT 1",
}


def refusal(text):
    with pytest.raises(Invalid) as refused:
        linked.planned(text)
    assert refused.value.code == "invalid_query"
    return refused


@pytest.mark.parametrize(("text", "words", "instead"), INSTEAD, ids=[words for _, words, _ in INSTEAD])
def test_what_cannot_be_private_has_a_form_that_works(text, words, instead):
    refusal(text).match(words)
    assert linked.ask(instead).rows


@pytest.mark.parametrize("text", WRONG, ids=range(len(WRONG)))
def test_a_mistake_is_named(text):
    refusal(text).match(WRONG[text])


@pytest.mark.parametrize("text", [None, 7, b"SELECT 1", ["SELECT 1"], "SELECT '\ud800'"], ids=ascii)
def test_what_is_not_text_is_refused(text):
    with pytest.raises(Invalid):
        sql.read(text, linked.CATALOGUE)


@pytest.mark.parametrize("name", OVERSIZED)
def test_what_is_oversized_is_refused(name):
    refusal(OVERSIZED[name]).match("at most|too |more than|At worst|could grow|from 1 to|cannot be read")
