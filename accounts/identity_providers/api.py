from uuid import UUID

from django.conf import settings
from django.shortcuts import get_object_or_404
from django.urls import reverse
from rest_framework import serializers

from accounts.identity_providers import actions, providers
from accounts.identity_providers.models import Binding, Provider
from accounts.self_service.account_api import OwnAccount
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import ANYONE, LOGGED_IN
from gateway.web.api import AnonymousEndpoint, Endpoint, Paged, operation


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


class Logins(AnonymousEndpoint):
    @operation(ANYONE, response=Paged(IdentityLogin))
    def get(self) -> object:
        """The providers in force. Opening `url` in a browser logs in, or binds whoever is logged in there."""
        return providers.in_force()


class Providers(Endpoint):
    @operation(
        Role.ADMIN, Role.SECURITY, response=Paged(IdentityProvider), operation_id="identity_providers_list"
    )
    def get(self) -> object:
        """Every set-up, the latest first."""
        return providers.listed()

    @operation(Role.ADMIN, body=IdentityProvider, response=IdentityProvider, status=201)
    def post(self) -> object:
        """Propose a provider, or a change to the one with this slug. A security administrator approves it."""
        return providers.propose(actor=self.actor, **self.body)


class OneProvider(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, response=IdentityProvider)
    def get(self, id: UUID) -> object:
        """One set-up, with the last problem that a login through it met."""
        return get_object_or_404(Provider, id=id)


class EndProvider(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, response=IdentityProvider)
    def post(self, id: UUID) -> object:
        """Withdraw a proposal, or stop a provider and log out everyone who is bound to it."""
        provider = get_object_or_404(Provider, id=id)
        providers.end(actor=self.actor, provider=provider)
        return provider


class Bindings(OwnAccount):
    @operation(LOGGED_IN, response=Paged(IdentityBinding))
    def get(self) -> object:
        """The accounts at providers that open yours."""
        return self.actor.bindings.all()


class Unbind(OwnAccount):
    @operation(LOGGED_IN, body=Unbinding)
    def post(self, id: UUID) -> None:
        """Remove one. The account stays verified."""
        binding = get_object_or_404(self.actor.bindings, id=id)
        actions.unbind(actor=self.actor, binding=binding, **self.body)
