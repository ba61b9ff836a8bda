from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.membership import actions, delegation, joining, serializers, units
from accounts.organizations import permissions
from accounts.organizations.models import Membership, Organization
from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of

UNITS = page_of(serializers.UnitShape(), "Unit")
MEMBERSHIPS = page_of(serializers.MembershipShape(), "Membership")
INVITATIONS = page_of(serializers.InvitationShape(), "Invitation")
DONE = {204: None}


class PersonEndpoint(Endpoint):
    @property
    def actor(self) -> User:
        if not isinstance(self.request.user, User):
            raise Forbidden("people_only", Message("Only people belong to organizations."))
        return self.request.user

    def unit(self, id: UUID) -> Organization:
        return permissions.visible_unit(self.actor, id)

    def listed(self, id: UUID) -> Organization:
        permissions.check_verified(self.actor)
        return get_object_or_404(permissions.open_units(), id=id)

    def membership(self, id: UUID) -> Membership:
        return permissions.visible_membership(self.actor, id)

    def searched(self) -> str:
        return self.valid(serializers.NameSearch, self.request.query_params)["q"]


class Directory(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[serializers.NameSearch], responses=UNITS)
    def get(self, request: Request) -> Response:
        """Find an organization to join, by part of its name or its whole credit code."""
        return self.paged(units.directory(actor=self.actor, text=self.searched()), serializers.UnitShape)


class InCare(PersonEndpoint):
    @admit(Role.ADMIN)
    @extend_schema(parameters=[PageQuery], responses=UNITS)
    def get(self, request: Request) -> Response:
        """Organizations that need a successor, because every principal's account is disabled."""
        return self.paged(permissions.in_care().order_by("name", "id"), serializers.UnitShape)


class Claims(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.OrganizationClaim, responses={201: serializers.ClaimShape})
    def post(self, request: Request) -> Response:
        """Register an organization. Once staff verify it, you are a principal administrator."""
        claim = actions.claim(actor=self.actor, **self.valid(serializers.OrganizationClaim))
        return self.show(serializers.ClaimShape, claim, 201)


class Unit(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=serializers.UnitWithRoles)
    def get(self, request: Request, id: UUID) -> Response:
        """A unit in a tree that you belong to, and your roles in it."""
        return self.show(serializers.UnitWithRoles, self.unit(id))


class Units(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=UNITS)
    def get(self, request: Request, id: UUID) -> Response:
        """It and every unit below it, each before its own."""
        return self.paged(units.tree(self.listed(id)), serializers.UnitShape)

    @admit(LOGGED_IN)
    @extend_schema(request=serializers.UnitName, responses={201: serializers.UnitShape})
    def post(self, request: Request, id: UUID) -> Response:
        """Add a unit below it."""
        unit = units.add_unit(actor=self.actor, parent=self.unit(id), **self.valid(serializers.UnitName))
        return self.show(serializers.UnitShape, unit, 201)


class Rename(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.UnitName, responses=serializers.UnitShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Rename a unit below one that you administer."""
        unit = self.unit(id)
        units.rename(actor=self.actor, unit=unit, **self.valid(serializers.UnitName))
        return self.show(serializers.UnitShape, unit)


class Dissolve(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=DONE)
    def post(self, request: Request, id: UUID) -> Response:
        """Dissolve an empty unit below one that you administer."""
        units.dissolve(actor=self.actor, unit=self.unit(id))
        return Response(status=204)


class Members(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[serializers.NameSearch], responses=MEMBERSHIPS)
    def get(self, request: Request, id: UUID) -> Response:
        """The members of a unit that you administer. `q` is part of a username."""
        found = joining.members(actor=self.actor, organization=self.unit(id), text=self.searched())
        return self.paged(found, serializers.MembershipShape)


class Apply(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.JoinNote, responses={201: serializers.JoinRequestShape})
    def post(self, request: Request, id: UUID) -> Response:
        """Ask to join an organization or one of its units."""
        approval = joining.apply(
            actor=self.actor, organization=self.listed(id), **self.valid(serializers.JoinNote)
        )
        return self.show(serializers.JoinRequestShape, approval, 201)


class Invitations(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=INVITATIONS)
    def get(self, request: Request, id: UUID) -> Response:
        """A unit's invitations that have been neither accepted nor cancelled, and have not expired."""
        sent = joining.invitations_from(actor=self.actor, organization=self.unit(id))
        return self.paged(sent, serializers.InvitationShape)

    @admit(LOGGED_IN)
    @extend_schema(request=serializers.Invitee, responses={201: serializers.InvitationShape})
    def post(self, request: Request, id: UUID) -> Response:
        """Invite a person. The answer is the same whether or not they have an account."""
        sent = joining.invite(actor=self.actor, organization=self.unit(id), **self.valid(serializers.Invitee))
        return self.show(serializers.InvitationShape, sent, 201)


class CancelInvitation(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=DONE)
    def post(self, request: Request, id: UUID, invitation_id: UUID) -> Response:
        """Take an invitation back."""
        sent = joining.invitations_from(actor=self.actor, organization=self.unit(id))
        joining.cancel(actor=self.actor, invitation=get_object_or_404(sent, id=invitation_id))
        return Response(status=204)


class OwnInvitations(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=INVITATIONS)
    def get(self, request: Request) -> Response:
        """The invitations that await your answer."""
        return self.paged(joining.invitations_to(self.actor), serializers.InvitationShape)


class Accept(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=serializers.JoinRequestShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Accept. The state is `approved`, unless joining needs further levels of approval."""
        invitation = get_object_or_404(joining.invitations_to(self.actor), id=id)
        return self.show(
            serializers.JoinRequestShape, joining.accept(actor=self.actor, invitation=invitation)
        )


class Decline(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=DONE)
    def post(self, request: Request, id: UUID) -> Response:
        """Decline. The organization is not told."""
        joining.decline(
            actor=self.actor, invitation=get_object_or_404(joining.invitations_to(self.actor), id=id)
        )
        return Response(status=204)


class OwnMemberships(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=MEMBERSHIPS)
    def get(self, request: Request) -> Response:
        """Where you belong, and the roles that you hold in each."""
        return self.paged(joining.memberships_of(self.actor), serializers.MembershipShape)


class Delegate(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.Delegation, responses=serializers.MembershipShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Delegate a role that you hold, for no longer than you hold it; or move the last day of one."""
        membership = self.membership(id)
        delegation.delegate(actor=self.actor, membership=membership, **self.valid(serializers.Delegation))
        return self.show(serializers.MembershipShape, joining.with_roles(membership))


class Withdraw(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.RoleNamed, responses=serializers.MembershipShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Withdraw or give up a role, and with it all that was delegated from it."""
        membership = self.membership(id)
        delegation.withdraw(actor=self.actor, membership=membership, **self.valid(serializers.RoleNamed))
        return self.show(serializers.MembershipShape, joining.with_roles(membership))


class Appoint(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.Succession, responses=serializers.Appointed)
    def post(self, request: Request, id: UUID) -> Response:
        """Make the member a principal administrator, beside you or in your place."""
        membership, asked = self.membership(id), self.valid(serializers.Succession)
        return Response(
            {"appointed": delegation.appoint_principal(actor=self.actor, membership=membership, **asked)}
        )


class End(PersonEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=None, responses=DONE)
    def post(self, request: Request, id: UUID) -> Response:
        """Leave, or remove a member. Their roles there go, with all that they delegated."""
        joining.end_membership(actor=self.actor, membership=self.membership(id))
        return Response(status=204)
