from release.exits.deliveries.layout import Layout
from release.exits.deliveries.models import FrontDelivery
from tests.gateway.urls.callers import APPROVER, AUDITOR, SECURITY, STEWARD, STEWARDS, allow, page

STAFF = APPROVER | AUDITOR | SECURITY
MANAGERS = STEWARD | APPROVER | SECURITY
STEPS = ("retry", "end", "abandon")

TABLE = {
    "/deliveries": page(STAFF | STEWARDS),
    "/publications/{published}/deliver": page(STEWARD),
    "/series/{series}/deliver": page(STEWARD),
    "/datasets/people/deliver": page(STEWARD),
    "/deliveries/{front_delivery}": page(STAFF | STEWARD),
    **{f"/deliveries/{{front_delivery}}/{step}": allow(post=MANAGERS) for step in STEPS},
    "/api/v1/deliveries": allow(get=STAFF | STEWARDS, post=STEWARDS),
    "/api/v1/deliveries/{front_delivery}": allow(get=STAFF | STEWARD),
    "/api/v1/deliveries/{front_delivery}/batches": allow(get=STAFF | STEWARD),
    **{f"/api/v1/deliveries/{{front_delivery}}/{step}": allow(post=MANAGERS) for step in STEPS},
}


def objects(world, made):
    named = {"dataset": made["dataset"], "publication": made["published"], "connection": made["connection"]}
    terms = Layout.of({}, {}, table="shared").to_json()
    return {"front_delivery": FrontDelivery.objects.create(steward=world.steward, terms=terms, **named)}
