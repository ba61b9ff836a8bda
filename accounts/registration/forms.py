from typing import Any

from django import forms
from django.conf import settings
from django.utils.functional import lazy
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from accounts.registration import personal_details
from accounts.registration.serializers import BothFactors, Person, password_text
from gateway.errors import passes
from gateway.web.serializer_forms import Input, SerializerForm, form_field

EITHER_CODE = _("The six digits in your authenticator app, or a recovery code.")


def _worded_policy() -> str:
    return gettext(
        "At least %(length)s characters, not only digits, not a common password, "
        "and no part of your ID or phone number."
    ) % {"length": settings.PASSWORD_MIN_LENGTH}


_policy = lazy(_worded_policy, str)


def code_field(label: Any, help_text: Any = EITHER_CODE) -> forms.CharField:
    attributes = {"autocomplete": "one-time-code", "autocapitalize": "none", "class": "short"}
    return form_field(
        BothFactors().fields["otp"], label=label, help_text=help_text, widget=forms.TextInput(attributes)
    )


def password_field(label: Any, *, new: bool = False) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password" if new else "current-password"})
    return form_field(password_text(), label=label, help_text=_policy() if new else "", widget=widget)


class UsernameForm(SerializerForm, serializer=Person):
    username = Input(
        _("Username"), widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none"})
    )


class LoginForm(UsernameForm):
    password = password_field(_("Password"))


class CodeForm(forms.Form):
    otp = code_field(_("Verification code"))
    otp.widget.attrs["autofocus"] = True


class Confirming(forms.Form):
    """Asks for the user's password, unless they only ever log in through a provider and have none."""

    asks = "password"

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        if not user.has_usable_password():
            del self.fields[self.asks]


class OwnPasswordForm(Confirming):
    password = password_field(_("Password"))


class EmailForm(Confirming):
    email = forms.EmailField(label=_("Email address"), max_length=254)
    password = password_field(_("Password"))


class _Particulars(SerializerForm, serializer=Person):
    name = Input(_("Full name"))
    id_number = Input(_("ID number"), _("From a resident identity card or residence permit."))
    phone = Input(_("Phone"))


class ParticularsForm(Confirming, _Particulars):
    password = password_field(_("Password"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        user = self.user
        name = personal_details.awaited_name(user) or user.name
        self.initial = {"name": name, "id_number": user.id_number, "phone": user.phone}
        # A form that was opened earlier still sends them, and must hear why they cannot change.
        if not (passes(personal_details.check_can_change_number, user) or "id_number" in self.data):
            del self.fields["id_number"]
        if not (passes(personal_details.check_can_change_name, user) or "name" in self.data):
            del self.fields["name"]
        elif user.is_verified:
            self.fields["name"].help_text = _(
                "A new name counts once administrators have checked a document that bears it."
            )


class TypedTwice(forms.Form):
    """There is no seeing a password as it is typed, and one slip would lock its owner out."""

    repeats = ""

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        if (again := typed.pop("again", None)) and again != typed.get(self.repeats):
            self.add_error("again", _("The two passwords differ."))
        return typed


class PersonForm(TypedTwice, _Particulars, UsernameForm):
    repeats = "password"

    password = password_field(_("Password"), new=True)
    again = password_field(_("Password again"))


class PasswordForm(TypedTwice, Confirming):
    repeats, asks = "new_password", "current_password"

    current_password = password_field(_("Current password"))
    new_password = password_field(_("New password"), new=True)
    again = password_field(_("Password again"))


class ResetForm(TypedTwice):
    repeats = "new_password"

    new_password = password_field(_("New password"), new=True)
    again = password_field(_("Password again"))
    otp = code_field(_("Verification code"))
