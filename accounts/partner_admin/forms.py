from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.membership.forms import OrganizationForm
from accounts.partner_admin.api import NewPartner, Overlap, RequiredProtection
from gateway.web.serializer_forms import Input, SerializerForm


class LinesField(forms.CharField):
    """A list, typed one item to a line."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=10_000, widget=forms.Textarea({"rows": 4}), **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class SystemForm(SerializerForm, serializer=NewPartner):
    name = Input(_("Name of the system"))
    only_pushes = Input(
        _("It only pushes rows"),
        _("For a system that keeps data here up to date. It can never read anything."),
    )


class AnyOrganizationsSystemForm(SystemForm, OrganizationForm):
    pass


class OverlapForm(SerializerForm, serializer=Overlap):
    overlap_hours = Input(
        _("Hours for which the old secret still works"),
        _("Time to put the new one in place. If the old one has leaked, enter 0."),
        initial=24,
    )


class ProtectionForm(SerializerForm, serializer=RequiredProtection):
    protection = Input(
        _("Each call must have"),
        _("Try signed calls before you require them. Only a system administrator can ask less again."),
        widget=forms.RadioSelect,
    )


class NetworksForm(forms.Form):
    networks = LinesField(
        label=_("Addresses or ranges"),
        help_text=_(
            "One to a line, such as 192.0.2.7 or 192.0.2.0/24. With none, it may call from anywhere."
        ),
        required=False,
    )
