from uuid import UUID

from django.shortcuts import get_object_or_404

from accounts.membership import actions, delegation, joining, serializers, units
from accounts.organizations import permissions
from accounts.organizations.models import Membership, Organization
from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation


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


class Directory(PersonEndpoint):
    @operation(LOGGED_IN, query=serializers.NameSearch, response=Paged(serializers.UnitShape))
    def get(self) -> object:
        """Find an organization to join, by part of its name or its whole credit code."""
        return units.directory(actor=self.actor, text=self.query["q"])


class InCare(PersonEndpoint):
    @operation(Role.ADMIN, response=Paged(serializers.UnitShape))
    def get(self) -> object:
        """Organizations that need a successor, because every principal's account is disabled."""
        return permissions.in_care().order_by("name", "id")


class Claims(PersonEndpoint):
    @operation(LOGGED_IN, body=serializers.OrganizationClaim, response=serializers.ClaimShape, status=201)
    def post(self) -> object:
        """Register an organization. Once staff verify it, you are a principal administrator."""
        return actions.claim(actor=self.actor, **self.body)


class Unit(PersonEndpoint):
    @operation(LOGGED_IN, response=serializers.UnitWithRoles)
    def get(self, id: UUID) -> object:
        """A unit in a tree that you belong to, and your roles in it."""
        return self.unit(id)


class Units(PersonEndpoint):
    @operation(LOGGED_IN, response=Paged(serializers.UnitShape))
    def get(self, id: UUID) -> object:
        """It and every unit below it, each before its own."""
        return units.tree(self.listed(id))

    @operation(LOGGED_IN, body=serializers.UnitName, response=serializers.UnitShape, status=201)
    def post(self, id: UUID) -> object:
        """Add a unit below it."""
        return units.add_unit(actor=self.actor, parent=self.unit(id), **self.body)


class Rename(PersonEndpoint):
    @operation(LOGGED_IN, body=serializers.UnitName, response=serializers.UnitShape)
    def post(self, id: UUID) -> object:
        """Rename a unit below one that you administer."""
        unit = self.unit(id)
        units.rename(actor=self.actor, unit=unit, **self.body)
        return unit


class Dissolve(PersonEndpoint):
    @operation(LOGGED_IN)
    def post(self, id: UUID) -> None:
        """Dissolve an empty unit below one that you administer."""
        units.dissolve(actor=self.actor, unit=self.unit(id))


class Members(PersonEndpoint):
    @operation(LOGGED_IN, query=serializers.NameSearch, response=Paged(serializers.MembershipShape))
    def get(self, id: UUID) -> object:
        """The members of a unit that you administer. `q` is part of a username."""
        return joining.members(actor=self.actor, organization=self.unit(id), text=self.query["q"])


class Apply(PersonEndpoint):
    @operation(LOGGED_IN, body=serializers.JoinNote, response=serializers.JoinRequestShape, status=201)
    def post(self, id: UUID) -> object:
        """Ask to join an organization or one of its units."""
        return joining.apply(actor=self.actor, organization=self.listed(id), **self.body)


class Invitations(PersonEndpoint):
    @operation(LOGGED_IN, response=Paged(serializers.InvitationShape))
    def get(self, id: UUID) -> object:
        """A unit's invitations that have been neither accepted nor cancelled, and have not expired."""
        return joining.invitations_from(actor=self.actor, organization=self.unit(id))

    @operation(LOGGED_IN, body=serializers.Invitee, response=serializers.InvitationShape, status=201)
    def post(self, id: UUID) -> object:
        """Invite a person. The answer is the same whether or not they have an account."""
        return joining.invite(actor=self.actor, organization=self.unit(id), **self.body)


class CancelInvitation(PersonEndpoint):
    @operation(LOGGED_IN)
    def post(self, id: UUID, invitation_id: UUID) -> None:
        """Take an invitation back."""
        sent = joining.invitations_from(actor=self.actor, organization=self.unit(id))
        joining.cancel(actor=self.actor, invitation=get_object_or_404(sent, id=invitation_id))


class OwnInvitations(PersonEndpoint):
    @operation(LOGGED_IN, response=Paged(serializers.InvitationShape))
    def get(self) -> object:
        """The invitations that await your answer."""
        return joining.invitations_to(self.actor)


class Accept(PersonEndpoint):
    @operation(LOGGED_IN, response=serializers.JoinRequestShape)
    def post(self, id: UUID) -> object:
        """Accept. The state is `approved`, unless joining needs further levels of approval."""
        invitation = get_object_or_404(joining.invitations_to(self.actor), id=id)
        return joining.accept(actor=self.actor, invitation=invitation)


class Decline(PersonEndpoint):
    @operation(LOGGED_IN)
    def post(self, id: UUID) -> None:
        """Decline. The organization is not told."""
        joining.decline(
            actor=self.actor, invitation=get_object_or_404(joining.invitations_to(self.actor), id=id)
        )


class OwnMemberships(PersonEndpoint):
    @operation(LOGGED_IN, response=Paged(serializers.MembershipShape))
    def get(self) -> object:
        """Where you belong, and the roles that you hold in each."""
        return joining.memberships_of(self.actor)


class Delegate(PersonEndpoint):
    @operation(LOGGED_IN, body=serializers.Delegation, response=serializers.MembershipShape)
    def post(self, id: UUID) -> object:
        """Delegate a role that you hold, for no longer than you hold it; or move the last day of one."""
        membership = self.membership(id)
        delegation.delegate(actor=self.actor, membership=membership, **self.body)
        return joining.with_roles(membership)


class Withdraw(PersonEndpoint):
    @operation(LOGGED_IN, body=serializers.RoleNamed, response=serializers.MembershipShape)
    def post(self, id: UUID) -> object:
        """Withdraw or give up a role, and with it all that was delegated from it."""
        membership = self.membership(id)
        delegation.withdraw(actor=self.actor, membership=membership, **self.body)
        return joining.with_roles(membership)


class Appoint(PersonEndpoint):
    @operation(LOGGED_IN, body=serializers.Succession, response=serializers.Appointed)
    def post(self, id: UUID) -> object:
        """Make the member a principal administrator, beside you or in your place."""
        membership, asked = self.membership(id), self.body
        return {"appointed": delegation.appoint_principal(actor=self.actor, membership=membership, **asked)}


class End(PersonEndpoint):
    @operation(LOGGED_IN)
    def post(self, id: UUID) -> None:
        """Leave, or remove a member. Their roles there go, with all that they delegated."""
        joining.end_membership(actor=self.actor, membership=self.membership(id))
