"""The accounts, data and grants that the traffic needs."""

import re
from itertools import count

from accounts.people.models import User
from release.operations.demo.records import resident_id
from tests.chaos.traffic import HOLDERS, ROOMY, SCARCE, registry_of
from tests.processes.watching import call
from tests.world import PASSWORD, World

SCARCE_EPSILON = "0.3"


class Office(World):
    def __init__(self, printed_by_init):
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

    def tokens(self, url):
        client = {"client_id": self.system.client_id, "client_secret": self.secrets[self.system.name]}
        answers = {"partner": call(url, "oauth/token", {"grant_type": "client_credentials", **client})}
        for user in (self.steward, self.approver):
            self.enrol(user)
            login = {"username": user.username, "password": PASSWORD} | self.otp(user)
            answers[user.username] = call(url, "auth/login", login)
        return {name: answer["access_token"] for name, (_, answer) in answers.items()}
