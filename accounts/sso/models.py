from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.organizations.models import Organization
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.http_client import MAX_URL_LENGTH
from gateway.models import DatedModel, UUIDModel


class Scope(models.TextChoices):
    """What a business system may learn or do. Any sign-in tells it the account's id."""

    PROFILE = "profile", _("Name and username")
    CONTACT = "contact", _("Phone number and email address")
    ORGANIZATION = "organization", _("The organization acted for, and the roles held in it")
    STAFF = "staff", _("Staff roles at the gateway")
    REQUESTS = "requests", _("Submitting requests for approval in the person's name")


def titles_of(scopes: list[str]) -> list[str]:
    return [str(scope.label) for scope in Scope if scope in scopes]


class Registration(DatedModel):
    """What makes a partner a business system. It never changes: that is what the second person confirmed."""

    class State(models.TextChoices):
        PROPOSED = "proposed", _("Awaiting a decision")
        ACTIVE = "active", _("In force")
        REJECTED = "rejected", _("Rejected")
        ENDED = "ended", _("Ended")

    OPEN = (State.PROPOSED, State.ACTIVE)

    partner = models.ForeignKey(Partner, models.PROTECT, related_name="+")
    description = models.CharField(max_length=200, blank=True)
    # Where the launcher sends people.
    home_url = models.CharField(max_length=MAX_URL_LENGTH)
    redirect_uris = models.JSONField()
    scopes = models.JSONField()
    # Chains match on these, so a system cannot make one up to avoid a chain.
    request_types = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.PROPOSED, db_index=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["partner", "state"],
                condition=models.Q(state__in=["proposed", "active"]),
                name="one_registration_in_force_and_one_proposed",
            )
        ]

    def __str__(self) -> str:
        return self.partner.name

    @property
    def scope_titles(self) -> list[str]:
        return titles_of(self.scopes)


class Permission(models.Model):
    """What a person last allowed a system, so that they are not asked at every sign-in."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    partner = models.ForeignKey(Partner, models.CASCADE, related_name="+")
    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="+")
    scopes = models.JSONField()
    given_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "partner"], name="a_system_is_allowed_once")]

    def __str__(self) -> str:
        return f"{self.user} · {self.partner}"


class Code(UUIDModel):
    """An authorization code. The tokens that it buys take its id, by which a second use revokes them."""

    code_challenge_method = "S256"

    digest = models.CharField(max_length=64, unique=True)
    registration = models.ForeignKey(Registration, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    user_stamp = models.UUIDField()
    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="+")
    scope = models.CharField(max_length=100, blank=True)
    redirect_uri = models.CharField(max_length=MAX_URL_LENGTH)
    code_challenge = models.CharField(max_length=128)
    is_used = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)

    # Authlib reads a code through these two.
    def get_redirect_uri(self) -> str:
        return self.redirect_uri

    def get_scope(self) -> str:
        return self.scope


class BusinessRequest(DatedModel):
    """A business system's own kind of request. The gateway only decides it; the system acts on that."""

    class State(models.TextChoices):
        PENDING = "pending"
        RETURNED = "returned"
        APPROVED = "approved"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn"

    partner = models.ForeignKey(Partner, models.PROTECT, related_name="+")
    # The system's own number for it.
    reference = models.CharField(max_length=100)
    # A digest of what was first sent, which tells a repeat from a reused reference.
    digest = models.CharField(max_length=64)
    type = models.CharField(max_length=60)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    organization = models.ForeignKey(Organization, models.SET_NULL, null=True, related_name="+")
    # Encrypted, since a system may put anything about the person in them.
    title = EncryptedField(context="business_request.title")
    details = EncryptedField(context="business_request.details")
    reason = EncryptedField(context="business_request.reason", default=str)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    revision = models.PositiveSmallIntegerField(default=1)

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["partner", "created_at"]), models.Index(fields=["partner", "state"])]
        constraints = [
            models.UniqueConstraint(fields=["partner", "reference"], name="a_reference_is_used_once")
        ]

    def __str__(self) -> str:
        return f"{self.partner.name} · {self.type} · {self.reference}"
