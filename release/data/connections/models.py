from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.models import DatedModel


class Product(models.TextChoices):
    POSTGRESQL = "postgresql", "PostgreSQL"
    MYSQL = "mysql", "MySQL / MariaDB"
    ORACLE = "oracle", "Oracle"
    DAMENG = "dameng", _("Dameng")
    KINGBASE = "kingbase", _("Kingbase")
    OPENGAUSS = "opengauss", "openGauss"
    DEMO = "demo", _("The demo's own file")


class Encryption(models.TextChoices):
    VERIFIED = "verified", _("TLS, with the certificate checked")
    UNVERIFIED = "unverified", _("TLS, with any certificate")
    NONE = "none", _("Not encrypted")


class Connection(DatedModel):
    """One set-up. A change is a new row under the same slug, confirmed afresh."""

    class State(models.TextChoices):
        PROPOSED = "proposed", _("Awaiting confirmation")
        ACTIVE = "active", _("Enabled")
        REJECTED = "rejected", _("Rejected")
        ENDED = "ended", _("Ended")

    OPEN = (State.PROPOSED, State.ACTIVE)

    slug = models.SlugField(max_length=40)
    title = models.CharField(max_length=100)
    product = models.CharField(max_length=12, choices=Product)
    host = models.CharField(max_length=253)
    port = models.PositiveIntegerField()
    database = models.CharField(max_length=128)
    username = models.CharField(max_length=128)
    password = EncryptedField(context="connection.password", default=str)
    encryption = models.CharField(max_length=12, choices=Encryption, default=Encryption.VERIFIED)
    # Whether approved deliveries may be written through it. Sources only ever read.
    takes_deliveries = models.BooleanField(default=False)
    # Those to whom it is offered.
    stewards = models.ManyToManyField(User, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.PROPOSED)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["slug", "state"],
                condition=models.Q(state__in=["proposed", "active"]),
                name="one_connection_in_force_and_one_proposed",
            )
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def place(self) -> tuple[object, ...]:
        return self.product, self.host, self.port, self.database
