import base64
import json
import time
from datetime import timedelta
from functools import partial
from uuid import UUID

import jwt
import pytest
from django.utils import timezone

from accounts.tokens import actions
from accounts.tokens.models import TokenFamily
from gateway import keys
from gateway.crypto import sm3
from gateway.crypto.keyring import Key, KeyRing, Purpose
from gateway.manifests import tidying
from tests.gateway.helpers import at_once, log_in, logged, problem, set_clock
from tests.world import PASSWORD

INVALID = (401, "invalid_token")


@pytest.fixture
def api(world):
    return world.api()


@pytest.fixture
def pair(api):
    return log_in(api, "admin").json()


def me(api, token):
    return api.get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})


def refresh(api, token):
    return api.post("/api/v1/auth/refresh", {"refresh_token": token})


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


def segment(content):
    return base64.urlsafe_b64encode(content).rstrip(b"=").decode()


def reissued(token, header=None, *, secret=None, **claims):
    """Signed without the product's codec. A claim of None is left out."""
    body = {name: value for name, value in (claims_of(token) | claims).items() if value is not None}
    parts = (jwt.get_unverified_header(token) | (header or {}), body)
    signed = ".".join(segment(json.dumps(part).encode()) for part in parts)
    secret = secret or keys.ring().current(Purpose.TOKENS).secret
    return f"{signed}.{segment(sm3.hmac(secret, signed.encode()))}"


def test_a_token_is_hmac_sm3_and_holds_only_ids_and_times(world, api, pair):
    for token in (pair["access_token"], pair["refresh_token"]):
        header, claims = jwt.get_unverified_header(token), claims_of(token)
        assert (header["alg"], header["kid"]) == ("SGD_SM3_HMAC", keys.ring().current(Purpose.TOKENS).id)
        assert claims.keys() == {"iss", "sub", "sid", "jti", "iat", "exp"}
        assert UUID(claims["sub"].removeprefix("user:")) == world.admin.id
    claims = claims_of(pair["access_token"])
    assert claims["exp"] - claims["iat"] <= pair["expires_in"] == 900
    assert me(api, reissued(pair["access_token"])).json()["roles"] == ["admin"]


def test_forged_and_misused_tokens(api, pair):
    token, key, now = pair["access_token"], keys.ring().current(Purpose.TOKENS), int(time.time())
    header = {"kid": key.id, "typ": "at+jwt"}
    wrong = {
        "alg none": jwt.encode(claims_of(token), None, "none", header),
        "HS256 under the right key": jwt.encode(claims_of(token), key.secret, "HS256", header),
        "a refresh token": pair["refresh_token"],
        "another key": reissued(token, secret=keys.ring().current(Purpose.RECEIPTS).secret),
        "no signature": token.rpartition(".")[0] + ".",
        "unknown kid": reissued(token, {"kid": "00000000"}),
        "kid not text": reissued(token, {"kid": [key.id]}),
        "typ not text": reissued(token, {"typ": {}}),
        "another issuer": reissued(token, iss="other"),
        "expired": reissued(token, exp=now - 60),
        "endless": reissued(token, exp=None),
        "issued an hour ahead": reissued(token, iat=now + 3600),
        "nested header": f"{segment(b'[' * 5000)}.e30.e30",
        "blank": "",
        "not a token": "é.\0.c",
    }
    for name, forged in wrong.items():
        assert problem(me(api, forged)) == INVALID, name
    assert problem(refresh(api, token)) == INVALID


def test_a_clock_two_seconds_ahead_is_tolerated(api, pair):
    assert me(api, reissued(pair["access_token"], iat=int(time.time()) + 2)).status_code == 200


def test_tokens_outlive_a_change_of_key(api, pair, monkeypatch):
    old, new_key = keys.ring(), Key.generate(Purpose.TOKENS)
    ring = KeyRing(old.id, old.keys | {Purpose.TOKENS: [*old.keys[Purpose.TOKENS], new_key]})
    monkeypatch.setattr(keys, "ring", lambda: ring)
    renewed = refresh(api, pair["refresh_token"]).json()["access_token"]
    assert jwt.get_unverified_header(renewed)["kid"] == new_key.id
    assert me(api, pair["access_token"]).status_code == 200
    del ring.keys[Purpose.TOKENS][0]
    assert (me(api, pair["access_token"]).status_code, me(api, renewed).status_code) == (401, 200)


def test_a_refresh_token_used_twice_ends_its_login_and_no_other(api, pair):
    other, renewed = log_in(api, "admin").json(), refresh(api, pair["refresh_token"]).json()
    assert me(api, renewed["access_token"]).status_code == 200
    assert problem(refresh(api, pair["refresh_token"])) == INVALID
    assert problem(me(api, renewed["access_token"])) == INVALID
    assert problem(refresh(api, renewed["refresh_token"])) == INVALID
    assert me(api, other["access_token"]).status_code == 200
    assert logged("login.refresh_token_reused").count() == 1


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_reuse_is_noticed_at_once_too(world, api, pair):
    answers = at_once(*(partial(refresh, world.api(), pair["refresh_token"]) for _ in range(5)))
    winner, *losers = sorted(answers, key=lambda answer: answer.status_code)
    assert [problem(loser) for loser in losers] == [INVALID] * 4
    assert problem(me(api, winner.json()["access_token"])) == INVALID


def test_refreshing_never_prolongs_a_login(api, pair, monkeypatch):
    ends = timezone.now().replace(microsecond=0) + timedelta(minutes=5)
    TokenFamily.objects.update(expires_at=ends)
    tidying.send(None)
    renewed = refresh(api, pair["refresh_token"]).json()
    assert {claims_of(renewed[kind])["exp"] for kind in ("access_token", "refresh_token")} == {
        ends.timestamp()
    }
    set_clock(monkeypatch, ends + timedelta(seconds=1))
    tidying.send(None)
    assert not TokenFamily.objects.exists()


@pytest.mark.parametrize("by", ["access_token", "refresh_token", "logout"])
def test_revoking_ends_both_tokens(api, pair, by):
    if by == "logout":
        done = api.post("/api/v1/auth/logout", headers={"Authorization": f"bearer {pair['access_token']}"})
    else:
        done = api.post("/api/v1/auth/revoke", {"token": pair[by]})
    assert done.status_code == 204
    assert problem(me(api, pair["access_token"])) == problem(refresh(api, pair["refresh_token"])) == INVALID
    assert logged("login.revoked").get().actor_name == "admin"


def acts_for(pair):
    return actions.holder_of(pair["access_token"]).acting_for


def switch(api, pair, organization):
    sent = {"refresh_token": pair["refresh_token"], "organization": organization and organization.id}
    return api.post("/api/v1/auth/switch", sent)


def log_in_for(api, organization):
    return api.post(
        "/api/v1/auth/login", {"username": "person", "password": PASSWORD, "organization": organization.id}
    )


def test_a_token_says_which_organization_it_acts_for(world, api):
    user = world.person()
    first, second, anothers = world.organization(user), world.organization(user), world.partner().organization
    assert acts_for(log_in(api, "person").json()) is None
    assert problem(log_in_for(api, anothers)) == (403, "not_a_member")
    pair = refresh(api, log_in_for(api, first).json()["refresh_token"]).json()
    assert claims_of(pair["access_token"])["org"] == pair["organization"] == str(first.id)
    assert problem(switch(api, pair, anothers)) == (403, "not_a_member")
    switched = switch(api, pair, second).json()
    assert (acts_for(pair), acts_for(switched)) == (first, second)
    assert acts_for(switch(api, switched, None).json()) is None
    assert logged("login.switched").count() == 2
    assert problem(switch(api, pair, first)) == INVALID


def test_the_membership_is_checked_on_every_call(world, api):
    user = world.person()
    pair = log_in_for(api, world.organization(user)).json()
    user.memberships.all().delete()
    for refused in (me(api, pair["access_token"]), refresh(api, pair["refresh_token"])):
        assert problem(refused) == (401, "membership_ended")
    assert me(api, switch(api, pair, None).json()["access_token"]).status_code == 200
