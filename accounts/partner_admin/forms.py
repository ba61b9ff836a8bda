from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.membership.forms import OrganizationForm
from accounts.partner_admin.actions import MAX_OVERLAP_HOURS


class LinesField(forms.CharField):
    """A list, typed one item to a line."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=10_000, widget=forms.Textarea({"rows": 4}), **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class SystemForm(forms.Form):
    name = forms.CharField(label=_("Name of the system"), max_length=120)


class AnyOrganizationsSystemForm(SystemForm, OrganizationForm):
    pass


class OverlapForm(forms.Form):
    overlap_hours = forms.IntegerField(
        label=_("Hours for which the old secret still works"),
        help_text=_("Time to put the new one in place. If the old one has leaked, enter 0."),
        min_value=0,
        max_value=MAX_OVERLAP_HOURS,
        initial=24,
    )


class NetworksForm(forms.Form):
    networks = LinesField(
        label=_("Addresses or ranges"),
        help_text=_(
            "One to a line, such as 192.0.2.7 or 192.0.2.0/24. With none, it may call from anywhere."
        ),
        required=False,
    )
