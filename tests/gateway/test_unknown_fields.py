"""Nothing sent to the API is ignored."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import get_resolver

from gateway.web.api import Endpoint
from tests.gateway.helpers import REGISTRY
from tests.gateway.urls.callers import QUESTION
from tests.world import ROWS, fresh, run_jobs


def wrong_fields(response):
    assert (response.status_code, response.json()["code"]) == (400, "invalid")
    return [error["field"] for error in response.json()["errors"]]


def test_only_oauth_turns_the_check_off():
    def below(parent):
        for child in parent.__subclasses__():
            yield child
            yield from below(child)

    assert get_resolver().url_patterns
    own = {each.__name__ for each in below(Endpoint) if "check_sent" in vars(each)}
    assert own == {"ClientEndpoint"}


@pytest.mark.parametrize("name", ["as_off", "phone"])
def test_a_field_inside_another(world, name):
    world.registry(REGISTRY)
    world.lookup_grant(partner := world.partner())
    sent = QUESTION | {"subject": QUESTION["subject"] | {name: "2020-01-01"}}
    assert wrong_fields(world.api(partner).post("/api/v1/lookups", sent)) == [f"subject.{name}"]


def test_a_field_beside_a_file_changes_nothing(world):
    dataset, files = (
        world.dataset(),
        {name: SimpleUploadedFile("a", ROWS.encode()) for name in ("file", "schema")},
    )
    response = world.api(world.steward).post("/api/v1/datasets/people/versions", files, format="multipart")
    run_jobs()
    assert wrong_fields(response) == ["schema"]
    assert "file" in response.json()["detail"]
    assert fresh(dataset).current_id == dataset.current_id


def test_a_query_string(world):
    api = world.api(world.steward)
    assert wrong_fields(api.get("/api/v1/datasets?pagesize=5")) == ["pagesize"]
    assert wrong_fields(api.get("/api/v1/datasets?page=1&page=2")) == ["page"]
    assert api.get("/api/v1/datasets?page=1&page_size=5").status_code == 200


def test_a_field_that_only_answers_have(world):
    sent = {"slug": "example", "title": "示例", "subject_kind": "person", "updated_at": "2020-01-01"}
    assert "updated_at" in wrong_fields(world.api(world.steward).post("/api/v1/registries", sent))


def test_a_name_given_twice(world):
    body = '{"username": "a", "password": "b", "username": "c"}'
    response = world.api().post("/api/v1/auth/login", body, content_type="application/json")
    assert response.json()["code"] == "parse_error"
    assert '"username" more than once' in response.json()["detail"]


def test_oauth_ignores_what_it_does_not_know(world):
    partner = world.partner()
    sent = {"client_id": partner.client_id, "client_secret": world.secrets[partner.name], "audience": "x"}
    assert (
        world.api().post("/api/v1/oauth/token", sent | {"grant_type": "client_credentials"}).status_code
        == 200
    )
