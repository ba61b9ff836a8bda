"""Rotating a secret, and the addresses from which a system may call."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.approvals.permissions import own_ids
from accounts.membership import actions as organizations
from accounts.organizations.models import Membership, Organization
from accounts.partner_admin import actions as partners
from gateway.errors import Forbidden
from tests.gateway.helpers import decide, logged, problem, set_clock, wrong_fields


class Managed:
    def __init__(self, world):
        self.world, self.owner = world, world.person()
        self.organization = world.organization(self.owner)
        self.api = world.api(self.owner)
        made = self.api.post(
            "/api/v1/partners", {"organization": self.organization.id, "name": "自有"}
        ).json()
        self.first, self.url = made["client_secret"], f"/api/v1/partners/{made['client_id']}"
        self.partner = partners.managed_by(self.owner).get()

    def rotate(self, hours, by=None):
        return (self.world.api(by) if by else self.api).post(f"{self.url}/secret", {"overlap_hours": hours})

    def token(self, secret, **more):
        sent = {
            "grant_type": "client_credentials",
            "client_id": self.partner.client_id,
            "client_secret": secret,
        }
        return self.world.api().post("/api/v1/oauth/token", sent, **more)

    def working(self, *secrets):
        return [self.token(secret).status_code == 200 for secret in secrets]

    def me(self, token, **more):
        bearer = f"Bearer {token.json()['access_token']}"
        return self.world.api().get("/api/v1/me", HTTP_AUTHORIZATION=bearer, **more)


@pytest.fixture
def system(world):
    return Managed(world)


def test_both_secrets_work_until_the_overlap_ends(system, monkeypatch):
    before, now = system.token(system.first), timezone.now()
    second = system.rotate(1).json()["client_secret"]
    assert system.working(system.first, second) == [True, True]
    assert system.me(before).status_code == 200
    assert problem(system.rotate(1)) == (409, "overlap_running")
    assert second not in system.api.get(system.url).text
    set_clock(monkeypatch, now + timedelta(minutes=59))
    assert system.token(system.first).json()["expires_in"] < 120
    set_clock(monkeypatch, now + timedelta(minutes=61))
    assert system.working(system.first, second) == [False, True]


def test_ending_the_overlap_ends_the_old_secrets_tokens_alone(world, system):
    portal, page = world.portal(system.owner), f"/partners/{system.partner.id}"
    second = portal.post(f"{page}/rotate", {"overlap_hours": 24}, follow=True).context["secret"]
    old, new = system.token(system.first), system.token(second)
    assert "Stop the old secret now" in portal.get(page).text
    portal.post(f"{page}/change", {"end_overlap": ""})
    assert (system.me(old).status_code, system.me(new).status_code) == (401, 200)
    assert system.working(system.first, second) == [False, True]
    assert system.api.get(system.url).json()["overlap_ends_at"] is None
    assert problem(system.api.post(f"{system.url}/secret/end-overlap")) == (409, "wrong_state")


def test_no_overlap_ends_both_earlier_secrets(system):
    second, third = (system.rotate(hours).json()["client_secret"] for hours in (24, 0))
    assert system.working(system.first, second, third) == [False, False, True]
    for hours in (-1, 721, None):
        assert wrong_fields(system.rotate(hours)) == ["overlap_hours"]


def test_an_administrator_alone_never_gets_a_working_secret(world, system):
    held = system.rotate(24, world.admin).json()["client_secret"]
    assert system.working(system.first, held) == [True, False]
    world.api(world.admin).post(f"{system.url}/secret/end-overlap")
    assert problem(system.rotate(24, world.admin)) == (409, "wrong_state")
    assert system.working(system.first, held) == [False, False]


def test_nor_through_an_account_that_they_verify_as_its_organizations(world, system):
    puppet, code = world.person("puppet"), system.organization.credit_code
    claim = organizations.claim(actor=puppet, organization_name="冒名", kind="social", credit_code=code)
    world.approve(claim, world.admin)
    assert system.rotate(0, puppet).status_code == 404
    with pytest.raises(Forbidden):
        world.approve(claim, world.admin)
    world.approve(claim, world.security)
    assert system.working(system.rotate(0, puppet).json()["client_secret"]) == [True]


def test_refusing_a_new_secret_keeps_the_old(world, system):
    token, held = system.token(system.first), system.rotate(24, world.admin).json()["client_secret"]
    decide(world, world.security, system.partner, "reject", "未申请")
    assert system.working(system.first, held) == [True, False]
    assert system.me(token).status_code == 200
    assert system.api.get(system.url).json()["overlap_ends_at"] is None


def test_the_allow_list_guards_the_token_endpoint_and_every_call(system):
    earlier = system.token(system.first)
    saved = system.api.post(f"{system.url}/networks", {"networks": ["192.0.2.0/24", "2001:DB8::1"]})
    assert saved.json()["networks"] == ["192.0.2.0/24", "2001:db8::1/128"]
    for address in ("192.0.2.255", "::ffff:192.0.2.1", "2001:db8::1"):
        assert system.token(system.first, REMOTE_ADDR=address).status_code == 200
        assert system.me(earlier, REMOTE_ADDR=address).status_code == 200
    for address in ("192.0.3.0", "2001:db8::2", ""):
        assert system.token(system.first, REMOTE_ADDR=address).json()["error"] == "unauthorized_client"
        assert problem(system.me(earlier, REMOTE_ADDR=address)) == (403, "address_not_allowed")
    assert system.token("wrong").json()["error"] == "invalid_client"
    assert logged("partner.address_refused").first().address == "192.0.3.0"
    assert logged("partner.address_refused").count() <= 2  # One a minute, and a minute may have turned.
    system.api.post(f"{system.url}/networks", {"networks": []})
    assert system.me(earlier).status_code == 200


def test_only_our_own_proxy_says_where_a_call_is_from(system, settings):
    token = system.token(system.first)
    partners.set_networks(actor=system.owner, partner=system.partner, networks=["192.0.2.7"])
    assert system.me(token, HTTP_X_FORWARDED_FOR="192.0.2.7").status_code == 403
    settings.BEHIND_TLS_PROXY = True
    assert system.me(token, HTTP_X_FORWARDED_FOR="192.0.2.7").status_code == 200
    assert system.me(token, HTTP_X_FORWARDED_FOR="192.0.2.7, 198.51.100.1").status_code == 403


def test_a_bad_list_changes_nothing(world, system):
    portal, page = world.portal(system.owner), f"/partners/{system.partner.id}/networks"
    portal.post(page, {"networks": "192.0.2.0/24\r\n\r\n192.0.2.0/24"})
    for typed in ("office.example", "192.0.2.7/8", "192.0.2.0/33", "::ffff:192.0.2.1", "192.0.2.1\n" * 51):
        assert wrong_fields(portal.post(page, {"networks": f"198.51.100.0/24\n{typed}"})) == ["networks"], (
            typed
        )
    assert system.api.get(system.url).json()["networks"] == ["192.0.2.0/24"]


def test_administrators_manage_a_system_and_other_members_do_not(world, system):
    member = world.person("member")
    Membership.objects.create(user=member, organization=system.organization, standing="verified")
    assert world.api(member).get("/api/v1/partners").json()["count"] == 0
    assert system.rotate(0, member).status_code == 404
    with pytest.raises(Forbidden):
        partners.create(actor=member, organization=system.organization, name="擅建")
    unit = Organization.objects.create(
        name="学院", kind="enterprise", parent=system.organization, standing="verified"
    )
    assert (
        system.api.post("/api/v1/partners", {"organization": unit.id, "name": "学院系统"}).status_code == 201
    )
    assert partners.managed_by(system.owner).get(organization=unit).actor_id in own_ids(member)
    world.secrets["自有"] = system.first
    assert problem(system.rotate(0, system.partner)) == (403, "person_required")
