"""The launcher, and registering a business system."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.partner_admin.api import PersonsEndpoint
from accounts.partners.models import Partner
from accounts.sso import disclosures, registering, signing_in
from accounts.sso.models import MAX_URL_LENGTH, Registration, Scope
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of


class SignInTerms(serializers.Serializer):
    description = serializers.CharField(max_length=200, allow_blank=True, default="")
    home_url = serializers.CharField(max_length=MAX_URL_LENGTH, help_text="Where the launcher sends people.")
    redirect_uris = serializers.ListField(
        child=serializers.CharField(max_length=MAX_URL_LENGTH), max_length=registering.MAX_REDIRECTS
    )
    scopes = serializers.ListField(child=serializers.ChoiceField(Scope.values), max_length=len(Scope))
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
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(BusinessSystem(), "BusinessSystem"))
    def get(self, request: Request) -> Response:
        """The business systems that you can enter."""
        return self.paged(signing_in.launchable(self.person), BusinessSystem)


class History(PersonsEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(SignInDisclosure(), "SignInDisclosure"))
    def get(self, request: Request) -> Response:
        """Each time that a business system signed you in or read about you, newest first."""
        return self.paged(disclosures.about(self.person), SignInDisclosure)


class Disconnect(PersonsEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, client_id: str) -> Response:
        """Take back what you allowed a system, and end the tokens that it holds for you."""
        partner = get_object_or_404(signing_in.allowed_by(self.person), client_id=client_id)
        signing_in.disconnect(actor=self.person, partner=partner)
        return Response(status=204)


class Registrations(PersonsEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(SignInRegistration(), "SignInRegistration"))
    def get(self, request: Request, client_id: str) -> Response:
        """A partner's registrations as a business system, newest first."""
        partner = get_object_or_404(registering.overseen_by(self.person), client_id=client_id)
        return self.paged(Registration.objects.filter(partner=partner), SignInRegistration)

    @admit(Role.ADMIN)
    @extend_schema(request=SignInTerms, responses={201: SignInRegistration})
    def post(self, request: Request, client_id: str) -> Response:
        """Propose one, for a security administrator to confirm. Any in force stays so until then."""
        partner = get_object_or_404(Partner, client_id=client_id)
        proposed = registering.propose(actor=self.person, partner=partner, **self.valid(SignInTerms))
        return self.show(SignInRegistration, proposed, 201)


class EndRegistration(Endpoint):
    @admit(Role.ADMIN, Role.SECURITY)
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, client_id: str) -> Response:
        """Stop it being a business system, and end the tokens that it holds for people."""
        registering.end(actor=self.actor, partner=get_object_or_404(Partner, client_id=client_id))
        return Response(status=204)
