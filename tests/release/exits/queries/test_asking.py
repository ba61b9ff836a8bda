"""Queries as partners and portal users meet them. The mathematics is tested beside its package."""

import re
from functools import partial

import polars as pl
import pytest
from django.db import DatabaseError

from gateway.audit import log
from gateway.audit.models import Event
from release.access.grants import actions as grants
from release.data.datasets import snapshots
from release.exits.queries import pacing
from release.exits.queries.forms import QueryForm
from release.exits.queries.models import Answer
from release.ledger.models import Charge
from release.privacy import queries, sql
from release.tables.reading import read_sheet
from tests.gateway.helpers import at_once
from tests.release.exits.publications.calls import budget, refusal, upload_version
from tests.release.privacy.tables import MIXED
from tests.world import ROWS, run_jobs

pytestmark = pytest.mark.postgresql
URL = "/api/v1/datasets/people/queries"
BY_FIELD = {"statistic": "count", "group_by": ["field"], "epsilon": "1"}
GRANTS = {
    "fields": [
        {"name": "id", "role": "identifier"},
        {"name": "grant", "type": "integer", "constraints": {"minimum": 0, "maximum": 100}},
    ],
    "privacy": {"unit": "id", "maxRows": 2},
}


@pytest.fixture
def steward(world):
    world.dataset()
    return world.api(world.steward)


def test_a_partner_gets_every_declared_group_with_an_interval_and_pays_from_its_share(world):
    partner = world.partner()
    grant, api = world.dataset_grant(partner, world.dataset(), "1.5"), world.api(partner)
    answer = api.post(URL, BY_FIELD).json()
    assert [row["field"] for row in answer["rows"]] == ["农业", "信息", "医药"]
    assert all(
        row["low"] <= row["value"] <= row["high"] and abs(row["value"] - 100) < 25 for row in answer["rows"]
    )
    assert (answer["epsilon"], budget(api)["spent"]) == ("1", "1")
    assert api.get(f"/api/v1/answers/{answer['id']}").json() == answer
    assert refusal(api.post(URL, BY_FIELD | {"epsilon": "0.6"})) == (409, "budget_exhausted")

    grants.end(actor=world.approver, grant=grant, reason="misuse")
    assert refusal(api.post(URL, BY_FIELD)) == (403, "no_grant")
    assert refusal(api.get(f"/api/v1/answers/{answer['id']}")) == (403, "no_grant")


def test_three_tenths_buy_three_answers_and_a_repeat_is_still_free(world):
    world.dataset(epsilon="0.3")
    api = world.api(world.steward)
    asked = [
        {"statistic": "count", "where": {"age": {"gte": age}}, "epsilon": 0.1} for age in (30, 40, 50, 60, 30)
    ]
    assert [api.post(URL, body).status_code for body in asked] == [200, 200, 200, 409, 200]
    assert budget(api)["remaining"] == "0"


@pytest.mark.parametrize(
    ("terms", "free"),
    [
        ({"epsilon": "1", "delta": "1e-9"}, True),
        ({"within": 20}, True),
        ({"within": 1}, False),
        ({"epsilon": "1.1"}, False),
    ],
)
def test_an_answer_of_the_first_release_is_free_on_any_terms_that_it_meets(steward, terms, free):
    first = steward.post(URL, BY_FIELD).json()
    (table,) = Answer.objects.get().tables
    # As it was stored: with no marks, and under a price that the engine may not choose.
    del table["noisy"]
    Answer.objects.update(tables=[table], question="earlier", pins={})
    again = steward.post(URL, {"statistic": "count", "group_by": ["field"]} | terms).json()
    assert (again["epsilon"] == "0") == free
    if free:
        assert again["rows"] == first["rows"]
        assert "left out" in again["notes"][0]


def test_a_ranking_of_the_first_release_is_free_though_its_k_passed_what_its_filter_leaves(steward):
    top = {"statistic": "top", "column": "field", "where": {"field": ["农业", "信息"]}, "epsilon": "1"}
    steward.post(URL, top)
    answer = Answer.objects.get()
    del answer.tables[0]["noisy"]
    Answer.objects.update(
        tables=answer.tables, specs=[answer.specs[0] | {"k": 3}], question="earlier", pins={}
    )
    assert steward.post(URL, top).json()["epsilon"] == "0"


def test_the_same_question_however_spelled_is_free_until_there_is_a_new_version(steward):
    spec = {"statistic": "mean", "column": "age", "group_by": ["field"], "where": {"age": {"gte": 30}}}
    first = steward.post(URL, spec | {"epsilon": "0.5"}).json()
    written = {"sql": "select field, AVG(age) from people where age >= 30 group by field", "epsilon": 0.50}
    assert steward.post(f"{URL}/quote", written).json()["free"]
    again = steward.post(URL, written).json()
    assert (first["epsilon"], again["epsilon"], again["cost"]["epsilon"]) == ("0.5", "0", "0.5")
    assert again["rows"] == first["rows"]
    upload_version(steward, ROWS)
    run_jobs()
    assert steward.post(URL, written).json()["rows"] != first["rows"]
    assert budget(steward)["spent"] == "1"


def test_a_batch_has_one_price_in_any_order_and_adds_up_to_the_official_total(steward):
    steward.post("/api/v1/datasets/people/size", {"approximate_rows": 300, "official_rows": 300})
    batch = [{"statistic": "count", "group_by": groups} for groups in (["field"], ["field", "age"])]
    first = steward.post(URL, {"queries": batch, "epsilon": "1"}).json()
    totals, cells = (pl.DataFrame(answer["rows"]) for answer in first["answers"])
    assert totals["value"].sum() == 300
    assert (
        cells.group_by("field", maintain_order=True).agg(pl.sum("value")).rows()
        == totals["field", "value"].rows()
    )
    assert (
        steward.post(URL, {"queries": batch[::-1], "epsilon": "1"}).json()["answers"]
        == first["answers"][::-1]
    )
    assert steward.post(URL, {"queries": [*batch, {"statistic": "sum"}], "epsilon": "1"}).status_code == 400
    assert budget(steward)["spent"] == "2"  # Once, at the price of replacing a person.


def test_a_quote_turns_accuracy_into_epsilon_and_that_is_what_is_charged(steward):
    wanted = {"statistic": "count", "within": 5}
    quote = steward.post(f"{URL}/quote", wanted).json()
    assert quote["margins"][0] <= 5
    assert not Charge.objects.exists()
    answer = steward.post(URL, wanted).json()
    assert answer["epsilon"] == quote["epsilon"] == budget(steward)["spent"]
    assert answer["rows"][0]["high"] - answer["rows"][0]["low"] <= 10


def test_bad_questions_are_refused_by_name_and_cost_nothing(steward):
    cases = [
        ({"statistic": "count", "group_by": ["salary"]}, "salary"),
        ({"statistic": "count", "grop_by": ["age"]}, "grop_by"),
        ({"statistic": "mode_of_life"}, "statistic"),
        ({"statistic": ["count"]}, "statistic"),
        ({"sql": "SELECT COUNT(*) FROM people JOIN other ON 1 = 1"}, "JOIN"),
        ({"sql": "SELECT COUNT(*) FROM people WHERE " + "(" * 5000}, "SQL"),
        ({"sql": "SELECT COUNT(*) FROM people", "statistic": "count"}, "either"),
        ({}, "either"),
        ({"statistic": "count", "within": 3}, "either"),
        *(
            ({"statistic": "count", "epsilon": bad}, "epsilon")
            for bad in ("NaN", "Infinity", -1, 0, True, "1e-400")
        ),
    ]
    for body, named in cases:
        response = steward.post(URL, {"epsilon": "1"} | body)
        assert (response.status_code, named in response.text) == (400, True), response.text
    assert steward.post(URL, [1]).status_code == 400
    assert not Charge.objects.exists()


def test_an_answer_of_an_earlier_release_stays_free_though_its_price_would_now_be_another(steward):
    steward.post(URL, BY_FIELD)
    old = [{"columns": ["field", "value", "low", "high"], "rows": [["农业", 100, 97, 103]]}]
    Answer.objects.update(tables=old, pins={}, question="with another δ")
    for price in ({"epsilon": "1", "delta": "1e-9"}, {"epsilon": None, "within": 3}):
        again = steward.post(URL, BY_FIELD | price).json()
        assert (again["epsilon"], again["cost"]["epsilon"]) == ("0", "1")
        assert again["rows"] == [{"field": "农业", "value": 100, "low": 97, "high": 103, "noisy": False}]


def test_an_idempotency_key_outlasts_a_new_version(steward):
    key = {"Idempotency-Key": "one"}
    first = steward.post(URL, BY_FIELD, headers=key).json()
    upload_version(steward, ROWS)
    run_jobs()
    assert steward.post(URL, BY_FIELD, headers=key).json() == first
    assert budget(steward)["spent"] == "1"


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_one_question_asked_at_once_is_charged_once_and_answered_alike(world, steward):
    body = {"statistic": "sum", "column": "age", "epsilon": "1"}
    answers = at_once(*[partial(world.api(world.steward).post, URL, body) for _ in range(6)])
    answers = [response.json() for response in answers]
    assert sorted(answer["epsilon"] for answer in answers) == ["0"] * 5 + ["1"]
    assert len({answer["rows"][0]["value"] for answer in answers}) == 1


@pytest.mark.django_db(transaction=True)
def test_a_crash_after_the_charge_keeps_it_and_asking_again_uses_it(steward, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sql, "measure", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            steward.post(URL, BY_FIELD)
    assert (budget(steward)["spent"], Answer.objects.get().tables) == ("1", None)
    assert len(steward.post(URL, BY_FIELD).json()["rows"]) == 3
    assert budget(steward)["spent"] == "1"


def test_nothing_is_answered_if_the_log_cannot_be_written(steward, monkeypatch):
    record = log.record

    def full(actor, action, *args, **detail):
        if action == "query.answered":
            raise DatabaseError
        return record(actor, action, *args, **detail)

    monkeypatch.setattr(log, "record", full)
    steward.raise_request_exception = False
    response = steward.post(URL, BY_FIELD)
    assert (response.status_code, "rows" in response.json()) == (500, False)


def test_rows_in_memory_still_need_a_charge(steward):
    steward.post(URL, BY_FIELD)
    unpaid = Charge(version_id=Charge.objects.get().version_id, epsilon=1, delta=0)
    with pytest.raises(Charge.DoesNotExist):
        pacing.measured(unpaid, Answer.objects.get().plan.engine)


def test_dummy_data_needs_no_grant_and_reads_no_row(world, steward, monkeypatch):
    monkeypatch.setattr(snapshots, "check_committed", lambda *_: 1 / 0)
    api = world.api(world.partner())
    answer = api.post(f"{URL}/dummy", BY_FIELD).json()
    assert (answer["id"], answer["epsilon"], list(answer["rows"][0])) == (
        None,
        "0",
        ["field", "value", "low", "high", "noisy"],
    )
    assert read_sheet(api.get("/api/v1/datasets/people/dummy").content).frame.columns == ["age", "field"]
    assert not Charge.objects.exists()


def test_the_steward_alone_sees_what_clamping_and_the_row_limit_take_off_a_sum(world):
    dataset = world.dataset(rows="id,grant\n" + "a,10\n" * 5 + "b,250\n", schema=GRANTS)
    person, api = world.person(), world.api(world.steward)
    world.dataset_grant(person, dataset)
    id = world.api(person).post(URL, {"statistic": "sum", "column": "grant", "epsilon": "1"}).json()["id"]
    (loss,) = api.get(f"/api/v1/answers/{id}/losses").json()["losses"]
    assert loss == {"rows": 6, "rows_kept": 3, "sum": 150, "sum_kept": 120, "clamped_off": 150}
    assert "120 / 150" in world.portal(world.steward).get(f"/answers/{id}").text
    assert "What was left out" not in world.portal(person).get(f"/answers/{id}").text


@pytest.mark.slow
@pytest.mark.parametrize(
    "statistic", ["count", "people", "sum", "mean", "median", "variance", "histogram", "top"]
)
def test_the_portal_quotes_then_answers_with_a_chart_and_exports(world, steward, statistic):
    portal, page = world.portal(world.steward), "/datasets/people/ask"
    column = {"count": "", "people": "", "top": "field"}.get(statistic, "age")
    form = {"statistic": statistic, "column": column, "epsilon": "4", "delta": "0", "gte-0": 30}
    form |= {} if statistic == "top" else {"group_by": "field"}
    quoted = re.search(r'name="quoted" value="(\w+)"', portal.post(page, form).text)[1]
    assert portal.post(page, form | {"quoted": quoted, "epsilon": "2"}).status_code == 200
    assert not Charge.objects.exists()
    address = portal.post(page, form | {"quoted": quoted}).url
    assert '<td class="plot"><svg' in portal.get(address).text
    rows = steward.get(f"/api/v1{address}").json()["rows"]
    for format in ("csv", "xlsx"):
        exported = read_sheet(portal.get(f"{address}/0/{format}").content, header_row=1).frame
        assert exported["Value"].cast(float).to_list() == pytest.approx([row["value"] for row in rows])
    assert address in portal.get(page).text
    assert Event.objects.filter(action="query.asked").count() == 1


def test_sql_takes_a_lower_row_limit_by_api_and_by_form(world):
    world.dataset(rows="id,grant\na,10\n", schema=GRANTS)
    api, asked = world.api(world.steward), {"max_rows": 1, "epsilon": "1"}
    first = api.post(URL, asked | {"statistic": "sum", "column": "grant"}).json()
    asked |= {"sql": 'SELECT SUM("grant") FROM data'}
    again = api.post(URL, asked | {"statistic": None, "group_by": []}).json()
    assert (again["epsilon"], again["answers"]) == ("0", first["answers"])
    page = world.portal(world.steward).post(
        "/datasets/people/ask", asked | {"statistic": "count", "delta": 0}
    )
    assert "answered before" in page.text


def test_the_form_groups_by_date_parts_and_bins():
    sent = {"statistic": "histogram", "column": "age", "group_by": "quarter(joined)", "then_by": "field"}
    filled = QueryForm(sent | {"width": "25", "delta": "0"}, schema=MIXED)
    assert filled.is_valid()
    (spec,) = filled.asked["specs"]
    assert queries.parse(MIXED, spec).to_json()["group_by"] == [
        {"column": "age", "bins": [18, 25, 50, 75, 90]},
        {"column": "joined", "part": "quarter"},
        "field",
    ]


def test_the_form_refuses_a_width_that_it_could_not_use():
    sent = {"statistic": "mean", "column": "age", "group_by": "field", "width": "5", "delta": "0"}
    assert list(QueryForm(sent, schema=MIXED).errors) == ["width"]


@pytest.mark.parametrize(
    ("typed", "refused"),
    [
        ({"q": "0.9"}, ["q"]),
        ({"k": "3"}, ["k"]),
        ({"statistic": "top", "column": "field", "k": "0"}, ["k"]),
        ({"max_rows": MIXED.max_rows + 1}, ["max_rows"]),
        ({"epsilon": "2", "within": "5"}, ["within"]),
        # That ε was filled in unasked.
        ({"epsilon": "0.1", "within": "5"}, []),
    ],
)
def test_the_form_refuses_in_its_own_words_what_it_could_not_use(typed, refused):
    assert list(QueryForm({"statistic": "count", "delta": "0"} | typed, schema=MIXED).errors) == refused


def test_a_download_says_too_few_to_tell_where_the_api_has_no_value(world, steward):
    where = {"age": {"lte": 30}, "field": ["农业", "信息"]}
    asked = {"statistic": "median", "column": "age", "group_by": ["field"], "where": where, "epsilon": "0.01"}
    answer = steward.post(URL, asked).json()
    assert [(row["field"], row["value"]) for row in answer["rows"]] == [("农业", None), ("信息", None)]
    content = world.portal(world.steward).get(f"/answers/{answer['id']}/0/xlsx").content
    assert read_sheet(content, header_row=1).frame["Note"].to_list() == ["Too few to tell"] * 2
