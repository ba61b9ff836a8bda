"""A form sent twice, in the cases that a tour of the forms does not meet."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.db.models import F
from django.middleware.csrf import CSRF_SECRET_LENGTH
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import get_random_string

from accounts.partner_admin import actions as partners
from gateway.web.models import StoredResponse
from gateway.web.resubmission import CSRF_FIELD
from release.oversight.webhooks.models import Webhook
from tests.fuzzing.browsing import Form, submit
from tests.world import PASSWORD, ROWS, run_jobs


def drawn(address, **values):
    """One filling-in of one form, to send from any browser."""
    values |= {CSRF_FIELD: get_random_string(CSRF_SECRET_LENGTH)}
    return lambda client, **changed: submit(client, Form("post", address), values | changed)


def twin(client):
    """The same browser, before it has taken the next answer's cookies."""
    other = Client(headers={"Accept-Language": "en"})
    other.cookies = deepcopy(client.cookies)
    return other


def later(**period):
    StoredResponse.objects.update(expires_at=F("expires_at") - timedelta(**period))


@pytest.fixture
def owner(world):
    user = world.person("owner")
    user.system, _ = partners.create(actor=user, organization=world.organization(user), name="自有系统")
    return user


def webhook_form(owner):
    return drawn("/webhooks/new", partner=str(owner.system.id), url="https://oa.example/events")


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_sendings_at_the_same_instant_act_once(world, owner):
    def send(client):
        try:
            return form(client)["Location"]
        finally:
            connections.close_all()

    form, client = webhook_form(owner), world.portal(owner)
    with ThreadPoolExecutor(4) as pool:
        (place,) = set(pool.map(send, [twin(client) for _ in range(4)]))
    assert Webhook.objects.get().secret in client.get(place).text


def test_a_login_code_sent_twice_logs_in(world, owner):
    world.enrol(owner)
    client = world.portal()
    client.post("/login", {"username": "owner", "password": PASSWORD})
    form, second, too_late = drawn("/login/code", **world.otp(owner)), twin(client), twin(client)
    assert form(client)["Location"] == form(second)["Location"] == "/"
    assert second.get("/account").status_code == 200
    # It is no second way in.
    later(seconds=20)
    form(too_late)
    assert too_late.get("/account").status_code == 302


def test_another_browser_does_not_get_the_answer(world, owner):
    form = webhook_form(owner)
    place = form(world.portal(owner))["Location"]
    assert form(world.portal())["Location"].startswith("/login")
    assert world.portal(owner).get(place).status_code == 404


def test_a_secret_is_gone_after_a_quarter_of_an_hour(world, owner):
    client = world.portal(owner)
    place = webhook_form(owner)(client)["Location"]
    later(minutes=14)
    assert "no-store" in client.get(place)["Cache-Control"]
    assert Webhook.objects.get().secret in client.get(place).text
    later(minutes=2)
    assert client.get(place).status_code == 404


def test_a_form_that_was_corrected_is_acted_on(world, owner):
    form, client = webhook_form(owner), world.portal(owner)
    assert form(client, url="nowhere").status_code == 200
    assert form(client).status_code == 302
    assert Webhook.objects.count() == 1


def test_a_file_sent_twice_is_taken_once_and_a_changed_one_again(world):
    dataset, client, token = (
        world.dataset(),
        world.portal(world.steward),
        get_random_string(CSRF_SECRET_LENGTH),
    )

    def upload(rows):
        file = SimpleUploadedFile("a.csv", rows.encode())
        return client.post("/datasets/people/upload", {"file": file, CSRF_FIELD: token})["Location"]

    assert upload(ROWS) == upload(ROWS)
    assert dataset.versions.count() == 2
    run_jobs()
    upload(ROWS.replace("25", "26"))
    assert dataset.versions.count() == 3


def strict():
    return Client(enforce_csrf_checks=True, headers={"Accept-Language": "en"})


def filled_in(client, page, address, **values):
    values[CSRF_FIELD] = str(client.get(page).context["csrf_token"])
    return lambda sender: submit(sender, Form("post", address), values)


def test_cookies_are_not_handed_to_a_browser_that_never_had_the_form(world, owner):
    """A form sent from another site comes with no cookie. It must not log its sender in, or out."""
    client = strict()
    for form in (
        lambda: filled_in(client, "/login", "/login", username="owner", password=PASSWORD),
        lambda: filled_in(client, "/account", "/logout"),
    ):
        send, before = form(), twin(client)
        place = send(client)["Location"]
        assert send(before)["Location"] == send(client)["Location"] == place
        refused = send(strict())
        assert "sessionid" not in refused.cookies
        assert refused.get("Location") != place


def test_a_stranger_leaves_nothing_that_lasts(world):
    assert drawn("/webhooks/new")(strict())["Location"].startswith("/login")
    assert not StoredResponse.objects.exists()
    client = strict()
    assert filled_in(client, "/login", reverse("language"), language="en")(client).status_code == 302
    assert StoredResponse.objects.get().expires_at < timezone.now() + timedelta(minutes=1)
