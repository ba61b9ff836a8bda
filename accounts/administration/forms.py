from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.administration.api import AccountQuery, ResetProposal
from accounts.registration.forms import UsernameForm
from accounts.registration.serializers import Person
from gateway.roles import Role
from gateway.web.serializer_forms import Input, SerializerForm


class ResetProposalForm(SerializerForm, serializer=ResetProposal):
    password = Input(_("Replace the password with a one-time password"))
    factor = Input(_("Remove the second factor"))
    reason = Input(_("How the owner was identified"))


class DirectoryForm(SerializerForm, serializer=AccountQuery):
    q = staff = after = before = Input()


class RoleForm(forms.Form):
    role = forms.ChoiceField(label=_("Role"), choices=Role, initial=Role.STEWARD)


class StaffForm(RoleForm, UsernameForm, serializer=Person):
    field_order = ["username", "name", "role"]

    name = Input(_("Full name"))
