from django.db import models
from django.utils.translation import gettext_lazy as _

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit.models import Event
from gateway.fields import EncryptedField
from gateway.workflow import Transition, Workflow
from release.access.grants.models import Grant
from release.data.registries.models import CredentialType
from release.data.staging import StagedUpload

MAX_REQUEST_NUMBER = 64


class Receipt(models.Model):
    """Kept as it was issued: one made afresh from its audit row would vouch for any change to the row."""

    # Checking these keys would be a third of the database's work for a lookup. Verification checks the first.
    event = models.OneToOneField(
        Event, models.CASCADE, primary_key=True, related_name="receipt", db_constraint=False
    )
    partner = models.ForeignKey(
        Partner, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    end_department = models.CharField(max_length=18, blank=True)
    text = models.CharField(max_length=80)
    # The caller's own, if it sent one. The audit row holds it too; this copy is for searching.
    request_number = models.CharField(max_length=MAX_REQUEST_NUMBER, blank=True, default="")

    class Meta:
        app_label = "credentials"  # The app that it was released in.
        indexes = [
            models.Index(fields=["partner", "end_department", "event"]),
            models.Index(
                fields=["request_number"], condition=~models.Q(request_number=""), name="numbered_receipts"
            ),
        ]

    def __str__(self) -> str:
        return self.text


class BulkLookup(StagedUpload):
    """A file of subjects, and then the file of their answers."""

    class State(models.TextChoices):
        READING = "reading", _("Reading the list")
        ANSWERING = "answering", _("Looking up")
        WRITING = "writing", _("Writing the answers")
        DONE = "done", _("Done")
        STOPPED = "stopped", _("Stopped part-way")
        FAILED = "failed", _("Failed")
        EXPIRED = "expired", _("Expired")

    class Format(models.TextChoices):
        XLSX = "xlsx", _("A workbook, to read")
        CSV = "csv", _("CSV, for a program")

    FOLDER, FILES = "bulk-lookups", ("upload", "answers")
    UNFINISHED = (State.READING, State.ANSWERING, State.WRITING)

    grant = models.ForeignKey(Grant, models.PROTECT, related_name="bulk_lookups")
    # Null if the system itself sent it.
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Whatever ends all of the system's tokens ends this too.
    holder_stamp = models.UUIDField()
    address = models.CharField(max_length=45, blank=True)
    language = models.CharField(max_length=10)
    # For rows that give no day. It stays the same while the job waits for another day's quota.
    as_of = models.DateField()
    format = models.CharField(max_length=4, choices=Format)
    state = models.CharField(max_length=10, choices=State, default=State.READING)
    # The heading of each column that is read.
    columns = models.JSONField(default=dict)
    total = models.PositiveIntegerField(default=0)
    yes = models.PositiveIntegerField(default=0)
    no = models.PositiveIntegerField(default=0)
    refused = models.PositiveIntegerField(default=0)
    resumes_at = models.DateTimeField(null=True)
    answers = models.CharField(max_length=120, blank=True)
    problem = EncryptedField(context="bulk_lookup.problem", null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    @property
    def kind(self) -> CredentialType:
        return self.grant.credential_type  # type: ignore[return-value]

    @property
    def end_department(self) -> str:
        return self.grant.end_department

    @property
    def done(self) -> int:
        return self.yes + self.no + self.refused

    @property
    def may_be_cancelled(self) -> bool:
        return self.state in (self.State.READING, self.State.ANSWERING)


State = BulkLookup.State
BULK = Workflow(
    "lookup.bulk_",
    {
        "read": Transition([State.READING], State.ANSWERING, logged=False),
        "answered": Transition([State.ANSWERING], State.WRITING, logged=False),
        "stopped": Transition([State.ANSWERING], State.WRITING),
        "written": Transition([State.WRITING], State.DONE, logged=False),
        "written_in_part": Transition([State.WRITING], State.STOPPED, logged=False),
        "failed": Transition(BulkLookup.UNFINISHED, State.FAILED),
        "expired": Transition([State.WRITING, State.DONE, State.STOPPED], State.EXPIRED, logged=False),
    },
)


class BulkPart(models.Model):
    """Some of a job's rows, with their answers so far. It goes once the file of answers is written."""

    job = models.ForeignKey(BulkLookup, models.CASCADE, related_name="parts", db_index=False)
    start = models.PositiveIntegerField()
    lines = EncryptedField(context="bulk_part.lines")
    is_done = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "start"], name="a_row_is_in_one_part")]

    def __str__(self) -> str:
        return f"{self.job_id} {self.start}"
