import base64
from urllib.parse import quote, urlencode

import pytest

from accounts.partners.models import Partner
from tests.gateway.helpers import CREDIT_CODE, logged, wrong_fields
from tests.world import fresh

TOKEN, FORM = "/api/v1/oauth/token", "application/x-www-form-urlencoded"
GRANT = {"grant_type": "client_credentials"}
SYSTEM = {"name": "人才平台", "organization_name": "示例厅", "kind": "government", "credit_code": CREDIT_CODE}


@pytest.fixture
def partner(world):
    return world.partner()


@pytest.fixture
def sent(world, partner):
    return GRANT | {"client_id": partner.client_id, "client_secret": world.secrets[partner.name]}


def by_form(client, sent):
    return client.post(TOKEN, urlencode(sent), FORM)


def by_json(client, sent):
    return client.post(TOKEN, sent, "application/json")


def by_basic(client, sent):
    encoded = base64.b64encode("{client_id}:{client_secret}".format(**sent).encode()).decode()
    body = urlencode({"grant_type": sent["grant_type"]})
    return client.post(TOKEN, body, FORM, headers={"Authorization": f"Basic {encoded}"})


def by_encoded_basic(client, sent):
    """RFC 6749 §2.3.1, as strictly as oauth4webapi follows it."""
    names = ("client_id", "client_secret")
    return by_basic(client, sent | {name: quote(sent[name]).replace("_", "%5F") for name in names})


def oauth_error(response):
    assert response.json().keys() == {"error", "error_description"}
    assert response.json()["error_description"].isascii()
    return response.status_code, response.json()["error"]


@pytest.mark.parametrize("ask", [by_form, by_json, by_basic, by_encoded_basic])
def test_client_credentials(client, partner, sent, ask):
    answer = ask(client, sent)
    assert answer["Cache-Control"] == "no-store"
    assert answer.json().keys() == {"access_token", "token_type", "expires_in"}
    me = client.get("/api/v1/me", headers={"Authorization": f"Bearer {answer.json()['access_token']}"})
    assert me.json() == {"id": partner.actor_id, "name": partner.name, "roles": []}

    for wrong in ({"client_secret": "错"}, {"client_id": "sz_unknown"}, {"client_secret": ""}):
        refused = ask(client, sent | wrong)
        assert oauth_error(refused) == (401, "invalid_client")
        assert refused["WWW-Authenticate"].startswith("Basic")
    assert oauth_error(ask(client, sent | {"grant_type": "password"})) == (400, "unsupported_grant_type")
    assert oauth_error(ask(client, sent | {"client_id": "a\0"})) == (400, "invalid_request")
    assert logged("login.failed").get().target == f"partner:{partner.id}"


def test_malformed_requests_keep_oauths_form(client, sent):
    assert oauth_error(by_form(client, GRANT)) == (401, "invalid_client")
    assert oauth_error(client.get(TOKEN, sent)) == (405, "invalid_request")
    assert oauth_error(client.post(TOKEN, "x", "text/plain")) == (400, "invalid_request")
    for basic in ("a", "é", "/w=="):
        refused = client.post(TOKEN, GRANT, headers={"Authorization": f"Basic {basic}"})
        assert oauth_error(refused) == (400, "invalid_request")
    del sent["grant_type"]
    assert oauth_error(by_form(client, sent)) == (400, "invalid_request")


def test_an_administrator_adds_a_system_and_sees_its_secret_once(world, client):
    admin = world.portal(world.admin)
    shown = admin.post("/partners/new", SYSTEM, follow=True)
    secret, client_id = shown.context["secret"], Partner.objects.get().client_id
    assert secret in shown.text
    assert secret not in admin.get("/partners").text
    assert by_form(client, GRANT | {"client_id": client_id, "client_secret": secret}).status_code == 200
    renamed = admin.post("/partners/new", SYSTEM | {"organization_name": "别的厅"})
    assert wrong_fields(renamed) == ["organization_name"]


def test_a_new_secret_ends_the_old_one_and_its_tokens(world, client, partner, sent):
    api = world.api(partner)
    shown = world.portal(world.admin).post(f"/partners/{partner.id}/change", {"secret": ""}, follow=True)
    secret = shown.context["secret"]
    assert api.get("/api/v1/me").status_code == by_form(client, sent).status_code == 401
    # Or an administrator alone could take over the system's grants.
    assert by_form(client, sent | {"client_secret": secret}).status_code == 401
    world.approve(partner, world.security)
    assert by_form(client, sent | {"client_secret": secret}).status_code == 200


def test_a_representative_can_stop_a_system_but_not_start_it_again(world, client, partner, sent):
    user, api, url = world.person(), world.api(partner), f"/partners/{partner.id}/change"
    world.organization(user, partner.organization.credit_code)
    world.portal(user).post(url, {"disable": ""})
    assert api.get("/api/v1/me").status_code == 401
    assert world.portal(user).post(url, {"enable": ""}).status_code == 403
    assert oauth_error(by_form(client, sent)) == (401, "invalid_client")
    world.portal(world.admin).post(url, {"enable": ""})
    assert (by_form(client, sent).status_code, api.get("/api/v1/me").status_code) == (200, 401)


def test_a_post_that_names_no_button_does_nothing(world, partner):
    assert world.portal(world.admin).post(f"/partners/{partner.id}/change").status_code == 400
    assert fresh(partner).is_active
