from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.membership.serializers import Delegation, Invitee, JoinNote, OrganizationClaim, UnitName
from accounts.organizations.models import Organization, OrgRole
from accounts.registration.forms import PersonForm
from gateway.web.serializer_forms import Input, SerializerForm


class OrganizationForm(SerializerForm, serializer=OrganizationClaim):
    organization_name = Input(_("Organization's full name"))
    kind = Input(_("Kind of organization"))
    credit_code = Input(_("Unified social credit code"))


class OrganizationAndPersonForm(PersonForm, OrganizationForm):
    pass


class UnitForm(SerializerForm, serializer=UnitName):
    name = Input(_("Name of the unit"))


class JoinForm(SerializerForm, serializer=JoinNote):
    organization = forms.TypedChoiceField(label=_("Where you belong"))
    note = Input(
        _("Message to the administrators"),
        _("Such as your post or staff number. They also see your name."),
        rows=2,
    )

    def __init__(self, *args: Any, units: list[Organization]) -> None:
        super().__init__(*args)
        by_id = {str(unit.id): unit for unit in units}
        field: Any = self.fields["organization"]
        field.choices = [(key, unit.full_name) for key, unit in by_id.items()]
        field.coerce = by_id.get


class InvitationForm(SerializerForm, serializer=Invitee):
    name = Input(_("Full name"))
    account = Input(_("Username or ID number"), _("Someone invited by ID number can register afterwards."))


class DelegationForm(SerializerForm, serializer=Delegation):
    role = Input(_("Role"))
    until = Input(_("Last day"))

    def __init__(self, *args: Any, held: frozenset[str]) -> None:
        super().__init__(*args)
        self.fields["role"].widget.choices = [choice for choice in OrgRole.choices if choice[0] in held]
