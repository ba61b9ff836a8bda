"""A run with three parties, each the command's own `Member`, calling through a test client."""

from datetime import timedelta

from django.utils import timezone

from gateway.manifests import ticking
from gateway.messages import Message
from release.exits.federation.client.journal import Journal
from release.exits.federation.client.link import Refused
from release.exits.federation.client.member import Member
from release.exits.federation.models import Run
from release.privacy.cost import Cost
from release.tables.descriptor import describe
from tests.release.privacy.federated.samples import SCHEMA, people
from tests.world import fresh, run_jobs

RUNS = "/api/v1/federation/runs"
LIMIT = Cost.parse(4, "1e-9")


def asking(partners, **changes):
    return {
        "title": "资助预测",
        "purpose": "研究",
        "new_population": "talents",
        "schema": describe(SCHEMA),
        "epsilon": "3",
        "delta": "1e-9",
        "options": {"label": "funded", "rounds": 4},
        "parties": [partner.client_id for partner in partners],
        "overlap": 1,
    } | changes


class ClientLink:
    def __init__(self, client, client_id):
        self.client, self.client_id = client, client_id

    def call(self, path, body=None):
        url = f"/api/v1/{path}"
        response = self.client.get(url) if body is None else self.client.post(url, body)
        if response.status_code != 200:
            raise Refused(response.json()["code"], Message("Refused"))
        return response.json()


class League:
    def __init__(self, world, folder):
        self.world, self.folder = world, folder
        self.partners = [world.partner(f"示例{name}市") for name in "甲乙丙"]
        self.tables = people(6000).sort("region").partition_by("region")
        self.steward = world.api(world.steward)

    def request(self, *, approved=True, **changes):
        response = self.steward.post(RUNS, asking(self.partners, **changes))
        assert response.status_code == 201, response.json()
        self.run = Run.objects.get(id=response.json()["id"])
        self.url = f"{RUNS}/{self.run.id}"
        if approved:
            self.run = self.world.approve(self.run, self.world.approver)
        return self.run

    def member(self, position, *, limit=LIMIT, schema=SCHEMA, folder=None):
        partner = self.partners[position]
        self.link = ClientLink(self.world.api(partner), partner.client_id)
        self.journal = Journal(self.folder / (folder or str(position)), limit)
        return Member(
            self.link, self.journal, str(self.run.id), schema, self.tables[position], lambda _: None
        )

    def round(self, *members, overdue=False):
        """Returns the round that is open afterwards."""
        for member in members:
            member.step()
        if overdue:
            Run.objects.filter(id=self.run.id).update(deadline=timezone.now() - timedelta(seconds=1))
            ticking.send(sender=None)
        run_jobs()
        self.run = fresh(self.run)
        return self.run.round

    def finish(self, *members):
        for _ in range(self.run.round, self.run.terms.last_round + 1):
            self.round(*members)
        assert self.run.state == "review"
