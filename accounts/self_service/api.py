from rest_framework import serializers

from accounts.membership import actions as organizations
from accounts.organizations.models import Organization
from accounts.people.models import User
from accounts.registration import actions
from gateway.web.access import ANYONE, LOGGED_IN
from gateway.web.api import Endpoint, operation


class Person(serializers.Serializer):
    username = serializers.CharField(max_length=100)
    password = serializers.CharField(max_length=200, trim_whitespace=False)
    name = serializers.CharField(max_length=60)
    id_number = serializers.CharField(max_length=40)
    phone = serializers.CharField(max_length=30, allow_blank=True, default="")


class OrganizationAndPerson(Person):
    organization_name = serializers.CharField(max_length=120)
    kind = serializers.ChoiceField(Organization.Kind.choices)
    credit_code = serializers.CharField(max_length=40)


class Account(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "username", "standing"]


class Caller(serializers.Serializer):
    id = serializers.CharField(source="actor_id")
    name = serializers.CharField(source="actor_name")
    roles = serializers.ListField(child=serializers.CharField())


class RegisterPerson(Endpoint):
    authentication_classes = []

    @operation(ANYONE, body=Person, response=Account, status=201)
    def post(self) -> object:
        """Register a natural person. The account sees no records until staff verify it."""
        return actions.register_person(**self.body)


class RegisterOrganization(Endpoint):
    authentication_classes = []

    @operation(ANYONE, body=OrganizationAndPerson, response=Account, status=201)
    def post(self) -> object:
        """Register an organization, and the named person who acts for it."""
        return organizations.register_organization(**self.body)


class Me(Endpoint):
    @operation(LOGGED_IN, response=Caller)
    def get(self) -> object:
        """Whom the token stands for."""
        return self.actor
