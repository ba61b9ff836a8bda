from uuid import UUID

from django.conf import settings
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.identity_providers import actions, providers
from accounts.identity_providers.models import Binding, Provider
from accounts.self_service.account_api import OwnAccount
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of


class IdentityProvider(serializers.ModelSerializer):
    client_secret = serializers.CharField(max_length=500, write_only=True, allow_blank=True, default="")
    callback_url = serializers.CharField(read_only=True)
    last_problem = serializers.SerializerMethodField()

    class Meta:
        model = Provider
        read_only_fields = ["id", "state", "created_at", "last_problem_at"]
        fields = [*read_only_fields, "protocol", *providers.ALL_TERMS, "callback_url", "last_problem"]
        # A slug in use is no error: it proposes a change.
        validators: list[object] = []

    def get_last_problem(self, provider: Provider) -> str | None:
        problem = stored_problem(provider.last_problem)
        return " ".join([problem["detail"], *problem["details"]]) if problem else None


class IdentityLogin(serializers.ModelSerializer):
    url = serializers.SerializerMethodField()

    class Meta:
        model = Provider
        fields = ["slug", "title", "url"]

    def get_url(self, provider: Provider) -> str:
        return settings.PUBLIC_URL + reverse("identity_start", args=[provider.slug])


class IdentityBinding(serializers.ModelSerializer):
    class Meta:
        model = Binding
        fields = ["id", "issuer", "provider_title", "organization_name", "created_at", "used_at"]


class Unbinding(serializers.Serializer):
    password = serializers.CharField(max_length=200, trim_whitespace=False, default="")


class Logins(Endpoint):
    authentication_classes = []

    @admit(ANYONE)
    @extend_schema(parameters=[PageQuery], responses=page_of(IdentityLogin(), "IdentityLogin"))
    def get(self, request: Request) -> Response:
        """The providers in force. Opening `url` in a browser logs in, or binds whoever is logged in there."""
        return self.paged(providers.in_force(), IdentityLogin)


class Providers(Endpoint):
    @admit(Role.ADMIN, Role.SECURITY)
    @extend_schema(
        operation_id="identity_providers_list",
        parameters=[PageQuery],
        responses=page_of(IdentityProvider(), "IdentityProvider"),
    )
    def get(self, request: Request) -> Response:
        """Every set-up, the latest first."""
        return self.paged(providers.listed(), IdentityProvider)

    @admit(Role.ADMIN)
    @extend_schema(request=IdentityProvider, responses={201: IdentityProvider})
    def post(self, request: Request) -> Response:
        """Propose a provider, or a change to the one with this slug. A security administrator approves it."""
        return self.show(
            IdentityProvider, providers.propose(actor=self.actor, **self.valid(IdentityProvider)), 201
        )


class OneProvider(Endpoint):
    @admit(Role.ADMIN, Role.SECURITY)
    @extend_schema(responses=IdentityProvider)
    def get(self, request: Request, id: UUID) -> Response:
        """One set-up, with the last problem that a login through it met."""
        return self.show(IdentityProvider, get_object_or_404(Provider, id=id))


class EndProvider(Endpoint):
    @admit(Role.ADMIN, Role.SECURITY)
    @extend_schema(request=None, responses=IdentityProvider)
    def post(self, request: Request, id: UUID) -> Response:
        """Withdraw a proposal, or stop a provider and log out everyone who is bound to it."""
        provider = get_object_or_404(Provider, id=id)
        providers.end(actor=self.actor, provider=provider)
        return self.show(IdentityProvider, provider)


class Bindings(OwnAccount):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(IdentityBinding(), "IdentityBinding"))
    def get(self, request: Request) -> Response:
        """The accounts at providers that open yours."""
        return self.paged(self.actor.bindings.all(), IdentityBinding)


class Unbind(OwnAccount):
    @admit(LOGGED_IN)
    @extend_schema(request=Unbinding, responses={204: None})
    def post(self, request: Request, id: UUID) -> Response:
        """Remove one. The account stays verified."""
        binding = get_object_or_404(self.actor.bindings, id=id)
        actions.unbind(actor=self.actor, binding=binding, **self.valid(Unbinding))
        return Response(status=204)
