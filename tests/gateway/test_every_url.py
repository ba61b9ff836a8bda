"""Who gets through to each URL. A new URL fails this test until it has a line in `tests/gateway/urls`."""

from copy import deepcopy
from datetime import timedelta
from importlib import import_module
from urllib.parse import urlsplit

import pytest
from django.db import transaction
from django.http import HttpResponse
from django.urls import URLResolver, get_resolver, resolve
from django.utils import timezone

from accounts.administration import staff
from accounts.approvals.models import Approval
from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner
from gateway import keys
from gateway.installation.models import Installation
from gateway.web import failures, navigation
from release.data.registries.models import Credential
from tests.gateway.helpers import REGISTRY
from tests.gateway.urls import core
from tests.gateway.urls.callers import (
    ANYONE,
    COUNT,
    QUESTION,
    SELECT,
    STEWARDS,
    USERS,
    VERIFIED,
)
from tests.units import seat
from tests.world import COMMISSIONER

pytestmark = pytest.mark.slow
# Names in braces in an address are those of `real_objects`, to which each area adds its own.
AREAS = [
    import_module(f"tests.gateway.urls.{name}")
    for name in (
        "grants",
        "listings",
        "exact",
        "partners",
        "organizations",
        "approvals",
        "people",
        "entrance",
        "identity",
        "archives",
        "regressions",
        "sources",
        "deliveries",
        "pushes",
        "subjects",
        "surveys",
        "bulletins",
        "federation",
        "oversight",
    )
]
TABLE = core.TABLE | {address: line for area in AREAS for address, line in area.TABLE.items()}


def routes(patterns, prefix=""):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def real_objects(world, users, partner):
    owner = users["owner"]
    Installation.objects.create(id=1, key_ring_id=keys.ring().id, is_demo=False)
    organization, dataset = world.organization(owner), world.dataset()
    seat(users["colleague"], organization)
    system, _ = partners.create(actor=owner, organization=organization, name="自有系统")
    change = world.registry(REGISTRY)
    world.lookup_grant(partner)
    newcomer, _ = staff.create_staff(actor=world.admin, username="newcomer", name="示例乙", role="steward")
    objects = {
        "owner": owner,
        "organization": organization,
        "colleague": users["colleague"],
        "other_admin": users["other_admin"],
        "other_organization": world.organization(users["other_admin"]),
        "system": system,
        "identity_check": Approval.objects.get(target_id=world.person("applicant", verified=False).id),
        "role_check": Approval.objects.get(beneficiary_id=newcomer.actor_id),
        "version": dataset.current,
        "grant": world.dataset_grant(owner, dataset, "5"),
        "application": world.lookup_grant(system, approved=False),
        "published": world.publication(dataset, by=owner, epsilon="1"),
        "in_review": world.publication(dataset, by=owner, epsilon="1.1", until="review"),
        "submitted": world.publication(dataset, by=owner, epsilon="1.2", until="submitted"),
        "series": world.series(dataset, by=owner),
        "proposed_series": world.series(dataset, by=owner, approved=False),
        "draft": world.draft(),
        "change": change,
        "record": Credential.objects.get(),
    }
    for area in AREAS:
        objects |= area.objects(world, objects | {"dataset": dataset, "partner": partner})
    return {name: item.pk for name, item in objects.items()} | {
        "registry": COMMISSIONER,
        "inquiry": world.api(owner).post("/api/v1/datasets/people/queries", COUNT).json()["id"],
        "statement": world.api(owner).post("/api/v1/sql", SELECT).json()["id"],
        "receipt": world.api(partner).post("/api/v1/lookups", QUESTION).json()["receipt"],
        "soon": timezone.localdate() + timedelta(days=30),
    }


def visit(client, method, url, body):
    """Leaves no trace, so that every caller meets the same state."""
    cookies = deepcopy(client.cookies)
    client.raise_request_exception = False
    undone = transaction.atomic()
    undone._from_testcase = True  # Like the test's own, it does not count against a durable block.
    with undone:
        response = client.post(url, body) if method == "post" else client.get(url)
        transaction.set_rollback(True)
    client.cookies = cookies
    return response


def got_through(response):
    sent_to = urlsplit(response.get("Location", ""))
    asked_to_log_in = sent_to.path == "/login" and sent_to.query
    return not asked_to_log_in and response.status_code not in (401, 403, 404, 405)


def test_every_url_as_every_caller(world, monkeypatch):
    users = {role: getattr(world, role) for role in ("admin", "security", "auditor", "steward", "approver")}
    users |= {name: world.person(name, verified=name in VERIFIED) for name in USERS - STEWARDS - users.keys()}
    users |= {"other_steward": world.staff("other_steward", "steward"), "anonymous": None}
    partner = world.partner()
    names = real_objects(world, users, partner)
    listed = {resolve(address.format(**names)).route for address in TABLE}
    assert listed == set(routes(get_resolver().url_patterns)), "Give each URL a line in `tests/gateway/urls`."

    # A partner has only its token, and tries that on the portal too.
    api = {name: world.api(user) for name, user in users.items()} | {"partner": world.api(partner)}
    portal = {name: world.portal(user) for name, user in users.items()} | {"partner": api["partner"]}
    assert api.keys() == ANYONE
    api["pusher"] = portal["pusher"] = world.api(Partner.objects.get(id=names["pusher"]))
    assert all(client.get("/").status_code < 500 for client in portal.values())
    # The menu and the page around a refusal are always the same, and a third of the walk's time.
    monkeypatch.setattr(failures, "render", lambda *_, status: HttpResponse(status=status))
    monkeypatch.setattr(navigation, "MENU", [])
    faults = []
    for address, (methods, body) in TABLE.items():
        url, clients = address.format(**names), api if address.startswith("/api/") else portal
        sent = {
            key: value.format(**names) if isinstance(value, str) else value for key, value in body.items()
        }
        for method, admitted in methods.items():
            endpoint = getattr(resolve(url).func, "cls", None)
            if endpoint and not hasattr(endpoint, method):
                faults += [f"{method} {address} does not exist"] if admitted else []
                continue
            for caller, client in clients.items():
                response = visit(client, method, url, sent)
                is_admitted = caller in (admitted or ())
                if caller == "pusher" and "anonymous" in (admitted or ()):
                    is_admitted = got_through(response)
                if response.status_code >= 500 or got_through(response) != is_admitted:
                    faults.append(f"{method} {address} as {caller}: {response.status_code}")
    assert not faults, "\n".join(faults)
