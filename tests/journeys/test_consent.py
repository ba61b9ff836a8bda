import pytest
from axe_playwright_python.sync_playwright import Axe

from release.operations.demo import subjects as demo
from tests.journeys.visitor import Visitor
from tests.release.oversight.subject_rights.calls import ME, listing
from tests.world import PASSWORD


@pytest.fixture(scope="module", autouse=True)
def _queries_beside_playwright():
    """Its event loop runs in this thread, but is idle whenever the test itself queries."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield


def serious_findings(visitor):
    found = Axe().run(visitor.page).response["violations"]
    return [finding["id"] for finding in found if finding["impact"] in ("serious", "critical")]


@pytest.mark.django_db(transaction=True)
def test_withdrawing_consent_stops_the_next_lookup(browser, live_server, world):
    world.registry(listing(ME))
    user, partner = world.person(id_number=ME), world.partner()
    demo.add_consented_lookup(user, admin=world.admin, approver=world.approver, partner=partner)
    demo.ask_for_correction(user)
    api = world.api(partner)
    question = {
        "credential": demo.CREDENTIAL,
        "purpose": demo.PURPOSE,
        "subject": {"type": "resident_id", "id": ME},
    }
    assert api.post("/api/v1/lookups", question).json()["holds"]

    person = Visitor(browser, live_server.url).log_in(user.username, PASSWORD)
    person.follow("My data")
    person.sees("Told yes")
    person.sees("Request for correction")
    assert serious_findings(person) == []
    person.follow("Your consents (1)")
    person.press("Withdraw my consent")
    person.sees("Withdrawn or refused")
    assert serious_findings(person) == []

    assert api.post("/api/v1/lookups", question).json()["code"] == "consent_required"
    person.follow("My data")
    person.sees("Refused: no consent")
