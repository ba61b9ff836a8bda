import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.partner_admin import actions as partners
from accounts.sso import registering
from accounts.sso.models import Registration
from gateway.errors import Forbidden
from tests.accounts.sso.office import CALLBACK, TERMS, System
from tests.gateway.helpers import decide, problem, wrong_fields

MOVED = "https://moved.example/callback"


def test_nothing_works_until_a_second_person_confirms_it(world, person):
    partner, portal = world.partner(), world.portal(person)
    typed = TERMS | {"redirect_uris": f"{CALLBACK}\r\n\r\n {CALLBACK}", "request_types": "项目申报"}
    assert (
        world.portal(world.admin).post(f"/partners/{partner.id}/registration/new", typed).status_code == 302
    )
    proposed = Registration.objects.get()
    assert proposed.redirect_uris == [CALLBACK]
    assert partner.name not in portal.get("/systems").text
    assert decide(world, world.admin, proposed).status_code in (403, 404)
    assert decide(world, world.security, proposed).status_code == 200
    assert f'href="{TERMS["home_url"]}"' in portal.get("/systems").text
    (listed,) = world.api(person).get("/api/v1/systems").json()["results"]
    assert (listed["name"], listed["allowed_at"]) == (partner.name, None)
    partners.set_active(actor=world.admin, partner=partner, active=False)
    assert partner.name not in portal.get("/systems").text


def test_a_change_waits_while_what_was_confirmed_goes_on(world, system, person):
    admin, portal = world.api(world.admin), world.portal(person)
    url = f"/api/v1/partners/{system.partner.client_id}/registrations"

    def propose():
        return Registration.objects.get(id=admin.post(url, TERMS | {"redirect_uris": [MOVED]}).json()["id"])

    def works():
        return [portal.get(system.link(redirect_uri=uri)).status_code != 400 for uri in (CALLBACK, MOVED)]

    tokens, replaced, refused = system.sign_in(person), propose(), propose()
    assert problem(decide(world, world.security, replaced)) == (409, "wrong_state")
    decide(world, world.security, refused, "reject", "地址不明")
    assert works() == [True, False]
    world.approve(propose(), world.security)
    assert works() == [False, True]
    assert system.userinfo(tokens).status_code == 200
    assert [each["state"] for each in admin.get(url).json()["results"]] == [
        "active",
        "rejected",
        "ended",
        "ended",
    ]
    assert admin.post(f"{url}/end").status_code == 204
    assert works() == [False, False]
    assert problem(admin.post(f"{url}/end")) == (409, "wrong_state")


def test_bad_terms_are_named(world):
    admin, url = world.api(world.admin), f"/api/v1/partners/{world.partner().client_id}/registrations"
    addresses = [
        "http://projects.example/cb",
        "https://projects.example/cb#x",
        "https://*.example/cb",
        "https://projects.example@other.example/",
        "https://projects.example\\.other.example/",
        "https://projects.example:99999/",
        "https://[:]/",
        "https://项目.example/",
        "/callback",
    ]
    for field, value in (
        *(("redirect_uris", [address]) for address in addresses),
        ("redirect_uris", []),
        ("home_url", "javascript:void(0)"),
        ("scopes", ["requests"] * 9),
        ("request_types", []),
        ("request_types", ["两\n行"]),
    ):
        assert wrong_fields(admin.post(url, TERMS | {field: value})) == [field], value
    assert not Registration.objects.exists()
    assert (
        admin.post(url, TERMS | {"redirect_uris": ["http://127.0.0.1:9/cb", "https://oa/cb?a=1"]}).status_code
        == 201
    )


def test_an_organization_cannot_register_its_own_system(world, person, organization):
    partner, _ = partners.create(actor=person, organization=organization, name="自有系统")
    with pytest.raises(Forbidden):
        registering.propose(actor=person, partner=partner, **TERMS)


@pytest.mark.parametrize("url", ["/systems", "/systems/history"])
def test_lists_make_a_constant_number_of_queries(world, person, url):
    portal, counts = world.portal(person), []
    for name in "甲乙":
        System(world, name).sign_in(person)
        with CaptureQueriesContext(connection) as queries:
            assert name in portal.get(url).text
        counts.append(len(queries))
    assert counts[0] == counts[1]
