from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.messages import Message
from gateway.models import DatedModel
from gateway.workflow import Transition, Workflow
from release.data.archives.columns import Column, Words
from release.data.archives.sections import ARCHIVES, SECTIONS, Section
from release.data.datasets.models import Dataset, Version
from release.data.staging import StagedUpload


class SectionWeight(models.Model):
    """A section's weight in its index. Whatever writes the section's records first locks this row."""

    section_name = models.CharField(max_length=40, primary_key=True)
    weight = models.PositiveSmallIntegerField()

    class Meta:
        db_table = "archives_shelf"  # The name that it was released under.
        constraints = [models.CheckConstraint(condition=models.Q(weight__lte=100), name="weights_end_at_100")]

    def __str__(self) -> str:
        return self.section_name


class Source(models.Model):
    """A business system, or a list that the stewards keep under a name."""

    partner = models.OneToOneField(Partner, models.PROTECT, null=True, related_name="+")
    name = models.CharField(max_length=60, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(partner=None), name="one_list_of_a_name"
            ),
            models.CheckConstraint(
                condition=models.Q(partner__isnull=False, name="")
                | (models.Q(partner=None) & ~models.Q(name="")),
                name="a_source_is_a_system_or_a_list",
            ),
        ]

    def __str__(self) -> str:
        return self.partner.name if self.partner else self.name


class Records(models.QuerySet["Record"]):
    def counted(self) -> "Records":
        """What several sources hold alike is one piece of work. It counts under the earliest of them."""
        same = {name: models.OuterRef(name) for name in ("subject", "section_name", "year", "digest")}
        return self.exclude(
            models.Exists(Record.objects.filter(**same, source__lt=models.OuterRef("source")))
        )


class Record(models.Model):
    # A keyed digest of the source, the section and the source's own id, which may itself name someone.
    key = models.CharField(max_length=32, unique=True)
    # A keyed digest of the subject, the section and the values.
    digest = models.CharField(max_length=32)
    subject = models.CharField(max_length=32)
    section_name = models.CharField(max_length=40)
    source = models.ForeignKey(Source, models.PROTECT, related_name="records")
    year = models.PositiveSmallIntegerField()
    # `Section.points` of the values, in clear so that an index needs no record opened.
    points = models.FloatField()
    # `id`, `subject` (the number) and `values`.
    particulars = EncryptedField(context="archive.particulars")
    updated_at = models.DateTimeField()

    objects = Records.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["subject", "section_name", "year", "id"]),
            models.Index(fields=["section_name"]),
        ]

    def __str__(self) -> str:
        return f"{self.section_name} {self.year}"

    @property
    def section(self) -> Section:
        return SECTIONS[self.section_name]

    @property
    def values(self) -> dict[str, Any]:
        return dict(self.particulars["values"])

    @property
    def cells(self) -> list[tuple[Column, str]]:
        values = self.values
        return [
            (column, "—" if values[column.name] is None else column.show(values[column.name]))
            for column in self.section.columns
        ]


class Tombstone(models.Model):
    """A keyed digest by which an erased record is known if it is fed again. It does not say whose it was."""

    mark = models.CharField(max_length=32, primary_key=True)

    def __str__(self) -> str:
        return self.mark


class Permit(DatedModel):
    """Permission for a business system to feed some sections."""

    class State(models.TextChoices):
        PENDING = "pending", _("Awaiting a decision")
        ACTIVE = "active", _("In force")
        REJECTED = "rejected", _("Rejected")
        ENDED = "ended", _("Ended")

    OPEN = (State.PENDING, State.ACTIVE)

    partner = models.ForeignKey(Partner, models.PROTECT, related_name="+")
    section_names = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["partner", "state"],
                condition=models.Q(state__in=["pending", "active"]),
                name="one_permit_and_one_proposal",
            )
        ]

    def __str__(self) -> str:
        return self.partner.name

    @property
    def sections(self) -> list[Section]:
        return [SECTIONS[name] for name in self.section_names]

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN


PERMITS = Workflow(
    "archive.permit_",
    {
        "granted": Transition([Permit.State.PENDING], Permit.State.ACTIVE),
        "rejected": Transition([Permit.State.PENDING], Permit.State.REJECTED, logged=False),
        # `permits.end` logs it, with how many records went.
        "ended": Transition(
            Permit.OPEN, Permit.State.ENDED, Message("This leave has already ended."), logged=False
        ),
    },
)


class Work(models.TextChoices):
    QUEUED = "queued", _("Working on it")
    APPLIED = "applied", _("Applied")
    FAILED = "failed", _("Failed")
    HELD = "held", _("Awaiting your confirmation")
    DISCARDED = "discarded", _("Discarded")


WORK = Workflow(
    "archive.",
    {
        "fed": Transition([Work.QUEUED], Work.APPLIED),
        "feed_failed": Transition([Work.QUEUED], Work.FAILED),
        "feed_held": Transition([Work.QUEUED], Work.HELD),
        "feed_confirmed": Transition([Work.HELD], Work.QUEUED),
        "feed_discarded": Transition([Work.HELD], Work.DISCARDED),
        # Logged under the dataset that it made.
        "compiled": Transition([Work.QUEUED], Work.APPLIED, logged=False),
        "compiling_failed": Transition([Work.QUEUED], Work.FAILED),
    },
)


class Feed(StagedUpload):
    """One call or one file, from one source to one section."""

    FOLDER = "archive-feeds"

    source = models.ForeignKey(Source, models.PROTECT, db_index=False)
    section_name = models.CharField(max_length=40)
    # Null when a business system sent it.
    steward = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    state = models.CharField(max_length=10, choices=Work, default=Work.QUEUED)
    # Whether it is the whole list, and so removes the records that it lacks.
    is_whole = models.BooleanField(default=False)
    # Whether a steward has agreed that it remove very many.
    is_confirmed = models.BooleanField(default=False)
    counts = models.JSONField(null=True)
    # The columns and rows of a file that were passed over.
    reading = EncryptedField(context="feed.reading", null=True)
    problem = EncryptedField(context="feed.problem", null=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["source", "created_at"])]
        constraints = [
            # Otherwise an earlier file could finish last, and undo a later one.
            models.UniqueConstraint(
                fields=["source", "section_name"],
                condition=models.Q(state="queued"),
                name="one_feed_at_a_time",
            )
        ]

    def __str__(self) -> str:
        return f"{self.source} {self.section_name}"

    @property
    def section(self) -> Section:
        return SECTIONS[self.section_name]

    @property
    def listed(self) -> Records:
        """All that its source now holds in its section."""
        return Record.objects.filter(source=self.source_id, section_name=self.section_name)

    @property
    def sender(self) -> Any:
        return self.steward or self.source.partner


class Compilation(DatedModel):
    """One turning of an archive, or of a section, into a version of a dataset."""

    table_name = models.CharField(max_length=40, db_index=True)
    steward = models.ForeignKey(User, models.PROTECT, related_name="+")
    # What the dataset is made with, if this is the first time.
    terms = models.JSONField()
    state = models.CharField(max_length=10, choices=Work, default=Work.QUEUED)
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="+")
    version = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+")
    problem = models.JSONField(null=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["table_name"], condition=models.Q(state="queued"), name="one_compilation_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return self.table_name

    @property
    def title(self) -> Words:
        section = SECTIONS.get(self.table_name)
        return section.full_title if section else ARCHIVES[self.table_name].title
