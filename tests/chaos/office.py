"""The accounts, data and grants that the traffic needs."""

import re
from itertools import count

import sqlalchemy as sa
from django.db import connection

from accounts.people.models import User
from release.exits.deliveries import actions as deliveries
from release.exits.exact import actions as declarations
from release.operations.demo.records import resident_id
from tests.chaos import exchange
from tests.chaos.callers import BULLETIN, HOLDERS, REPORTED, ROOMY, SCARCE, SETTLED, Told, registry_of
from tests.processes.watching import call
from tests.release.data.sources import business
from tests.release.exits.exact.lists import two_approvers
from tests.world import ENTERPRISE, PASSWORD, World, fresh, run_jobs

SCARCE_EPSILON = "0.3"


def follow_and_deliver(world, told, front):
    """A dataset and a registry follow tables, and the dataset goes on to the connection `front`."""
    told.business.run(*exchange.TABLES, *map(exchange.new_project, range(20)), exchange.new_firm(0))
    by_stamp = {"mode": "changed_at", "order_column": "changed"}
    projects = business.dataset(world)
    business.follow(world, **by_stamp)
    business.follow(world, "registry", ENTERPRISE, table="firms", **by_stamp)
    declaration = declarations.propose(actor=world.steward, dataset=fresh(projects), **exchange.DECLARATION)
    for approver in two_approvers(world):
        world.approve(declaration, approver)
    terms = exchange.DELIVERY | {"connection": front, "table": "public_projects"}
    delivery = deliveries.request(actor=world.steward, what=fresh(projects), **terms)
    told.list_deliveries.add(str(world.approve(delivery, world.approver).id))
    run_jobs()


def settle(world):
    world.publication(world.dataset(SETTLED), method="bulletin", options=BULLETIN)


class Office(World):
    def __init__(self, printed_by_init, machines):
        self.serials, self.secrets = count(1000), {}
        self.admin, self.security, self.auditor = (
            self._settle(User.objects.get(username=username), password)
            for username, password in re.findall(r"^  (\w+) +(\S+)$", printed_by_init, re.MULTILINE)
        )
        self.system = self.partner()
        self.registry(registry_of(resident_id(serial, 1970) for serial in range(HOLDERS)))
        self.lookup_grant(self.system, per_minute=100_000, per_day=1_000_000)
        self.dataset_grant(self.system, self.dataset(ROOMY, epsilon="10"), "5")
        for slug in SCARCE:
            dataset = self.dataset(slug, epsilon=SCARCE_EPSILON, population="few")
            self.dataset_grant(self.system, dataset, SCARCE_EPSILON)
        self.dataset(REPORTED)
        settle(self)
        self.lookup_grant(self.system, ENTERPRISE, per_minute=100_000, per_day=1_000_000)
        self.told = Told(
            business=self._database(machines, "source"),
            front=self._database(machines, "front", slug="front", takes_deliveries=True),
        )
        follow_and_deliver(self, self.told, "front")

    def _database(self, machines, name, **terms):
        """On the run's own PostgreSQL, so it restarts with the gateway's."""
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE ROLE {name} LOGIN")
            cursor.execute(f"CREATE DATABASE {name} OWNER {name}")
        url = sa.URL.create("postgresql+psycopg", name, None, "127.0.0.1", machines.database_port, name)
        database = business.Business("postgresql", url)
        database.connect(self, port=machines.relays[name].port, **terms)
        return database

    def tokens(self, url):
        client = {"client_id": self.system.client_id, "client_secret": self.secrets[self.system.name]}
        answers = {"partner": call(url, "oauth/token", {"grant_type": "client_credentials", **client})}
        for user in (self.steward, *two_approvers(self)):
            self.enrol(user)
            login = {"username": user.username, "password": PASSWORD} | self.otp(user)
            answers[user.username] = call(url, "auth/login", login)
        return {name: answer["access_token"] for name, (_, answer) in answers.items()}
