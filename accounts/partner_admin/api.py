from datetime import datetime

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from rest_framework import serializers
from rest_framework.response import Response

from accounts.organizations.models import Organization, OrgRole
from accounts.organizations.permissions import organizations_of
from accounts.partner_admin import actions, platforms
from accounts.partners.models import Partner
from accounts.partners.networks import MAX_NETWORKS
from accounts.people.models import Standing, User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.envelopes import Protection


class PlatformMark(serializers.Serializer):
    platform = serializers.BooleanField()


class NewPartner(serializers.Serializer):
    organization = serializers.UUIDField()
    name = serializers.CharField(max_length=120)
    only_pushes = serializers.BooleanField(default=False, help_text="It can then never read anything.")


class Overlap(serializers.Serializer):
    overlap_hours = serializers.IntegerField(
        min_value=0,
        max_value=actions.MAX_OVERLAP_HOURS,
        help_text="How long the old secret goes on working. 0 stops it and every token at once.",
    )


class AllowedNetworks(serializers.Serializer):
    networks = serializers.ListField(
        child=serializers.CharField(max_length=60),
        max_length=MAX_NETWORKS,
        help_text="Addresses or CIDR ranges. With none, the system may call from anywhere.",
    )


class RequiredProtection(serializers.Serializer):
    protection = serializers.ChoiceField(Protection.choices, help_text="The least that each call must have.")


class PartnerShape(serializers.ModelSerializer):
    networks = serializers.ListField(child=serializers.CharField(), source="allowed_networks", read_only=True)
    overlap_ends_at = serializers.SerializerMethodField(
        help_text="Until when the old secret works, if it does."
    )

    class Meta:
        model = Partner
        read_only_fields = ["client_id", "name", "organization", "is_active", "relay", "secret_on_hold"]
        read_only_fields += ["only_pushes", "protection"]
        fields = [*read_only_fields, "overlap_ends_at", "networks"]

    def get_overlap_ends_at(self, partner: Partner) -> datetime | None:
        return timezone.localtime(partner.overlap_ends_at) if partner.in_overlap else None


class PartnerWithSecret(PartnerShape):
    client_secret = serializers.SerializerMethodField(help_text="Shown only once.")
    message_key = serializers.SerializerMethodField(help_text="For signing and encrypting. Shown only once.")

    class Meta(PartnerShape.Meta):
        fields = [*PartnerShape.Meta.fields, "client_secret", "message_key"]

    def get_message_key(self, partner: Partner) -> str:
        return actions.message_key_of(partner, self.context["secret"])

    def get_client_secret(self, partner: Partner) -> str:
        return self.context["secret"]


class PersonsEndpoint(Endpoint):
    @property
    def person(self) -> User:
        if not isinstance(self.actor, User):
            raise Forbidden("person_required", Message("This needs a person's token, not a system's."))
        return self.actor


class ManagersEndpoint(PersonsEndpoint):
    """Never for the system itself, or a stolen token could be traded for a lasting secret."""

    def partner(self, client_id: str) -> Partner:
        return get_object_or_404(actions.managed_by(self.person), client_id=client_id)

    def show_secret(self, partner: Partner, secret: str, status: int = 200) -> Response:
        return Response(PartnerWithSecret(partner, context={"secret": secret}).data, status)


class Partners(ManagersEndpoint):
    @operation(LOGGED_IN, response=Paged(PartnerShape))
    def get(self) -> object:
        """The partner systems that you manage."""
        return actions.managed_by(self.person)

    @operation(LOGGED_IN, body=NewPartner, response=PartnerWithSecret, status=201)
    def post(self) -> Response:
        """Add a system to an organization that you administer."""
        choices, sent = self._organizations(), self.body
        organization = get_object_or_404(choices, id=sent.pop("organization"))
        return self.show_secret(*actions.create(actor=self.person, organization=organization, **sent), 201)

    def _organizations(self) -> QuerySet[Organization]:
        if Role.ADMIN in self.person.roles:
            return Organization.objects.filter(standing=Standing.VERIFIED)
        return organizations_of(self.person, OrgRole.ADMIN)


class OnePartner(ManagersEndpoint):
    @operation(LOGGED_IN, response=PartnerShape)
    def get(self, client_id: str) -> object:
        """A partner system that you manage."""
        return self.partner(client_id)


class Secret(ManagersEndpoint):
    @operation(LOGGED_IN, body=Overlap, response=PartnerWithSecret)
    def post(self, client_id: str) -> Response:
        """Issue a new secret. One issued from outside the organization waits for a security administrator."""
        partner = self.partner(client_id)
        return self.show_secret(
            partner, actions.replace_secret(actor=self.person, partner=partner, **self.body)
        )


class EndOverlap(ManagersEndpoint):
    @operation(LOGGED_IN, response=PartnerShape)
    def post(self, client_id: str) -> object:
        """Stop the old secret, and the tokens that it bought, now."""
        actions.end_overlap(actor=self.person, partner=(partner := self.partner(client_id)))
        return partner


class Networks(ManagersEndpoint):
    @operation(LOGGED_IN, body=AllowedNetworks, response=PartnerShape)
    def post(self, client_id: str) -> object:
        """Replace the list of addresses from which the system may call."""
        partner = self.partner(client_id)
        actions.set_networks(actor=self.person, partner=partner, **self.body)
        return partner


class Protect(ManagersEndpoint):
    @operation(LOGGED_IN, body=RequiredProtection, response=PartnerShape)
    def post(self, client_id: str) -> object:
        """Require signed or encrypted calls. Only a system administrator can ask less than before."""
        partner = self.partner(client_id)
        actions.set_protection(actor=self.person, partner=partner, **self.body)
        return partner


class Switch(ManagersEndpoint):
    active = False

    @operation(LOGGED_IN, response=PartnerShape)
    def post(self, client_id: str) -> object:
        """Enable or disable a system, which ends its tokens. Only a system administrator can enable one."""
        actions.set_active(
            actor=self.person, partner=(partner := self.partner(client_id)), active=self.active
        )
        return partner


class Platform(Endpoint):
    @operation(Role.ADMIN, body=PlatformMark, response=PartnerShape)
    def post(self, client_id: str) -> object:
        """Mark a system as an exchange platform, for a security administrator to confirm, or unmark it."""
        partner = get_object_or_404(Partner, client_id=client_id)
        change = platforms.propose_platform if self.body["platform"] else platforms.unmark_platform
        change(actor=self.actor, partner=partner)
        return partner
