import uuid

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from gateway.audit.wording import titles

MAX_ID = 2**63 - 1


class Event(models.Model):
    """Actors and targets are plain ids, so that the log outlives them."""

    reference = models.UUIDField(default=uuid.uuid4, unique=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor_id = models.CharField(max_length=64, blank=True)
    actor_name = models.CharField(max_length=200, blank=True)
    # The organization that a user had chosen to act for, with its name at the time.
    organization_id = models.UUIDField(null=True)
    organization_name = models.TextField(blank=True)
    # The credit code of the department for which an exchange platform acted, or holds the target.
    end_department = models.CharField(max_length=18, blank=True)
    address = models.CharField(max_length=45, blank=True)
    action = models.CharField(max_length=60)
    target = models.CharField(max_length=120, blank=True)
    # A keyed token for whoever the act was about, never their number.
    subject = models.CharField(max_length=32, blank=True)
    detail = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    class Meta:
        indexes = [
            models.Index(fields=["subject"]),
            models.Index(fields=["action", "id"]),
            models.Index(fields=["action", "at"]),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.target}"

    @property
    def title(self) -> str:
        return str(titles().actions.get(self.action, self.action))


class Batch(models.Model):
    """One link of the chain. It seals the entries with ids above `after_id`, up to `last_id`."""

    class Kind(models.TextChoices):
        ENTRIES = "entries"
        # These two seal no entries, and say what happened in `note`.
        GAP = "gap"
        EXPIRY = "expiry"

    number = models.BigIntegerField(primary_key=True)
    format = models.PositiveSmallIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    after_id = models.BigIntegerField()
    last_id = models.BigIntegerField()
    sealed_at = models.DateTimeField()
    # Seconds since the first batch, leaving out jumps of the clock.
    elapsed = models.BigIntegerField()
    # Each entry's id and short digest, which name an entry that differs. Emptied when the entries expire.
    marks = models.BinaryField()
    marks_digest = models.CharField(max_length=64)
    entries_digest = models.CharField(max_length=64)
    # JSON, as text so that no database respells it.
    note = models.TextField(blank=True)
    previous = models.CharField(max_length=64)
    digest = models.CharField(max_length=64)
    key_id = models.CharField(max_length=16)
    mac = models.CharField(max_length=64)

    class Meta:
        indexes = [models.Index(fields=["kind", "number"])]

    def __str__(self) -> str:
        return str(self.number)


class Fence(models.Model):
    """Entries up to `last_id` can be sealed once these PostgreSQL transactions have ended."""

    last_id = models.BigIntegerField(primary_key=True)
    writers = models.JSONField()

    def __str__(self) -> str:
        return str(self.last_id)


class CheckpointCopy(models.Model):
    """The latest checkpoint, for the portal. Verification trusts only the files."""

    batch = models.BigIntegerField(primary_key=True)
    digest = models.CharField(max_length=64)
    name = models.CharField(max_length=120)
    text = models.TextField()
    signed_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
