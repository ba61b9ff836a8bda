from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.membership import actions as organizations
from accounts.organizations.models import Organization
from accounts.people.models import User
from accounts.registration import actions
from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.api import Endpoint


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

    @admit(ANYONE)
    @extend_schema(request=Person, responses={201: Account})
    def post(self, request: Request) -> Response:
        """Register a natural person. The account sees no records until staff verify it."""
        return self.show(Account, actions.register_person(**self.valid(Person)), 201)


class RegisterOrganization(Endpoint):
    authentication_classes = []

    @admit(ANYONE)
    @extend_schema(request=OrganizationAndPerson, responses={201: Account})
    def post(self, request: Request) -> Response:
        """Register an organization, and the named person who acts for it."""
        return self.show(
            Account, organizations.register_organization(**self.valid(OrganizationAndPerson)), 201
        )


class Me(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=Caller)
    def get(self, request: Request) -> Response:
        """Whom the token stands for."""
        return self.show(Caller, self.actor)
