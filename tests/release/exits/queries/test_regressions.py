"""`POST datasets/{slug}/regressions`. The mathematics is tested beside its package."""

from functools import partial

import numpy as np
import pytest

from gateway import deadlines
from gateway.audit.models import Event
from gateway.manifests import declared
from gateway.policies import Comparison
from release.access.grants import actions as grants
from release.data.datasets import cohorts
from release.exits.queries.models import Answer
from release.ledger.models import Charge
from release.privacy import regression
from release.tables.reading import read_sheet
from tests.gateway.helpers import at_once
from tests.release.exits.publications.calls import refusal, show, upload_version
from tests.release.exits.queries.linked import category, csv, granted, spent, whole
from tests.world import run_jobs

pytestmark = pytest.mark.postgresql
URL, FORMULA = "/api/v1/datasets/staff/regressions", "hours ~ age + city"
CITIES = ["贵阳", "遵义", "安顺"]
SCHEMA = {
    "fields": [
        {"name": "no", "role": "identifier"},
        whole("hours", 0, 1000) | {"title": "工时"},
        whole("age", 0, 150) | {"title": "年龄"},
        category("city", CITIES) | {"title": "市州"},
    ],
    "privacy": {"unit": "no", "maxRows": 2, "approximateRows": 8000},
}


def rows():
    """Hours rise by 0.5 a year, and by 8 in the second city."""
    random, city = np.random.default_rng(0), np.arange(8000) // 2 % 3
    age = random.integers(20, 60, 8000)
    hours = (20 + 0.5 * age + 8 * (city == 1) + random.normal(0, 3, 8000)).round().astype(int)
    return csv("no,hours,age,city", [(f"P{n // 2}", hours[n], age[n], CITIES[city[n]]) for n in range(8000)])


def staff(world, delta="0"):
    return world.dataset("staff", rows=rows(), schema=SCHEMA, epsilon="10", delta=delta)


@pytest.fixture
def dataset(world):
    return staff(world)


@pytest.fixture
def steward(world, dataset):
    return world.api(world.steward)


def post(api, formula=FORMULA, epsilon="4", url=URL, key=None, **more):
    headers = {"Idempotency-Key": key} if key else {}
    return api.post(url, {"formula": formula, "epsilon": epsilon} | more, headers=headers)


def ask(*args, **more):
    response = post(*args, **more)
    assert response.status_code == 200, response.text
    return response.json()


def column(answer, name):
    return [row[name] for row in answer["coefficients"]]


def test_it_is_quoted_charged_once_judged_and_kept(world, dataset, steward):
    quote = ask(steward, url=f"{URL}/quote")
    assert (quote["epsilon"], quote["free"], spent(dataset.budget)) == ("4", False, [0])
    answer = ask(steward, coefficients={"年龄": 0.4, "city[遵义]": -3, "city[安顺]": 30})
    assert column(answer, "term") == quote["terms"] == ["(Intercept)", "age", "city[遵义]", "city[安顺]"]
    assert column(answer, "value") == pytest.approx([20, 0.5, 8, 0], abs=2)
    assert column(answer, "verdict") == [None, "holds", "reversed", "does_not_hold"]
    assert Event.objects.get(action="query.asked").detail["formula"] == "`hours` ~ `age` + C(`city`, '贵阳')"

    again = ask(steward, "工时～市州＋年龄")
    assert (answer["epsilon"], again["epsilon"], spent(dataset.budget)) == ("4", "0", [4])
    assert (column(again, "low"), set(column(again, "verdict"))) == (column(answer, "low"), {None})
    assert [str(found) for each in declared(Comparison) for found in each.run(after_id=0, last_id=0)] == []

    own = f"/api/v1/regressions/{answer['id']}"
    assert steward.get(own).json() == answer
    assert [each["id"] for each in steward.get("/api/v1/regressions").json()["results"]] == [
        again["id"],
        answer["id"],
    ]
    for format in ("csv", "xlsx"):
        assert "Reversed" in str(read_sheet(steward.get(f"{own}/download", {"format": format}).content))
    assert steward.get(f"/api/v1/answers/{answer['id']}").status_code == 404
    assert world.portal(world.steward).get("/datasets/staff/ask").status_code == 200

    upload_version(steward, rows(), "staff")
    run_jobs()
    assert ask(steward)["epsilon"] == "4"


def test_findings_are_fitted_to_the_release_and_checked_on_the_rows_that_it_is_about(world, dataset, steward):
    options = {"where": {"city": CITIES[1:]}}
    release = world.publication(dataset, epsilon="5", options=options)
    answer = ask(steward, publication=str(release.id), where={"age": {"gte": 25}})
    assert answer["where"] == {"age": {"gte": 25}, "city": CITIES[1:]}
    assert column(answer, "term")[1:] == ["age", "city[安顺]"]
    published = steward.get(f"/api/v1/publications/{release.id}/download").content
    table = np.array([line.split(",") for line in published.decode("utf-8-sig").split()[1:]])
    table = table[table[:, 1].astype(int) >= 25]
    x = np.column_stack([np.ones(len(table)), table[:, 1].astype(int), table[:, 2] == "安顺"])
    slopes = np.linalg.lstsq(x, table[:, 0].astype(float))[0]
    assert [each["value"] for each in column(answer, "finding")] == pytest.approx(slopes, abs=1e-3)


def test_what_is_wrong_is_refused_before_any_charge(world, dataset, steward):
    narrow = world.publication(dataset, options={"columns": "hours,age"})
    waiting = world.publication(dataset, epsilon="2", until="review")
    tables = world.publication(dataset, method="tables")
    before, warned = (
        spent(dataset.budget),
        [str(show(steward, each.id)["label"]) for each in (narrow, tables)],
    )
    assert [("false effects" in label, URL in label) for label in warned] == [
        (True, True),
        (False, False),
    ]
    for sent, refused in (
        ({"formula": "hours ~ no"}, (400, "invalid_formula")),
        ({"model": "probit"}, (400, "invalid_formula")),
        ({"where": {"city": "北京"}}, (400, "invalid_filter")),
        ({"coefficients": {"sex": 1}}, (400, "invalid_coefficients")),
        ({"coefficients": {"age": 1}, "publication": narrow.id}, (400, "invalid_coefficients")),
        ({"publication": narrow.id}, (400, "unknown_publication")),
        ({"publication": tables.id}, (400, "unknown_publication")),
        ({"publication": waiting.id}, (409, "not_published")),
        ({"epsilon": "0.0001"}, (400, "invalid_epsilon")),
        ({"epsilon": "9"}, (409, "budget_exhausted")),
    ):
        assert refusal(post(steward, **sent)) == refused, sent
    assert (spent(dataset.budget), Answer.objects.count()) == (before, 0)


def test_a_grant_must_cover_it_and_its_share_pays(world, dataset):
    person = world.person()
    api = world.api(person)
    assert post(api).status_code == 403
    scope = {"columns": ["hours"], "region_column": "city", "regions": CITIES[:2]}
    grant = granted(world, person, dataset, "3", **scope)
    for formula, where in (("hours ~ city", None), (FORMULA, {"city": CITIES[:2]})):
        assert refusal(post(api, formula, "2", where=where)) == (403, "outside_grant")
    answer = ask(api, "hours ~ city", "2", where={"city": CITIES[:2]})
    assert spent(grant.budget, dataset.budget) == [2, 2]
    assert refusal(post(api, "log(hours) ~ city", "2", where={"city": CITIES[:2]})) == (
        409,
        "budget_exhausted",
    )
    grants.end(actor=world.approver, grant=grant, reason="到期")
    assert api.get(f"/api/v1/regressions/{answer['id']}").status_code == 403


def test_a_filter_to_one_cohort_pays_for_that_cohort(world):
    cohorts.declare(actor=world.steward, dataset=staff(world, "1e-6"), column="city")
    answer = ask(world.api(world.steward), "hours ~ age", where={"city": "遵义"}, delta="1e-9")
    assert column(answer, "value") == pytest.approx([28, 0.5], abs=8)
    spend = Charge.objects.get().spend
    assert (spend.reach.cohorts, spend.concentrated) == ([1], True)


def test_a_failed_draw_leaves_at_the_deadline_and_its_charge_is_used_again(dataset, steward, monkeypatch):
    kept_to, allowed = deadlines.kept_to, []
    monkeypatch.setattr(deadlines, "kept_to", lambda *terms: allowed.append(terms) or kept_to(*terms))
    with monkeypatch.context() as patch:
        patch.setattr(regression, "draw", lambda *given: 1 / 0)
        steward.raise_request_exception = False
        assert post(steward, key="once").status_code == 500
    first, second = ask(steward, key="once"), ask(steward, key="once")
    assert (first == second, first["epsilon"], spent(dataset.budget), len(allowed)) == (True, "4", [4], 2)


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_two_who_ask_at_once_get_one_draw(world, dataset):
    first, second = at_once(*(partial(ask, world.api(world.steward)) for _ in range(2)))
    assert (column(first, "value"), spent(dataset.budget)) == (column(second, "value"), [4])
