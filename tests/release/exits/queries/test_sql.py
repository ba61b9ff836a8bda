"""`POST sql`: who may name what, and which budgets pay. The mathematics is tested beside its package."""

from functools import partial

import pytest
from django.db import DatabaseError

from gateway.audit import log
from gateway.audit.models import Event
from gateway.errors import Invalid
from gateway.manifests import declared
from gateway.messages import Message
from gateway.policies import Comparison
from release.access.grants import actions as grants
from release.data.datasets import cohorts
from release.exits.queries import pacing
from release.exits.queries.models import Answer, Measurement
from release.ledger import journalling
from release.ledger.models import Charge, FurtherVersion, reads
from release.operations.demo.records import resident_id
from release.privacy import sql
from release.tables.reading import read_sheet
from tests.gateway.helpers import at_once
from tests.release.exits.publications.calls import refusal, upload_version
from tests.release.exits.queries import linked
from tests.release.exits.queries.linked import CITIES, URL, ask, granted, post, quote, spent
from tests.world import ROWS, fresh, run_jobs

pytestmark = pytest.mark.postgresql
BY_FIELD = "SELECT field, COUNT(*) AS n FROM people GROUP BY field"
JOINED = "SELECT city, COUNT(*) AS n FROM projects JOIN people ON leader = no {} GROUP BY city"


@pytest.fixture
def steward(world):
    world.dataset()
    return world.api(world.steward)


@pytest.fixture
def both(world):
    return linked.people(world), linked.projects(world)


def problems():
    return [str(found) for each in declared(Comparison) for found in each.run(after_id=0, last_id=0)]


def test_an_answer_has_intervals_and_names_its_version(world, steward):
    answer = ask(steward, BY_FIELD)
    assert (answer["columns"], answer["figures"], answer["types"]) == (
        ["field", "n"],
        [False, True],
        ["text", "number"],
    )
    assert [row[0] for row in answer["rows"]] == ["农业", "信息", "医药"]
    for low, row, high, noisy in zip(
        *(answer[name] for name in ("low", "rows", "high", "noisy")), strict=True
    ):
        assert (low[1] <= row[1] <= high[1], abs(row[1] - 100) < 25, noisy) == (True, True, [False, False])
    assert (answer["epsilon"], answer["cost"], answer["exact"]) == (
        "1",
        {"epsilon": "1", "delta": "0"},
        False,
    )
    assert [(each["dataset"], each["version"]) for each in answer["versions"]] == [("people", 1)]
    assert steward.get(f"{URL}/answers/{answer['id']}").json() == answer
    assert steward.get(f"/api/v1/answers/{answer['id']}").status_code == 404
    assert world.api(world.person()).get(f"{URL}/answers/{answer['id']}").status_code == 404
    assert Event.objects.get(action="query.asked").detail == {
        "datasets": ["people"],
        "sql": BY_FIELD,
        "charged": True,
    }


def test_a_repeat_is_shared_but_its_spelling_is_not(world, steward):
    first, person = ask(steward, f"{BY_FIELD} -- for the minister"), world.person()
    grant = granted(world, person, world.steward.dataset_set.get())
    again = ask(api := world.api(person), BY_FIELD.lower())
    assert (again["epsilon"], again["rows"], spent(grant.budget)) == ("0", first["rows"], [0])
    assert [each["sql"] for each in api.get(f"{URL}/answers").json()["results"]] == [BY_FIELD.lower()]
    assert [each["datasets"] for each in steward.get(f"{URL}/answers").json()["results"]] == [["people"]] * 2


def test_a_quote_warns_of_a_hopeless_question_and_prices_an_accuracy(steward):
    assert quote(steward, "SELECT age, field, COUNT(*) FROM people GROUP BY 1, 2", "0.001")["hopeless"]
    priced = quote(steward, BY_FIELD, within=5)
    assert (priced["hopeless"], priced["free"], priced["margin"] <= 5) == (False, False, True)
    assert not Charge.objects.exists()
    assert ask(steward, BY_FIELD, within=5)["epsilon"] == priced["epsilon"]
    assert quote(steward, BY_FIELD, within=5)["free"]


def test_bad_requests_are_refused_by_name_and_cost_nothing(steward):
    cases = [
        ({"sql": "SELECT * FROM people"}, "invalid_query"),
        ({"sql": "SELECT SUM(salary) FROM people"}, "invalid_query"),
        ({"sql": "DROP TABLE people"}, "invalid_query"),
        ({"sql": f"{BY_FIELD} -- {resident_id(1, 1980)}"}, "invalid_query"),
        ({"within": 3}, "invalid_query"),
        ({"epsilon": None, "within": -1}, "invalid_query"),
        ({"epsilon": "0", "delta": "2"}, "invalid_delta"),
        ({"versions": {"people": 2}}, "unknown_version"),
        ({"versions": {"other": 1}}, "unknown_version"),
        *(({"epsilon": bad}, "invalid_epsilon") for bad in (None, "NaN", "sNaN", -1, False, [], "0.0001")),
    ]
    for body, code in cases:
        assert refusal(steward.post(URL, {"sql": BY_FIELD, "epsilon": "1"} | body)) == (400, code), body
    assert refusal(post(steward, BY_FIELD, "6")) == (409, "budget_exhausted")
    assert (Charge.objects.count(), Answer.objects.count()) == (0, 0)


def test_a_table_that_is_not_theirs_to_use_does_not_exist(world, both):
    person = world.person()
    granted(world, person, both[1], columns=["year"])
    api = world.api(person)
    for template in ("SELECT COUNT(*) FROM {}", "SELECT COUNT(*) FROM projects JOIN {} ON leader = no"):
        hidden, absent = (
            post(api, template.format(name), versions={name: 9}) for name in ("people", "nobody")
        )
        assert (hidden.status_code, hidden.text.replace("people", "nobody")) == (400, absent.text)
    (table,) = api.get(f"{URL}/tables").json()["results"]
    assert [column["name"] for column in table["columns"]] == ["key", "leader", "year"]


def test_grants_cover_every_table_column_and_region(world, both):
    person = world.person()
    own = granted(world, person, both[0], columns=["city"], region_column="city", regions=CITIES[:2])
    granted(world, person, both[1], columns=["year"])
    api, inside = world.api(person), "WHERE city = '贵阳'"
    for outside in (
        JOINED.format(""),
        JOINED.format("WHERE city <> '贵阳'"),
        JOINED.format(f"{inside} OR year = 2021"),
        JOINED.format(f"{inside} AND age > 30"),
        JOINED.format(f"{inside} AND amount > 3"),
        f"SELECT COUNT(*) FROM people {inside} UNION ALL SELECT COUNT(*) FROM people",
        f"SELECT COUNT(*) FILTER ({inside}), COUNT(*) FROM people",
        "SELECT COUNT(*) FROM projects LEFT JOIN people ON leader = no AND city = '贵阳' WHERE age IS NULL",
    ):
        assert refusal(post(api, outside)) == (403, "outside_grant"), outside
    answer = ask(api, JOINED.format("WHERE city <> '安顺' AND year > 2020"))
    grants.end(actor=world.approver, grant=own, reason="misuse")
    assert refusal(api.get(f"{URL}/answers/{answer['id']}")) == (403, "no_grant")


def test_a_join_charges_all_its_budgets_once_or_none(world, both):
    person, (people, projects) = world.person(), both
    shares = [granted(world, person, people, "5").budget, granted(world, person, projects, "1").budget]
    budgets, api = [people.population.budget, people.budget, projects.budget, *shares], world.api(person)
    assert refusal(post(api, JOINED.format(""), "2")) == (409, "budget_exhausted")
    assert spent(*budgets) == [0] * 5
    answer = ask(api, JOINED.format(""))
    assert spent(*budgets) == [1] * 5
    assert all(abs(count - 80) < 40 for _, count in answer["rows"])
    assert Charge.objects.get().version_ids == [people.current_id, projects.current_id]
    assert Charge.objects.filter(reads(projects.current_id)).exists()
    assert not problems()
    FurtherVersion.objects.all().delete()
    assert problems() == [f"The result answer:{Answer.objects.get().id} has no charge of its own."]


def test_a_public_size_of_either_table_doubles_a_join(world, both):
    api, population = world.api(world.steward), both[0].population.budget
    ask(api, JOINED.format(""))
    assert (
        api.post(
            "/api/v1/datasets/projects/size", {"approximate_rows": 240, "official_rows": 240}
        ).status_code
        == 200
    )
    assert spent(population) == [2]
    ask(api, "SELECT SUM(age) FROM projects JOIN people ON leader = no")
    assert spent(population) == [4]


def test_a_replayed_charge_pays_for_all_its_versions_again(world, both, monkeypatch):
    notes = []
    monkeypatch.setattr(journalling.writing, "note", lambda kind, **facts: notes.append(facts))
    ask(world.api(world.steward), JOINED.format(""))
    (noted,) = notes
    noted["charge"]["id"] = both[0].id
    journalling.replay(noted | {"borne": []})
    assert FurtherVersion.objects.get(charge=both[0].id).version_id == both[1].current_id


def test_a_cohort_is_charged_alone_only_if_every_scan_keeps_to_it(world, both):
    cohorts.declare(actor=world.steward, dataset=fresh(both[1]), column="year")
    api, count = world.api(world.steward), "SELECT {} FROM projects WHERE year = {}"
    for year in linked.YEARS:
        assert abs(ask(api, count.format("COUNT(*)", year))["rows"][0][0] - 80) < 40
    assert spent(both[1].budget) == [1]
    ask(api, f"{count.format('SUM(amount)', 2021)} UNION ALL SELECT SUM(amount) FROM projects")
    ask(api, JOINED.format("WHERE year = 2022"))
    assert spent(both[1].budget) == [3]
    assert "cohorts alone" in " ".join(ask(api, count.format("COUNT(*) + 1", 2021), "0")["notes"])


def test_a_person_under_two_numbers_is_one_unit_in_all_the_tables(world):
    people = linked.people(world)
    same = resident_id(0, 1980)
    upload_version(
        world.api(world.steward),
        linked.csv("no,id,city,age", [(f"P{n}", same, "贵阳", 30) for n in range(120)]),
    )
    run_jobs()
    linked.projects(world)
    ask(world.api(world.steward), JOINED.format(""))
    tables = pacing.prepared(Charge.objects.get(version_id=fresh(people).current_id))
    units = [set(tables[name]["u"]) - {0} for name in ("people", "projects")]
    assert (len(units[0]), units[0]) == (1, units[1])


def test_an_idempotency_key_outlasts_a_new_version(steward):
    send = partial(steward.post, URL, headers={"Idempotency-Key": "one"})
    ask(steward, BY_FIELD)
    first = send({"sql": BY_FIELD, "epsilon": "0"}).json()
    upload_version(steward, ROWS)
    run_jobs()
    assert send({"sql": BY_FIELD, "epsilon": "0"}).json() == first
    assert refusal(send({"sql": BY_FIELD, "epsilon": "1"})) == (409, "idempotency_key_reused")
    assert Charge.objects.count() == 1


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_one_statement_asked_at_once_is_charged_and_kept_once(world, both):
    calls = [partial(ask, world.api(world.steward), JOINED.format("")) for _ in range(4)]
    answers = at_once(*calls)
    assert sorted(answer["epsilon"] for answer in answers) == ["0", "0", "0", "1"]
    assert all(answer["rows"] == answers[0]["rows"] for answer in answers)
    assert Measurement.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_a_crash_after_the_charge_keeps_it_and_a_later_reading_draws(steward, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sql, "measure", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            post(steward, BY_FIELD)
    assert refusal(post(steward, BY_FIELD, "0")) == (409, "not_measured")
    upload_version(steward, ROWS)
    run_jobs()
    (earlier,) = steward.get(f"{URL}/answers").json()["results"]
    answer = steward.get(f"{URL}/answers/{earlier['id']}").json()
    assert (len(answer["rows"]), answer["versions"][0]["version"], Charge.objects.count()) == (3, 1, 1)


def test_an_answer_that_fails_for_what_was_drawn_is_not_drawn_again(steward, monkeypatch):
    def too_long(*_):
        raise Invalid("invalid_query", Message("Too many rows."))

    with monkeypatch.context() as patch:
        patch.setattr(sql, "answer", too_long)
        assert refusal(post(steward, BY_FIELD)) == (400, "invalid_query")
    monkeypatch.setattr(sql, "measure", lambda *_: 1 / 0)
    assert ask(steward, BY_FIELD)["rows"] == ask(steward, BY_FIELD, "0")["rows"]


def test_nothing_is_answered_if_the_log_cannot_be_written(steward, monkeypatch):
    record = log.record

    def full(actor, action, *args, **detail):
        if action == "query.answered":
            raise DatabaseError
        return record(actor, action, *args, **detail)

    monkeypatch.setattr(log, "record", full)
    steward.raise_request_exception = False
    for epsilon in ("1", "0"):
        response = post(steward, BY_FIELD, epsilon)
        assert (response.status_code, "rows" in response.json()) == (500, False)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_file_has_intervals_and_marks_and_keeps_text_as_text(steward, format):
    answer = ask(
        steward, """SELECT '=1+1' AS "=a", COUNT(*) AS n, COUNT(*) AS n FROM people WHERE age > 70""", "0.01"
    )
    content = steward.get(f"{URL}/answers/{answer['id']}/download", {"format": format}).content
    table = read_sheet(content, header_row=1).frame
    label, value, low, high, note, *again = table.row(0)
    assert [float(value), float(low), float(high)] == [answer[name][0][1] for name in ("rows", "low", "high")]
    assert (note == "Mostly noise", len(again)) == (answer["noisy"][0][1], 4)
    assert b"'=1+1" in content if format == "csv" else label == "=1+1"
