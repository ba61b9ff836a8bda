import pytest
from django.core.management import call_command
from django.http import HttpResponse
from django.test import Client
from django.urls import include, path
from rest_framework.response import Response

from gateway import keys
from gateway.installation.models import Installation
from gateway.web.access import ANYONE, admit
from gateway.web.api import Endpoint
from tests.gateway.helpers import problem
from tests.world import PASSWORD

pytestmark = pytest.mark.django_db
CREDENTIALS = {"username": "admin", "password": PASSWORD}
ELSEWHERE = [
    "https://elsewhere.example/",
    "//elsewhere.example",
    "///elsewhere.example",
    "/\\elsewhere.example",
    "/\t/elsewhere.example",
    "javascript:alert(1)",
    "//[",
]


class Unmarked(Endpoint):
    def get(self, request):
        return Response()


def crash(request):
    raise RuntimeError("inner workings")


class Urls:
    urlpatterns = (
        path("unmarked", lambda request: HttpResponse()),
        path("api/unmarked", Unmarked.as_view()),
        path("crash", admit(ANYONE)(crash)),
        path("", include("gateway.urls")),
    )
    handler500 = "gateway.web.failures.server_error"


def test_a_view_that_names_nobody_admits_nobody(world, settings):
    settings.ROOT_URLCONF = Urls
    assert world.portal(world.admin).get("/unmarked").status_code == 403
    assert problem(world.api(world.admin).get("/api/unmarked")) == (403, "forbidden")


def test_a_crash_shows_nothing_of_itself(settings):
    settings.ROOT_URLCONF = Urls
    page = Client(raise_request_exception=False).get("/crash", HTTP_ACCEPT_LANGUAGE="en")
    assert page.status_code == 500
    assert "on our side" in page.text
    assert "inner workings" not in page.text


def test_redirects_stay_on_the_gateway(world):
    client = world.portal()
    for wanted, reached in [("/users?q=a", "/users?q=a"), *((address, "/") for address in ELSEWHERE)]:
        assert client.post("/login", CREDENTIALS, query_params={"next": wanted}).url == reached
        assert client.post("/language", {"language": "en", "next": wanted}).url == reached


def test_the_portal_is_chinese_until_english_is_chosen(client):
    assert '<html lang="zh-hans">' in client.get("/login").text
    client.post("/language", {"language": "en"})
    assert '<html lang="en">' in client.get("/login").text


@pytest.mark.parametrize("url", ["/login", "/", "/nothing", "/developers", "/api/v1/me"])
def test_security_headers(client, url):
    response = client.get(url)
    assert response["X-Content-Type-Options"] == "nosniff"
    assert response["X-Frame-Options"] == "DENY"
    assert response["Referrer-Policy"] == "same-origin"
    assert response["Cache-Control"] == "no-store"
    assert "default-src 'self'" in response["Content-Security-Policy"]
    assert "unsafe" not in response["Content-Security-Policy"]


def test_forms_need_their_token_and_scripts_cannot_read_the_session(world):
    client = Client(enforce_csrf_checks=True)
    assert client.post("/login", CREDENTIALS).status_code == 403
    sent = CREDENTIALS | {"csrfmiddlewaretoken": client.get("/login").cookies["csrftoken"].value}
    assert client.post("/login", sent, HTTP_ORIGIN="https://elsewhere.example").status_code == 403
    cookie = client.post("/login", sent).cookies["sessionid"]
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Lax")


def test_a_session_does_not_open_the_api(world):
    assert problem(world.portal(world.admin).get("/api/v1/me")) == (401, "not_authenticated")


def test_health_needs_the_keys_that_belong_to_the_database(client, settings, monkeypatch, tmp_path):
    Installation.objects.create(id=1, key_ring_id="other", is_demo=False)
    assert client.get("/healthz").status_code == 503
    Installation.objects.update(key_ring_id=keys.ring().id)
    assert client.get("/healthz").json() == {"status": "ok"}
    settings.KEY_FILE = tmp_path / "missing"
    monkeypatch.setattr(keys, "ring", keys.held)
    assert client.get("/healthz").status_code == 503


def test_openapi_is_valid_without_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "openapi.yaml")


def test_openapi_describes_refusals_and_its_browser_is_local(client):
    paths = client.get("/api/v1/schema").json()["paths"]
    assert paths["/api/v1/lookups"]["post"]["security"] == [{"bearer": []}]
    assert all("4XX" in call["responses"] for calls in paths.values() for call in calls.values())
    assert "//" not in client.get("/developers").text


def test_migrations_match_the_models():
    call_command("makemigrations", "--check", "--dry-run")
