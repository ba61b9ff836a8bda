import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.partner_admin import actions as partners
from release.oversight.webhooks.models import Webhook
from tests.release.oversight.webhooks.helpers import allowed, deliver
from tests.release.oversight.webhooks.receiver import status


@pytest.mark.slow
def test_an_organizations_administrator_runs_a_webhook(world, partner, receiver):
    owner = world.person("owner")
    system, _ = partners.create(actor=owner, organization=world.organization(owner), name="自有系统")
    portal, form = world.portal(owner), {"partner": system.id, "url": f"{receiver.url}?<b>"}
    assert "/webhooks/new" in portal.get("/").text
    assert "Give an http:// or https://" in portal.post("/webhooks/new", form | {"url": "oa"}).text
    assert "Select a valid choice" in portal.post("/webhooks/new", form | {"partner": partner.id}).text
    shown = portal.post("/webhooks/new", form, follow=True).text
    webhook = world.approve(Webhook.objects.get(), world.admin)
    assert webhook.secret in shown

    def press(button, value=""):
        return portal.post(f"/webhooks/{webhook.id}/change", {button: value}, follow=True).text

    receiver.answer = status(500)
    press("test")
    deliver()
    page = portal.get(f"/webhooks/{webhook.id}").text
    assert ("HTTP 500" in page, "Next attempt" in page) == (True, True)
    assert (webhook.secret in page, "<b>" in page) == (False, False)
    assert "has expired" in press("redeliver", "x")
    receiver.answer = status(200)
    press("redeliver", webhook.deliveries.get().id)
    deliver()
    assert "Delivered" in portal.get(f"/webhooks/{webhook.id}").text
    assert "whsec_" in press("secret")
    assert "Removed" in press("remove")
    assert "cannot be done in the state" in press("test")


def test_lists_make_a_constant_number_of_queries(world, receiver):
    clients = {"/webhooks": world.portal(world.admin), "/api/v1/webhooks": world.api(world.admin)}
    counts = []
    for name in ("甲", "乙"):
        allowed(world, world.partner(name), receiver.url)
        with CaptureQueriesContext(connection) as queries:
            assert all(receiver.url in client.get(url).text for url, client in clients.items())
        counts.append(len(queries))
    assert counts[0] == counts[1]
