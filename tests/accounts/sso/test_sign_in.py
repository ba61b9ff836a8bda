import os
from datetime import timedelta
from functools import partial

import pytest
import requests
from authlib.integrations.requests_client import OAuth2Session
from authlib.oauth2.rfc8414 import AuthorizationServerMetadata
from django.utils import timezone

from accounts.administration import staff
from accounts.organizations.models import Appointment, Membership
from accounts.partner_admin import actions as partners
from accounts.registration import actions as registration
from accounts.sso.models import Code, Scope
from gateway import keys
from gateway.manifests import tidying
from gateway.settings.transport import CONTENT_POLICY
from tests.accounts.sso.office import CALLBACK, CHALLENGE, VERIFIER, System, oauth_error, sent_back
from tests.gateway.helpers import at_once, log_in, logged, problem, set_clock, wrong_fields
from tests.world import PASSWORD, fresh

BAD_GRANT, BAD_TOKEN = (400, "invalid_grant"), (401, "invalid_token")


def test_authlibs_own_client_against_a_live_server(
    live_server, settings, monkeypatch, system, person, organization
):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    settings.PUBLIC_URL = live_server.url
    found = requests.get(f"{live_server.url}/.well-known/oauth-authorization-server", timeout=30).json()
    AuthorizationServerMetadata(found).validate()
    client = OAuth2Session(
        system.partner.client_id,
        system.secret,
        scope="profile organization",
        redirect_uri=CALLBACK,
        code_challenge_method="S256",
    )
    link, state = client.create_authorization_url(found["authorization_endpoint"], code_verifier=VERIFIER)

    with client, requests.Session() as browser:

        def send(page, **fields):
            fields["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
            return browser.post(page.url, fields, allow_redirects=False).headers["Location"]

        after_login = send(browser.get(link), username=person.username, password=PASSWORD)
        back = send(browser.get(live_server.url + after_login), allow="", organization=organization.id)
        client.fetch_token(
            found["token_endpoint"], authorization_response=back, state=state, code_verifier=VERIFIER
        )
        assert client.get(found["userinfo_endpoint"]).json() == {
            "sub": person.actor_id,
            "name": person.name,
            "preferred_username": person.username,
            "organization": {
                "id": str(organization.id),
                "name": organization.name,
                "full_name": organization.name,
                "credit_code": organization.credit_code,
                "roles": sorted(Appointment.objects.values_list("role", flat=True)),
            },
        }
        token = client.refresh_token(found["token_endpoint"])["access_token"]
        told = client.introspect_token(found["introspection_endpoint"], token).json()
        assert (told["active"], told["sub"], told["scope"]) == (True, person.actor_id, "profile organization")
        assert client.revoke_token(found["revocation_endpoint"], token).status_code == 200
        assert client.get(found["userinfo_endpoint"]).status_code == 401


@pytest.mark.slow
def test_a_wrong_system_or_address_sends_nobody_anywhere(world, system, person):
    portal, unregistered = world.portal(person), world.partner("未登记")
    for changes in (
        {"client_id": unregistered.client_id},
        {"client_id": None},
        {"client_id": "a\0"},
        {"redirect_uri": None},
        {"redirect_uri": CALLBACK + "/"},
        {"redirect_uri": CALLBACK + "?next=1"},
        {"redirect_uri": CALLBACK.replace("https", "http")},
        {"redirect_uri": ["https://other.example/", CALLBACK]},
        {"redirect_uri": "https://other.example/", "response_type": "token"},
        {"code_challenge": CHALLENGE + "\n"},
        {"state": "x" * 2500},
    ):
        for refused in (
            portal.get(system.link(**changes)),
            portal.post(system.link(**changes), {"allow": ""}),
        ):
            assert (refused.status_code, refused.templates[0].name) == (400, "web/refused.html"), changes
    assert not Code.objects.exists()


def test_other_mistakes_go_back_to_the_system(world, settings, system, person):
    portal = world.portal(person)
    for changes, error in (
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"response_type": "令牌"}, "unsupported_response_type"),
        ({"scope": "profile contact"}, "invalid_scope"),
        ({"scope": "身份证"}, "invalid_scope"),
    ):
        back = sent_back(portal.post(system.link(**changes), {"allow": ""}))
        assert (back["error"], back["state"], back["iss"]) == (error, "xyz", settings.PUBLIC_URL)
    assert sent_back(portal.post(system.link(), {"refuse": ""}))["error"] == "access_denied"
    assert portal.post(system.link()).status_code == 400
    assert not Code.objects.exists()


def test_a_gateway_on_plain_http_signs_nobody_in(world, settings, system, person):
    portal = world.portal(person)
    settings.PUBLIC_URL = "http://gateway.example"
    assert "https" in portal.get(system.link()).context["detail"]
    assert oauth_error(system.exchange("any")) == (400, "insecure_transport")


def test_a_person_is_asked_once_and_again_for_more(world, system, person):
    portal = world.portal(person)
    assert portal.get(system.link(scope="profile")).context["asked"] == ["Name and username"]
    system.code(portal, scope="profile")
    assert (
        system.exchange(sent_back(portal.get(system.link(scope="profile")))["code"]).json()["scope"]
        == "profile"
    )
    for link in (system.link(), system.link(scope="profile", prompt="consent")):
        assert portal.get(link).templates[0].name == "sso/allow.html"


@pytest.mark.parametrize(
    "headers", [{"Sec-Fetch-Site": "same-origin"}, {"Referer": "http://testserver/login"}]
)
def test_after_one_of_our_forms_a_page_leads_on_and_the_policy_stays(world, system, person, headers):
    page = world.portal(person).post(system.link(state='"><b>'), {"allow": ""}, headers=headers)
    assert f'content="0; url={CALLBACK}?code=' in page.text
    assert "<b>" not in page.text
    assert page["Content-Security-Policy"] == CONTENT_POLICY


def test_only_the_verified_enter_and_only_for_their_own(world, system, person, organization):
    newcomer = world.portal(world.person("newcomer", verified=False))
    assert newcomer.post(system.link(), {"allow": ""}).status_code == 403
    assert system.partner.name not in newcomer.get("/systems").text
    another = {"allow": "", "organization": system.partner.organization_id}
    assert wrong_fields(world.portal(person).post(system.link(), another)) == ["organization"]


def test_a_code_needs_its_system_address_and_verifier(world, system, person):
    code = system.code(world.portal(person))
    assert oauth_error(System(world, "别的系统").exchange(code)) == BAD_GRANT
    assert oauth_error(system.exchange(code, code_verifier="x" * 43)) == BAD_GRANT
    assert oauth_error(system.exchange(code, code_verifier="")) == (400, "invalid_request")
    assert oauth_error(system.exchange(code, redirect_uri=CALLBACK + "2")) == BAD_GRANT
    assert oauth_error(system.exchange(code, client_secret="wrong")) == (401, "invalid_client")
    plain = world.partner("未登记")
    as_plain = {"client_id": plain.client_id, "client_secret": world.secrets[plain.name]}
    assert oauth_error(system.exchange(code, **as_plain)) == (400, "unauthorized_client")
    assert system.exchange(code).status_code == 200


def test_a_code_lasts_a_minute(world, system, person, monkeypatch):
    code, now = system.code(world.portal(person)), timezone.now()
    set_clock(monkeypatch, now + timedelta(seconds=61))
    assert oauth_error(system.exchange(code)) == BAD_GRANT
    set_clock(monkeypatch, now + timedelta(days=1))
    tidying.send(None)
    assert not Code.objects.exists()


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_a_code_used_twice_ends_what_it_bought(world, system, person):
    code = system.code(world.portal(person))
    winner, *losers = sorted(
        at_once(*[partial(system.exchange, code)] * 3), key=lambda answer: answer.status_code
    )
    assert [oauth_error(loser) for loser in losers] == [BAD_GRANT] * 2
    assert problem(system.userinfo(winner.json())) == BAD_TOKEN
    assert logged("entrance.code_reused").count() == 1


def test_each_scope_gives_its_own_and_none_the_id_number(world, system, person, organization):
    system.register(scopes=Scope.values)
    for scope, claims in {
        "profile": {"name", "preferred_username"},
        "contact": {"phone_number", "email"},
        "organization": {"organization"},
        "staff": {"staff_roles"},
        "requests": set(),
    }.items():
        told = system.userinfo(system.sign_in(person, organization, scope=scope))
        assert told.json().keys() == {"sub"} | claims
        assert person.id_number not in told.text
    told = system.userinfo(system.sign_in(world.approver)).json()
    assert (told["staff_roles"], told["organization"]) == (["approver"], None)


def test_a_role_granted_after_a_sign_in_waits_for_the_second_factor(world, system, person, settings):
    system.register(scopes=Scope.values)
    tokens = system.sign_in(person)
    staff.propose_role(actor=world.admin, user=person, role="approver")
    world.approve(person.rolerequest_set.get(), world.security)
    settings.STAFF_NEED_SECOND_FACTOR = True
    assert system.userinfo(tokens).json()["staff_roles"] == []
    world.enrol(person)
    assert problem(system.userinfo(tokens)) == BAD_TOKEN
    assert system.userinfo(system.sign_in(fresh(person))).json()["staff_roles"] == ["approver"]


def test_roles_and_membership_are_read_afresh(world, system, person, organization):
    tokens, code = system.sign_in(person, organization), system.code(world.portal(person), organization)
    assert "admin" in system.userinfo(tokens).json()["organization"]["roles"]
    Appointment.objects.all().delete()
    assert system.userinfo(tokens).json()["organization"]["roles"] == []
    Membership.objects.all().delete()
    assert problem(system.userinfo(tokens)) == (401, "membership_ended")
    assert oauth_error(system.refresh(tokens)) == oauth_error(system.exchange(code)) == BAD_GRANT
    assert not system.is_active(tokens["access_token"])


def test_a_person_sees_each_reading_and_nobody_elses(world, system, person, organization):
    system.userinfo(system.sign_in(person, organization))
    system.userinfo(system.sign_in(world.approver))
    read, entered = world.api(person).get("/api/v1/systems/history").json()["results"]
    assert (read["system"], read["scopes"], read["organization"]) == (
        "项目系统",
        ["profile", "organization"],
        organization.name,
    )
    assert entered["action"] == "entrance.signed_in"
    assert logged("entrance.person_read").first().subject == keys.subject_token(person.id_number)
    assert world.portal(world.approver).get("/systems/history").text.count("项目系统") == 2
    claimant = world.person("claimant", id_number=person.id_number, verified=False)
    assert world.api(claimant).get("/api/v1/systems/history").json()["count"] == 0


def test_tokens_do_not_cross_between_the_api_and_a_sign_in(world, system):
    api, signed_in = world.api(), system.sign_in(world.admin)
    own = log_in(api, "admin").json()
    for token in (signed_in["access_token"], signed_in["refresh_token"]):
        assert problem(api.get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})) == BAD_TOKEN
        for step, more in (("refresh", {}), ("switch", {"organization": None})):
            assert problem(api.post(f"/api/v1/auth/{step}", {"refresh_token": token} | more)) == BAD_TOKEN
    for token in (own["access_token"], signed_in["refresh_token"]):
        assert problem(system.userinfo({"access_token": token})) == BAD_TOKEN
    assert problem(world.api(system.partner).get("/api/v1/oauth/userinfo")) == BAD_TOKEN
    assert (
        oauth_error(system.refresh(own)) == oauth_error(System(world, "别的").refresh(signed_in)) == BAD_GRANT
    )
    assert system.userinfo(signed_in).status_code == 200


def test_a_refresh_token_works_once(system, person):
    first = system.sign_in(person)
    second = system.refresh(first).json()
    assert [system.is_active(tokens["refresh_token"]) for tokens in (first, second)] == [False, True]
    assert oauth_error(system.refresh(first)) == BAD_GRANT
    assert problem(system.userinfo(second)) == BAD_TOKEN


def test_a_system_is_told_of_and_can_end_only_its_own_tokens(world, system, person):
    other = System(world, "别的系统")
    mine = system.call("token", grant_type="client_credentials").json()["access_token"]
    assert system.call("introspect", token=mine).json()["sub"] == system.partner.actor_id
    signed_in, persons = system.sign_in(person), log_in(world.api(), "person").json()["access_token"]
    for token in (mine, signed_in["access_token"], signed_in["refresh_token"], persons, "no token"):
        assert other.call("introspect", token=token).json() == {"active": False}
        assert other.call("revoke", token=token).status_code == 200
    assert system.is_active(mine)
    assert system.is_active(signed_in["access_token"])
    assert not logged("login.revoked").exists()
    assert oauth_error(system.call("introspect", token=mine, client_secret="x")) == (401, "invalid_client")
    assert "token" in system.call("introspect").json()["error_description"]


ENDINGS = {
    "logging out": lambda world, system, person, portal: portal.post("/logout"),
    "disconnecting": lambda world, system, person, portal: portal.post(
        f"/systems/{system.partner.id}/disconnect"
    ),
    "disconnecting by API": lambda world, system, person, portal: world.api(person).post(
        f"/api/v1/systems/{system.partner.client_id}/disconnect"
    ),
    "a new password": lambda world, system, person, portal: registration.change_password(
        actor=fresh(person), current_password=PASSWORD, new_password="Another long phrase 9"
    ),
    "fewer scopes": lambda world, system, person, portal: system.register(
        scopes=["profile"], request_types=[]
    ),
    "the registration's end": lambda world, system, person, portal: world.portal(world.security).post(
        f"/partners/{system.partner.id}/registration/end"
    ),
    "disabling": lambda world, system, person, portal: partners.set_active(
        actor=world.admin, partner=system.partner, active=False
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("ending", ENDINGS)
def test_what_ends_a_sign_in(world, system, person, ending):
    portal = world.portal(person)
    tokens, unused = system.exchange(system.code(portal)).json(), system.code(portal)
    ENDINGS[ending](world, system, person, portal)
    assert problem(system.userinfo(tokens)) == BAD_TOKEN
    assert "error" in system.refresh(tokens).json()
    assert "error" in system.exchange(unused).json()


def test_sign_ins_outlast_a_rotation_and_obey_the_allow_list(world, system, person):
    tokens = system.sign_in(person)
    system.secret = partners.replace_secret(actor=world.admin, partner=system.partner, overlap_hours=1)
    world.approve(system.partner, world.security)
    partners.end_overlap(actor=world.admin, partner=system.partner)
    assert system.refresh(tokens).status_code == 200
    partners.set_networks(actor=world.admin, partner=system.partner, networks=["192.0.2.0/24"])
    assert problem(system.userinfo(tokens)) == (403, "address_not_allowed")
    assert system.userinfo(tokens, REMOTE_ADDR="192.0.2.7").status_code == 200
