import pytest

from gateway.errors import Forbidden
from release.data.pushes.models import Push
from release.data.registries.models import Change
from release.oversight.webhooks import actions as webhooks
from tests.release.data.pushes.system import given_leave, held
from tests.release.data.registries.office import ANN, refusal
from tests.world import ENTERPRISE, fresh, run_jobs

NO_LEAVE = (403, "not_a_feeder")


def test_leave_takes_a_second_person_covers_one_target_and_ends_at_once(world):
    world.steward = world.staff("both", "steward", "approver")
    system = given_leave(world, approved=False)
    assert refusal(system.send(held(ANN))) == NO_LEAVE
    with pytest.raises(Forbidden):
        world.approve(system.permit, world.steward)
    world.approve(system.permit, world.approver)

    others = [system.send(held(ANN), url=f"/api/v1/pushes/registry/{slug}") for slug in (ENTERPRISE, "none")]
    assert {(refusal(each), each.json()["detail"]) for each in others} == {
        (NO_LEAVE, others[0].json()["detail"])
    }
    address = f"/api/v1/pushes/{system.send(held(ANN), key='a').json()['id']}"
    assert given_leave(world, name="另一系统").api.get(address).status_code == 404

    assert world.api(world.security).post(f"/api/v1/push-permits/{system.permit.id}/end").status_code == 200
    run_jobs()
    assert (Push.objects.get().state, Push.objects.get().upload, Change.objects.count()) == (
        "discarded",
        "",
        0,
    )
    assert (refusal(system.send(held(ANN), key="a")), system.api.get(address).status_code) == (NO_LEAVE, 404)


def test_a_system_reads_or_pushes_and_never_both(world):
    world.dataset()
    reader, pusher = world.partner(), world.partner("业务系统", only_pushes=True)
    steward, other = world.api(world.steward), world.api(world.staff("other", "steward"))

    def ask(client, partner):
        sent = {"client_id": partner.client_id, "into": "dataset", "target": "people"}
        return refusal(client.post("/api/v1/push-permits", sent))

    assert ask(steward, reader) == (400, "unknown_partner")
    assert ask(other, pusher) == (403, "not_steward")
    assert [ask(steward, pusher)[0] for _ in range(2)] == [201, 409]
    with pytest.raises(Forbidden, match="only pushes"):
        world.lookup_grant(pusher)
    with pytest.raises(Forbidden, match="only pushes"):
        webhooks.register(actor=world.admin, partner=pusher, url="https://example.invalid/events")


def test_pushes_stop_with_their_steward(world):
    system, steward = given_leave(world), fresh(world.steward)
    steward.is_active = False
    steward.save()
    assert refusal(system.send(held(ANN))) == (409, "no_steward")
