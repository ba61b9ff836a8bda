from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.audit.wording import Wording
from gateway.models import UUIDModel
from gateway.translation import say


class Alert(UUIDModel):
    class Kind(models.TextChoices):
        MOSTLY_NO = "mostly_no", _("Many subjects, nearly all answered no")
        MALFORMED = "malformed", _("Many malformed numbers")
        SURGE = "surge", _("Far more lookups than usual")
        SPENDING = "spending", _("Unusually fast spending")
        REFUSALS = "refusals", _("Spending refused again and again")
        VERIFICATION = "verification", _("The log failed its verification")

    kind = models.CharField(max_length=20, choices=Kind)
    # An actor's id, `department:<credit code>`, `population:<id>` or `log`.
    about = models.CharField(max_length=120)
    name = models.CharField(max_length=200, blank=True)
    # How bad it is, in a unit that depends on the kind.
    size = models.BigIntegerField()
    messages = models.JSONField()
    raised_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    note = models.CharField(max_length=500, blank=True)

    class Meta:
        ordering = ["-raised_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "about"],
                condition=models.Q(acknowledged_at=None),
                name="one_open_alert_for_a_cause",
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.about}"

    @property
    def lines(self) -> list[str]:
        wording = Wording()
        return [wording.naming_objects(say(message)) for message in self.messages]

    @property
    def search(self) -> dict[str, str]:
        """The search of the log that shows what it is about."""
        sort, _colon, id = self.about.partition(":")
        action = "budget" if self.kind in (self.Kind.SPENDING, self.Kind.REFUSALS) else "lookup"
        who = {"department": {"end_department": id}, "population": {}}.get(sort, {"who": self.about})
        return {"action": action, **who} if id else {}


class Usage(models.Model):
    """One caller's lookups in one hour, counted from the sealed log."""

    hour = models.DateTimeField()
    actor_id = models.CharField(max_length=64)
    end_department = models.CharField(max_length=18, blank=True)
    asked = models.BigIntegerField(default=0)
    # Answered with no, or refused for want of consent.
    missed = models.BigIntegerField(default=0)
    malformed = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["hour", "actor_id", "end_department"], name="one_usage_an_hour")
        ]

    def __str__(self) -> str:
        return self.actor_id


class Watch(models.Model):
    """One row: how far the log has been counted, and when alerts were last looked for."""

    counted_id = models.BigIntegerField()
    judged_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_watch")]

    def __str__(self) -> str:
        return str(self.counted_id)


class Verification(UUIDModel):
    """One that a worker runs. A long log takes several, each reading on from where the last stopped."""

    after_id = models.BigIntegerField(default=0)
    stopped_at_id = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    problem_count = models.BigIntegerField(default=0)
    notes = models.JSONField(default=list)

    class Meta:
        ordering = ["created_at"]

    @property
    def lines(self) -> list[str]:
        return [say(note) for note in self.notes]
