import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals.deputies import has_power_to_lend, may_deputize
from accounts.approvals.kinds import KINDS, TOPICS, Kind, Topic, topic_of
from accounts.organizations.models import Organization, OrgRole
from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.models import DatedModel, UUIDModel
from gateway.roles import Role

MOST_ADDED_APPROVERS = 3


class Approval(DatedModel):
    """One set of terms, put to one level after another. Other terms need another."""

    class State(models.TextChoices):
        PENDING = "pending", _("Awaiting a decision")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        RETURNED = "returned", _("Returned for completion")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        VOID = "void", _("Replaced by a change")

    # Shared by a request's revisions, and by a second approval that follows from it.
    case = models.UUIDField(default=uuid.uuid4, db_index=True)
    revision = models.PositiveSmallIntegerField(default=1)
    kind_name = models.CharField(max_length=30)
    target_id = models.UUIDField(db_index=True)
    # A kind's own finer sort, on which a chain can match.
    subtype = models.CharField(max_length=100, blank=True)
    # Whom it is made for or, with a kind's `org_role`, addressed to.
    organization = models.ForeignKey(Organization, models.SET_NULL, null=True, related_name="+")
    summary = models.CharField(max_length=300)
    requester_id = models.CharField(max_length=64, db_index=True)
    requester_name = models.CharField(max_length=200)
    # The credit code of the department that an exchange platform asked for.
    end_department = models.CharField(max_length=18, blank=True)
    # What the requester says of a change.
    note = EncryptedField(context="approval.note", default=str)
    # Who gains, where that is not the requester: they may not decide either.
    beneficiary_id = models.CharField(max_length=64, blank=True)
    # Where two people must agree, the first of them.
    earlier_decider_id = models.CharField(max_length=64, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    # From its return until it is sent in again or given up.
    awaits_changes = models.BooleanField(default=False)
    # Whoever closed it, at whichever level.
    decider_id = models.CharField(max_length=64, blank=True)
    decider_name = models.CharField(max_length=200, blank=True)
    # Encrypted, since a reason for refusing someone tends to quote their name or number.
    reason = EncryptedField(context="approval.reason", blank=True)
    # By language, for a kind that keeps them.
    kept_facts = EncryptedField(context="approval.kept_facts", null=True)
    decided_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["created_at"]
        indexes = [
            models.Index(fields=["state", "kind_name"]),
            models.Index(fields=["decided_at"]),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(decider_id="")
                | ~(
                    models.Q(decider_id=models.F("requester_id"))
                    | models.Q(decider_id=models.F("beneficiary_id"))
                ),
                name="nobody_decides_their_own_request",
            ),
            models.CheckConstraint(
                condition=~models.Q(state__in=["approved", "rejected", "returned"], decider_id=""),
                name="a_decision_has_a_decider",
            ),
            models.CheckConstraint(
                condition=models.Q(decider_id="") | ~models.Q(decider_id=models.F("earlier_decider_id")),
                name="two_decisions_take_two_people",
            ),
            models.UniqueConstraint(
                fields=["kind_name", "target_id"],
                condition=models.Q(state="pending"),
                name="asked_once_at_a_time",
            ),
        ]

    def __str__(self) -> str:
        return self.summary

    @property
    def kind(self) -> Kind:
        return KINDS[self.kind_name]

    @property
    def headline(self) -> str:
        return self.kind.headline(self)

    @property
    def topic(self) -> Topic | None:
        return topic_of(self.kind)

    @property
    def level(self) -> "Level":
        """The furthest that it has come. Free after `prefetch_related("levels")`."""
        return [level for level in self.levels.all() if level.opened_at][-1]


class Level(models.Model):
    class Tier(models.TextChoices):
        UNIT = "unit", _("Applicant's unit")
        ORGANIZATION = "organization", _("Applicant's organization")
        DEPARTMENT = "department", _("The department")

    class State(models.TextChoices):
        WAITING = "waiting", _("Not reached")
        PENDING = "pending", _("Awaiting a decision")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        RETURNED = "returned", _("Returned for completion")
        SKIPPED = "skipped", _("Left to the next level")
        WITHDRAWN = "withdrawn", _("Not decided")

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="levels")
    position = models.PositiveSmallIntegerField()
    # The kind's own level, which no chain removes or moves.
    is_last = models.BooleanField(default=False)
    tier = models.CharField(max_length=12, choices=Tier)
    # The tier that it was meant for, if nobody there could decide it.
    moved_from = models.CharField(max_length=12, choices=Tier, blank=True)
    handover_reason = EncryptedField(context="level.handover_reason", default=str)
    # A staff role in the department, and a role in `organization` elsewhere.
    role = models.CharField(max_length=12)
    organization = models.ForeignKey(Organization, models.SET_NULL, null=True, related_name="+")
    in_person = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    # As last seen: nobody can decide it, and those who can mend that have been told.
    is_vacant = models.BooleanField(default=False)
    reason = EncryptedField(context="level.reason", default=str)
    opened_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["position"]
        indexes = [
            models.Index(fields=["state", "tier", "role"]),
            models.Index(fields=["opened_at"], condition=models.Q(is_vacant=True), name="vacant_levels"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["approval", "position"], name="levels_are_in_order"),
            models.UniqueConstraint(
                fields=["approval"], condition=models.Q(state="pending"), name="one_level_at_a_time"
            ),
            models.CheckConstraint(
                condition=models.Q(is_last=False) | (models.Q(moved_from="") & ~models.Q(state="skipped")),
                name="the_last_level_stays",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.place} · {self.role_title}"

    @property
    def in_department(self) -> bool:
        return self.tier == self.Tier.DEPARTMENT

    @property
    def place(self) -> str:
        return self.organization.name if self.organization else self.get_tier_display()

    @property
    def role_title(self) -> str:
        return str(Role(self.role).label if self.in_department else OrgRole(self.role).label)

    @property
    def names(self) -> dict[str, str]:
        """Of its decider, and of their principal if they stood in."""
        return {party.part: party.actor_name for party in self.parties.all()}


class Party(models.Model):
    """Each person has one part in a request. So nobody decides their own, or two levels, in any name."""

    class Part(models.TextChoices):
        # Asked for it, in this revision or an earlier one, or gains by it.
        INTERESTED = "interested"
        # Decided a level of the approval that this one seconds.
        EARLIER = "earlier"
        DECIDER = "decider"
        # Had a level decided in their name by a stand-in.
        PRINCIPAL = "principal"

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="parties")
    actor_id = models.CharField(max_length=64)
    actor_name = models.CharField(max_length=200, blank=True)
    part = models.CharField(max_length=10, choices=Part)
    level = models.ForeignKey(Level, models.CASCADE, null=True, related_name="parties")

    class Meta:
        indexes = [models.Index(fields=["actor_id", "-id"])]
        constraints = [
            models.UniqueConstraint(fields=["actor_id", "approval"], name="one_part_in_a_request"),
            models.UniqueConstraint(fields=["level", "part"], name="a_level_is_decided_once"),
            models.CheckConstraint(
                condition=models.Q(part__in=["decider", "principal"]) ^ models.Q(level=None),
                name="a_decision_is_of_a_level",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.actor_id} · {self.part}"


class Chain(DatedModel):
    """Levels that a request passes before its kind's own. Never edited: another takes its place."""

    CONDITIONS = ("topic_name", "subtype", "from_grade", "from_epsilon")
    LEVELS = ("unit", "organization", "steward", "security", "approvers")

    in_force = models.BooleanField(default=False)
    topic_name = models.CharField(max_length=30)
    # Each is blank for any request. ε is a decimal's text, because SQLite's decimals are floats.
    subtype = models.CharField(max_length=100, blank=True)
    from_grade = models.CharField(max_length=20, blank=True)
    from_epsilon = models.CharField(max_length=30, blank=True)
    unit = models.BooleanField(default=False)
    organization = models.BooleanField(default=False)
    steward = models.BooleanField(default=False)
    security = models.BooleanField(default=False)
    approvers = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["topic_name", "created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["topic_name", "subtype", "from_grade", "from_epsilon"],
                condition=models.Q(in_force=True),
                name="one_chain_for_the_same_requests",
            ),
            models.CheckConstraint(
                condition=models.Q(approvers__lte=MOST_ADDED_APPROVERS)
                & ~models.Q(unit=False, organization=False, steward=False, security=False, approvers=0),
                name="a_chain_adds_a_few_levels",
            ),
        ]

    def __str__(self) -> str:
        return " · ".join([str(self.topic.title), *self.conditions])

    @property
    def topic(self) -> Topic:
        return TOPICS[self.topic_name]

    @property
    def conditions(self) -> list[str]:
        grade = dict(self.topic.grades).get(self.from_grade)
        worded = [self.subtype, grade and f"≥ {grade}", self.from_epsilon and f"ε ≥ {self.from_epsilon}"]
        return [words for words in worded if words]

    @property
    def staff_roles(self) -> list[Role]:
        counts = {Role.STEWARD: self.steward, Role.SECURITY: self.security, Role.APPROVER: self.approvers}
        return [role for role, count in counts.items() for _each in range(count)]

    @property
    def route(self) -> str:
        tiers = [tier for tier in (Level.Tier.UNIT, Level.Tier.ORGANIZATION) if getattr(self, tier)]
        stops = [stop.label for stop in (*tiers, *self.staff_roles)]
        return " → ".join(map(str, [*stops, _("Final decision")]))


class ChainChange(UUIDModel):
    """A system administrator proposes it, and a security administrator puts it in force."""

    adds = models.OneToOneField(Chain, models.PROTECT, null=True, related_name="+")
    removes = models.ForeignKey(Chain, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.CheckConstraint(condition=~models.Q(adds=None, removes=None), name="a_change_has_a_chain")
        ]

    def __str__(self) -> str:
        return str(self.adds or self.removes)


class StandIn(UUIDModel):
    """`deputy` may decide in `principal`'s name: in one organization's tree or, with none, as an approver."""

    class State(models.TextChoices):
        PENDING = "pending", _("Awaiting a decision")
        ACTIVE = "active", _("In force")
        REJECTED = "rejected", _("Rejected")
        ENDED = "ended", _("Ended")

    principal = models.ForeignKey(User, models.CASCADE, related_name="+")
    deputy = models.ForeignKey(User, models.CASCADE, related_name="+")
    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="+")
    starts_on = models.DateField()
    ends_on = models.DateField()
    state = models.CharField(max_length=10, choices=State)

    class Meta:
        ordering = ["-ends_on", "id"]
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(deputy=models.F("principal")), name="a_stand_in_is_someone_else"
            ),
            models.CheckConstraint(
                condition=models.Q(starts_on__lte=models.F("ends_on")),
                name="a_stand_in_starts_before_it_ends",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.principal} → {self.deputy}"

    @property
    def status(self) -> str:
        """The state, or whatever keeps it from working. It is `active` only if the deputy can decide."""
        today = timezone.localdate()
        if self.is_open and self.ends_on < today:
            return "expired"
        if self.state != self.State.ACTIVE:
            return self.state
        if not (
            has_power_to_lend(self.principal, self.organization)
            and may_deputize(self.deputy, self.organization)
        ):
            return "lapsed"
        return "scheduled" if self.starts_on > today else self.state

    @property
    def status_title(self) -> str:
        return str(dict(STAND_IN_STATUSES)[self.status])

    @property
    def is_open(self) -> bool:
        return self.state in (self.State.PENDING, self.State.ACTIVE)


STAND_IN_STATUSES = [
    *StandIn.State.choices,
    ("scheduled", _("Not started yet")),
    ("expired", _("Expired")),
    ("lapsed", _("Stopped: one of the two has lost their role")),
]
