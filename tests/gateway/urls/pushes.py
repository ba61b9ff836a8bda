from release.data.pushes import actions, permits
from release.data.uploads import Upload
from tests.gateway.urls.callers import APPROVER, PUSHER, SECURITY, STEWARD, STEWARDS, allow, page

OVERSEERS = STEWARDS | APPROVER | SECURITY

TABLE = {
    "/api/v1/pushes/dataset/people/rows": allow(post=PUSHER),
    "/api/v1/pushes/dataset/people/files": allow(post=PUSHER),
    "/api/v1/pushes/registry/{registry}/rows": allow(post=set()),
    "/api/v1/pushes/{push}": allow(get=PUSHER),
    "/api/v1/push-permits": allow(get=OVERSEERS, post=STEWARDS),
    "/api/v1/push-permits/{push_permit}/pushes": allow(get=STEWARD),
    "/api/v1/push-permits/{push_permit}/end": allow(post=OVERSEERS),
    "/push-permits": page(OVERSEERS),
    "/push-permits/new": page(STEWARDS),
    "/push-permits/{push_permit}": page(OVERSEERS),
}


def objects(world, made):
    pusher = world.partner("推送系统", only_pushes=True)
    permit = permits.propose(actor=world.steward, client_id=pusher.client_id, into="dataset", target="people")
    world.approve(permit, world.approver)
    push = actions.send_file(actor=pusher, permit=permit, mode="append", upload=Upload(b"x"))
    return {"pusher": pusher, "push_permit": permit, "push": push}
