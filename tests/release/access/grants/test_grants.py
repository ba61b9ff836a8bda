import pytest

from accounts.partner_admin import actions as partners
from gateway.audit.models import Event
from release.access.grants.models import Grant
from tests.release.access.grants.calls import ANSWERED, GRANTS, NO_GRANT, ask, decide, terms
from tests.release.data.registries.office import FIRM, clock_at, refusal
from tests.world import COMMISSIONER, ENTERPRISE, PURPOSE, fresh


def test_a_grant_works_from_its_approval_to_its_end(world, partner):
    client, approver = world.api(partner), world.api(world.approver)
    grant = client.post(GRANTS, terms(credential=COMMISSIONER)).json()
    assert (grant["state"], grant["discloses"], ask(client)) == ("requested", [], NO_GRANT)
    assert decide(client, grant["id"], "approve").status_code == 403
    assert decide(approver, grant["id"], "approve").json()["state"] == "active"
    assert ask(client) == ANSWERED
    assert refusal(decide(approver, grant["id"], "end", " ")) == (400, "reason_required")
    assert decide(approver, grant["id"], "end").json()["state"] == "ended"
    assert ask(client) == NO_GRANT
    for step in ("approve", "end"):
        assert refusal(decide(approver, grant["id"], step)) == (409, "wrong_state")
    acts = Event.objects.filter(action__startswith="grant.").order_by("id").values_list("action", flat=True)
    assert list(acts) == ["grant.requested", "grant.approved", "grant.ended"]


def test_a_rejected_or_withdrawn_application_cannot_be_approved(world, partner):
    client, approver = world.api(partner), world.api(world.approver)
    for by, step in [(approver, "reject"), (client, "end")]:
        grant = world.lookup_grant(partner, approved=False)
        assert decide(by, grant.id, step).json()["reason"] == "理由"
        assert refusal(decide(approver, grant.id, "approve")) == (409, "wrong_state")
    assert ask(client) == NO_GRANT


def test_a_grant_expires_at_midnight_in_shanghai(world, partner):
    grant, late = world.lookup_grant(partner), world.lookup_grant(partner, approved=False)
    client, approver = world.api(), world.api()
    client.force_authenticate(partner)
    approver.force_authenticate(world.approver)
    with clock_at(f"{grant.expires_on}T15:59:59Z"):
        assert ask(client) == ANSWERED
    with clock_at(f"{grant.expires_on}T16:00:00Z"):
        assert ask(client, as_of="2021-01-01") == NO_GRANT
        assert client.get(f"{GRANTS}/{grant.id}").json()["state"] == "expired"
        assert refusal(decide(approver, late.id, "approve")) == (409, "grant_expired")
    assert fresh(late).state == "requested"


def test_a_grant_is_bound_to_its_purpose_credential_and_holder(world, partner):
    grant, client, other = world.lookup_grant(partner), world.api(partner), world.api(world.partner("别家"))
    assert ask(client, purpose=" 资格 核验") == ANSWERED
    assert ask(client, purpose="营销") == (403, "purpose_not_granted")
    assert ask(client, credential=ENTERPRISE, subject={"type": "uscc", "id": FIRM}) == NO_GRANT
    assert ask(other) == ask(world.api(world.steward)) == NO_GRANT
    assert ask(world.api())[0] == 401
    assert Event.objects.filter(action="lookup.refused").count() == 4
    assert other.get(GRANTS).json()["count"] == 0
    assert other.get(f"{GRANTS}/{grant.id}").status_code == decide(other, grant.id, "end").status_code == 404
    partners.set_active(actor=world.admin, partner=partner, active=False)
    assert ask(client)[0] == 401


def test_a_newer_grant_for_the_same_purpose_takes_over(world, partner):
    world.lookup_grant(partner, per_day=1)
    client = world.api(partner)
    assert [ask(client), ask(client)] == [ANSWERED, (429, "quota_exceeded")]
    world.lookup_grant(partner, **terms(60, per_day=1))
    assert [ask(client), ask(client)] == [ANSWERED, (429, "quota_exceeded")]


def test_nobody_approves_a_partner_whose_secret_they_have_had(world, partner):
    grant = world.lookup_grant(partner, approved=False)
    partner.secret_holders.add(world.approver)
    applied = world.api(partner).post(GRANTS, terms(credential=COMMISSIONER)).json()
    for grant_id in (grant.id, applied["id"]):
        assert refusal(decide(world.api(world.approver), grant_id, "approve")) == (403, "own_request")
    page = world.portal(world.approver).post(f"/grants/{grant.id}", {"approve": ""})
    assert "Nobody decides their own request" in page.text
    assert ask(world.api(partner)) == NO_GRANT


def test_who_may_apply_for_a_partner(world, partner):
    person = world.person()
    own, _ = partners.create(actor=person, organization=world.organization(person), name="自家")
    sent, client = terms(credential=COMMISSIONER), world.api(person)
    assert client.post(GRANTS, sent | {"partner": own.client_id}).status_code == 201
    assert refusal(client.post(GRANTS, sent)) == (400, "partner_required")
    assert refusal(client.post(GRANTS, sent | {"partner": partner.client_id})) == (403, "not_representative")
    assert refusal(world.api(partner).post(GRANTS, sent | {"partner": own.client_id})) == (403, "forbidden")
    stranger = world.api(world.person("stranger", verified=False))
    assert refusal(stranger.post(GRANTS, sent | {"partner": own.client_id})) == (403, "not_verified")


def test_a_bad_application_is_refused_beside_its_field(world, partner):
    client = world.api(partner)
    world.dataset()
    for sent, field in [
        (terms(-1, credential=COMMISSIONER), "expires_on"),
        (terms(1200, credential=COMMISSIONER), "expires_on"),
        (terms(), "credential"),
        (terms(credential="nothing"), "credential"),
        (terms(credential=COMMISSIONER, dataset="people"), "credential"),
        (terms(credential=COMMISSIONER, purpose=" "), "purpose"),
        (terms(credential=COMMISSIONER, discloses=["subject"]), "discloses.0"),
        (terms(credential=COMMISSIONER, per_day=10**12), "per_day"),
        (terms(credential=COMMISSIONER, epsilon="1"), "epsilon"),
        (terms(dataset="people", epsilon="1", per_day=5), "per_day"),
        (terms(dataset="people"), "epsilon"),
        *(
            (terms(dataset="people", epsilon=bad), "epsilon")
            for bad in ("NaN", "sNaN", -1, False, True, "1e-400", "5.1")
        ),
    ]:
        response = client.post(GRANTS, sent)
        assert (response.status_code, response.json()["errors"][0]["field"]) == (400, field), sent
    assert not Grant.objects.exists()


@pytest.mark.slow
def test_a_share_limits_what_its_holder_spends(world):
    dataset, client, approver = world.dataset(), world.api(world.person()), world.api(world.approver)

    def request(epsilon):
        sent = {"dataset": dataset.slug, "method": "laplace", "epsilon": epsilon, "purpose": PURPOSE}
        return client.post("/api/v1/publications", sent)

    grant = client.post(GRANTS, terms(dataset=dataset.slug, epsilon="1.5")).json()
    assert refusal(request("1")) == NO_GRANT
    decide(approver, grant["id"], "approve")
    assert fresh(dataset).population.confirmed_by == world.approver
    assert approver.post(f"/api/v1/publications/{request('1').json()['id']}/approve").status_code == 200
    assert client.get(f"{GRANTS}/{grant['id']}").json()["budget"]["epsilon"]["remaining"] == "0.5"
    assert refusal(request("0.9")) == (409, "budget_exhausted")
    waiting = request("0.5").json()
    decide(world.api(world.steward), grant["id"], "end")
    assert refusal(request("0.5")) == NO_GRANT
    assert refusal(approver.post(f"/api/v1/publications/{waiting['id']}/approve")) == (
        409,
        "requester_lapsed",
    )


def test_the_portal_walks_a_grant_from_application_to_end(world, partner):
    admin, approver, client = world.portal(world.admin), world.portal(world.approver), world.api(partner)
    form = admin.get("/grants/new").context["form"]
    kind = form.fields["credential_type"].queryset.get(slug=COMMISSIONER)
    sent = terms(holder=partner.pk, credential_type=kind.pk, per_minute=5, per_day=9, discloses=["known"])
    assert list(admin.post("/grants/new", sent | terms(-1)).context["form"].errors) == ["expires_on"]
    page = admin.post("/grants/new", sent).url
    assert page in approver.get("/grants").text
    assert not admin.get(page).context["may_decide"]
    admin.post(page, {"approve": ""})
    assert list(approver.post(page, {"reject": ""}).context["form"].errors) == ["reason"]
    assert ask(client) == NO_GRANT
    approver.post(page, {"approve": ""})
    assert ask(client) == ANSWERED
    world.portal(world.auditor).post(page, {"end": "", "reason": "理由"})
    assert ask(client) == ANSWERED
    admin.post(page, {"end": "", "reason": "理由"})
    assert ask(client) == NO_GRANT


def test_an_approver_applies_for_a_dataset_but_does_not_decide(world):
    url, portal = f"/datasets/{world.dataset().slug}/apply", world.portal(world.approver)
    assert list(portal.post(url, terms(epsilon="6", delta="0")).context["form"].errors) == ["epsilon"]
    page = portal.post(url, terms(epsilon="1", delta="0")).url
    assert "Nobody decides their own request" in portal.post(page, {"approve": ""}).text
    assert Grant.objects.get().state == "requested"
