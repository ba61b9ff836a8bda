from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.messages import Message
from gateway.models import DatedModel
from gateway.workflow import Transition, Workflow


class Mode(models.TextChoices):
    WHOLE = "whole", _("Read all the rows each time")
    CHANGED_AT = "changed_at", _("By a column that says when each row changed")
    EXCHANGE = "exchange", _("By an exchange table's insert, update and delete flags")


class Pace(models.TextChoices):
    HOURLY = "hourly", _("Every hour")
    DAILY = "daily", _("Every day")
    WEEKLY = "weekly", _("Every Monday")
    MONTHLY = "monthly", _("On the first of each month")


class Into(models.TextChoices):
    DATASET = "dataset", _("Dataset")
    REGISTRY = "registry", _("Registry")
    ARCHIVE = "archive", _("Archives")
    # It becomes a dataset once its steward has described the columns.
    NEW_DATASET = "new_dataset", _("New dataset")


_PERIODS = {"hourly": 1, "daily": 24, "weekly": 7 * 24, "monthly": 31 * 24}
_GRACE = timedelta(hours=2)


class Source(DatedModel):
    class State(models.TextChoices):
        ACTIVE = "active", _("Enabled")
        PAUSED = "paused", _("Paused")
        ENDED = "ended", _("Ended")

    OPEN = (State.ACTIVE, State.PAUSED)
    FOLDER = "sources"

    into = models.CharField(max_length=12, choices=Into)
    # The slug of a dataset or a registry, or the name of an archive's section.
    target = models.CharField(max_length=80)
    # An archive's list, or a new dataset's title.
    name = models.CharField(max_length=200, blank=True)
    # Syncs are made in their name, and with their right to the connection.
    steward = models.ForeignKey(User, models.PROTECT, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)

    # A slug, so that it follows each confirmed change.
    connection = models.CharField(max_length=40)
    table = models.CharField(max_length=300, blank=True)
    query = EncryptedField(context="source.query", default=str)
    mode = models.CharField(max_length=12, choices=Mode, default=Mode.WHOLE)
    order_column = models.CharField(max_length=200, blank=True)
    flag_column = models.CharField(max_length=200, blank=True)
    delete_flag = models.CharField(max_length=40, blank=True)
    key_columns = models.JSONField(default=list)
    pace = models.CharField(max_length=10, choices=Pace, default=Pace.DAILY)
    hour = models.PositiveSmallIntegerField(default=2)
    quiet_days = models.PositiveSmallIntegerField(null=True)

    due_at = models.DateTimeField(db_index=True)
    # All that requesters see. It moves whatever the sync finds, and even if it fails.
    scheduled_on = models.DateField(null=True)
    in_step_at = models.DateTimeField(default=timezone.now)
    changed_at = models.DateTimeField(default=timezone.now)
    # The kind of trouble that its steward was last told of.
    told = models.CharField(max_length=10, blank=True)

    # The vault's name for the fingerprints of the rows last read. See `changes`.
    seen = models.CharField(max_length=120, blank=True)
    # Digests of how they were read, of the rows, and of the target when they were sent and once it took them.
    shape = models.CharField(max_length=64, blank=True)
    digest = models.CharField(max_length=64, blank=True)
    sent_to = models.CharField(max_length=64, blank=True)
    mark = models.CharField(max_length=64, blank=True)
    # Whether the target has yet to take the last delivery.
    is_owed = models.BooleanField(default=False)
    all_read_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["into", "target", "name"], condition=~models.Q(state="ended"), name="one_source_each"
            )
        ]

    def __str__(self) -> str:
        return self.target

    @classmethod
    def following(cls, into: str, target: str) -> "models.QuerySet[Source]":
        """Several only for an archive's section, which has one for each list."""
        return cls.objects.filter(into=into, target=target, state__in=cls.OPEN)

    @property
    def folder(self) -> str:
        return f"{self.FOLDER}/{self.id}"

    def next_after(self, moment: datetime) -> datetime:
        at = timezone.localtime(moment).replace(minute=0, second=0, microsecond=0)
        if self.pace == Pace.HOURLY:
            return at + timedelta(hours=1)
        at = at.replace(hour=self.hour)
        while (
            at <= moment
            or (self.pace == Pace.WEEKLY and at.weekday())
            or (self.pace == Pace.MONTHLY and at.day > 1)
        ):
            at += timedelta(days=1)
        return at

    @property
    def trouble(self) -> str:
        """One of TROUBLES, or blank."""
        if self.state != Source.State.ACTIVE:
            return ""
        now, ended = timezone.now(), self.syncs.exclude(state__in=[*Sync.BUSY, Sync.State.DISCARDED])
        if (last := ended.values_list("state", flat=True).first()) in TROUBLES:
            return str(last)
        if now > self.in_step_at + timedelta(hours=_PERIODS[self.pace]) + _GRACE:
            return "stale"
        return "quiet" if self.quiet_days and now > self.changed_at + timedelta(self.quiet_days) else ""


TROUBLES = {
    "failed": Message("The last sync failed. The data from before it is still in use."),
    "held": Message(
        "The last sync does not fit, and waits for you. The data from before it is still in use."
    ),
    "stale": Message("No sync has succeeded for longer than its schedule allows."),
    "quiet": Message("Nothing in the source has changed for longer than you expected."),
}
SOURCES = Workflow(
    "source.",
    {
        "set": Transition(Source.OPEN),
        "paused": Transition([Source.State.ACTIVE], Source.State.PAUSED),
        "resumed": Transition([Source.State.PAUSED], Source.State.ACTIVE),
        "ended": Transition(Source.OPEN, Source.State.ENDED),
    },
)


class Sync(DatedModel):
    """One reading of a source, and what came of it. It is written under its source's lock."""

    class State(models.TextChoices):
        READING = "reading", _("Reading")
        APPLYING = "applying", _("Applying")
        APPLIED = "applied", _("Applied")
        UNCHANGED = "unchanged", _("No change")
        HELD = "held", _("Held: it does not fit")
        DESCRIBING = "describing", _("Awaiting its schema")
        FAILED = "failed", _("Failed")
        DISCARDED = "discarded", _("Discarded")

    BUSY = (State.READING, State.APPLYING)
    # The target has the rows, and has yet to take or refuse them.
    WITH_TARGET = (State.APPLYING, State.HELD, State.DESCRIBING)

    source = models.ForeignKey(Source, models.CASCADE, related_name="syncs")
    state = models.CharField(max_length=10, choices=State, default=State.READING, db_index=True)
    is_scheduled = models.BooleanField()
    # The version, registry change, archive feed or draft that it made. Retention may delete that first.
    made = models.UUIDField(null=True)
    # These come from true rows: for stewards only.
    counts = EncryptedField(context="sync.counts", null=True)
    problem = EncryptedField(context="sync.problem", null=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["source"],
                condition=models.Q(state__in=["reading", "applying"]),
                name="one_sync_at_a_time",
            )
        ]
