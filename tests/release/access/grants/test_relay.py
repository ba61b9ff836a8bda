"""Calls that an exchange platform relays."""

import pytest

from accounts.partner_admin import actions as partners
from accounts.partner_admin import platforms
from gateway.audit.models import Event
from release.access.grants.permissions import in_force
from release.operations.demo.records import credit_code
from tests.release.access.grants.calls import ANSWERED, GRANTS, NO_GRANT, ask, blamed, decide, terms
from tests.release.data.registries.office import refusal
from tests.units import seat
from tests.world import COMMISSIONER, fresh

FINANCE, TAX = credit_code(1, "11"), credit_code(2, "11")
NOT_A_PLATFORM = (403, "not_a_platform")


@pytest.fixture
def platform(world, partner):
    return world.platform()


def me(client, code):
    return client.get("/api/v1/me", headers={"X-End-Department": code})


def test_only_a_platform_that_two_people_agreed_on_names_a_department(world, partner):
    admin, client = world.api(world.admin), world.api(partner)
    url = f"/api/v1/partners/{partner.client_id}/platform"
    assert refusal(me(client, FINANCE)) == refusal(me(admin, FINANCE)) == NOT_A_PLATFORM
    assert admin.post(url, {"platform": True}).json()["relay"] == "proposed"
    assert refusal(admin.post(url, {"platform": True})) == (409, "wrong_state")
    assert refusal(me(client, FINANCE)) == NOT_A_PLATFORM
    world.approve(partner, world.security)
    assert FINANCE in me(client, FINANCE.lower()).json()["name"]
    for bad in ("", "示例局".encode().decode("latin-1"), FINANCE[:-1], f"{FINANCE[:-2]}9{FINANCE[-1]}"):
        assert blamed(me(client, bad)) == (400, "X-End-Department")

    grant = world.lookup_grant(fresh(partner).relaying_for(FINANCE))
    assert in_force(grant.holder).exists()
    world.portal(world.admin).post(f"/partners/{partner.id}/change", {"unmark_platform": ""})
    assert refusal(me(client, FINANCE)) == NOT_A_PLATFORM
    assert not in_force(fresh(grant).holder).exists()


def test_a_new_secret_and_a_platform_mark_wait_side_by_side(world, partner):
    security = world.api(world.security)

    def waiting():
        return sorted(each["kind"] for each in security.get("/api/v1/approvals").json()["results"])

    world.portal(world.admin).post(f"/partners/{partner.id}/change", {"mark_platform": ""})
    partners.replace_secret(actor=world.admin, partner=partner)
    assert waiting() == ["exchange_platform", "partner_secret"]
    platforms.unmark_platform(actor=world.admin, partner=partner)
    assert waiting() == ["partner_secret"]


def test_each_department_has_its_own_grants_and_is_named_in_the_log(world, platform):
    finance, tax, itself = (world.api(platform.relaying_for(code)) for code in (FINANCE, TAX, ""))
    sent = terms(credential=COMMISSIONER, end_department_name="示例财政厅")
    grant = finance.post(GRANTS, sent | {"partner": platform.client_id}).json()
    assert (grant["end_department"], grant["end_department_name"]) == (FINANCE, "示例财政厅")
    assert refusal(tax.post(GRANTS, sent | {"end_department": FINANCE})) == (403, "forbidden")
    decide(world.api(world.approver), grant["id"], "approve")
    assert [ask(finance), ask(tax), ask(itself)] == [ANSWERED, NO_GRANT, NO_GRANT]
    for other in (tax, itself):
        assert (other.get(GRANTS).json()["count"], decide(other, grant["id"], "end").status_code) == (0, 404)

    found = (
        world.api(world.auditor).post("/api/v1/audit/search", {"end_department": FINANCE}).json()["results"]
    )
    assert {(event["action"], event["end_department"]) for event in found} == {
        (action, FINANCE)
        for action in ("grant.requested", "approval.approved", "grant.approved", "lookup.answered")
    }
    assert Event.objects.filter(action="lookup.refused", end_department=TAX).count() == 1
    assert f"<code>{FINANCE}</code>" in world.portal(world.auditor).post("/audit", {"action": "lookup"}).text


def test_each_department_has_its_own_results_and_idempotency_keys(world, platform):
    dataset, ids = world.dataset(), []
    callers = [platform.relaying_for(code) for code in (FINANCE, TAX)]
    request = {"dataset": "people", "method": "laplace", "epsilon": "1", "purpose": "研究"}
    for caller in callers:
        world.dataset_grant(caller, dataset)
        client = world.api(caller)
        first, again = (
            client.post("/api/v1/publications", request, headers={"Idempotency-Key": "1"}) for _ in "12"
        )
        assert ("Idempotent-Replayed" in first, "Idempotent-Replayed" in again) == (False, True)
        ids.append(first.json()["id"])
    assert [client.get(f"/api/v1/publications/{id}").status_code for id in ids] == [404, 200]
    assert callers[0] != callers[1] == fresh(platform).relaying_for(TAX)


def test_staff_apply_for_a_platforms_department(world, partner, platform):
    admin = world.portal(world.admin)
    kind = admin.get("/grants/new").context["form"].fields["credential_type"].queryset.get(slug=COMMISSIONER)
    sent = terms(holder=platform.pk, credential_type=kind.pk, per_minute=5, per_day=9, end_department=FINANCE)
    for wrong in ({"holder": partner.pk}, {"end_department": "123"}):
        assert list(admin.post("/grants/new", sent | wrong).context["form"].errors) == ["end_department"]
    page, approver = admin.post("/grants/new", sent).url, world.portal(world.approver)
    assert FINANCE in approver.get(page).text
    approver.post(page, {"approve": ""})
    assert ask(world.api(platform.relaying_for(FINANCE))) == ANSWERED


def test_nobody_approves_what_is_relayed_for_their_own_department(world, platform):
    grant = world.lookup_grant(platform.relaying_for(FINANCE), approved=False)
    seat(world.approver, world.organization(world.person(), FINANCE))
    approver = world.api(world.approver)
    assert refusal(decide(approver, grant.id, "approve")) == (403, "own_request")
    assert approver.get("/api/v1/approvals").json()["count"] == 0
