from datetime import timedelta

import pytest
import segno
from django.utils import timezone

from accounts.organizations.models import Appointment
from release.oversight.subject_rights import proofs
from tests.gateway.helpers import problem, set_clock
from tests.release.oversight.subject_rights.calls import ME, OWN, listing
from tests.world import COMMISSIONER, ENTERPRISE

pytestmark = pytest.mark.postgresql
DEAD = (404, "invalid_proof")


@pytest.fixture
def proof(world, me):
    world.registry(listing(ME))
    return world.api(me).post(f"{OWN}/proofs", {"credential": COMMISSIONER}).json()


def check(world, code):
    return world.api().post("/api/v1/proofs/check", {"code": code})


def shown_as(world, me):
    """Its state, and whether the owner's page lists it as working."""
    api = world.api()
    api.force_authenticate(me)
    (listed,) = api.get(f"{OWN}/proofs").json()["results"]
    return listed["state"], "Codes that still work" in world.portal(me).get("/subjects/me").text


def test_a_stranger_sees_one_credential_and_little_else(world, me, proof):
    assert proof["image"] == segno.make_qr(proof["url"], error="m").svg_data_uri(scale=7, light="#fff")
    assert shown_as(world, me) == ("active", True)
    shown = check(world, proof["url"]).json()
    assert shown.pop("checked_at")
    assert shown == {
        "credential": COMMISSIONER,
        "title": "Science and technology commissioner",
        "name": "示*甲",
        "number_ending": ME[-4:],
    }
    page = world.portal().get(proof["url"]).text
    assert "示*甲" in page
    assert not [fact for fact in (ME[:14], me.name, "甲县", "2020-01-01") if fact in page + proof["url"]]
    lines = world.api(me).get(f"{OWN}/disclosures").json()["results"]
    assert [(line["kind"], line["holds"]) for line in lines] == [("proof", True)] * 2
    assert problem(world.api(me).post(f"{OWN}/proofs", {"credential": ENTERPRISE})) == (409, "not_held")


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["revoked", "expired", "no longer held"])
def test_a_dead_code_looks_like_one_that_never_was(world, me, proof, monkeypatch, ending):
    if ending == "revoked":
        assert "is revoked" in world.portal(me).post(f"/subjects/me/proofs/{proof['id']}", follow=True).text
    elif ending == "expired":
        set_clock(monkeypatch, timezone.now() + timedelta(minutes=10))
    else:
        world.registry(f"身份证号,起始日期,撤销日期\n{ME},2020-01-01,{timezone.localdate()}\n")
    assert problem(check(world, proof["url"])) == DEAD
    assert check(world, proof["url"]).content == check(world, "never").content
    assert "示*甲" not in world.portal().get(proof["url"]).text
    assert shown_as(world, me) == ("void" if ending == "no longer held" else ending, False)


def test_openings_cannot_flood_the_subjects_page(world, me, proof):
    statuses = [check(world, proof["url"]).status_code for _ in range(proofs.MAX_OPENINGS + 1)]
    assert statuses == [200] * proofs.MAX_OPENINGS + [429]
    assert shown_as(world, me) == ("used_up", False)


def test_a_firms_code_ends_with_its_makers_role(world, me):
    firm = world.organization(me)
    world.registry(f"统一社会信用代码,发证日期\n{firm.credit_code},{timezone.localdate()}\n", ENTERPRISE)
    url = world.portal(me).post(f"/subjects/{firm.id}/prove/{ENTERPRISE}", follow=True).context["url"]
    assert check(world, url).json()["name"] == firm.name
    Appointment.objects.filter(role="admin").delete()
    assert problem(check(world, url)) == DEAD
