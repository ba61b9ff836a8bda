"""Attempts to learn about one person. Each is refused, or moves no more than its price."""

import re
from dataclasses import replace
from unittest.mock import patch

import polars as pl
import pytest

from gateway.errors import Invalid
from release.privacy import sql
from release.privacy.cost import Cost
from release.privacy.sql import database
from tests.release.privacy.sql import linked, neighbours
from tests.release.privacy.sql.oversized import chain, nested

COUNTED = "SELECT COUNT(*) FROM"
REFUSED = {
    "single people": [
        "SELECT * FROM people",
        "SELECT age FROM people WHERE income > 999",
        "SELECT pid, COUNT(*) FROM projects GROUP BY pid",
        "SELECT SUM(fee) FROM payments GROUP BY project",
        "SELECT DISTINCT pid, kind FROM projects",
        "SELECT COUNT(*) OVER (PARTITION BY pid) FROM projects",
        "WITH t AS (SELECT pid, MAX(amount) x FROM projects GROUP BY 1) SELECT x FROM t",
        "SELECT name FROM schools JOIN people ON school = code",
    ],
    "identifies people": [
        f"{COUNTED} people WHERE pid = 'P1'",
        f"{COUNTED} people WHERE pid LIKE 'P1%'",
        f"{COUNTED} people WHERE phone IS NULL",
        f"{COUNTED} people JOIN schools ON pid = code",
        f"{COUNTED} people WHERE pid IN (SELECT code FROM schools)",
        f"{COUNTED} people JOIN (VALUES ('P1')) v (x) ON pid = x",
        "SELECT SUM(LENGTH(pid)) FROM people",
        "SELECT MIN(pid) FROM people",
        "SELECT CAST(pid AS TEXT), COUNT(*) FROM people GROUP BY 1",
        "SELECT pid, COUNT(*) FROM people GROUP BY ROLLUP (pid)",
        "SELECT COALESCE(pid, pid), COUNT(*) FROM people GROUP BY 1",
    ],
    "one person's value": [
        "SELECT MIN(age) FROM people",
        "SELECT BOOL_OR(age = 59) FROM people",
        "SELECT ANY_VALUE(region) FROM people",
        "SELECT MAX(n) FROM (SELECT COUNT(*) n FROM projects GROUP BY pid) t",
    ],
    "single person": ["SELECT SUM(DISTINCT age) FROM people", "SELECT COUNT(DISTINCT age, sex) FROM people"],
    "is not released": [
        "SELECT DISTINCT region FROM people",
        "SELECT region FROM people GROUP BY region",
        f"{COUNTED} (SELECT age FROM people UNION SELECT year FROM projects) t",
        f"{COUNTED} (SELECT age FROM people EXCEPT SELECT host FROM projects) t",
        f"{COUNTED} (SELECT DISTINCT firm FROM projects) t",
    ],
    "push out another": [
        "SELECT AVG(age) FROM (SELECT age FROM people ORDER BY income LIMIT 5) t",
        f"{COUNTED} (SELECT pid FROM people OFFSET 1) t",
        f"{COUNTED} ((SELECT pid FROM people) LIMIT 9) t",
        f"{COUNTED} people WHERE pid IN (SELECT pid FROM projects ORDER BY amount LIMIT 3)",
    ],
    "partitioned by their unit": [
        "SELECT SUM(x) FROM (SELECT MAX(income) OVER () x FROM people) t",
        "SELECT SUM(x) FROM (SELECT LAG(amount) OVER (PARTITION BY firm) x FROM projects) t",
        "SELECT SUM(x) FROM (SELECT RANK() OVER (ORDER BY COUNT(*)) x FROM projects GROUP BY pid) t",
        f"{COUNTED} (SELECT DISTINCT ON (sex) pid FROM people) t",
        f"{COUNTED} (SELECT pid FROM people QUALIFY ROW_NUMBER() OVER () = 1) t",
    ],
    "pair one person with another": [
        f"{COUNTED} people a, people b",
        f"{COUNTED} people a JOIN people b ON a.age = b.age",
        f"{COUNTED} people a JOIN people b ON a.school = b.school",
        f"{COUNTED} people a JOIN people b ON a.pid <> b.pid",
        f"{COUNTED} people a JOIN people b ON a.pid = b.pid OR a.age = 59",
        f"{COUNTED} people a JOIN people b ON a.pid = a.pid",
        f"{COUNTED} people a JOIN projects b ON a.pid = b.id",
        f"{COUNTED} projects a JOIN projects b USING (firm)",
        f"{COUNTED} census a JOIN census b USING (region)",
    ],
    "different kinds of unit": [
        f"{COUNTED} projects JOIN firms ON firm = fid",
        f"{COUNTED} people JOIN census USING (region)",
        f"{COUNTED} (SELECT pid FROM people UNION ALL SELECT fid FROM firms) t",
    ],
    "outer row's unit": [
        "SELECT EXISTS (SELECT 1 FROM people WHERE age = 59)",
        "SELECT 59 IN (SELECT age FROM people)",
        "SELECT name FROM schools WHERE code IN (SELECT school FROM people)",
        "SELECT name, (SELECT COUNT(*) FROM projects WHERE host = no) FROM schools",
        f"{COUNTED} people WHERE EXISTS (SELECT 1 FROM projects WHERE amount = 500)",
        f"{COUNTED} people WHERE age IN (SELECT host FROM projects)",
        f"{COUNTED} people WHERE pid > ANY (SELECT pid FROM projects)",
        f"{COUNTED} projects WHERE firm IN (SELECT fid FROM firms)",
        f"{COUNTED} people p WHERE EXISTS (SELECT 1 FROM projects WHERE pid = p.pid OR done)",
        f"{COUNTED} people p WHERE EXISTS (SELECT 1 FROM schools WHERE no IN (SELECT host FROM projects))",
        f"{COUNTED} people HAVING EXISTS (SELECT 1 FROM projects WHERE amount = 500)",
        "SELECT sex, COUNT(*), (SELECT age FROM people q WHERE q.sex = p.sex) FROM people p GROUP BY 1",
    ],
    "noisy figure": [
        f"{COUNTED} people JOIN (SELECT sex, COUNT(*) FROM people GROUP BY 1) t USING (sex)",
        f"SELECT SUM(age * ({COUNTED} firms)) FROM people",
        f"{COUNTED} people WHERE age > ({COUNTED} schools GROUP BY ({COUNTED} firms) LIMIT 1)",
    ],
    "nobody matches": [
        "SELECT SUM(budget) FROM schools LEFT JOIN people ON school = code",
        "SELECT COUNT(COALESCE(age, 0)) FROM people RIGHT JOIN schools ON school = code",
        "SELECT COUNT(age) FROM (SELECT age FROM schools LEFT JOIN people ON school = code) t",
    ],
    "LIMIT 1": [
        f"{COUNTED} people WHERE 1 = (SELECT tier FROM schools WHERE age = 59)",
        f"{COUNTED} people WHERE EXISTS (SELECT (SELECT no FROM schools WHERE age = 59) FROM schools)",
        f"{COUNTED} people, (SELECT (SELECT no FROM schools) AS x) t WHERE age = 59 AND x = 1",
    ],
    "column of that subquery": [f"{COUNTED} people WHERE age = (SELECT MAX(age) FROM schools)"],
    "cannot mix": ["SELECT age FROM people UNION ALL SELECT COUNT(*) FROM people"],
    "not supported": ["SELECT STRING_AGG(sex, '') FROM people", f"{COUNTED} people WHERE ERROR('x')"],
    "no column": [
        "SELECT SUM(u) FROM people",
        "SELECT SUM(t1.r) FROM people",
        "SELECT SUM(rowid) FROM people",
    ],
}
# Of `projects`. The stranger has values at which most databases would raise an error.
VALUES = [
    "1 / (amount - 500) + host % (year - 2022)",
    "LN(amount) + SQRT(amount) + POW(amount, amount) + LOG(amount, 0)",
    "EXP(amount * 9) - EXP(amount * 9)",
    "amount * 1e308 * 1e308",
    "CAST(amount * 1e30 AS INT) + CAST(kind AS INT) + CAST(amount * 1e9 AS DECIMAL(3, 1))",
    "CASE WHEN amount = 500 THEN CAST(IF(done, '1e999', kind) AS DOUBLE) ELSE 1 END",
    "LENGTH(SUBSTR(kind, amount * 1e17, -amount * 1e9) || LEFT(kind, amount * 1e30))",
    "YEAR(began + amount * 1e9) + DAY(DATE_ADD(began, INTERVAL (amount) YEAR))",
    "MONTH(MAKE_DATE(year, host * 9, 31)) + YEAR(CAST(IF(done, 'infinity', kind) AS DATE))",
    "(SELECT tier FROM schools WHERE no = host) + (SELECT fee FROM payments WHERE project = id LIMIT 1)",
    "(SELECT STDDEV(budget * amount * 1e305) + CORR(no * EXP(amount * 9), no) FROM schools)",
    "ROW_NUMBER() OVER (PARTITION BY pid RANGE UNBOUNDED PRECEDING) * amount",
    "LAG(amount) OVER (PARTITION BY pid, year) + LAST_VALUE(amount) OVER (PARTITION BY pid ORDER BY done)",
    "COUNT(*) OVER (PARTITION BY pid ORDER BY EXP(amount * 9) * 0 RANGE BETWEEN 1 PRECEDING AND 9 FOLLOWING)",
    "SUM(amount * 1e15 + 0.1) OVER (PARTITION BY pid) % 1",
]
BOUNDED = [
    *(
        f"SELECT done, SUM(x), COUNT(*) FROM (SELECT done, {each} AS x FROM projects) t GROUP BY 1"
        for each in VALUES
    ),
    "SELECT began, COUNT(*), COUNT(DISTINCT pid), COUNT(DISTINCT id) FROM projects GROUP BY 1",
    "SELECT year, kind, SUM(amount), STDDEV(amount), MEDIAN(amount) FROM projects GROUP BY CUBE (1, 2)",
    "SELECT SUM(fee) FROM payments JOIN projects ON project = id",
    "SELECT SUM(amount) FROM projects WHERE id NOT IN (SELECT project FROM payments WHERE fee = 30)",
    "SELECT SUM(n) FROM (SELECT COUNT(*) n FROM payments GROUP BY project) t",
    f"{COUNTED} projects a JOIN projects b USING (pid) JOIN projects c USING (pid)",
    "SELECT tier, COUNT(*) FROM people, schools GROUP BY 1",
    "SELECT tier, COUNT(*) FROM people JOIN schools ON age % 3 + 1 = tier GROUP BY 1",
    f"{COUNTED} (SELECT rooms FROM census UNION ALL SELECT rooms FROM census) t",
    "SELECT SUM(LENGTH(CAST(x AS TEXT))) FROM (SELECT DISTINCT pid, amount * 0 AS x FROM projects) t",
    "SELECT SUM(x) FROM (SELECT FIRST_VALUE(host) OVER (PARTITION BY pid) x "
    "FROM projects GROUP BY pid, host) t",
]


@pytest.mark.parametrize(("reason", "text"), [(key, each) for key in REFUSED for each in REFUSED[key]])
def test_is_refused(reason, text):
    with pytest.raises(Invalid, match=reason):
        linked.planned(text)


@pytest.mark.slow
@pytest.mark.parametrize("text", BOUNDED, ids=range(len(BOUNDED)))
def test_an_extreme_unit_raises_nothing_and_moves_only_its_own_share(text):
    assert neighbours.assert_private(linked.planned(text, cost=Cost.parse(1))) > 0


def test_the_extreme_unit_reaches_the_whole_price():
    plan = linked.planned("SELECT year, COUNT(*) FROM projects GROUP BY 1", cost=Cost.parse(1))
    assert neighbours.assert_private(plan) > 0.99


def test_a_public_subquery_is_not_trusted_to_match_a_row_once():
    """A sum of doubles can differ from one run to the next, and with it which keys are equal."""
    text = f"{COUNTED} people JOIN (SELECT no * STDDEV(budget) OVER () AS x FROM schools) t ON x = age"
    assert not linked.read(text).needs[0].rows.relation.alone
    assert linked.read(f"{COUNTED} people JOIN schools ON no = age").needs[0].rows.relation.alone


def test_groups_do_not_depend_on_the_rows():
    plan = linked.planned("SELECT UPPER(kind), YEAR(began), COUNT(*) FROM projects GROUP BY 1, 2")
    (nobody,) = sql.run(linked.prepared({"projects": None}), plan)
    assert [row[:2] for row in nobody.rows] == [row[:2] for row in linked.answers(plan)[0].rows]


@pytest.mark.parametrize(
    "typed", ["'); DROP TABLE t1; --", "\\' OR 1 --", "{0}{1} t1.c0 @ $$", "’/*\u3000\n"]
)
def test_text_stays_text(typed):
    text, name = typed.replace("'", "''"), typed.replace('"', '""')
    answer = linked.ask(
        f"""SELECT sex || '{text}' AS "{name}", COUNT(*) FROM people AS "{name}" WHERE sex NOT LIKE '{text}'
        AND '{text}' IN (SELECT '{text}' FROM projects WHERE pid = "{name}".pid) GROUP BY 1"""
    )
    assert answer.columns[0] == typed
    wanted = linked.truth("SELECT sex, COUNT(DISTINCT pid) FROM people JOIN projects USING (pid) GROUP BY 1")
    assert answer.rows == sorted([sex + typed, count] for sex, count in wanted)


def test_a_repeated_public_key_raises_no_error_at_the_row_that_meets_it():
    twice = replace(linked.CATALOGUE["schools"], public_rows=lambda: pl.concat([linked.raw()["schools"]] * 2))
    for text in (
        "SELECT SUM((SELECT tier FROM schools s WHERE code = IF(age = 59, 'S2', ''))) FROM people",
        "SELECT COUNT(*) FROM people JOIN schools ON code = school",
    ):
        statement = sql.read(text, linked.CATALOGUE | {"schools": twice})
        neighbours.assert_private(sql.plan([statement], Cost.parse(1)))


@pytest.mark.parametrize(
    "text",
    [
        f"{COUNTED} projects a JOIN projects b USING (pid)",
        f"{COUNTED} projects a WHERE EXISTS (SELECT 1 FROM projects WHERE pid = a.pid AND amount > a.amount)",
        f"{COUNTED} projects a WHERE amount > ALL (SELECT amount FROM projects WHERE pid = a.pid)",
        "SELECT SUM(x) FROM (SELECT MEDIAN(amount) OVER (PARTITION BY pid ORDER BY began) x FROM projects) t",
    ],
)
def test_rows_are_capped_before_a_unit_can_multiply_them(text):
    with patch.object(database, "on_true_rows", wraps=database.on_true_rows) as run:
        sql.run(neighbours.worlds()[1], sql.plan([linked.read(text)], Cost.parse(1)))
    assert min(rows.height for rows in run.call_args.args[1].values()) <= linked.CATALOGUE["projects"].cap + 1


def test_a_join_that_is_not_capped_looks_rows_up_by_all_its_keys():
    text = f"{COUNTED} projects JOIN (SELECT DISTINCT pid, amount FROM projects) t USING (pid, amount)"
    with patch.object(database, "on_true_rows", wraps=database.on_true_rows) as run:
        linked.ask(text)
    assert re.search(r"c4\) IS NOT DISTINCT FROM", run.call_args.args[0])


@pytest.mark.parametrize(
    "text",
    [
        f"SELECT {nested('IF(began > ended, ended, @)', 18, 'began')}, COUNT(*) FROM projects GROUP BY 1",
        chain(
            "SELECT pid, host x FROM projects",
            "SELECT pid, COALESCE(MIN(x), MAX(x)) x FROM @ GROUP BY 1",
            40,
            "SELECT x, COUNT(*) FROM @ GROUP BY x",
        ),
    ],
    ids=["nested", "chained"],
)
def test_groups_are_listed_without_walking_every_path(text):
    assert linked.read(text).needs


@pytest.mark.parametrize(
    ("text", "years"),
    [
        ("FROM projects WHERE year = 2020", {2020}),
        ("FROM projects WHERE year > 2020 AND NOT year % 2 = 0 AND done", {2021}),
        ("FROM projects WHERE (year = 2020 AND done) OR (year = 2020 AND host = 1)", {2020}),
        ("FROM projects WHERE COALESCE(year, 2020) = 2020", {2020, None}),
        ("FROM (SELECT year + 1 AS y FROM projects) t WHERE y = 2021", {2020}),
        ("FROM people LEFT JOIN projects j ON j.pid = people.pid AND year = 2020", {2020}),
        ("FROM projects WHERE year = 2020 OR done", None),
        ("FROM projects WHERE year = host", None),
        ("FROM (SELECT 2020 AS year FROM projects) t WHERE year = 2020", None),
        ("FROM projects j LEFT JOIN people ON j.pid = people.pid AND year = 2020", None),
        ("FROM people LEFT JOIN projects USING (pid) WHERE year = 2020 OR year IS NULL", None),
        ("FROM (SELECT year, SUM(amount) OVER (PARTITION BY pid) FROM projects) t WHERE year = 2020", None),
        ("FROM (SELECT MAX(year) AS year FROM projects GROUP BY pid) t WHERE year = 2020", None),
        ("FROM (SELECT DISTINCT ON (pid) year FROM projects) t WHERE year = 2020", None),
        ("FROM people p WHERE 2020 = (SELECT year FROM projects WHERE pid = p.pid LIMIT 1)", None),
        ("FROM projects GROUP BY year HAVING year = 2020", None),
    ],
)
def test_a_scan_keeps_to_a_cohort_only_if_no_other_row_counts(text, years):
    (scan,) = (
        each for each in linked.read(f"SELECT COUNT(*) {text}").scans if each.source.name == "projects"
    )
    found = sql.allowed(scan, "year")
    assert (found if found is None else {*found}) == years


def test_a_lone_row_is_in_one_cell_where_steps_are_finer_than_doubles():
    keys = ", ".join(f"ROUND({each}e12 + LEAST(ABS(income), 0) + income / 1e5, 3)" for each in (8.9, 9.0))
    plan = linked.planned(f"{COUNTED} people GROUP BY {keys}", cost=Cost.parse(1))
    assert neighbours.assert_private(plan) > 0.99


@pytest.mark.parametrize(
    "text",
    [
        "SELECT SUM(IF(age = 60, 1e-320, 0)) FROM people",
        "SELECT SUM(IF(year = 2022, 1e-320, 0)) FROM projects",
        "SELECT AVG(IF(age = 60, 5e-324, 0)), STDDEV(age * 1e-160) FROM people",
    ],
)
def test_a_tiny_bound_raises_nothing(text):
    assert neighbours.assert_private(linked.planned(text, cost=Cost.parse(1))) <= 1
