from datetime import timedelta

from django.utils import timezone

from tests.release.data.registries.office import ANN, refusal
from tests.world import COMMISSIONER, PURPOSE

GRANTS = "/api/v1/grants"
NO_GRANT, ANSWERED = (403, "no_grant"), (200, None)


def in_days(days):
    return timezone.localdate() + timedelta(days)


def terms(days=30, **more):
    """A complete application, for the portal or the API."""
    return {
        "purpose": PURPOSE,
        "basis_kind": "statutory_duty",
        "basis": "法定职责",
        "scenario": "受理补贴申请时核验资格",
        "use_scope": "审批处",
        "sharing_method": "interface",
        "head_agreed": True,
        "expires_on": in_days(days),
    } | more


def ask(client, **more):
    question = {"credential": COMMISSIONER, "subject": {"type": "resident_id", "id": ANN}, "purpose": PURPOSE}
    return refusal(client.post("/api/v1/lookups", question | more))


def decide(client, grant_id, step, reason="理由", **more):
    return client.post(f"{GRANTS}/{grant_id}/{step}", {"reason": reason} | more)


def timeless(world, actor):
    """A client with no token to expire when the clock is moved."""
    client = world.api()
    client.force_authenticate(actor)
    return client


def blamed(response):
    return response.status_code, response.json()["errors"][0]["field"]
