"""A column whose minimum is its maximum, such as the year of a one-year file, works wherever it can go."""

import csv
import io
import json

import pytest
from django.core.management import call_command

from tests.release.exits.publications.calls import budget

BOUNDS = {"year": ("year", 2024), "rate": ("number", 1.5), "day": ("date", "2024-05-01")}
FIELDS = [
    {"name": name, "type": kind, "role": "quasi", "constraints": {"minimum": value, "maximum": value}}
    for name, (kind, value) in BOUNDS.items()
]
FIELDS += [
    {"name": "kind", "constraints": {"enum": ["a", "b"], "required": True}},
    {"name": "size", "type": "integer", "constraints": {"minimum": 0, "maximum": 9, "required": True}},
]
SCHEMA = {"fields": FIELDS, "privacy": {"approximateRows": 300}}
ROWS = "year,rate,day,kind,size\n" + "".join(
    f"2024,1.5,2024-05-01,{'ab'[n % 2]},{n % 9}\n" for n in range(300)
)


def trial(folder, method, *more):
    (folder / "rows.csv").write_text(ROWS)
    (folder / "schema.json").write_text(json.dumps(SCHEMA))
    price = [] if method == "masked" else ["--epsilon", "5", "--delta", "1e-6"]
    paths = [folder / "rows.csv", "--schema", folder / "schema.json", "--out", folder / "out"]
    call_command("trial", *paths, "--method", method, *price, *more, stdout=io.StringIO())
    return (folder / "out").read_text("utf-8-sig")


@pytest.mark.parametrize("method", ["laplace", "pca", "lda", "bayes", "adaptive", "masked"])
def test_a_released_table_has_the_one_value(tmp_path, method):
    options = ["--option", "label=kind"] if method == "lda" else []
    rows = list(csv.DictReader(io.StringIO(trial(tmp_path, method, *options))))
    for name, (_, value) in BOUNDS.items():
        assert {row[name] for row in rows} - {""} == {str(value)}


@pytest.mark.parametrize(
    ("method", "label"), [("rules", ""), ("survey", ""), ("logistic", "kind"), ("linear", "size")]
)
def test_other_results_have_only_finite_figures(tmp_path, method, label):
    result = trial(tmp_path, method, *(["--option", f"label={label}"] if label else []))
    assert json.loads(result, parse_constant=pytest.fail)


def test_questions_are_answered(world):
    world.dataset("people", rows=ROWS, schema=SCHEMA, epsilon="10")
    api = world.api(world.steward)

    def ask(**question):
        answer = api.post("/api/v1/datasets/people/queries", {"epsilon": "0.5", **question})
        assert answer.status_code in (200, 201), (question, answer.json())
        return [row["value"] for row in answer.json()["rows"]]

    for statistic, value in (("mean", 1.5), ("median", 1.5), ("variance", 0)):
        assert ask(statistic=statistic, column="rate") == [value]
    assert ask(statistic="sum", column="rate") == [pytest.approx(450, abs=90)]
    for name in BOUNDS:
        assert ask(statistic="count", group_by=[name])[0] == pytest.approx(300, abs=40)
    assert budget(api)["spent"] == "3.5"


def test_a_release_of_it_is_reviewed_and_published(world):
    assert world.publication(world.dataset("people", rows=ROWS, schema=SCHEMA)).state == "published"
