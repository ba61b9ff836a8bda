"""The launcher, and registering a business system."""

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from accounts.partner_admin.api import PersonsEndpoint
from accounts.partners.models import Partner
from accounts.sso import disclosures, registering, signing_in
from accounts.sso.models import Registration, Scope
from gateway.http_client import MAX_URL_LENGTH
from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation


class SignInTerms(serializers.Serializer):
    description = serializers.CharField(max_length=200, allow_blank=True, default="")
    home_url = serializers.CharField(max_length=MAX_URL_LENGTH, help_text="Where the launcher sends people.")
    redirect_uris = serializers.ListField(
        child=serializers.CharField(max_length=MAX_URL_LENGTH), max_length=registering.MAX_REDIRECTS
    )
    scopes = serializers.ListField(child=serializers.ChoiceField(Scope.choices), max_length=len(Scope))
    request_types = serializers.ListField(
        child=serializers.CharField(max_length=registering.MAX_TYPE_LENGTH),
        max_length=registering.MAX_TYPES,
        default=list,
    )


class SignInRegistration(SignInTerms):
    id = serializers.UUIDField()
    state = serializers.ChoiceField(Registration.State.values)
    created_at = serializers.DateTimeField()


class BusinessSystem(serializers.Serializer):
    client_id = serializers.CharField(source="partner.client_id")
    name = serializers.CharField(source="partner.name")
    operator = serializers.CharField(source="partner.organization.name")
    description = serializers.CharField()
    home_url = serializers.CharField()
    scopes = serializers.ListField(child=serializers.CharField(), help_text="The most that it may ask for.")
    allowed_at = serializers.DateTimeField(
        allow_null=True, help_text="When you last allowed it, if you have."
    )


class SignInDisclosure(serializers.Serializer):
    at = serializers.DateTimeField()
    system = serializers.CharField(source="actor_name")
    action = serializers.ChoiceField([disclosures.SIGNED_IN, disclosures.READ])
    scopes = serializers.ListField(child=serializers.CharField(), source="detail.scopes")
    organization = serializers.CharField(source="detail.organization_name", allow_blank=True)


class Launcher(PersonsEndpoint):
    @operation(LOGGED_IN, response=Paged(BusinessSystem))
    def get(self) -> object:
        """The business systems that you can enter."""
        return signing_in.launchable(self.person)


class History(PersonsEndpoint):
    @operation(LOGGED_IN, response=Paged(SignInDisclosure))
    def get(self) -> object:
        """Each time that a business system signed you in or read about you, newest first."""
        return disclosures.about(self.person)


class Disconnect(PersonsEndpoint):
    @operation(LOGGED_IN)
    def post(self, client_id: str) -> None:
        """Take back what you allowed a system, and end the tokens that it holds for you."""
        partner = get_object_or_404(signing_in.allowed_by(self.person), client_id=client_id)
        signing_in.disconnect(actor=self.person, partner=partner)


class Registrations(PersonsEndpoint):
    @operation(LOGGED_IN, response=Paged(SignInRegistration))
    def get(self, client_id: str) -> object:
        """A partner's registrations as a business system, newest first."""
        partner = get_object_or_404(registering.overseen_by(self.person), client_id=client_id)
        return Registration.objects.filter(partner=partner)

    @operation(Role.ADMIN, body=SignInTerms, response=SignInRegistration, status=201)
    def post(self, client_id: str) -> object:
        """Propose one, for a security administrator to confirm. Any in force stays so until then."""
        partner = get_object_or_404(Partner, client_id=client_id)
        return registering.propose(actor=self.person, partner=partner, **self.body)


class EndRegistration(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY)
    def post(self, client_id: str) -> None:
        """Stop it being a business system, and end the tokens that it holds for people."""
        registering.end(actor=self.actor, partner=get_object_or_404(Partner, client_id=client_id))
