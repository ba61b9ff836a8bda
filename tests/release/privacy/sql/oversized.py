"""Short statements that would take a great deal of time or memory, if nothing stopped them."""


def chain(first, step, count, last):
    """Each of `count` queries reads the one before it, as `@`."""
    steps = (f"t{at + 1} AS ({step.replace('@', f't{at}')})" for at in range(count))
    return f"WITH t0 AS ({first}), {', '.join(steps)} {last.replace('@', f't{count}')}"


def nested(form, count, start):
    for _ in range(count):
        start = form.replace("@", start)
    return start


def listed(form, count, between=", "):
    return between.join(form.replace("@", str(at)) for at in range(count))


ROWS, GROUPS = (
    "SELECT pid, year AS x FROM projects",
    "SELECT year AS x, COUNT(*) AS n FROM projects GROUP BY 1",
)
BY_X = "SELECT x, COUNT(*) FROM @ GROUP BY x"
OVERSIZED = {
    "length": "SELECT COUNT(*) FROM people WHERE age IN (" + "1, " * 7000 + "1)",
    "brackets": f"SELECT SUM({nested('(@)', 3000, 'age')}) FROM people",
    "signs": f"SELECT SUM({'- ' * 5000}age) FROM people",
    "nots": f"SELECT COUNT(*) FROM people WHERE {'NOT ' * 3000}member",
    "sum": f"SELECT SUM({listed('age', 3000, '+')}) FROM people",
    "casts": f"SELECT SUM(age{'::text::int' * 1000}) FROM people",
    "doubled by functions": f"SELECT SUM({nested('POW(@, 3)', 18, 'age')}) FROM people",
    "doubled by aliases": "SELECT COUNT(*) a0, "
    + ", ".join(f"a{at} + a{at} AS a{at + 1}" for at in range(60))
    + " FROM people",
    "doubled by WITH": chain(ROWS, "SELECT pid, x + x AS x FROM @", 60, BY_X),
    "doubled subqueries": f"SELECT SUM({nested('NULLIF(@, 1)', 8, '(SELECT age)')}) FROM people",
    "doubled scans": chain(ROWS, "SELECT * FROM @ UNION ALL SELECT * FROM @", 60, BY_X),
    "doubled figures": chain(GROUPS, "SELECT a.x, b.n FROM @ a JOIN @ b USING (x)", 60, "SELECT * FROM @"),
    "grouping sets": chain(GROUPS, "SELECT x, SUM(n) n FROM @ GROUP BY CUBE (x, x, x, x, x, x)", 9, BY_X),
    "deep subqueries": chain(ROWS, "SELECT * FROM @", 300, BY_X),
    "cube": f"SELECT COUNT(*) FROM people GROUP BY CUBE ({listed('age > @', 40)})",
    "cells": "SELECT began, ended, COUNT(*) FROM projects GROUP BY 1, 2",
    "fine bins": "SELECT ROUND(amount, 15), COUNT(*) FROM projects GROUP BY 1",
    "stars": f"SELECT {listed('*', 5000)} FROM schools, people",
    "windows": f"SELECT {listed('RANK() OVER (ORDER BY COUNT(*) + @)', 400)} FROM people GROUP BY age",
    "figures": f"SELECT {listed('SUM(age + @)', 900)} FROM people",
    "quantiles": f"SELECT began, {listed('QUANTILE(amount, 0.1@)', 90)} FROM projects GROUP BY 1",
    "self-joins": f"SELECT COUNT(*) FROM projects {listed('JOIN projects p@ USING (pid)', 12, ' ')}",
    "public product": f"SELECT COUNT(*) FROM people, {listed('schools s@', 30)}",
    "public product by a key": "SELECT COUNT(*) FROM projects JOIN "
    f"(SELECT s0.no FROM {listed('schools s@', 14)}) s ON host = no",
    "noisy product": "WITH t AS (SELECT began, COUNT(*) n FROM projects GROUP BY 1) "
    f"SELECT MAX(t0.n + t3.n) FROM {listed('t t@', 4)}",
    "subquery for each pair": "SELECT COUNT(*) FROM projects p WHERE "
    + nested(
        "EXISTS (SELECT 1 FROM schools a, schools b, schools c WHERE a.budget < amount AND @)", 8, "done"
    ),
    "long text": "SELECT COUNT(*) FROM people WHERE '' = "
    + nested("REPLACE(@, 'f', 'ffffffffffffffff')", 15, "sex"),
    "held text": "SELECT COUNT(*) FROM (SELECT DISTINCT a.pid, "
    + nested("REPLACE(@, 'a', 'aaaaaaaaaaaaaa')", 3, "a.kind")
    + " FROM projects a JOIN projects b USING (pid) JOIN projects c USING (pid)) t",
    "pattern": "SELECT COUNT(*) FROM projects WHERE kind ~ '((a{30}){30}){30}'",
    "series": "SELECT COUNT(*) FROM people, GENERATE_SERIES(1, 1e12)",
}
