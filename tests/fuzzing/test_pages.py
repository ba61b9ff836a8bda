"""What must hold on every page of the portal and of every form on it, as each is found in Chinese."""

import re
from collections import deque
from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.middleware.csrf import CSRF_SECRET_LENGTH
from django.urls import resolve
from django.utils.crypto import get_random_string
from lxml import html

from accounts.people.models import User
from gateway.web import resubmission
from tests.fuzzing.browsing import Form, Page, Portal, likeliest_first, submit
from tests.fuzzing.stage import undone
from tests.gateway.test_every_url import TABLE

pytestmark = [pytest.mark.django_db, pytest.mark.slow]
WRITE = re.compile(r'\s*(?:WITH \w+ AS \()?(?:INSERT(?: OR IGNORE)? INTO|UPDATE|DELETE FROM) "?(\w+)')
BOOKKEEPING = {"web_storedresponse", "web_counter", "people_portalsession", "people_loginfailures"}
# Any visit to a population's page may bring this up to date.
CACHING = 'UPDATE "catalog_version" SET "overlaps" = %s WHERE'


class Tour:
    """Visits each page as the two likeliest of those who may, and keeps it with the forms that it has."""

    def __init__(self, stage):
        self.portal, self.pages, self.forms = Portal(stage), [], {}
        for client in self.portal.clients.values():
            client.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh-CN"
        unshown, self.bodies = [], {}
        for address, (methods, body) in TABLE.items():
            url, sent = stage.filled([address, body])
            if address.startswith("/api/"):
                continue
            self.bodies[resolve(urlsplit(url).path).route] = sent
            for caller in likeliest_first(methods["get"] or ())[:2]:
                self.note(caller, self.portal.send(caller, Form("get", url), {})[0])
            unshown += [
                (caller, Form("post", url, sent)) for caller in likeliest_first(methods["post"] or ())[:1]
            ]
        # Some are drawn only in a state that nothing here is in.
        shown = {key[1] for key in self.forms}
        self.forms |= {key: found for found in unshown if (key := Portal.key(found[1]))[1] not in shown}

    def note(self, caller, answer):
        """Returns the forms that are new."""
        if answer.status_code != 200 or not (text := Portal.text(answer)):
            return []
        address = answer.request["PATH_INFO"]
        self.pages.append(SimpleNamespace(route=resolve(address).route, tree=html.fromstring(text)))
        posts = (form for form in Page(address, text).forms if form.method == "post")
        new = {key: (caller, form) for form in posts if (key := Portal.key(form)) and key not in self.forms}
        self.forms |= new
        return list(new.values())

    def get_through(self, caller, form):
        """Fills in more of the form each time, until it is accepted."""
        fitting = {
            name: value for name, value in self.bodies[Portal.key(form)[1]].items() if name in form.blanks
        }
        typed = {name: value for name, value in form.values.items() if value}
        tries = []
        for values in (form.values, form.values | fitting, form.blanks | typed | fitting):
            if values not in [each for each, _ in tries]:
                tries.append((values, sendings := self.send_twice(caller, replace(form, values=values))))
                if sendings[0].changed:
                    return sendings
        return tries[0][1]

    def send_twice(self, caller, form):
        """Both answers, each with the tables that it changed."""
        client, sendings = self.portal.clients[caller], []
        cookies, token = (
            deepcopy(client.cookies),
            {resubmission.CSRF_FIELD: get_random_string(CSRF_SECRET_LENGTH)},
        )

        saved = {}

        def watch(execute, sql, *rest):
            result = execute(sql, *rest)
            # What a refusal takes back was not changed.
            if sql.startswith("SAVEPOINT"):
                saved[sql.split()[-1]] = set(sendings[-1].changed)
            elif sql.startswith("ROLLBACK TO"):
                sendings[-1].changed = saved[sql.split()[-1]]
            elif (write := WRITE.match(sql)) and write[1] not in BOOKKEEPING and not sql.startswith(CACHING):
                sendings[-1].changed.add(write[1])
            return result

        with undone(), connection.execute_wrapper(watch):
            for _ in range(2):
                # A double click sends both before either is answered.
                client.cookies = deepcopy(cookies)
                sendings.append(SimpleNamespace(changed=set()))
                sendings[-1].answer = submit(client, form, self.portal.filled(form.values) | token)
        client.cookies = cookies
        return sendings


@pytest.fixture(scope="module")
def tour(stage, django_db_blocker):
    with django_db_blocker.unblock():
        tour = Tour(stage)
        tour.sent, waiting = {}, deque(tour.forms.values())
        while waiting:
            caller, form = waiting.popleft()
            tour.sent[Portal.key(form)] = first, _ = tour.get_through(caller, form)
            # The next step of a form that has several.
            waiting += tour.note(caller, first.answer)
        return tour


def test_every_form_is_sent_twice_and_acts_once(tour):
    posted_to = {
        resolve(urlsplit(tour.portal.stage.filled(address)).path).route
        for address, (methods, _) in TABLE.items()
        if methods["post"] and not address.startswith("/api/")
    }
    assert posted_to - {key[1] for key in tour.sent} == set()
    faults = []
    for (_, route, button, *_), (first, second) in tour.sent.items():
        was, now = first.answer, second.answer
        if (was.status_code, was.get("Location")) != (now.status_code, now.get("Location")):
            faults.append(f"{route} {button}: {was.status_code}, then {now.status_code}")
        # A refusal or a download is logged each time.
        if was.status_code < 400 and second.changed and not was.streaming:
            faults.append(f"{route} {button}: changed {second.changed} again")
        # Or reloading its answer, later on, would act again.
        if was.status_code == 200 and (acts := {name for name in first.changed if "audit" not in name}):
            faults.append(f"{route} {button}: changed {acts} and did not redirect")
    assert not faults, "\n".join(faults)
    assert sum(bool(first.changed) for first, _ in tour.sent.values()) > len(tour.sent) / 2


def test_without_the_guard_a_second_sending_would_be_noticed(tour, monkeypatch):
    monkeypatch.setattr(resubmission, "_claim", lambda *_: None)
    found = next(found for key, found in tour.forms.items() if key[1] == "partners/new")
    assert "partners_partner" in tour.get_through(*found)[1].changed


def found_on_pages(tour, find):
    return "\n".join(sorted({f"/{page.route}: {found}" for page in tour.pages for found in find(page.tree)}))


def test_no_field_that_is_folded_away_is_required(tour):
    def find(tree):
        # A form that lies wholly inside the fold is sent only once that is open.
        return tree.xpath("//form[not(@novalidate)]//details[not(@open)]//*[@required]/@name")

    assert not (found := found_on_pages(tour, find)), found


def test_enter_presses_no_destructive_button_in_passing(tour):
    def find(tree):
        for form in tree.xpath("//form[.//input[not(@type='hidden')]]"):
            first, *others = form.xpath(".//button[not(@type='button')]") or [None]
            if others and "danger" in first.classes and not all("danger" in b.classes for b in others):
                yield first.text_content()

    assert not (found := found_on_pages(tour, find)), found


def test_a_button_that_destroys_asks_first(tour):
    destroys = re.compile("删除|移除|撤销|撤回|吊销|放弃|作废|停用|回滚|终止|销毁|注销|丢弃")

    def find(tree):
        for button in tree.xpath("//main//form[@method='post']//button[not(@data-confirm)]"):
            if destroys.search(name := button.text_content().strip()) and "danger" not in button.classes:
                yield name

    assert not (found := found_on_pages(tour, find)), found


def test_no_page_shows_an_internal_name(tour):
    """What a program or a command needs goes in `code`."""
    internal = re.compile(r"\b[a-z]+(?:_[a-z0-9]+)+\b|\b[a-z_]+=\S+|\b(?:True|False|None)\b", re.ASCII)
    usernames = set(User.objects.values_list("username", flat=True))

    def find(tree):
        literal = " or ".join(f"ancestor::{tag}" for tag in ("code", "pre", "textarea", "script"))
        for text in tree.xpath(f"//main//text()[not({literal})]"):
            yield from set(internal.findall(text)) - usernames

    assert not (found := found_on_pages(tour, find)), found
