from datetime import date
from typing import Any

from django.db import models
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway import identifiers
from gateway.fields import EncryptedField
from gateway.models import DatedModel
from gateway.workflow import Transition, Workflow
from release.data.staging import StagedUpload


class SubjectType(models.TextChoices):
    RESIDENT_ID = identifiers.RESIDENT_ID, _("People, by ID number")
    USCC = identifiers.USCC, _("Organizations, by credit code")
    CODE = identifiers.CODE, _("Others, by any code")


class CredentialType(models.Model):
    """A kind of credential and its registry. A new one is a row, not code."""

    slug = models.SlugField(max_length=80, unique=True)
    title = models.CharField(max_length=100)
    english_title = models.CharField(max_length=100, blank=True)
    subject_type = models.CharField(max_length=12, choices=SubjectType)
    # How long a record runs when its row gives no end. Null: until it is revoked.
    term_years = models.PositiveSmallIntegerField(null=True, blank=True)
    # What a certificate number looks like, with # for a digit. Blank: anything.
    number_mask = models.CharField(max_length=60, blank=True)
    # Rises with every change, so that a preview can tell that it is out of date.
    revision = models.PositiveIntegerField(default=0)
    # Null while the registry holds nothing.
    updated_at = models.DateTimeField(null=True)
    # Whether it lacks a `LostRecord`, and so gives no answers.
    is_behind = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.english_title if self.english_title and get_language() == "en" else self.title


class Change(StagedUpload):
    """One import, or the correction of one record."""

    class Mode(models.TextChoices):
        MERGE = "merge", _("Merge")
        REPLACE = "replace", _("Replace")
        # Its rows are all that their subjects have. One that is marked as deleted names a subject with none.
        SUBJECTS = "subjects", _("Replace some holders' records")
        CORRECTION = "correction", _("Correction")
        REVOCATIONS = "revocations", _("Revocations from a held import")
        REPLAY = "replay", _("Repeated after a restore")

    class State(models.TextChoices):
        CHECKING = "checking", _("Checking")
        PREVIEW = "preview", _("Awaiting your confirmation")
        APPLYING = "applying", _("Applying")
        APPLIED = "applied", _("Applied")
        ROLLED_BACK = "rolled_back", _("Rolled back")
        FAILED = "failed", _("Failed")
        DISCARDED = "discarded", _("Discarded")
        UNCHANGED = "unchanged", _("Nothing changed")

    FOLDER, FILES = "registry-changes", ("upload", "report")

    credential_type = models.ForeignKey(CredentialType, models.PROTECT, related_name="changes")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    mode = models.CharField(max_length=12, choices=Mode)
    state = models.CharField(max_length=12, choices=State, default=State.CHECKING)
    # Whether a source or a push sent it. It then needs no confirmation, unless `problem` says why it is held.
    is_delivery = models.BooleanField(default=False)
    default_start = models.DateField(null=True)
    # The registry's revision that the preview was made against; once applied, the one it made.
    revision = models.PositiveIntegerField(default=0)
    report = models.CharField(max_length=120, blank=True)
    counts = models.JSONField(default=dict)
    # The ids of earlier changes whose records this one listed unchanged, and so depends on.
    confirms = models.JSONField(default=list)
    # What the steward chose for each overlapping row, by its number. They hold for `revision` alone.
    choices = models.JSONField(default=dict)
    reading = EncryptedField(context="change.reading", null=True)
    problem = EncryptedField(context="change.problem", null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.credential_type} {self.mode}"

    @property
    def is_outdated(self) -> bool:
        return self.revision != self.credential_type.revision


State = Change.State
CHANGES = Workflow(
    "registry.",
    {
        "checked": Transition([State.CHECKING], State.PREVIEW, logged=False),
        "fitted": Transition([State.CHECKING], State.APPLYING, logged=False),
        "found_unchanged": Transition([State.CHECKING], State.UNCHANGED, logged=False),
        "import_failed": Transition([State.CHECKING, State.APPLYING], State.FAILED),
        "overlaps_settled": Transition([State.PREVIEW], State.CHECKING),
        "overlaps_reopened": Transition([State.PREVIEW], State.CHECKING),
        "outdated": Transition([State.PREVIEW, State.APPLYING], State.CHECKING, logged=False),
        "import_confirmed": Transition([State.PREVIEW], State.APPLYING),
        "import_discarded": Transition([State.PREVIEW], State.DISCARDED),
        # Their callers log these, each in its own words.
        "applied": Transition([State.APPLYING], State.APPLIED, logged=False),
        "undone": Transition([State.APPLIED], State.ROLLED_BACK, logged=False),
        "dropped": Transition([State.PREVIEW], State.DISCARDED, logged=False),
        "report_dropped": Transition([State.APPLIED, State.ROLLED_BACK, State.FAILED], logged=False),
    },
)


def holds_on(record: Any, day: date) -> bool:
    """For a `Credential`, or anything else with its dates."""
    started, ended = record.valid_from <= day, record.valid_until is not None and record.valid_until < day
    return started and not ended and not (record.revoked_on is not None and record.revoked_on <= day)


class Credential(models.Model):
    """One appointment or certificate. Rows are retired and added, never edited, so a change can be undone."""

    credential_type = models.ForeignKey(CredentialType, models.PROTECT, db_index=False)
    subject_index = models.CharField(max_length=40)
    # Null if it has no certificate number.
    number_index = models.CharField(max_length=40, null=True)  # noqa: DJ001
    # The subject's id, name, certificate number and scope, and `years` if its row gave a term for an end.
    particulars = EncryptedField(context="credential.particulars")
    valid_from = models.DateField()
    # The last day held.
    valid_until = models.DateField(null=True)
    # The first day not held.
    revoked_on = models.DateField(null=True)
    added_by = models.ForeignKey(Change, models.PROTECT, related_name="added")
    retired_by = models.ForeignKey(Change, models.PROTECT, null=True, related_name="retired", db_index=False)

    class Meta:
        indexes = [
            models.Index(fields=["subject_index", "credential_type"]),
            # Without the current rows, or a search for those could be planned by it.
            models.Index(
                fields=["retired_by"],
                condition=models.Q(retired_by__isnull=False),
                name="retired_credentials",
            ),
            models.Index(
                fields=["number_index"],
                condition=models.Q(number_index__isnull=False),
                name="numbered_credentials",
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(valid_until=None) | models.Q(valid_until__gte=models.F("valid_from")),
                name="a_credential_ends_after_it_starts",
            )
        ]

    def __str__(self) -> str:
        return f"{self.credential_type} {self.valid_from}"

    def holds_on(self, day: date) -> bool:
        return holds_on(self, day)


class LostRecord(models.Model):
    """A record that was written after the backup that was restored, as far as the journal tells of it."""

    credential_type = models.ForeignKey(CredentialType, models.PROTECT, related_name="+")
    # The start of the subject's token. Blank where the journal says only that something was lost.
    subject = models.CharField(max_length=16, db_index=True)
    # Its first day, last day and revocation date, joined by slashes.
    dates = models.CharField(max_length=32)
    # The stand-ins for the changes that wrote it and that retired it, and the change that entered it again.
    written_by = models.ForeignKey(Change, models.PROTECT, null=True, related_name="+")
    retired_by = models.ForeignKey(Change, models.PROTECT, null=True, related_name="+")
    recovered_by = models.ForeignKey(Change, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return self.dates


class Admission(DatedModel):
    """A credit code that is taken although its check character is wrong."""

    code = models.CharField(max_length=18, unique=True)
    evidence = EncryptedField(context="admission.evidence")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.code
