from django.db import models
from django.utils import timezone

from gateway.models import UUIDModel


class KeyState(models.Model):
    """What a key of the key file is used for now. A purpose has no rows until it is first rotated."""

    class State(models.TextChoices):
        ANNOUNCED = "announced"  # Every process reads under it; none writes yet.
        CURRENT = "current"
        OLD = "old"
        RETIRED = "retired"

    purpose = models.CharField(max_length=12)
    key_id = models.CharField(max_length=8, unique=True)
    state = models.CharField(max_length=10, choices=State)
    since = models.DateTimeField(default=timezone.now)
    leaked = models.BooleanField(default=False)
    # For subjects: the key of their tokens, encrypted under this one, in hex.
    wrapped = models.TextField(blank=True)

    class Meta:
        # The order in which index keys are layered.
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["purpose"], condition=models.Q(state="current"), name="one_current_key"
            )
        ]

    def __str__(self) -> str:
        return f"{self.purpose} {self.key_id}"


class Recipient(models.Model):
    """Ties a recipient of extracts to the key that their first pseudonyms were made under."""

    id = models.CharField(max_length=100, primary_key=True)
    key_id = models.CharField(max_length=8)

    def __str__(self) -> str:
        return self.id


class Holder(models.Model):
    """A key file on a running machine, or the offline copy, and the ids of the keys last seen in it."""

    OFFLINE = "offline"

    name = models.CharField(max_length=500, primary_key=True)
    key_ids = models.JSONField()
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Resealing(UUIDModel):
    """The work of bringing what is stored under the current keys. It is deleted when nothing is left."""

    # Files and rows, in the present pass. `total` is None between passes.
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(null=True)
    last_file = models.TextField(blank=True)
    # Whether, as this pass began, nothing could still be written under an old key.
    settled = models.BooleanField(default=False)
    failed_passes = models.PositiveIntegerField(default=0)

    @property
    def share(self) -> float:
        return min(1, self.done / self.total) if self.total else 0
