import pytest

from release.operations.demo.records import credit_code
from tests.gateway.helpers import problem
from tests.release.exits.exact.lists import PEOPLE, experts, open_roster
from tests.release.oversight.subject_rights.calls import ME, OTHER, OWN, listing, look_up
from tests.world import COMMISSIONER, ENTERPRISE, PURPOSE

pytestmark = pytest.mark.postgresql
REFUSED = (403, "consent_required")


@pytest.fixture
def partner(world):
    world.registry(listing(ME, OTHER))
    return world.partner()


def say(api, grant, word, own=OWN):
    return api.post(f"{own}/consents/{grant.id}/{word}")


def test_withdrawing_stops_the_next_lookup_and_tells_nothing(world, me, partner):
    grant = world.lookup_grant(partner, basis_kind="consent", discloses=["known"])
    api, own, stranger = world.api(partner), world.api(me), PEOPLE[6][0]

    def batch():
        subjects = [{"type": "resident_id", "id": number} for number in (OTHER, ME, stranger)]
        sent = {"credential": COMMISSIONER, "purpose": PURPOSE, "subjects": subjects}
        items = api.post("/api/v1/lookups/batch", sent).json()["results"]
        return [item["answer"]["holds"] if "answer" in item else item["error"]["code"] for item in items]

    assert problem(look_up(api)) == REFUSED
    assert say(own, grant, "give").json()["state"] == "given"
    assert look_up(api).json()["holds"]
    assert batch() == ["consent_required", True, "consent_required"]
    say(own, grant, "withdraw")
    assert look_up(api).content == look_up(api, OTHER).content == look_up(api, stranger).content
    assert batch() == ["consent_required"] * 3
    kinds = [line["kind"] for line in own.get(f"{OWN}/disclosures").json()["results"]]
    assert kinds == ["refused", "refused", "lookup", "lookup", "refused"]
    # That someone could consent says nothing either.
    say(world.api(world.person("stranger", id_number=stranger)), grant, "give")
    assert batch() == ["consent_required", "consent_required", False]


def test_refusals_use_the_quota(world, partner):
    world.lookup_grant(partner, basis_kind="consent", per_day=1)
    api = world.api(partner)
    assert [problem(look_up(api)) for _ in range(2)] == [REFUSED, (429, "quota_exceeded")]


def test_consent_outlasts_a_renewal_but_not_wider_terms_or_another_recipient(world, me, partner):
    api, own, other = world.api(partner), world.api(me), world.partner("另一平台")
    say(own, world.lookup_grant(partner, basis_kind="consent", discloses=["scope"]), "give")
    world.lookup_grant(other, basis_kind="consent")
    assert problem(look_up(world.api(other))) == REFUSED
    world.lookup_grant(partner, basis_kind="consent")
    assert look_up(api).json()["holds"]
    world.lookup_grant(partner, basis_kind="consent", discloses=["name"])
    assert problem(look_up(api)) == REFUSED
    duty = world.lookup_grant(partner)
    assert look_up(api).json()["holds"]
    assert say(own, duty, "withdraw").status_code == 404


def test_one_withdrawal_covers_the_recipients_roster_and_lookups(world, me, partner):
    roster = open_roster(world, partner, experts(world), purpose=PURPOSE)
    grant, api, own = world.lookup_grant(partner, basis_kind="consent"), world.api(partner), world.api(me)
    say(own, roster.grant, "give")
    assert problem(look_up(api)) == REFUSED
    say(own, grant, "give")
    say(own, roster.grant, "withdraw")
    assert problem(look_up(api)) == REFUSED
    assert [each["state"] for each in own.get(f"{OWN}/consents").json()["results"]] == ["withdrawn"] * 2


def test_consenting_to_one_grant_again_lets_no_old_paper_open_the_other(world, me, partner):
    roster = open_roster(world, partner, experts(world), purpose=PURPOSE)
    grant, own = world.lookup_grant(partner, basis_kind="consent"), world.api(me)
    say(own, roster.grant, "withdraw")
    say(own, roster.grant, "give")
    paper = {"people": [{"id_number": ME, "evidence": "档案-1", "signed_on": "2025-03-01"}]}
    recorded = world.api(world.steward).post(f"/api/v1/grants/{grant.id}/consents", paper).json()
    assert recorded == {"recorded": 0, "overruled": [1]}
    assert problem(look_up(world.api(partner))) == REFUSED
    states = [each["state"] for each in own.get(f"{OWN}/consents").json()["results"]]
    assert states == ["withdrawn", "given"]


def test_a_firm_consents_on_paper_and_its_administrator_withdraws(world, me, partner):
    firm = world.organization(me, credit_code(5))
    world.registry(f"统一社会信用代码,发证日期\n{firm.credit_code},2020-01-01\n", ENTERPRISE)
    grant, api, own = (
        world.lookup_grant(partner, ENTERPRISE, basis_kind="consent"),
        world.api(partner),
        world.api(me),
    )
    paper = {"people": [{"id_number": firm.credit_code, "evidence": "档案-1", "signed_on": "2025-03-01"}]}
    steward = world.api(world.steward)
    assert f"/grants/{grant.id}/consents" in world.portal(world.steward).get(f"/registries/{ENTERPRISE}").text
    assert steward.post(f"/api/v1/grants/{grant.id}/consents", paper).json()["recorded"] == 1
    assert look_up(api, firm.credit_code, ENTERPRISE, "uscc").status_code == 200
    assert say(own, grant, "withdraw").status_code == 404
    say(own, grant, "withdraw", f"/api/v1/subjects/{firm.id}")
    assert steward.post(f"/api/v1/grants/{grant.id}/consents", paper).json()["overruled"] == [1]
    assert problem(look_up(api, firm.credit_code, ENTERPRISE, "uscc")) == REFUSED
