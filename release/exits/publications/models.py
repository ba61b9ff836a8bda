from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, reduce
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals.models import Approval
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit.log import end_department_of
from gateway.fields import EncryptedField
from gateway.models import DatedModel, UUIDModel
from release.access.grants.models import Grant, Held
from release.access.grants.scope import Use
from release.data.datasets.models import Dataset, Version
from release.exits.publications.genres import BULLETINS, GENRES, Genre, method_named
from release.ledger.models import Charge, Priced
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.method import Method, OptionKind, Plan
from release.privacy.registry import get_method
from release.tables.descriptor import parse_schema
from release.tables.limits import MAX_ROWS


class Draw(UUIDModel):
    """The one noisy answer to one question. Every publication that asks the same shares it."""

    class State(models.TextChoices):
        COMPUTING = "computing"
        STORED = "stored"
        FAILED = "failed"
        # Retention has removed its files. It still holds its question, which is never drawn again.
        EXPIRED = "expired"

    question = models.CharField(max_length=64)
    # What allows the rows to be read: a charge or, for real rows, the second of two approvals.
    charge = models.OneToOneField(Charge, models.PROTECT, null=True)
    approval = models.OneToOneField(Approval, models.PROTECT, null=True)
    state = models.CharField(max_length=10, choices=State, default=State.COMPUTING)
    # The schema that it was planned and charged under. Older draws lack it.
    descriptor = models.JSONField(null=True)
    # From public facts: when its turn comes, and how long it may then take.
    starts_at = models.DateTimeField(default=timezone.now)
    allowed = models.DurationField(default=timedelta(minutes=1))
    # When the outcome is shown. Until then it is `computing`, whatever it already holds.
    due_at = models.DateTimeField(null=True)
    # The noisy `Size` that the method bought.
    size = models.JSONField(null=True)
    # Names in the vault: the rows, and the signed package that also holds the method's further tables.
    rows = models.CharField(max_length=120, blank=True)
    package = models.CharField(max_length=120, blank=True)
    row_count = models.PositiveIntegerField(default=0)
    facts = models.JSONField(default=dict)
    notes = models.JSONField(default=list)
    # Computed on the true rows: for the steward and approvers only.
    comparison = EncryptedField(context="draw.comparison", null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["question"], condition=~models.Q(state="failed"), name="a_question_is_drawn_once"
            ),
            models.CheckConstraint(
                condition=models.Q(charge=None) ^ models.Q(approval=None), name="a_draw_has_one_permit"
            ),
        ]

    def __str__(self) -> str:
        return self.question

    @property
    def permit(self) -> Charge | Approval:
        return self.charge or self.approval  # type: ignore[return-value]

    @property
    def folder(self) -> str:
        return f"draws/{self.id}"

    @property
    def is_at_work(self) -> bool:
        return self.state == self.State.COMPUTING and self.due_at is None

    @cached_property
    def plan(self) -> Plan:
        """The one that was charged for, whatever the steward has declared about the dataset since."""
        asked = self.publications.earliest("created_at")
        schema = parse_schema(self.descriptor) if self.descriptor else asked.version.schema
        method, cost = get_method(asked.method_name), self.charge.cost if self.charge else asked.cost
        # Without a descriptor, a size declared later may make the plan drop the δ whose ρ was charged.
        # The largest size keeps the δ if any does.
        for size in (schema.approximate_rows, None, MAX_ROWS):
            plan = method.plan(replace(schema, approximate_rows=size), cost, asked.options)
            if plan.cost == cost:
                return plan
        raise ValueError("No plan fits the charge.")


class State(models.TextChoices):
    SUBMITTED = "submitted", _("Awaiting approval")
    RETURNED = "returned", _("Returned for completion")
    COMPUTING = "computing", _("Computing")
    REVIEW = "review", _("In review")
    PUBLISHED = "published", _("Published")
    REJECTED = "rejected", _("Rejected")
    FAILED = "failed", _("Failed")
    WITHDRAWN = "withdrawn", _("Withdrawn")


class Ground(models.TextChoices):
    """All that a requester is told of a decision by someone who has seen the true rows."""

    QUALITY = "quality", _("The result is not accurate enough to be of use.")
    RISK = "risk", _("The result was judged too risky to release.")
    PURPOSE = "purpose", _("The release does not suit its stated purpose.")
    OTHER = "other", _("The department decided not to release this result.")
    TOO_FEW = (
        "too_few",
        _(
            "The noisy number of rows that pass the filter is too small for one person to be lost among "
            "them. Widen the filter, or use a larger ε."
        ),
    )


# The last is never a person's choice. It follows from the noisy size.
CHOSEN_GROUNDS = [ground for ground in Ground if ground is not Ground.TOO_FEW]


def recipient_key(recipient: User | Partner) -> str:
    """Departments behind one platform must not be able to link their extracts."""
    return recipient.actor_id + end_department_of(recipient)


def use_of(method_name: str, options: Mapping[str, Any]) -> Use:
    """`options` as a plan spells them."""
    naming = [option.name for option in get_method(method_name).options if option.kind is OptionKind.COLUMN]
    named = [options[name] for name in naming if options.get(name)]
    return Use([*options["columns"], *named], options.get("where", {}))


class Asking:
    """What a publication and a standing one have in common."""

    dataset: Any
    method_name: Any
    options: Any

    @property
    def method(self) -> Method | Genre:
        return method_named(self.method_name)

    @property
    def genre(self) -> Genre | None:
        return GENRES.get(self.method_name)

    @property
    def is_bulletin(self) -> bool:
        return self.method_name in BULLETINS

    @property
    def title(self) -> str:
        return self.genre.headline(self.options) if self.genre else self.dataset.title


class Publication(Asking, Held, Priced, DatedModel):
    class Kind(models.TextChoices):
        # Differentially private, and asked for once or by a series.
        SINGLE = "single"
        EDITION = "edition"
        # Masked real rows.
        EXTRACT = "extract"
        # A bulletin of exact totals, with the cells hidden that would expose a unit.
        OFFICIAL = "official"

    kind = models.CharField(max_length=10, choices=Kind)
    version = models.ForeignKey(Version, models.PROTECT)
    # Of a genre: the other private tables that it reads, and what its readers' grants must cover.
    further = models.ManyToManyField(Version, related_name="+")
    reads = models.JSONField(default=list)
    # None when the dataset's steward asks.
    grant = models.ForeignKey(Grant, models.PROTECT, null=True)
    # Real rows go to one named recipient, and to nobody else.
    recipient_user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    recipient_partner = models.ForeignKey(Partner, models.PROTECT, null=True, related_name="+")
    method_name = models.CharField(max_length=30)
    options = models.JSONField()
    purpose = models.CharField(max_length=500)
    state = models.CharField(max_length=10, choices=State, default=State.SUBMITTED)
    # A change raises it. A decision on the request names the one that its approver read.
    revision = models.PositiveSmallIntegerField(default=1)
    draw = models.ForeignKey(Draw, models.PROTECT, null=True, related_name="publications")
    # Whether approving it charged the ledger; a repeated question does not.
    paid = models.BooleanField(default=False)
    # False for the later editions of a standing publication.
    needs_review = models.BooleanField(default=True)
    ground = models.CharField(max_length=10, choices=Ground, blank=True)
    # Free text. Once there is a `ground`, it is not for the requester.
    reason = EncryptedField(context="publication.reason", blank=True)
    published_at = models.DateTimeField(null=True)

    class Meta(Held.Meta):
        ordering = ["-created_at"]
        constraints = [
            *Held.Meta.constraints,
            models.CheckConstraint(
                condition=~models.Q(state__in=["computing", "review", "published"])
                | models.Q(draw__isnull=False),
                name="nothing_is_computed_without_a_permit",
            ),
            models.CheckConstraint(
                condition=models.Q(
                    kind__in=["single", "edition"], epsilon__gt=0, recipient_user=None, recipient_partner=None
                )
                | models.Q(
                    kind="official", epsilon=0, needs_review=True, recipient_user=None, recipient_partner=None
                )
                | (
                    models.Q(kind="extract", epsilon=0, needs_review=True)
                    & (models.Q(recipient_user=None) ^ models.Q(recipient_partner=None))
                ),
                name="real_rows_have_one_recipient",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.title} · {self.method_name}"

    @staticmethod
    def to(recipient: User | Partner) -> dict[str, Any]:
        if isinstance(recipient, User):
            return {"recipient_user": recipient}
        # A department is only ever the recipient of what it asked for itself.
        return {"recipient_partner": recipient, "end_department": recipient.end_department}

    @property
    def dataset(self) -> Dataset:
        return self.version.dataset

    @property
    def versions(self) -> list[Version]:
        return [self.version, *(self.further.order_by("dataset__slug") if self.genre else ())]

    @property
    def datasets(self) -> list[Dataset]:
        return [version.dataset for version in self.versions]

    @property
    def recipient(self) -> User | Partner | None:
        if self.recipient_partner:
            return self.recipient_partner.relaying_for(self.end_department)
        return self.recipient_user

    @property
    def is_extract(self) -> bool:
        return self.kind == self.Kind.EXTRACT

    @property
    def is_exact(self) -> bool:
        return self.kind in (self.Kind.EXTRACT, self.Kind.OFFICIAL)

    @property
    def uses(self) -> list[Use]:
        return [use_of(self.method_name, self.options)]

    @cached_property
    def plan(self) -> Plan:
        return get_method(self.method_name).plan(self.version.schema, self.cost, self.options)

    @property
    def price(self) -> Cost:
        """What it takes from a budget: twice its cost where a version's exact size is public."""
        return reduce(lambda spend, version: version.priced(spend), self.versions, Spend(self.cost)).charged

    @property
    def requesters_reason(self) -> str:
        return self.get_ground_display() or self.reason
