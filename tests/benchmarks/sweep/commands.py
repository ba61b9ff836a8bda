"""The commands that work on files, without their start, which `startup` measures."""

import io
import json
from functools import partial

from django.core.management import call_command

from release.privacy.registry import METHODS, REHEARSALS
from release.tables.writing import to_xlsx
from tests.benchmarks.sweep.cases import USUAL, Shape, cases
from tests.benchmarks.sweep.meter import Refused
from tests.release.privacy.linked import packages

LABEL = {"label": "passed"}
OPTIONS = {
    "lda": LABEL,
    "logistic": LABEL,
    "svm": LABEL,
    "linear": {"label": "amount"},
    "federated": LABEL | {"parties": "c0"},
    "tables": {"columns": "kind,amount"},
    "survey": {"columns": "kind,amount"},
    "regression": {"formula": "amount ~ passed + c0 + c1"},
    "masked": {"k": 5},
}
# A model draws noise for each weight at each step, so 10,000 categories would take most of a minute.
MODEL = {"categories": 100, "columns": 10, "rows_each": 5}
# Where ten times the usual is more than the method takes, or than the sweep has time for.
FEWER = {
    **dict.fromkeys(("logistic", "linear"), MODEL),
    "svm": dict.fromkeys(MODEL),
    "laplace": {"people": 2000, "rows_each": 10},
    "pca": {"columns": 15, "categories": 50},
    "lda": {"columns": 15, "categories": 50},
    "tables": {"categories": 900},
    "adaptive": {"columns": 5},
    "bayes": {"columns": 10},
    "linked": {"people": 1000, "rows_each": 5, "columns": 5},
    "survey": {"categories": 20, "rows_each": None},
    "federated": {"categories": 20, "columns": 6, "rows_each": 5},
    "regression": {"categories": None},
}
STATEMENTS = {
    "counts": "SELECT kind, COUNT(*), COUNT(DISTINCT person) FROM people GROUP BY kind",
    "means": "SELECT kind, passed, SUM(amount), AVG(amount) FROM people GROUP BY ROLLUP (kind, passed)",
    "a median": "SELECT passed, MEDIAN(amount) FROM people WHERE kind LIKE '%1%' GROUP BY passed",
    "a subquery": "SELECT AVG(own) FROM (SELECT person, SUM(amount) AS own FROM people GROUP BY person) t",
}


def shuzha(*arguments):
    call_command(*map(str, arguments), stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue()


@cases("preview", **USUAL)
def preview(meter, shape):
    file, schema, _ = shape.write(meter.folder)
    (workbook := meter.folder / "people.xlsx").write_bytes(to_xlsx(shape.table()))
    with meter.step("CSV"):
        shuzha("preview", file)
    with meter.step("CSV with a schema"):
        shuzha("preview", file, "--schema", schema)
    with meter.step("workbook"):
        shuzha("preview", workbook)


def trial(method, meter, shape):
    file, schema, _ = shape.write(meter.folder)
    options = [f"--option={name}={value}" for name, value in OPTIONS.get(method, {}).items()]
    terms = ["--method", method, "--epsilon=4", "--delta=1e-9", "--out", out := meter.folder / "out"]
    with meter.step("trial"):
        shuzha("trial", file, "--schema", schema, *terms, *options)
    if method in ("logistic", "linear") and out.exists():
        with meter.step("predict"):
            shuzha("predict", out, file, "--out", meter.folder / "predictions.csv")


for name in (*METHODS, *REHEARSALS, "linked"):
    counts = {dimension: count for dimension, count in (USUAL | FEWER.get(name, {})).items() if count}
    fits_a_model = name in ("adaptive", "bayes", "linked")
    cases(f"trial-{name}", slow_seconds=10 if fits_a_model else 3, **counts)(partial(trial, name))


@cases("trial-package", slow_seconds=10, researchers=500)
def package(meter, count):
    path = packages.write(meter.folder / "in", packages.researchers(max(count, 50), most=20))
    with meter.step("trial"):
        shuzha("trial", path, "--method=adaptive", "--epsilon=4", "--out", meter.folder / "out.zip")


def ask(meter, step, package, statements, *terms):
    (script := meter.folder / "script.sql").write_text(";".join(statements))
    with meter.step(step):
        for answer in json.loads(shuzha("ask", package, script, *terms)):
            if "code" in answer:
                raise Refused(answer["detail"])


@cases("ask", **USUAL)
def statements(meter, shape):
    *_, package = shape.write(meter.folder)
    for name, statement in STATEMENTS.items():
        ask(meter, name, package, [statement], "--epsilon=1")
    ask(meter, "together", package, STATEMENTS.values(), "--epsilon=1", "--together")


@cases("ask-suppress", people=2000, rows_each=10, categories=100)
def official(meter, shape):
    *_, package = shape.write(meter.folder)
    statement = "SELECT kind, passed, SUM(amount) FROM people GROUP BY CUBE (kind, passed)"
    ask(meter, "a table with totals", package, [statement], "--suppress")


@cases("ask", statements=10)
def script(meter, count):
    *_, package = Shape(columns=count + 4).write(meter.folder)
    statements = [f"SELECT kind, c{n}, COUNT(*) FROM people GROUP BY 1, 2" for n in range(0, count, 2)]
    statements += [f"SELECT kind, AVG(c{n}) FROM people GROUP BY 1" for n in range(1, count, 2)]
    ask(meter, "each", package, statements, "--epsilon=1")
    ask(meter, "together", package, statements, "--epsilon=1", "--together")


@cases("ask", values=100)
def long_filters(meter, count):
    shape = Shape(categories=2000)
    *_, package = shape.write(meter.folder)
    listed = ",".join(f"'{kind}'" for kind in shape.kinds[:count])
    ask(meter, "IN", package, [f"SELECT COUNT(*) FROM people WHERE kind IN ({listed})"], "--epsilon=1")
    branches = " ".join(f"WHEN amount < {n} THEN 'b{n}'" for n in range(1, count // 5 + 2))
    ask(
        meter,
        "CASE",
        package,
        [f"SELECT CASE {branches} END, COUNT(*) FROM people GROUP BY 1"],
        "--epsilon=1",
    )
