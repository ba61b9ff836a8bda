import re
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from accounts.identity_providers import providers
from accounts.identity_providers.models import Provider
from accounts.people.models import User
from accounts.registration.forms import OwnPasswordForm, UsernameForm, code_field


def _with_examples_as_code(hint: object) -> str:
    parts = re.split(r"(\w+=\w+(?:,\w+)*|\w+_\w+)", str(hint), flags=re.ASCII)
    marked = (format_html("<code>{}</code>", part) if n % 2 else part for n, part in enumerate(parts))
    return format_html_join("", "{}", zip(marked))


class ProviderForm(forms.Form):
    def __init__(self, *args: Any, protocol: str, is_change: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.advanced = providers.TERMS[protocol][1]
        known = forms.fields_for_model(Provider, providers.ALL_TERMS)
        known["client_secret"] = forms.CharField(
            label=_("Client secret"),
            max_length=500,
            required=False,
            help_text=_("Leave it blank to keep the present one.") if is_change else "",
            widget=forms.PasswordInput({"autocomplete": "new-password"}),
        )
        self.fields = {name: known[name] for name in providers.terms_of(protocol)}
        for field in self.fields.values():
            field.help_text = _with_examples_as_code(field.help_text)
        self.fields["slug"].disabled = is_change
        for name in providers.NEEDED[protocol]:
            self.fields[name].required = not (is_change and name == "client_secret")


def _displace_field() -> forms.BooleanField:
    return forms.BooleanField(
        label=_("The other account is not mine. Take its verification away and disable it."), required=False
    )


class NewAccountForm(UsernameForm):
    def __init__(self, *args: Any, contested: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if contested:
            self.fields["displace"] = _displace_field()


class BindForm(OwnPasswordForm):
    def __init__(self, *args: Any, user: User, contested: bool, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        if user.has_factor:
            self.fields["otp"] = code_field(_("Verification code"))
        if contested:
            self.fields["displace"] = _displace_field()
