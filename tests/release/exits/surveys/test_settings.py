"""Interactive surveys, and ε set by a distortion."""

import pytest

from gateway.errors import Conflict, Invalid
from release.exits.surveys import actions, respondent_views, responding
from release.privacy.local.client import Randomizer
from release.privacy.local.questions import build_question
from tests.release.exits.surveys import office
from tests.release.exits.surveys.office import TERMS, YES_NO
from tests.world import fresh

AMOUNT = {"kind": "number", "text": "经费", "minimum": 0, "maximum": 100_000}


def test_a_first_group_narrows_the_range_and_nobody_answers_twice(world):
    partner, person = world.partner(), world.person()
    survey = office.survey(world, [AMOUNT], interactive=True, epsilon="8", collector=partner.client_id)
    url, steward = f"/api/v1/surveys/{survey.id}", world.api(world.steward)
    report = Randomizer(steward.get(url).json()["design"], promised="8").report([30])
    responding.choose(actor=person, survey=survey, epsilon="8")
    responding.respond(actor=person, survey=survey, round=1, report=report)
    assert office.collect(survey, range(100), [30]) == []
    steward.post(f"{url}/close")
    (question,) = steward.post(f"{url}/open", {"accept_poor": True}).json()["design"]["questions"]
    assert question["narrowed"]
    assert 50 <= question["maximum"] <= 1000
    survey = fresh(survey)
    assert respondent_views.home_section(person) is None
    with pytest.raises(Conflict, match="already responded"):
        responding.respond(actor=person, survey=survey, round=2, report=office.report(survey, [30]))
    assert office.collect(survey, range(200, 300), [30]) == []
    steward.post(f"{url}/close")
    results = steward.get(f"{url}/rounds/2").json()
    assert results["questions"][0]["estimates"][0]["value"] == pytest.approx(30, abs=question["maximum"] / 20)
    assert "经费" in results["notes"][-1]
    assert steward.post(f"{url}/open").json()["code"] == "no_rounds_left"


def test_one_who_could_pay_again_is_not_counted_again(world):
    survey = office.survey(world, [AMOUNT], interactive=True, collector=world.partner().client_id)
    office.collect(survey, range(2), [30])
    actions.close_round(actor=world.steward, survey=survey, discard=True)
    actions.open_round(actor=world.steward, survey=survey, accept_poor=True)
    assert survey.current_design == survey.design, "no results, so nothing is narrowed"
    assert office.collect(survey, range(3), [30]) == [0, 1]


@pytest.mark.parametrize(
    ("terms", "cause"), [({"rounds": 2}, "cannot be repeated"), ({}, "nothing to narrow")]
)
def test_an_interactive_survey_that_makes_no_sense_is_refused(world, terms, cause):
    with pytest.raises(Invalid, match=cause):
        office.survey(world, interactive=True, **terms)


def test_a_distortion_gives_the_epsilon_that_is_approved_and_charged(world):
    body = TERMS | {"questions": [YES_NO], "distortion": 0.25, "stricter": ["1.5", "1"]}
    assert world.api(world.steward).post("/api/v1/surveys", body).json()["menu"] == ["1.1", "1"]
    survey, person = office.survey(world, distortion=0.25), world.person()
    assert float(actions.SURVEYS.traits(survey).epsilon) == 1.1
    with pytest.raises(Invalid):
        responding.choose(actor=person, survey=survey, epsilon="2")
    office.respond(person, survey, "1.1")
    assert float(survey.participations.get().spent) == 1.1


def test_a_question_that_needs_more_than_the_cap_is_not_added(world):
    survey = office.survey(world, distortion=0.25, until="editing")
    with pytest.raises(Invalid, match="most allowed is 2"):
        actions.put_question(actor=world.steward, survey=survey, key=None, question=build_question(**AMOUNT))
    assert len(fresh(survey).questions) == 1
