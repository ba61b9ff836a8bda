"""What the organizations API takes and gives."""

from rest_framework import serializers

from accounts.approvals.models import Approval
from accounts.organizations.models import Appointment, Invitation, Membership, Organization, OrgRole
from accounts.organizations.permissions import roles_in
from gateway.web.api import PageQuery


class NameSearch(PageQuery):
    q = serializers.CharField(max_length=100, allow_blank=True, default="")


class OrganizationClaim(serializers.Serializer):
    organization_name = serializers.CharField(max_length=120)
    kind = serializers.ChoiceField(Organization.Kind.choices)
    credit_code = serializers.CharField(max_length=40)


class ClaimShape(serializers.ModelSerializer):
    standing = serializers.CharField()

    class Meta:
        model = Membership
        fields = ["id", "standing"]


class UnitName(serializers.Serializer):
    name = serializers.CharField(max_length=120)


class JoinNote(serializers.Serializer):
    note = serializers.CharField(max_length=500, allow_blank=True, default="")


class Invitee(serializers.Serializer):
    name = serializers.CharField(max_length=60, help_text="The person's full name, which must match too.")
    account = serializers.CharField(max_length=40, help_text="A username or a resident ID number.")


class RoleNamed(serializers.Serializer):
    role = serializers.ChoiceField(OrgRole.choices)


class Delegation(RoleNamed):
    until = serializers.DateField(help_text="The last day.")


class Succession(serializers.Serializer):
    step_down = serializers.BooleanField(default=False)


class Appointed(serializers.Serializer):
    appointed = serializers.BooleanField(help_text="False while a security administrator has yet to confirm.")


class UnitShape(serializers.ModelSerializer):
    full_name = serializers.CharField()
    credit_code = serializers.CharField(source="root.credit_code", help_text="That of the legal person.")

    class Meta:
        model = Organization
        fields = ["id", "name", "full_name", "kind", "credit_code", "parent"]


class UnitWithRoles(UnitShape):
    roles = serializers.SerializerMethodField(help_text="Yours, with those that reach it from above.")

    class Meta(UnitShape.Meta):
        fields = [*UnitShape.Meta.fields, "roles"]

    def get_roles(self, unit: Organization) -> list[str]:
        return sorted(roles_in(self.context["actor"], unit))


class AppointmentShape(serializers.ModelSerializer):
    until = serializers.DateField(allow_null=True, help_text="The last day; null for a principal.")
    delegated_by = serializers.CharField(source="source.membership.user.username", allow_null=True)

    class Meta:
        model = Appointment
        fields = ["role", "until", "delegated_by"]


class MembershipShape(serializers.ModelSerializer):
    organization = UnitShape()
    username = serializers.CharField(source="user.username")
    name = serializers.CharField(source="user.name")
    roles = AppointmentShape(source="held", many=True)

    class Meta:
        model = Membership
        fields = ["id", "organization", "username", "name", "is_legal_representative", "roles", "created_at"]


class InvitationShape(serializers.ModelSerializer):
    organization = UnitShape()
    name = serializers.CharField()
    username = serializers.CharField(allow_blank=True, help_text="Blank if it was addressed by ID number.")
    invited_by = serializers.CharField(source="inviter.name")

    class Meta:
        model = Invitation
        fields = ["id", "organization", "name", "username", "invited_by", "expires_at"]


class JoinRequestShape(serializers.ModelSerializer):
    id = serializers.UUIDField(help_text="Its id under `approvals`, where it is decided.")
    state = serializers.CharField()
    reason = serializers.CharField()

    class Meta:
        model = Approval
        fields = ["id", "organization", "summary", "state", "reason", "created_at"]
