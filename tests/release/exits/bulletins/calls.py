"""Linked datasets in the gateway, and bulletins of them."""

from functools import partial

from release.exits.publications.models import Publication
from release.operations.demo.exact import declare
from tests.release.exits.publications.calls import step
from tests.release.privacy.bulletins.grants import SCHEMAS, bulletin, csv
from tests.world import fresh, run_jobs

MONEY = {"measure": "sum", "of": "money"}
CROSSED = bulletin({"rows": ["field"], "columns": ["year"]}, MONEY | {"rows": ["field"], "shares": True})
BY_CITY = bulletin({"rows": ["places.city"], "period": "year", "growth": True}, MONEY | {"rows": ["key"]})


def load(world):
    """Projects and their leaders are private, and the places public. Returns the projects."""
    add = partial(world.dataset, epsilon="10", delta="1e-6")
    places = add("places", rows=csv("places"), schema=SCHEMAS["places"])
    declare(places, ["place", "city"], [world.approver, world.staff("second", "approver")])
    add("leaders", rows=csv("leaders"), schema=SCHEMAS["leaders"])
    return add("grant-list", rows=csv("grant-list"), schema=SCHEMAS["grant-list"])


def asked(options=CROSSED, **more):
    terms = {"dataset": "grant-list", "method": "bulletin", "epsilon": "1", "delta": "1e-9"}
    return terms | {"options": options} | more


def request(api, options=CROSSED, **more):
    response = api.post("/api/v1/publications", asked(options, purpose="年度公报", **more))
    assert response.status_code == 201, response.json()
    return Publication.objects.get(id=response.json()["id"])


def take(api, publication, name, reason=""):
    response = step(api, publication.id, name, reason)
    assert response.status_code == 200, response.json()
    run_jobs()
    return fresh(publication)


def published(world, options=CROSSED, **more):
    approver = world.api(world.approver)
    publication = request(world.api(world.steward), options, **more)
    return take(approver, take(approver, publication, "approve"), "publish")


def free(api, sql="SELECT field, COUNT(*) FROM grant_list WHERE year > 2022 GROUP BY field"):
    return api.post("/api/v1/sql", {"sql": sql, "epsilon": "0"})
