from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.organizations.models import Organization, OrgRole
from accounts.registration.forms import PersonForm
from gateway.web.forms import DateInput


class OrganizationForm(forms.Form):
    organization_name = forms.CharField(label=_("Organization's full name"), max_length=120)
    kind = forms.ChoiceField(label=_("Kind of organization"), choices=Organization.Kind)
    credit_code = forms.CharField(label=_("Unified social credit code"), max_length=40)


class OrganizationAndPersonForm(PersonForm, OrganizationForm):
    pass


class UnitForm(forms.Form):
    name = forms.CharField(label=_("Name of the unit"), max_length=120)


class JoinForm(forms.Form):
    organization = forms.TypedChoiceField(label=_("Where you belong"))
    note = forms.CharField(
        label=_("Message to the administrators"),
        help_text=_("Such as your post or staff number. They also see your name."),
        max_length=500,
        required=False,
        widget=forms.Textarea({"rows": 2}),
    )

    def __init__(self, *args: Any, units: list[Organization]) -> None:
        super().__init__(*args)
        by_id = {str(unit.id): unit for unit in units}
        field: Any = self.fields["organization"]
        field.choices = [(key, unit.full_name) for key, unit in by_id.items()]
        field.coerce = by_id.get


class InvitationForm(forms.Form):
    name = forms.CharField(label=_("Full name"), max_length=60)
    account = forms.CharField(
        label=_("Username or ID number"),
        help_text=_("Someone invited by ID number can register afterwards."),
        max_length=40,
    )


class DelegationForm(forms.Form):
    role = forms.ChoiceField(label=_("Role"), choices=OrgRole)
    until = forms.DateField(label=_("Last day"), widget=DateInput)

    def __init__(self, *args: Any, held: frozenset[str]) -> None:
        super().__init__(*args)
        self.fields["role"].widget.choices = [choice for choice in OrgRole.choices if choice[0] in held]
