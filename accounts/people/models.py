import uuid
from datetime import datetime
from functools import cached_property
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.sessions.base_session import AbstractBaseSession
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from gateway.fields import EncryptedField
from gateway.installation.models import Installation
from gateway.messages import Message
from gateway.models import UUIDModel
from gateway.roles import Role
from gateway.web.duties import Duty

NEW_PASSWORD = Duty(
    "password_change_required", Message("Choose a new password before you go on."), "password"
)
SECOND_FACTOR = Duty(
    "second_factor_required", Message("Staff must set up a second factor before they go on."), "factor"
)


class Standing(models.TextChoices):
    """Whether staff have checked that a typed number belongs to whoever typed it."""

    UNVERIFIED = "unverified", _("Awaiting verification")
    VERIFIED = "verified", _("Verified")
    REFUSED = "refused", _("Verification refused")


def _in_demo() -> bool:
    return Installation.objects.filter(is_demo=True).exists()


class User(AbstractBaseUser):
    USERNAME_FIELD = "username"
    # The organization that this request is made for, if any. The session or the token says which.
    acting_for: Any = None  # An `Organization`, whose app stands above this one.
    # Whether this request's session has only just begun, which stands in for a password where there is none.
    just_logged_in = False

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    username = models.CharField(_("username"), max_length=40, unique=True)
    name = EncryptedField(context="user.name")
    # Blank for an imported account, until `names.index_the_rest` has run.
    name_index = models.CharField(max_length=40, blank=True, default="", db_index=True)
    # What its owner has asked to be called. It counts only while that request waits.
    proposed_name = EncryptedField(context="user.proposed_name", null=True)
    phone = EncryptedField(context="user.phone")
    # Blank until its owner has followed a link sent to it.
    email = EncryptedField(context="user.email", default=str)
    unconfirmed_email = EncryptedField(context="user.unconfirmed_email", default=str)
    # Blank for staff, whom an administrator enrols in person.
    id_number = EncryptedField(context="user.id_number")
    id_index = models.CharField(max_length=40, blank=True)
    standing = models.CharField(max_length=12, choices=Standing, default=Standing.UNVERIFIED)
    # Verified only by a legal person's login, whose password several people may know.
    through_firm = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    must_change_password = models.BooleanField(default=False)
    password_set_at = models.DateTimeField(default=timezone.now)
    # When a one-time password from a reset stops working.
    password_lapses_at = models.DateTimeField(null=True)
    # The hashes of those that may not be chosen again, latest first.
    earlier_passwords = EncryptedField(context="user.earlier_passwords", default=list)
    # How to reach an imported password's hash from the password; see `accounts.people.legacy_hashes`.
    wrapping = EncryptedField(context="user.wrapping", null=True)
    # Every session and token carries it, so a new one ends them all.
    stamp = models.UUIDField(default=uuid.uuid4)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = BaseUserManager()

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(is_active=False), name="disabled_users")]
        constraints = [
            # Only among the verified, so that typing someone's number cannot block its owner.
            models.UniqueConstraint(
                fields=["id_index"],
                condition=models.Q(standing="verified") & ~models.Q(id_index=""),
                name="one_verified_account_for_a_person",
            )
        ]

    def __str__(self) -> str:
        return self.username

    @property
    def actor_id(self) -> str:
        return f"user:{self.id}"

    @property
    def actor_name(self) -> str:
        return self.username

    @cached_property
    def roles(self) -> frozenset[str]:
        return frozenset(held.role for held in self.held_roles.all())

    @property
    def role_titles(self) -> list[str]:
        return [str(role.label) for role in Role if role in self.roles]

    @property
    def own_number(self) -> str:
        """The ID number whose records this account may see, if any."""
        return self.id_number if self.is_verified and not self.through_firm else ""

    @property
    def masked_number(self) -> str:
        """Enough to compare with a document, without the date of birth."""
        return self.id_number and f"{self.id_number[:6]}********{self.id_number[-4:]}"

    @property
    def is_verified(self) -> bool:
        return self.standing == Standing.VERIFIED

    @property
    def has_factor(self) -> bool:
        return hasattr(self, "factor")

    @property
    def must_have_factor(self) -> bool:
        return bool(settings.STAFF_NEED_SECOND_FACTOR and self.roles) and not _in_demo()

    @property
    def password_expires_at(self) -> datetime | None:
        ages = settings.STAFF_PASSWORD_LIFE and self.roles and self.has_usable_password()
        return self.password_set_at + settings.STAFF_PASSWORD_LIFE if ages else None

    @cached_property
    def duty(self) -> Duty | None:
        expires_at = self.password_expires_at
        if self.must_change_password or (expires_at and expires_at <= timezone.now() and not _in_demo()):
            return NEW_PASSWORD
        return SECOND_FACTOR if self.roles and not self.has_factor and self.must_have_factor else None

    def set_password(self, raw_password: str | None) -> None:
        super().set_password(raw_password)
        self.stamp = uuid.uuid4()

    def get_session_auth_hash(self) -> str:
        """Not under SECRET_KEY: at each rotation Django would change the cookie beneath other open tabs."""
        return salted_hmac("session", self.password, secret=self.stamp.hex, algorithm="sha256").hexdigest()


class HeldRole(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="held_roles")
    role = models.CharField(max_length=12, choices=Role)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "role"], name="a_role_is_held_once"),
            models.UniqueConstraint(
                fields=["user"],
                condition=models.Q(role__in=["admin", "security", "auditor"]),
                name="three_administrators_are_three_people",
            ),
        ]

    def __str__(self) -> str:
        return self.role


class RoleRequest(UUIDModel):
    """A system administrator proposes a role, and a security administrator grants it."""

    user = models.ForeignKey(User, models.CASCADE)
    role = models.CharField(max_length=12, choices=Role)

    def __str__(self) -> str:
        return self.role


class LoginFailures(models.Model):
    """Counted by the name tried, whether or not it exists, and never by address: offices share one."""

    username_index = models.CharField(max_length=40, primary_key=True)
    count = models.PositiveSmallIntegerField(default=0)
    forgotten_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.username_index


class ReservedName(models.Model):
    """A username that an import under way will need, so that a registration cannot undo hours of work."""

    username = models.CharField(max_length=40, primary_key=True)
    reserved_for = models.UUIDField(db_index=True)

    def __str__(self) -> str:
        return self.username


class PortalSession(AbstractBaseSession):
    """Django's session, with whose it is beside it, so that one person's can be listed."""

    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="portal_sessions")
    # What pages and the API call it, since the key is the secret in the cookie.
    login_id = models.UUIDField(null=True)

    @classmethod
    def get_session_store_class(cls) -> Any:
        return import_module(settings.SESSION_ENGINE).SessionStore


class Link(UUIDModel):
    """An emailed link. It works once, and only a keyed digest of its token is kept."""

    class Purpose(models.TextChoices):
        CONFIRM = "confirm"
        RESET = "reset"

    purpose = models.CharField(max_length=10, choices=Purpose)
    # Null where a reset was asked for under a name that nobody has.
    user = models.ForeignKey(User, models.CASCADE, null=True)
    stamp = models.UUIDField(null=True)
    token_index = models.CharField(max_length=40, blank=True, db_index=True)
    expires_at = models.DateTimeField(db_index=True)


class Reset(UUIDModel):
    """One administrator proposes to replace a lost password or second factor, and another agrees."""

    user = models.ForeignKey(User, models.CASCADE)
    stamp = models.UUIDField()
    # The hash of the one-time password, or blank if the password stays.
    password = models.CharField(max_length=128, blank=True)
    clears_factor = models.BooleanField()
    reason = EncryptedField(context="reset.reason")
