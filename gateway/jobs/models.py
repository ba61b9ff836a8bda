from django.db import models
from django.utils import timezone

from gateway.models import DatedModel


class Job(DatedModel):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        # Nobody waits for it any longer.
        STOPPED = "stopped"

    kind = models.CharField(max_length=40)
    target_id = models.UUIDField(db_index=True)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempts = models.PositiveIntegerField(default=0)
    # Those of the attempts that ended because the database or a storage was out.
    outages = models.PositiveIntegerField(default=0)
    percent = models.PositiveSmallIntegerField(default=0)
    # The limit that it went over, as a stored refusal. Such a job never runs again.
    problem = models.JSONField(null=True)
    # When the sweeper steps in: a queued job's message is presumed lost, a running job's worker dead.
    overdue_at = models.DateTimeField(default=timezone.now)
    # It does not run before this, and until then takes up no worker.
    not_before = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["state", "overdue_at"])]

    def __str__(self) -> str:
        return f"{self.kind} {self.target_id}"
