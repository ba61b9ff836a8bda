import re
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.people.models import User
from gateway.errors import Conflict, Forbidden
from release.exits.surveys import actions, audiences
from release.exits.surveys.models import Round, Survey
from release.operations.demo.records import resident_id
from tests.gateway.helpers import CREDIT_CODE, logged, problem
from tests.release.exits.surveys import office
from tests.release.exits.surveys.office import EVERY_KIND, TERMS, YES_NO
from tests.world import COMMISSIONER, fresh


def test_a_survey_opens_only_once_someone_else_has_approved_its_fixed_terms(world):
    steward, body = world.api(world.staff("both", "steward", "approver")), TERMS | {"questions": [YES_NO]}
    url = f"/api/v1/surveys/{steward.post('/api/v1/surveys', body).json()['id']}"
    assert steward.post(url, body | {"stricter": ["0.5", 1]}).json()["menu"] == ["2", "1", "0.5"]
    assert steward.post(f"{url}/open").json()["code"] == "wrong_state"
    approval = steward.post(f"{url}/submit").json()["approval"]
    assert steward.post(url, body | {"epsilon": "9"}).json()["code"] == "wrong_state"
    assert steward.post(f"/api/v1/approvals/{approval}/approve").status_code == 403
    assert YES_NO["text"] in world.portal(world.approver).get(f"/approvals/{approval}").text
    assert world.api(world.approver).post(f"/api/v1/approvals/{approval}/approve").status_code == 200
    opened = steward.post(f"{url}/open", {"accept_poor": True}).json()
    assert (opened["state"], opened["round"], opened["design"]["menu"][0]["protocols"]) == (
        "open",
        1,
        ["warner"],
    )
    assert steward.post(f"{url}/close").json()["state"] == "closed"
    assert steward.post(f"{url}/open").json()["code"] == "no_rounds_left"


def test_a_returned_survey_is_changed_and_approved_afresh(world):
    survey = office.survey(world, until="submitted")
    approvals.send_back(
        actor=world.approver, approval=approvals.pending(actions.SURVEY, survey), reason="ε 过大"
    )
    assert "ε 过大" in world.portal(world.steward).get(f"/surveys/{survey.id}").text
    actions.write(actor=world.steward, survey=survey, **TERMS | {"epsilon": "1"})
    actions.submit(actor=world.steward, survey=survey)
    assert approvals.pending(actions.SURVEY, survey).revision == 2
    assert world.approve(survey, world.approver).design.epsilon == 1


def test_a_withdrawn_survey_waits_for_nobody(world):
    survey = office.survey(world, until="submitted")
    with pytest.raises(Forbidden):
        actions.withdraw(actor=world.approver, survey=survey)
    actions.withdraw(actor=world.steward, survey=survey)
    assert not approvals.awaiting(world.approver).exists()


def test_bad_terms_are_refused_by_name(world):
    steward, number = world.api(world.steward), EVERY_KIND[3]
    for change, field in [
        ({"epsilon": "NaN"}, "epsilon"),
        ({"epsilon": "11"}, "epsilon"),
        ({"stricter": ["2"]}, "stricter"),
        ({"rounds": 6}, "rounds"),
        ({"audience": "organization"}, "organization"),
        ({"audience": "credential", "credential": "high-tech-enterprise"}, "credential"),
        ({"organization": CREDIT_CODE}, "organization"),
        ({"credential": COMMISSIONER}, "credential"),
        ({"questions": [YES_NO] * 2}, "questions"),
        ({"questions": [YES_NO | {"options": ["有", "无"]}]}, "questions"),
        ({"questions": [EVERY_KIND[1] | {"most": 2}]}, "questions"),
        ({"questions": [EVERY_KIND[5] | {"maximum": 9}]}, "questions"),
        ({"audience": "collected"}, "collector"),
        ({"questions": [YES_NO] * 21}, "questions"),
        ({"questions": [number | {"maximum": 0}]}, "questions"),
        ({"questions": [number | {"protocol": "oue"}]}, "questions"),
        ({"questions": [EVERY_KIND[1] | {"options": ["甲", "甲"]}]}, "questions"),
        ({"questions": [EVERY_KIND[2] | {"most": 4}]}, "questions"),
    ]:
        refused = steward.post("/api/v1/surveys", TERMS | {"questions": [YES_NO]} | change)
        assert (refused.status_code, refused.json()["errors"][0]["field"]) == (400, field), change
    assert not Survey.objects.exists()


def test_a_hopeless_survey_opens_only_against_a_warning(world):
    terms = {"epsilon": "0.5", "expected_respondents": 200, "collector": world.partner().client_id}
    survey = office.survey(world, EVERY_KIND, until="approved", **terms)
    steward, url = world.api(world.steward), f"/api/v1/surveys/{survey.id}"
    plan = steward.get(f"{url}/plan?margin=0.1").json()
    needed = [need["respondents"] for need in plan["needs"]]
    assert (plan["quality"], needed) == ("poor", sorted(needed, reverse=True))
    assert steward.post(f"{url}/open").json()["code"] == "hopeless_survey"
    assert "drown" in world.portal(world.steward).post(f"/surveys/{survey.id}", {"step": "open"}).text
    assert steward.post(f"{url}/open", {"accept_poor": True}).json()["state"] == "open"


def test_a_steward_builds_one_in_the_portal(world):
    portal = world.portal(world.steward)
    terms = TERMS | {"audience": "everyone", "wanted_margin": "4", "stricter": "1，0.5", "rounds": 3}
    url = portal.post("/surveys/new", terms).url
    for question in EVERY_KIND:
        typed = question | {"options": "\r\n".join(question.get("options", []))}
        assert portal.post(f"{url}/questions/new/{question['kind']}", typed).status_code == 302
    first, second, *_ = re.findall(r'action="([^"]*/questions/[^"]*)"', portal.get(url).text)
    # From pages that were all open before the first removal.
    assert [portal.post(first, {"remove": ""}).status_code for _ in range(2)] == [302, 404]
    assert "2 to 200" in portal.post(second, {"text": "改", "options": "甲"}).text
    portal.post(second, {"text": "改", "options": "甲\n乙"})
    stale = portal.post(second, {"text": "再改", "options": "甲\n乙"}).text
    assert ("changed or removed" in stale, 'value="再改"' in stale) == (True, True)
    assert 'value="1, 0.5"' in portal.get(f"{url}/terms").text
    portal.post(url, {"step": "submit"})
    survey = Survey.objects.get()
    assert (survey.state, survey.wanted_margin, len(survey.questions)) == ("submitted", 0.04, 5)
    assert survey.design.questions[0].options == ("甲", "乙")
    assert "RAPPOR" in portal.get(url).text


def test_a_round_ends_after_its_last_day(world):
    survey, today = office.survey(world, until="approved"), timezone.localdate()
    actions.open_round(actor=world.steward, survey=survey, closes_on=today, accept_poor=True)
    actions.close_due()
    assert fresh(survey).state == "open"
    Round.objects.update(closes_on=today - timedelta(days=1))
    with pytest.raises(Conflict, match="not taking"):
        office.respond(world.person(), survey)
    actions.close_due()
    assert fresh(survey).state == "closed"


def test_too_few_responses_are_destroyed_only_on_request(world):
    survey = office.survey(world, collector=world.partner().client_id)
    office.collect(survey, range(49))
    steward, url = world.api(world.steward), f"/api/v1/surveys/{survey.id}"
    assert problem(steward.post(f"{url}/close")) == (409, "responses_would_be_lost")
    refused = world.portal(world.approver).post(f"/surveys/{survey.id}", {"step": "close"})
    assert ("has 49 responses" in refused.text, fresh(survey).state) == (True, "open")
    assert steward.post(f"{url}/close", {"discard": True}).json()["state"] == "closed"
    assert logged("survey.closed").get().detail["discarded"] is True


def test_a_last_day_with_too_few_responses_waits_for_the_steward(world):
    survey, today = office.survey(world, collector=world.partner().client_id), timezone.localdate()
    office.collect(survey, range(49))
    Round.objects.update(closes_on=today - timedelta(days=1))
    actions.close_due()
    actions.close_due()
    steward, url = world.api(world.steward), f"/api/v1/surveys/{survey.id}"
    assert (steward.get(url).json()["takes_responses"], logged("survey.lapsed").count()) == (False, 1)
    assert "Past its last day" in world.portal(world.steward).get(f"/surveys/{survey.id}").text
    assert survey.title not in world.portal(world.person()).get("/").text
    assert steward.post(f"{url}/extend", {"closes_on": today - timedelta(days=1)}).status_code == 400
    assert steward.post(f"{url}/extend", {"closes_on": today}).json()["takes_responses"] is True
    office.collect(survey, [49])
    assert steward.post(f"{url}/close").json()["held"][0]["counted"] == 50


def test_the_forecast_knows_roughly_how_many_can_respond(world):
    organization = world.organization(world.person())
    User.objects.bulk_create(
        User(username=f"p{n}", id_index=str(n), standing="verified", is_active=n < 230) for n in range(400)
    )
    holders = "".join(f"{resident_id(n, 1990)},示例,2020-01-01\n" for n in range(123))
    world.registry(f"身份证号,姓名,起始日期\n{holders}")

    def forecast(**terms):
        survey = office.survey(world, until="approved", **terms)
        plan = world.api(world.approver).get(f"/api/v1/surveys/{survey.id}/plan").json()
        return survey, plan["quality"], " ".join(plan["sentences"])

    assert "at most 300 people can respond today. With 300 respondents" in forecast()[2]
    assert "at most 200 people" in forecast(audience="credential", credential=COMMISSIONER)[2]
    assert "With 5,000 respondents" in forecast(collector=world.partner().client_id)[2]
    survey, quality, said = forecast(audience="organization", organization=organization.credit_code)
    assert (quality, said.startswith("Fewer than 50 people")) == ("poor", True)
    with pytest.raises(Conflict, match="unlikely to tell"):
        actions.open_round(actor=world.steward, survey=survey)


def test_an_audience_is_never_counted_exactly():
    counts = [0, 4, 49, 50, 100, 101, 999, 1001, 41_234]
    assert [*map(audiences._roughly, counts)] == [49, 49, 49, 100, 100, 200, 1000, 2000, 50_000]
