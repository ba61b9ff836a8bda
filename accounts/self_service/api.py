from rest_framework import serializers

from accounts.membership import actions as organizations
from accounts.membership.serializers import OrganizationClaim
from accounts.people.models import User
from accounts.registration import actions
from accounts.registration.serializers import Person
from gateway.web.access import ANYONE, LOGGED_IN
from gateway.web.api import AnonymousEndpoint, Endpoint, operation


class OrganizationAndPerson(Person, OrganizationClaim):
    pass


class Account(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "username", "standing"]


class Caller(serializers.Serializer):
    id = serializers.CharField(source="actor_id")
    name = serializers.CharField(source="actor_name")
    roles = serializers.ListField(child=serializers.CharField())


class RegisterPerson(AnonymousEndpoint):
    @operation(ANYONE, body=Person, response=Account, status=201)
    def post(self) -> object:
        """Register a natural person. The account sees no records until staff verify it."""
        return actions.register_person(**self.body)


class RegisterOrganization(AnonymousEndpoint):
    @operation(ANYONE, body=OrganizationAndPerson, response=Account, status=201)
    def post(self) -> object:
        """Register an organization, and the named person who acts for it."""
        return organizations.register_organization(**self.body)


class Me(Endpoint):
    @operation(LOGGED_IN, response=Caller)
    def get(self) -> object:
        """Whom the token stands for."""
        return self.actor
