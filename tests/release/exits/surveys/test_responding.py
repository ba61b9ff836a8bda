import io
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from django.db import connection, models
from django.urls import reverse

from gateway import keys
from gateway.audit.models import Event
from gateway.errors import Conflict, passes
from release.exits.surveys import actions, permissions, responding
from release.exits.surveys.models import Participation, Respondent, Tally
from release.operations.demo import surveys as demo
from release.operations.demo.records import resident_id
from release.privacy.local.client import Randomizer
from release.tables.reading import read_sheet
from tests.release.data.registries.office import ANN, table
from tests.release.exits.surveys import office
from tests.release.exits.surveys.office import ANSWERS, EVERY_KIND, YES_NO
from tests.release.oversight.subject_rights.calls import OWN, have_deleted
from tests.world import COMMISSIONER, fresh


def collected(world, questions=(YES_NO,), **terms):
    return office.survey(world, questions, collector=world.partner().client_id, **terms)


def test_a_person_chooses_once_before_the_questions_and_responds_once(world):
    survey, person = office.survey(world, stricter=["1"]), world.person()
    api, portal, url = world.api(person), world.portal(person), f"/api/v1/surveys/{survey.id}"
    assert survey.title in portal.get("/").text
    assert api.get(url).json()["design"] is None
    assert YES_NO["text"] not in portal.get(f"/surveys/{survey.id}", follow=True).text

    def send(epsilon):
        return api.post(f"{url}/responses", {"round": 1, "report": office.report(survey, epsilon=epsilon)})

    assert send("1").json()["code"] == "epsilon_not_chosen"
    assert api.post(f"{url}/choice", {"epsilon": "3"}).json()["code"] == "invalid_epsilon"
    assert (
        api.post(f"{url}/choice", {"epsilon": "1"}).json()["design"]["questions"][0]["text"] == YES_NO["text"]
    )
    assert api.post(f"{url}/choice", {"epsilon": "2"}).json()["code"] == "already_chosen"
    assert send("2").json()["code"] == "epsilon_not_chosen"
    assert send("1").status_code == 204
    assert send("1").json()["code"] == "already_responded"
    assert (survey.rounds.get().respondents, Respondent.objects.get().spent) == (1, 1)
    assert survey.title not in portal.get("/").text


def test_the_page_takes_nothing_but_a_possible_report(world):
    survey, portal = office.survey(world), world.portal(world.person())
    url = f"/surveys/{survey.id}/respond"
    portal.post(url, {"epsilon": "2"})
    for report in (
        "",
        "yes",
        "[" * 5000,
        '{"epsilon": "2", "parts": [["yes"]]}',
        '{"epsilon": "2", "parts": [[7]]}',
    ):
        assert (
            'class="notice error"'
            in portal.post(url, {"round": 1, "report": report}).text.split("no-script")[0]
        )
    assert not Tally.objects.exists()
    assert Respondent.objects.get().spent == 0


def test_only_the_audience_is_asked(world):
    member, holder = world.person("member"), world.person("holder", id_number=ANN)
    lapsed = world.person("lapsed")
    world.registry(table(f"{ANN},2020-01-01", f"{lapsed.id_number},2020-01-01,2021-01-01"))
    surveys = [
        office.survey(world),
        office.survey(world, audience="organization", organization=world.organization(member).credit_code),
        office.survey(world, audience="credential", credential=COMMISSIONER),
        collected(world, audience="collected"),
    ]
    people = [member, holder, lapsed, world.person("new", verified=False), world.approver]
    asked = [[passes(permissions.check_invited, person, survey) for survey in surveys] for person in people]
    assert asked == [[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 0], [0] * 4, [0] * 4]


def test_each_round_is_paid_from_the_persons_own_budget_until_it_runs_out(world):
    person, repeated = world.person(), office.survey(world, epsilon="4", rounds=2)
    other = office.survey(world, epsilon="3", stricter=["2"])
    pinned = office.survey(world, epsilon="3")
    responding.choose(actor=person, survey=pinned, epsilon="3")
    office.respond(person, repeated)
    actions.close_round(actor=world.approver, survey=repeated, discard=True)
    actions.open_round(actor=world.steward, survey=repeated, accept_poor=True)
    with pytest.raises(Conflict, match="round 2"):
        responding.respond(actor=person, survey=repeated, round=1, report=office.report(repeated))
    office.respond(person, repeated)
    for survey in (other, pinned):
        with pytest.raises(Conflict, match="Only ε 2 remains"):
            office.respond(person, survey)
    office.respond(person, other, "2")
    spending = responding.spending(keys.subject_token(person.id_number))
    assert (spending["remaining"], [each["epsilon"] for each in spending["surveys"]]) == (
        "0",
        ["0", "2", "8"],
    )
    assert "You have spent ε 10 of" in world.portal(person).get(reverse("subjects"), follow=True).text


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_responses_at_once_count_once_and_overspend_nothing(world):
    person, surveys = world.person(), [office.survey(world, epsilon="6") for _ in range(2)]
    for survey in surveys:
        responding.choose(actor=person, survey=survey, epsilon="6")

    def attempt(survey):
        try:
            return passes(office.respond, person, fresh(survey))
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(attempt, surveys * 3)) == 1
    assert (Respondent.objects.get().spent, Tally.objects.get().sums["respondents"]) == (6, 1)


def test_a_partner_randomizes_and_sends_batches(world):
    survey, person = collected(world, EVERY_KIND, stricter=["1"]), world.person()
    partner, url = world.api(survey.collector), f"/api/v1/surveys/{survey.id}"
    randomizer = Randomizer(partner.get(url).json()["design"], promised="2")
    responding.choose(actor=person, survey=survey, epsilon="1")
    numbers = [resident_id(1, 1990), resident_id(2, 1990), f" {resident_id(1, 1990)}", person.id_number]
    sent = [{"id_number": number, "report": randomizer.report(ANSWERS)} for number in numbers]

    def post(responses):
        return partner.post(f"{url}/batches", {"round": 1, "responses": responses}).json()

    for fault in ({"id_number": "123"}, {"report": {"epsilon": "2", "parts": ANSWERS}}):
        assert post([sent[0], sent[1] | fault])["detail"].startswith("Response 1:")
    assert not Tally.objects.exists()
    assert post(sent) == {"counted": 2, "not_counted": [2, 3]}
    assert post(sent)["counted"] == 0
    assert "1000" in str(post(sent[:1] * 1001)["errors"])
    assert responding.spending(keys.subject_token(numbers[0]))["surveys"][0]["collected_by"] == "示例平台"


def test_a_batch_takes_as_many_queries_as_one_response(world, django_assert_max_num_queries):
    survey = collected(world)
    with django_assert_max_num_queries(19):
        office.collect(survey, range(45))


def test_nothing_stored_ties_a_report_to_a_person_or_a_time(world):
    survey = office.survey(world)
    for name in ("first", "second"):
        office.respond(world.person(name), survey)
    assert Tally.objects.get().sums["respondents"] == Participation.objects.count() == 2
    for model in (Tally, Participation, Respondent):
        assert not any(isinstance(field, models.DateField | models.AutoField) for field in model._meta.fields)
    assert [event.detail for event in Event.objects.filter(action="survey.responded")] == [{"round": 1}] * 2
    actions.close_round(actor=world.steward, survey=survey, discard=True)
    assert not Tally.objects.exists()
    assert (
        world.api(world.steward).get(f"/api/v1/surveys/{survey.id}/rounds/1").json()["code"]
        == "too_few_responses"
    )


def test_any_two_results_differ_by_a_whole_batch_and_the_last_has_everyone(world, monkeypatch):
    monkeypatch.setattr("release.exits.surveys.tallying.BATCH", 5)
    survey, seen = collected(world), {}
    for serial in range(16):
        office.collect(survey, [serial])
        round = survey.rounds.get()
        assert seen.setdefault(round.counted, round.estimates) == round.estimates
    actions.close_round(actor=world.steward, survey=survey)
    assert [*seen, survey.rounds.get().counted] == [0, 5, 10, 16]


def test_results_reach_pages_and_files_and_the_public_only_after_closing(world):
    survey = collected(world, EVERY_KIND, epsilon="10", allocation="sample", public_results=True)
    office.collect(survey, range(600), ANSWERS)
    office.collect(survey, range(600, 650), ANSWERS)
    person, url = world.person(), f"/surveys/{survey.id}/rounds/1"
    assert world.api(world.steward).get(f"/api/v1{url}").json()["counted"] == 600
    assert world.api(person).get(f"/api/v1{url}").status_code == 403
    actions.close_round(actor=world.steward, survey=survey)

    results, portal = world.api(person).get(f"/api/v1{url}").json(), world.portal(person)
    rows = [row for question in results["questions"] for row in question["estimates"]]
    found = {(row["option"], row["measure"]): row["consistent"] for row in rows}
    truth = {"yes": 1, "no": 0, "申报": 1, "算力": 1, "仪器": 0, "国家": 0, "省级": 1}
    assert {option: found[option, "share"] for option in truth} == pytest.approx(truth, abs=0.6)
    assert found["", "mean"] == pytest.approx(10, abs=4)
    assert portal.get(url).text.count("<rect") == sum(not row["too_few"] for row in rows)
    exported = pl.read_csv(io.BytesIO(world.api(person).get(f"/api/v1{url}/download").content))
    assert exported["value"].to_list() == [row["value"] for row in rows]
    assert "'=1+1" in exported["option"]
    workbook = world.api(person).get(f"/api/v1{url}/download?format=xlsx").content
    assert "=1+1" in read_sheet(workbook).frame["option"]
    assert Event.objects.filter(action="survey.results_read", actor_id=person.actor_id).count() == 4


def test_the_demo_has_an_open_survey_with_results(world):
    survey = demo.open_survey(
        steward=world.steward, approver=world.approver, partner=world.partner(), respondents=400
    )
    assert (survey.state, survey.forecast.quality, survey.rounds.get().counted) == ("open", "good", 350)
    assert permissions.invited_to(world.person()).contains(survey)


def test_the_export_has_all_that_is_kept_and_a_deletion_leaves_only_the_limits(world):
    person = world.person()
    over, ongoing = (office.survey(world, title=title, stricter=["1"]) for title in ("甲", "乙"))
    office.respond(person, over)
    actions.close_round(actor=world.steward, survey=over, discard=True)
    responding.choose(actor=person, survey=ongoing, epsilon="1")

    def exported():
        kept = world.api(person).post(f"{OWN}/export", {}).json()["sections"]["surveys"]
        return kept["spent"], [tuple(each.values()) for each in kept["surveys"]]

    have_deleted(world, person, ["registries"])
    assert exported() == ("2", [("乙", "0", "1", 0, None), ("甲", "2", "2", 1, None)])
    office.respond(person, ongoing, "1")
    have_deleted(world, person, ["datasets"])
    assert exported() == ("3", [("乙", "1", "1", 1, None)])
    actions.close_round(actor=world.steward, survey=ongoing, discard=True)
    have_deleted(world, person, ["datasets"])
    assert exported() == ("3", [])


def test_the_last_page_names_the_report_that_the_browser_should_forget(world):
    survey, person = office.survey(world), world.person()
    portal, url = world.portal(person), f"/surveys/{survey.id}/respond"
    asked = portal.post(url, {"epsilon": "2"}, follow=True).context["questionnaire"]
    office.respond(person, survey)
    thanked = portal.get(url)
    assert thanked.context["counted"] == {name: asked[name] for name in ("respondent", "epsilon", "round")}
    assert 'id="counted"' in thanked.text
    assert "randomizer" in thanked.text
