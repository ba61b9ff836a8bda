import uuid
from copy import copy
from typing import Self

from django.db import models
from django.utils import timezone

from accounts.organizations.models import Organization
from accounts.people.models import User
from gateway import identifiers
from gateway.crypto import sm3
from gateway.errors import Conflict, Forbidden, blaming
from gateway.fields import EncryptedField
from gateway.messages import Message
from gateway.models import DatedModel
from gateway.web.envelopes import Protection


class Partner(DatedModel):
    class Relay(models.TextChoices):
        """Whether it is an exchange platform."""

        NO = "no"
        PROPOSED = "proposed"
        CONFIRMED = "confirmed"

    is_authenticated = True
    roles: frozenset[str] = frozenset()
    # The credit code of the department whose call it is relaying, if it is an exchange platform.
    end_department = ""
    # Which of its secrets bought the token that it is calling with.
    token_serial = 0

    organization = models.ForeignKey(Organization, models.PROTECT)
    name = models.CharField(max_length=120)
    client_id = models.CharField(max_length=40, unique=True)
    # A secret is 256 random bits, so a fast hash protects it.
    secret_digest = models.CharField(max_length=64)
    # Counts the secrets. A token records which one it was issued for, and ends with it.
    secret_serial = models.PositiveIntegerField(default=0)
    # The secret before, which works until the overlap ends.
    old_secret_digest = models.CharField(max_length=64, blank=True)
    overlap_ends_at = models.DateTimeField(null=True)
    # In CIDR form. With none, it may call from anywhere.
    allowed_networks = models.JSONField(default=list)
    # Whoever has been shown a secret could act as this system, so its requests count as their own.
    secret_holders = models.ManyToManyField(User, related_name="+")
    # Set while a secret that an administrator replaced waits for a second person.
    secret_on_hold = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    # Fixed when it is added, so that its secret has never read anything and never will.
    only_pushes = models.BooleanField(default=False)
    relay = models.CharField(max_length=10, choices=Relay, default=Relay.NO)
    protection = models.CharField(max_length=10, choices=Protection, default=Protection.NONE)
    # Every token carries it, so a new one ends them all.
    stamp = models.UUIDField(default=uuid.uuid4)

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(old_secret_digest="") ^ models.Q(overlap_ends_at__isnull=False),
                name="an_old_secret_has_an_end",
            )
        ]

    def __str__(self) -> str:
        return self.actor_name

    def __eq__(self, other: object) -> bool:
        """A platform is another caller for each department that it relays for."""
        return isinstance(other, Partner) and (self.id, self.end_department) == (
            other.id,
            other.end_department,
        )

    def __hash__(self) -> int:
        return hash(self.id)

    def relaying_for(self, credit_code: str) -> Self:
        caller = copy(self)
        caller.end_department = credit_code
        return caller

    @property
    def in_overlap(self) -> bool:
        return self.overlap_ends_at is not None and self.overlap_ends_at > timezone.now()

    @property
    def working_secrets(self) -> dict[int, str]:
        """Their digests, by serial."""
        old = {self.secret_serial - 1: self.old_secret_digest} if self.in_overlap else {}
        return old if self.secret_on_hold else old | {self.secret_serial: self.secret_digest}

    def message_key(self, secret_digest: str = "") -> bytes:
        """What calls are signed and encrypted with. Each secret has its own, and neither tells the other."""
        digest = secret_digest or self.working_secrets[self.token_serial]
        if not (seed := MessageSeed.objects.filter(partner_id=self.id).first()):
            message = Message("This system has no message key yet. Rotate its secret to be shown one.")
            raise Conflict("no_message_key", message)
        return sm3.hmac(bytes.fromhex(seed.secret), digest.encode())

    @property
    def is_platform(self) -> bool:
        return self.relay == self.Relay.CONFIRMED

    @property
    def actor_id(self) -> str:
        return f"partner:{self.id}"

    @property
    def actor_name(self) -> str:
        return f"{self.name} ({self.end_department})" if self.end_department else self.name


class MessageSeed(models.Model):
    """It never changes, so a secret that a restore replays gets its message key back without the journal."""

    partner = models.OneToOneField(Partner, models.CASCADE, primary_key=True)
    secret = EncryptedField(context="message_seed.secret")

    def __str__(self) -> str:
        return str(self.partner)


def check_may_read(partner: Partner) -> None:
    if partner.only_pushes:
        raise Forbidden("only_pushes", Message("This system only pushes rows. It can do nothing else."))


def partner_choices() -> list[tuple[str, str]]:
    """For a steward to choose from. Stewards know systems by name, and never see client IDs."""
    partners = (
        Partner.objects.filter(is_active=True, only_pushes=False)
        .select_related("organization")
        .order_by("name")
    )
    return [(partner.client_id, f"{partner.name} · {partner.organization}") for partner in partners]


def on_behalf_of(caller: User | Partner, credit_code: str, *, field: str) -> Partner:
    if not (isinstance(caller, Partner) and caller.is_platform):
        message = Message("Only a confirmed exchange platform can name an end department.")
        raise Forbidden("not_a_platform", message, field=field)
    with blaming(field):
        return caller.relaying_for(identifiers.credit_code(credit_code))
