from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.membership import units
from accounts.organizations.permissions import live_memberships, roles_in
from tests.units import seat


class Campus:
    """A university whose principal is `rector`, with a school that has a laboratory, and a second school."""

    def __init__(self, world):
        self.world = world
        self.rector = world.person("rector")
        self.university = world.organization(self.rector)
        self.school = units.add_unit(actor=self.rector, parent=self.university, name="学院")
        self.other_school = units.add_unit(actor=self.rector, parent=self.university, name="另一学院")
        self.lab = units.add_unit(actor=self.rector, parent=self.school, name="实验室")
        self.clients = {}

    def member(self, username, unit, *roles, by=None, days=30):
        user = seat(self.world.person(username), unit)
        for role in roles:
            assert self.delegate(by or self.rector, user, role, days).status_code == 200
        return user

    def api(self, user):
        if user not in self.clients:
            self.clients[user] = self.world.api(user)
        return self.clients[user]

    def on(self, by, member, step, **body):
        membership = live_memberships().filter(user=member).earliest("created_at")
        return self.api(by).post(f"/api/v1/memberships/{membership.id}/{step}", body)

    def delegate(self, by, member, role, days=30):
        return self.on(by, member, "delegate", role=role, until=timezone.localdate() + timedelta(days))

    def roles(self, user, unit=None):
        return roles_in(user, unit or self.lab)


@pytest.fixture
def campus(world):
    return Campus(world)
