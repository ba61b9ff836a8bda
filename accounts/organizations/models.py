from datetime import date
from functools import cached_property

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.people.models import Standing, User
from gateway.fields import EncryptedField
from gateway.models import DatedModel, UUIDModel

# The most levels in a tree, its root included. A bound lets one query reach all of them.
LEVELS = 5
ANCESTORS = "__".join(["parent"] * (LEVELS - 1))


class OrgRole(models.TextChoices):
    """Each reaches every unit below the one where it is held. None implies another."""

    ADMIN = "admin", _("Organization administrator")
    APPROVER = "approver", _("Organization approver")
    AGENT = "agent", _("Data officer")


class Organization(DatedModel):
    """A legal person, which has a credit code, or one of its units, which has a parent."""

    class Kind(models.TextChoices):
        ENTERPRISE = "enterprise", _("Enterprise")
        GOVERNMENT = "government", _("Government body")
        INSTITUTION = "institution", _("Public institution")
        SOCIAL = "social", _("Social organization")

    name = models.CharField(max_length=120)
    kind = models.CharField(max_length=12, choices=Kind)
    credit_code = models.CharField(max_length=18, blank=True)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="units")
    standing = models.CharField(max_length=12, choices=Standing, default=Standing.UNVERIFIED)
    members = models.ManyToManyField(User, through="Membership", related_name="organizations")
    # A dissolved unit is kept, for what was done in its name.
    dissolved_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["credit_code"]), models.Index(fields=["name"])]
        constraints = [
            models.UniqueConstraint(
                fields=["credit_code"],
                condition=models.Q(standing="verified", parent=None),
                name="one_verified_organization",
            ),
            models.UniqueConstraint(
                fields=["parent", "name"],
                condition=models.Q(dissolved_at=None),
                name="sibling_units_differ_in_name",
            ),
            models.CheckConstraint(
                condition=models.Q(parent=None) | models.Q(credit_code="", standing="verified"),
                name="a_unit_is_no_legal_person",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def lineage(self) -> list["Organization"]:
        """Itself, then each unit above it, up to the root. Free after `select_related(ANCESTORS)`."""
        if self.parent_id and not Organization.parent.is_cached(self):
            self.parent = Organization.objects.select_related(ANCESTORS).get(id=self.parent_id)
        return [self, *self.parent.lineage] if self.parent else [self]

    @property
    def root(self) -> "Organization":
        return self.lineage[-1]

    @property
    def full_name(self) -> str:
        return " / ".join(unit.name for unit in reversed(self.lineage))


class Membership(DatedModel):
    """A named person belongs to an organization, once verified. Powers come only from appointments."""

    class State(models.TextChoices):
        UNVERIFIED = "unverified", _("Awaiting verification")
        VERIFIED = "verified", _("Verified")
        REFUSED = "refused", _("Verification refused")
        ENDED = "ended", _("Ended")

    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    organization = models.ForeignKey(Organization, models.CASCADE)
    standing = models.CharField(max_length=12, choices=State, default=State.UNVERIFIED)
    # Whom the identity provider last named as speaking for the legal person.
    is_legal_representative = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["organization", "standing", "created_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["user", "organization"], condition=models.Q(standing="verified"), name="a_member_once"
            ),
            models.UniqueConstraint(
                fields=["organization"],
                condition=models.Q(is_legal_representative=True),
                name="one_legal_representative",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.user} · {self.organization}"


class AppointmentQuerySet(models.QuerySet["Appointment"]):
    def unexpired(self) -> "AppointmentQuerySet":
        return self.filter(models.Q(ends_at=None) | models.Q(ends_at__gt=timezone.now()))

    def in_force(self) -> "AppointmentQuerySet":
        return self.unexpired().filter(
            membership__standing=Standing.VERIFIED, membership__user__is_active=True
        )


class Appointment(DatedModel):
    """A role that a member holds: in their own right and without end, or by delegation from `source`.

    A delegation never outlasts its source or its authority and is deleted with either,
    so no check need walk the chain.
    """

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="appointments")
    role = models.CharField(max_length=12, choices=OrgRole)
    source = models.ForeignKey("self", models.CASCADE, null=True, related_name="delegations")
    # The administrator's role by which the holder of the source delegated it.
    authority = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    ends_at = models.DateTimeField(null=True, db_index=True)

    objects = AppointmentQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["membership", "role"], name="a_member_holds_a_role_once"),
            models.CheckConstraint(
                condition=models.Q(source=None, authority=None, ends_at=None)
                | models.Q(source__isnull=False, authority__isnull=False, ends_at__isnull=False),
                name="every_delegation_ends",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.membership} · {self.role}"

    @property
    def until(self) -> date | None:
        """Its last day."""
        return self.ends_at and timezone.localdate(self.ends_at, timezone.get_default_timezone())


class JoinRequest(UUIDModel):
    """What a person asked. Its approval says how far it has got."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="+")
    note = EncryptedField(context="join_request.note", default=str)

    def __str__(self) -> str:
        return f"{self.user} · {self.organization}"


class Invitation(UUIDModel):
    """Addressed to what was typed, never to an account, so that it cannot say whether there is one."""

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="invitations")
    authority = models.ForeignKey(Appointment, models.CASCADE, related_name="+")
    name = EncryptedField(context="invitation.name")
    name_index = models.CharField(max_length=40)
    # One of the two is blank.
    username = models.CharField(max_length=40, blank=True)
    id_index = models.CharField(max_length=40, blank=True)
    declined = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        ordering = ["-expires_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["name_index", "username", "id_index", "organization"], name="invited_once"
            )
        ]

    @property
    def inviter(self) -> User:
        return self.authority.membership.user
