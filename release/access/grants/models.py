from datetime import date
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.calendars import workdays
from gateway.fields import EncryptedField
from gateway.models import DatedModel
from release.access.listings.models import SharingClass
from release.access.listings.terms import is_not_shared
from release.data.datasets.models import Dataset
from release.data.registries.models import CredentialType
from release.ledger.models import Budget


class Disclosure(models.TextChoices):
    """What a lookup may tell beyond yes or no."""

    KNOWN = "known", _("Whether the subject is in the registry at all")
    VALIDITY = "validity", _("Dates of validity")
    NUMBER = "number", _("Certificate number")
    NAME = "name", _("Holder's name")
    SCOPE = "scope", _("Place or field of the appointment")
    NAME_CHECK = "name_check", _("Whether a name sent with the number is the holder's")
    BY_CERTIFICATE = "by_certificate", _("Answers by certificate number, without the holder's own number")


class Basis(models.TextChoices):
    DUTY = "statutory_duty", _("A statutory duty")
    CONSENT = "consent", _("The consent of those whom the data is about")


class SharingMethod(models.TextChoices):
    INTERFACE = "interface", _("Calls to the API")
    PORTAL = "portal", _("Reading in the portal")
    FILES = "files", _("Downloaded files")


class Held(models.Model):
    """Belongs to one user or one partner system."""

    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    partner = models.ForeignKey(Partner, models.PROTECT, null=True, related_name="+")
    # The credit code of the department that the partner relays for. Each has grants and results of its own.
    end_department = models.CharField(max_length=18, blank=True, default="")

    class Meta:
        abstract = True
        constraints = [
            models.CheckConstraint(
                condition=models.Q(user=None) ^ models.Q(partner=None), name="a_%(class)s_has_one_holder"
            )
        ]

    @property
    def holder(self) -> User | Partner:
        if self.partner:
            return self.partner.relaying_for(self.end_department)
        return self.user  # type: ignore[return-value]

    @staticmethod
    def by(holder: User | Partner) -> dict[str, Any]:
        if isinstance(holder, User):
            return {"user": holder}
        return {"partner": holder, "end_department": holder.end_department}


class Grant(Held, DatedModel):
    class Kind(models.TextChoices):
        # Questions to a registry, about one subject at a time.
        LOOKUP = "lookup"
        # A share of a dataset's budget.
        SHARE = "share"
        # Real rows of the people in a dataset who consent.
        ROSTER = "roster"

    class State(models.TextChoices):
        REQUESTED = "requested", _("Awaiting a decision")
        RETURNED = "returned", _("Returned for completion")
        ACTIVE = "active", _("In force")
        SUSPENDED = "suspended", _("Suspended")
        REJECTED = "rejected", _("Rejected")
        ENDED = "ended", _("Ended")

    kind = models.CharField(max_length=10, choices=Kind)
    state = models.CharField(max_length=10, choices=State, default=State.REQUESTED)
    purpose = models.CharField(max_length=200)
    basis_kind = models.CharField(max_length=20, choices=Basis, default=Basis.DUTY)
    basis = models.CharField(max_length=500)
    scenario = models.CharField(max_length=1000, blank=True)
    use_scope = models.CharField(max_length=500, blank=True)
    sharing_method = models.CharField(max_length=10, choices=SharingMethod, blank=True)
    head_agreed = models.BooleanField(default=False)
    platform_number = models.CharField(max_length=100, blank=True)
    end_department_name = models.CharField(max_length=120, blank=True)
    # The first and last days on which it works. With no first day, it works from its approval.
    starts_on = models.DateField(null=True)
    expires_on = models.DateField()
    # Why it is in its present state.
    reason = EncryptedField(context="grant.reason", blank=True)

    # An amendment raises it. A decision names the one that its approver read.
    revision = models.PositiveSmallIntegerField(default=1)
    # The time to reply. Its last day is not stored, since the calendar can be corrected.
    sharing_class = models.CharField(max_length=20, choices=SharingClass)
    # The day on which it reached the department. None while the applicant's own organization has it.
    submitted_on = models.DateField(null=True)
    reply_days = models.PositiveIntegerField()

    credential_type = models.ForeignKey(CredentialType, models.PROTECT, null=True)
    discloses = models.JSONField(default=list)
    per_minute = models.PositiveIntegerField(default=0)
    per_day = models.PositiveIntegerField(default=0)
    # How many of those may go by certificate number. Such numbers run in order, so anyone can count them off.
    certificates_per_day = models.PositiveIntegerField(default=0)

    dataset = models.ForeignKey(Dataset, models.PROTECT, null=True)
    budget = models.OneToOneField(Budget, models.PROTECT, null=True)
    # The columns that it covers. Empty for all.
    columns = models.JSONField(default=list)
    # It covers only rows whose `region_column` is one of `regions`. Blank for all rows.
    region_column = models.CharField(max_length=200, blank=True, default="")
    regions = models.JSONField(default=list)

    # Set by `with_stops`.
    stop: str | None = None

    class Meta(Held.Meta):
        ordering = ["-created_at"]
        constraints = [
            *Held.Meta.constraints,
            models.CheckConstraint(
                condition=models.Q(
                    kind="lookup",
                    credential_type__isnull=False,
                    partner__isnull=False,
                    dataset=None,
                    budget=None,
                )
                | models.Q(kind="share", credential_type=None, dataset__isnull=False, budget__isnull=False)
                | models.Q(kind="roster", credential_type=None, dataset__isnull=False, budget=None),
                name="a_grant_covers_one_thing",
            ),
            models.CheckConstraint(
                condition=models.Q(starts_on=None) | models.Q(starts_on__lte=models.F("expires_on")),
                name="a_grant_starts_before_it_ends",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.holder} · {self.resource}"

    @property
    def resource(self) -> CredentialType | Dataset:
        return self.credential_type or self.dataset  # type: ignore[return-value]

    @property
    def is_roster(self) -> bool:
        return self.kind == self.Kind.ROSTER

    @property
    def column_labels(self) -> list[str]:
        return [self.dataset.schema.label(name) for name in self.columns] if self.dataset else []

    @property
    def region_label(self) -> str:
        return self.dataset.schema.label(self.region_column) if self.dataset else ""

    @property
    def stage(self) -> str:
        """The state, or `expired` or `scheduled` where the period says more."""
        today = timezone.localdate()
        if self.state in (self.State.ACTIVE, self.State.SUSPENDED) and self.expires_on < today:
            return "expired"
        if self.state == self.State.ACTIVE and self.starts_on and self.starts_on > today:
            return "scheduled"
        return self.state

    @property
    def status(self) -> str:
        """The stage, or whatever keeps an approved grant from working. It is `active` only if it works."""
        if self.stage not in (self.State.ACTIVE, "scheduled"):
            return self.stage
        if self.stop is not None:
            return self.stop or self.stage
        return with_stops(Grant.objects.filter(id=self.id)).values_list("stop", flat=True).get() or self.stage

    @classmethod
    def with_status(cls, status: str | None) -> models.Q:
        """`status` as a filter. With none, everything."""
        today, approved = timezone.localdate(), models.Q(state=cls.State.ACTIVE)
        expired = models.Q(state__in=[cls.State.ACTIVE, cls.State.SUSPENDED], expires_on__lt=today)
        found, left = {"expired": expired}, approved & ~expired
        for name, stop in stops().items():
            found[name], left = left & stop, left & ~stop
        later = models.Q(starts_on__gt=today)
        found |= {"scheduled": left & later, cls.State.ACTIVE: left & ~later}
        return found.get(status, models.Q(state=status) & ~expired) if status else models.Q()

    @property
    def status_title(self) -> str:
        return str(dict(STATUSES)[self.status])

    @property
    def due_on(self) -> date | None:
        """The last day for a reply, while one is owed."""
        waiting = self.state == self.State.REQUESTED
        return workdays.after(self.submitted_on, self.reply_days) if waiting and self.submitted_on else None

    @property
    def due_is_estimate(self) -> bool:
        due_on = self.due_on
        return bool(due_on) and not all(
            workdays.is_arranged(day.year) for day in (self.submitted_on, due_on) if day
        )

    @property
    def is_overdue(self) -> bool:
        due_on = self.due_on
        return bool(due_on and due_on < timezone.localdate())

    @property
    def missing(self) -> list[str]:
        """What the regulation asks of an application and this one leaves out. A person has no head."""
        asked = ["scenario", "use_scope", "sharing_method", *(["head_agreed"] if self.partner_id else [])]
        return [name for name in asked if not getattr(self, name)]


STATUSES = [
    *Grant.State.choices,
    ("scheduled", _("Not started yet")),
    ("expired", _("Expired")),
    ("not_shared", _("Stopped: listed as not shared")),
    ("holder_stopped", _("Stopped: its holder is disabled")),
    ("second_approval", _("Awaiting the second approval")),
]


def holder_stopped() -> models.Q:
    """An end department's grants work only while its relay is a confirmed platform."""
    relays = Partner.objects.filter(id=models.OuterRef("partner"))
    return (
        models.Q(models.Exists(User.objects.filter(id=models.OuterRef("user"), is_active=False)))
        | models.Q(models.Exists(relays.filter(is_active=False)))
        | (
            models.Q(models.Exists(relays.exclude(relay=Partner.Relay.CONFIRMED)))
            & ~models.Q(end_department="")
        )
    )


def stops() -> dict[str, models.Q]:
    """What keeps an approved grant from working within its period, by the status that it then has."""
    return {
        "not_shared": is_not_shared(),
        "holder_stopped": holder_stopped(),
        "second_approval": models.Q(kind=Grant.Kind.ROSTER, roster__approval=None),
    }


def with_stops(grants: models.QuerySet[Any]) -> models.QuerySet[Any]:
    """For a list, whose statuses then need no query each."""
    cases = [models.When(stop, models.Value(name)) for name, stop in stops().items()]
    return grants.annotate(stop=models.Case(*cases, default=models.Value("")))


class Step(models.Model):
    """Something that was done to an application or grant, by whom and why."""

    class Kind(models.TextChoices):
        RETURNED = "returned", _("Returned for completion")
        AMENDED = "amended", _("Application amended")
        EXTENDED = "extended", _("Time to reply extended")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        SUSPENDED = "suspended", _("Suspended")
        RESUMED = "resumed", _("Resumed")
        ENDED = "ended", _("Ended")

    grant = models.ForeignKey(Grant, models.CASCADE, related_name="steps")
    kind = models.CharField(max_length=10, choices=Kind)
    actor_name = models.CharField(max_length=200)
    reason = EncryptedField(context="grant_step.reason", blank=True)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["grant", "kind"],
                condition=~models.Q(kind__in=["returned", "amended", "suspended", "resumed"]),
                name="some_steps_are_taken_once",
            )
        ]

    def __str__(self) -> str:
        return self.kind
