import base64
import hashlib
import json
import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from django.utils import timezone

from accounts.identity_providers import paths, transport
from gateway import http_client
from tests.accounts.identity_providers.province import (
    CITIZEN,
    SECRET,
    Province,
    come_back,
    key,
    leave,
    place,
    set_up,
    through,
)
from tests.gateway.helpers import ID_NUMBER, NAME, logged, set_clock
from tests.world import fresh

WELCOME = "/identity/welcome"


def failure(response):
    assert place(response) == "/login"
    assert ID_NUMBER not in response.text
    return logged("identity.login_failed").last().detail["code"]


def test_the_code_is_redeemed_with_the_secret_and_the_verifier(world, province, provider):
    client = world.portal()
    asked = leave(client)
    assert NAME in come_back(client, asked).text
    token = province.asked["/token"]
    digest = hashlib.sha256(token.sent["code_verifier"].encode()).digest()
    assert asked["code_challenge"] == base64.urlsafe_b64encode(digest).decode().rstrip("=")
    assert asked["redirect_uri"] == token.sent["redirect_uri"] == provider.callback_url
    assert base64.b64decode(token.headers["Authorization"][6:]) == b"shuzha:s3cret%2Fof%2Bthe%20province"
    assert province.asked["/me"].headers["Authorization"] == "Bearer opaque"


def test_a_state_works_once_for_a_while_in_its_own_browser_and_for_its_own_provider(
    world, province, provider, monkeypatch
):
    set_up(world, "oauth2", province.url, slug="other")
    client = world.portal()
    first, second, third, fourth = (leave(client) for _ in range(4))
    refused = [
        come_back(world.portal(), first),
        come_back(client, {"state": ""}),
        come_back(client, second, "other"),
    ]
    assert "/token" not in province.asked
    assert place(come_back(client, first)) == WELCOME
    refused.append(come_back(client, first))
    with monkeypatch.context() as patch:
        set_clock(patch, timezone.now() + timedelta(minutes=11))
        refused += [come_back(client, third), client.get(WELCOME, follow=True)]
    client.force_login(world.person())
    refused.append(come_back(client, fourth))
    assert all("This login has expired" in response.text for response in refused)


def test_what_a_browser_brings_back_is_checked(world, province, provider):
    client = world.portal()
    for query, code in [
        ({"error": "Ring this number now"}, "provider_declined"),
        ({"code": ""}, "no_code"),
        ({"code": "a\r\nb"}, "no_code"),
        ({"iss": f"{province.url}/other"}, "wrong_issuer"),
    ]:
        response = come_back(client, leave(client), **query)
        assert (failure(response), "Ring this" in response.text) == (code, False)
    for asked in (leave(client), {"state": ""}):
        assert "The login was cancelled" in come_back(client, asked, error="access_denied").text
    assert not province.asked


@pytest.mark.parametrize(("style", "method"), [("form", "POST"), ("json", "POST"), ("query", "GET")])
def test_a_provider_with_names_and_envelopes_of_its_own(world, province, style, method):
    set_up(
        world,
        "oauth2",
        province.url,
        token_request=style,
        profile_request=style,
        renamed="client_id=appId, client_secret=appKey, code=ticket, access_token=token",
        token_field="data.accessToken",
        success_when="errcode=1000",
        subject_field="data.uid",
        name_field="data.corp.userName | data.user.xm",
        id_number_field="data.user.certs.0.no",
        verified_when="data.user.level=3,4",
    )
    user = {"xm": NAME, "certs": [{"no": ID_NUMBER.lower()}], "level": 3}
    profile = {"errcode": 1000, "data": json.dumps({"uid": 7, "user": user}, ensure_ascii=False)}
    province.answers["/token"] = {"errcode": "1000", "data": {"accessToken": "opaque"}}
    province.answers["/me"] = json.dumps(profile, ensure_ascii=False).encode("gbk")
    client = world.portal()
    assert through(client).context["vouched"].id_number == ID_NUMBER
    token, me = province.asked["/token"], province.asked["/me"]
    assert (token.method, token.sent["appKey"], token.sent["ticket"]) == (method, SECRET, "ST-1")
    assert (me.method, me.sent) == (method, {"appId": "shuzha", "token": "opaque"})
    for answer, code in [
        (profile | {"errcode": 0}, "provider_declined"),
        ({"data": profile["data"]}, "provider_declined"),
        (profile | {"data": {"uid": 7, "user": user | {"level": 1}}}, "real_name_unverified"),
    ]:
        province.answers["/me"] = answer
        assert failure(through(client)) == code


def test_odd_answers_log_nobody_in(world, province, provider):
    client, sound = world.portal(), dict(province.answers)
    for path, answer, code in [
        ("/token", {"error": "invalid_grant", "access_token": "opaque"}, "provider_declined"),
        ("/token", "error=bad_verification_code", "provider_declined"),
        ("/token", {"access_token": "a\r\nX: y"}, "no_access_token"),
        ("/token", (302, ""), "answer_unreadable"),
        ("/me", CITIZEN | {"success": False, "msg": f"{ID_NUMBER} 已注销"}, "provider_declined"),
        ("/me", CITIZEN | {"errcode": 40001}, "provider_declined"),
        ("/me", CITIZEN | {"error": {"message": "no"}}, "provider_declined"),
        ("/me", (401, CITIZEN), "provider_declined"),
        ("/me", "<html>维护中</html>", "answer_unreadable"),
        ("/me", b"\xff\xff", "answer_unreadable"),
        ("/me", "[" * 100_000, "answer_unreadable"),
        ("/me", CITIZEN | {"photo": "x" * 300_000}, "answer_too_large"),
        ("/me", CITIZEN | {"sub": None}, "field_missing"),
        ("/me", CITIZEN | {"sub": ["1", "2"]}, "field_missing"),
        ("/me", CITIZEN | {"name": "a\0b"}, "field_missing"),
        ("/me", CITIZEN | {"name": "\ud800", "\udc00": 1}, "field_missing"),
        ("/me", CITIZEN | {"idcard": "110105********002X"}, "field_invalid"),
        ("/me", CITIZEN | {"type": "corp"}, "field_missing"),
    ]:
        province.answers = sound | {path: answer}
        assert failure(through(client)) == code, answer
        assert ID_NUMBER not in str(fresh(provider).last_problem)
    assert "/elsewhere" not in province.asked
    shown = world.portal(world.admin).get(f"/identity/providers/{provider.id}").text
    assert "Its answer had the fields: sub, name, idcard, mobile, type" in shown
    province.answers = sound | {"/token": "access_token=opaque&expires_in=60"}
    assert place(through(client)) == WELCOME


def test_the_details_may_come_with_the_token(world, province):
    set_up(world, "oauth2", province.url, profile_url="")
    province.answers["/token"] = CITIZEN | {"errcode": 0, "mobile": "139****1234"}
    vouched = through(world.portal()).context["vouched"]
    assert (vouched.name, vouched.phone) == (NAME, "")


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_an_answer_that_drips_is_cut_off(world, province, provider, monkeypatch, start):
    def drip(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(b" ")
            time.sleep(0.02)

    monkeypatch.setattr(http_client, "TIMEOUT_SECONDS", 0.2)
    province.answers["/token"] = drip
    assert failure(through(world.portal())) == "provider_timeout"


def test_a_provider_that_hangs_up(world, province, provider):
    province.answers["/token"] = lambda handler: None
    assert failure(through(world.portal())) == "provider_unreachable"


def test_tls_needs_a_trusted_certificate(tmp_path, monkeypatch):
    name, now = x509.Name.from_rfc4514_string("CN=localhost"), datetime.now(UTC)
    unsigned = x509.CertificateBuilder(
        name, name, key("own").public_key(), 1, now - timedelta(1), now + timedelta(1)
    ).add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem, file = serialization.Encoding.PEM, tmp_path / "localhost.pem"
    private = key("own").private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(unsigned.sign(key("own"), hashes.SHA256()).public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    with Province() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.start()
        with pytest.raises(transport.ProviderFault, match="not trusted"):
            transport.call(f"https://localhost:{server.server_port}/me", {})
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        assert transport.call(f"https://localhost:{server.server_port}/me", {})[0] == 200
        with pytest.raises(transport.ProviderFault, match="not trusted"):
            transport.call(f"https://127.0.0.1:{server.server_port}/me", {})
        server.shutdown()


def test_every_part_of_an_id_token_is_checked(world, province):
    set_up(world, "oidc", province.url)
    client = world.portal()

    def with_token(**changes):
        asked = leave(client)
        province.sign(asked, **changes)
        return come_back(client, asked)

    assert place(with_token()) == place(with_token(aud=["shuzha", "other"], azp="shuzha")) == WELCOME
    for changes, check in [
        ({"signer": key("another")}, "InvalidSignature"),
        ({"algorithm": "none"}, "alg"),
        ({"algorithm": "HS256", "signer": SECRET * 2}, "alg"),
        ({"iss": f"{province.url}/other"}, "InvalidIssuer"),
        ({"aud": "other"}, "InvalidAudience"),
        ({"aud": ["shuzha", "other"]}, "azp"),
        ({"azp": "other"}, "azp"),
        ({"exp": int(time.time()) - 600}, "ExpiredSignature"),
        ({"exp": None}, "MissingRequiredClaim"),
        ({"nonce": "another"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"sub": "1002"}, "sub"),
    ]:
        response = with_token(**changes)
        assert (failure(response), f"({check})" in response.text) == ("id_token_invalid", True), changes
    for token in (None, 7, "a.b.c"):
        province.answers["/token"] = {"access_token": "opaque", "id_token": token}
        assert failure(through(client)) == "id_token_invalid"


def test_discovery_is_checked_and_can_be_done_without(world, province):
    set_up(world, "oidc", province.url)
    client, path = world.portal(), "/.well-known/openid-configuration"
    sound = province.answers[path]
    for changes, code in [
        ({"issuer": f"{province.url}/other"}, "wrong_issuer"),
        ({"authorization_endpoint": "javascript:alert(1)"}, "discovery_invalid"),
        ({"jwks_uri": None}, "discovery_invalid"),
    ]:
        province.answers[path] = sound | changes
        assert failure(client.get("/identity/login/province", follow=True)) == code
    urls = {f"{name}_url": f"{province.url}/{name}" for name in ("login", "token", "keys")}
    set_up(world, "oidc", province.url, **urls)
    asked = leave(client)
    province.sign(asked, **CITIZEN)
    assert place(come_back(client, asked)) == WELCOME
    assert "/me" not in province.asked


def cas(inside, outcome="authenticationSuccess"):
    return f'<c:serviceResponse xmlns:c="http://www.yale.edu/tp/cas"><c:{outcome}>{inside}</c:{outcome}></c:serviceResponse>'


def test_cas_answers(world, province):
    set_up(world, "cas", province.url)
    client, path = world.portal(), "/p3/serviceValidate"
    user, details = "<c:user>1001</c:user>", f"<c:name>{NAME}</c:name><c:idcard>{ID_NUMBER}</c:idcard>"
    for answer in [
        cas(f"{user}<c:attributes>{details}<c:user>1002</c:user></c:attributes>"),
        cas(
            f'{user}<c:attribute name="name" value="{NAME}"/><c:attribute name="idcard" value="{ID_NUMBER}"/>'
        ),
        f'\n<?xml version="1.0" encoding="GBK"?>{cas(user + details)}'.encode("gbk"),
    ]:
        province.answers[path], asked = answer, leave(client)
        vouched = come_back(client, asked).context["vouched"]
        assert (vouched.subject, vouched.name) == ("1001", NAME)
        assert province.asked[path].sent == {"service": asked["service"], "ticket": "ST-1"}
    for answer, code in [
        (cas(f"{ID_NUMBER} is unknown", "authenticationFailure"), "provider_declined"),
        (cas(f"{user}{details}<c:proxies><c:proxy>x</c:proxy></c:proxies>"), "provider_declined"),
        (cas(f"{user}<c:user>1002</c:user>{details}"), "field_missing"),
        (cas(user + details, "proxySuccess"), "answer_unreadable"),
        ('<!DOCTYPE r [<!ENTITY e "1001">]>' + cas(f"<c:user>&e;</c:user>{details}"), "answer_unreadable"),
        (cas("<a>" * 5000 + "</a>" * 5000), "answer_unreadable"),
        ((500, cas(user + details)), "answer_unreadable"),
        ("yes\n1001", "answer_unreadable"),
    ]:
        province.answers[path] = answer
        assert failure(through(client)) == code, answer


def test_a_path_reads_one_exact_value():
    answer = {"urn:gov.cn": {"no": 110105194912310020}, "one": ["a"], "rounded": 1.1e17, "yes": True, "": "x"}
    found = [paths.read(answer, path) for path in ("urn:gov.cn.no", "one", "rounded", "absent.a | yes", "")]
    assert found == ["110105194912310020", "a", "", "true", ""]
