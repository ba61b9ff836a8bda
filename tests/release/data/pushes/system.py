from itertools import count

from release.data.pushes import permits
from release.data.pushes.models import Push
from tests.release.data.registries.office import as_file
from tests.world import COMMISSIONER, run_jobs


def given_leave(world, into="registry", target=COMMISSIONER, *, name="业务系统", approved=True):
    partner = world.partner(name, only_pushes=True)
    permit = permits.propose(actor=world.steward, client_id=partner.client_id, into=into, target=target)
    if approved:
        world.approve(permit, world.approver)
    return System(world, permit)


class System:
    """A business system with leave to push to one target."""

    def __init__(self, world, permit):
        self.permit, self.partner, self.keys = permit, permit.partner, count()
        self.api, self.url = world.api(self.partner), f"/api/v1/pushes/{permit.into}/{permit.target}"

    def send(self, *rows, mode="upsert", key=None, file=None, url=None, **more):
        url, headers = url or self.url, {"Idempotency-Key": key or f"k{next(self.keys)}"}
        if file is None:
            return self.api.post(f"{url}/rows", {"mode": mode, "rows": rows, **more}, headers=headers)
        return self.api.post(
            f"{url}/files", {"mode": mode, "file": as_file(file)}, "multipart", headers=headers
        )

    def push(self, *rows, **more):
        """What it is told in the end, and what the steward is."""
        sent = self.send(*rows, **more)
        assert sent.status_code == 202, sent.json()
        run_jobs()
        told = self.api.get(f"/api/v1/pushes/{sent.json()['id']}").json()
        del told["created_at"]
        return told, Push.objects.get(id=told.pop("id")).state


def held(subject, **more):
    return {"subject": subject, "valid_from": "2020-01-01", **more}
