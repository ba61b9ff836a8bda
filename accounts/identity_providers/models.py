from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.http_client import MAX_URL_LENGTH
from gateway.models import DatedModel


def _url(label: Any, help_text: Any = "") -> models.CharField:
    return models.CharField(label, max_length=MAX_URL_LENGTH, blank=True, help_text=help_text)


def _path(label: Any, help_text: Any = "", *, needed: bool = False) -> models.CharField:
    return models.CharField(label, max_length=200, blank=not needed, help_text=help_text)


class Provider(DatedModel):
    """One set-up of an identity provider. A change is a new row under the same slug, confirmed afresh."""

    class Protocol(models.TextChoices):
        OIDC = "oidc", "OpenID Connect"
        OAUTH2 = "oauth2", "OAuth 2"
        CAS = "cas", "CAS"

    class State(models.TextChoices):
        PROPOSED = "proposed", _("Awaiting confirmation")
        ACTIVE = "active", _("Enabled")
        REJECTED = "rejected", _("Rejected")
        ENDED = "ended", _("Ended")

    class TokenRequest(models.TextChoices):
        BASIC = "basic", _("Form, with the secret in HTTP Basic")
        FORM = "form", _("Form, with the secret in it")
        JSON = "json", _("JSON, with the secret in it")
        QUERY = "query", _("GET, with the secret in the query")

    class ProfileRequest(models.TextChoices):
        HEADER = "header", _("GET, with the token in a Bearer header")
        QUERY = "query", _("GET, with the token in the query")
        FORM = "form", _("Form, with the token in it")
        JSON = "json", _("JSON, with the token in it")

    OPEN = (State.PROPOSED, State.ACTIVE)

    protocol = models.CharField(_("Protocol"), max_length=10, choices=Protocol)
    title = models.CharField(_("Name on the login page"), max_length=40)
    slug = models.SlugField(
        _("Short name"),
        max_length=30,
        help_text=_("Letters, digits and dashes. It becomes part of the callback address."),
    )
    issuer = models.CharField(
        _("Issuer"),
        max_length=MAX_URL_LENGTH,
        help_text=_("The provider's base address. Bindings belong to it, so changing it leaves them behind."),
    )
    client_id = models.CharField(_("Client ID"), max_length=200, blank=True)
    client_secret = EncryptedField(context="provider.client_secret", default=str)
    scope = models.CharField(_("Scopes"), max_length=200, blank=True, help_text=_("With spaces between."))
    login_url = _url(_("Login address"))
    token_url = _url(_("Address that checks a code or ticket"))
    profile_url = _url(_("User information address"))
    keys_url = _url(_("Address of the signing keys"))
    token_request = models.CharField(
        _("How to ask for a token"), max_length=10, choices=TokenRequest, default=TokenRequest.BASIC
    )
    profile_request = models.CharField(
        _("How to ask for user information"),
        max_length=10,
        choices=ProfileRequest,
        default=ProfileRequest.HEADER,
    )
    renamed = _path(_("Renamed parameters"), _("Such as client_id=appId, code=ticket."))
    token_field = _path(_("Field of the access token"), _("If it is not access_token."))
    success_when = _path(_("An answer is a success when"), _("Such as code=0,200."))
    subject_field = _path(
        _("Field of the account's identifier"), _("One that never changes. Never a name or a phone number.")
    )
    name_field = _path(
        _("Field of the full name"),
        _("Dots lead into nested fields, and | separates alternatives: data.name | data.corp.userName."),
        needed=True,
    )
    id_number_field = _path(_("Field of the ID number"), _("Of the person who logs in."), needed=True)
    phone_field = _path(_("Field of the phone number"))
    verified_when = _path(
        _("A real name is verified when"),
        _("Such as level=3,4. Leave it blank only if the provider verifies every account."),
    )
    credit_code_field = _path(_("Field of the credit code"), _("Leave it blank to admit persons only."))
    organization_field = _path(_("Field of the organization's name"))
    legal_when = _path(_("An account is a legal person's when"), _("Such as userType=corp."))
    representative_field = _path(
        _("Field of the legal representative's ID number"),
        _("With it, anyone else who logs in for the legal person gets no powers in it."),
    )
    state = models.CharField(max_length=10, choices=State, default=State.PROPOSED)
    # For whoever must correct the set-up.
    last_problem = EncryptedField(context="provider.last_problem", null=True)
    last_problem_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["slug", "state"],
                condition=models.Q(state__in=["proposed", "active"]),
                name="one_set_up_in_force_and_one_proposed",
            )
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def callback_url(self) -> str:
        """Each provider has its own, so that one's code is never sent to another."""
        return settings.PUBLIC_URL + reverse("identity_callback", args=[self.slug])


class Binding(DatedModel):
    """An account at a provider that opens an account here, for as long as it names the same person."""

    user = models.ForeignKey(User, models.CASCADE, related_name="bindings")
    issuer = models.CharField(max_length=MAX_URL_LENGTH)
    # Keyed, since some providers use the ID number for a subject.
    subject_index = models.CharField(max_length=40)
    id_index = models.CharField(max_length=40)
    provider_title = models.CharField(max_length=40)
    # Blank for a person's own account at the provider.
    organization_name = models.CharField(max_length=120, blank=True)
    used_at = models.DateTimeField()

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject_index", "id_index"], name="bound_once")
        ]


class Displacement(models.Model):
    """An account that lost its verification to the number's owner.

    What it gained under that name must not pass to another, so it can be bound only under the same number.
    """

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="displacement")

    def __str__(self) -> str:
        return str(self.pk)
