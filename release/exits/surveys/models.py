"""Who responded is in `Participation`, and what was sent in `Tally`. Neither has a time or a serial."""

from decimal import Decimal
from functools import cached_property

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.organizations.models import Organization
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.fields import EncryptedField
from gateway.models import UUIDModel
from release.data.registries.models import CredentialType
from release.exits.surveys import audiences
from release.ledger.fields import ExactField
from release.privacy.cost import EPSILON_PLACES
from release.privacy.local import distortion, narrowing, planner
from release.privacy.local.design import Design
from release.privacy.local.questions import Question
from release.privacy.local.results import Estimate
from release.privacy.method import Forecast


class State(models.TextChoices):
    EDITING = "editing", _("Being written")
    SUBMITTED = "submitted", _("Awaiting approval")
    APPROVED = "approved", _("Approved")
    OPEN = "open", _("Taking responses")
    CLOSED = "closed", _("Responses closed")
    REJECTED = "rejected", _("Rejected")
    WITHDRAWN = "withdrawn", _("Withdrawn")


class Audience(models.TextChoices):
    EVERYONE = "everyone", _("Every verified person")
    ORGANIZATION = "organization", _("The members of an organization")
    CREDENTIAL = "credential", _("The holders of a credential")
    COLLECTED = "collected", _("Only those whom a partner system asks")


class Survey(UUIDModel):
    steward = models.ForeignKey(User, models.PROTECT, related_name="+")
    title = models.CharField(max_length=120)
    purpose = models.TextField()
    questions = models.JSONField(default=list)
    # The most that one response costs, and the stricter choices as decimal strings. See `menu`.
    epsilon = ExactField(places=EPSILON_PLACES)
    stricter = models.JSONField(default=list)
    # If set, a response costs the least ε that gives it.
    distortion = models.FloatField(null=True)
    allocation = models.CharField(max_length=8, blank=True)
    round_limit = models.PositiveSmallIntegerField(default=1)
    # Its first round narrows the questions for its second, and a person answers in one of them.
    interactive = models.BooleanField(default=False, db_default=False)
    expected_respondents = models.PositiveIntegerField()
    wanted_margin = models.FloatField()
    audience = models.CharField(max_length=12, choices=Audience)
    organization = models.ForeignKey(Organization, models.PROTECT, null=True, related_name="+")
    credential_type = models.ForeignKey(CredentialType, models.PROTECT, null=True, related_name="+")
    collector = models.ForeignKey(Partner, models.PROTECT, null=True, related_name="+")
    public_results = models.BooleanField(default=False)
    # Fixed when it is sent for approval: devices and tallies rest on its protocols.
    fixed_design = models.JSONField(null=True)
    state = models.CharField(max_length=12, choices=State, default=State.EDITING, db_index=True)
    # The number of the latest round; 0 before the first.
    round = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(round__lte=models.F("round_limit")), name="no_more_rounds_than_approved"
            ),
            models.CheckConstraint(
                condition=models.Q(state__in=["editing", "withdrawn"]) | models.Q(fixed_design__isnull=False),
                name="a_submitted_survey_is_fixed",
            ),
            models.CheckConstraint(
                condition=models.Q(audience="everyone")
                | models.Q(audience="organization", organization__isnull=False)
                | models.Q(audience="credential", credential_type__isnull=False)
                | models.Q(audience="collected", collector__isnull=False),
                name="an_audience_is_named",
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def _allowed(self) -> list[Decimal]:
        return [self.epsilon, *map(Decimal, self.stricter)]

    @property
    def menu(self) -> list[Decimal]:
        """The choices of ε, from the largest down."""
        return [*self.design.menu] if self.distortion and self.questions else self._allowed

    @property
    def most_spent(self) -> Decimal:
        return self.menu[0] * (self.round_limit if self.repeated else 1)

    @property
    def repeated(self) -> bool:
        return self.round_limit > 1 and not self.interactive

    def is_answered(self, last_round: int) -> bool:
        """By someone whose last response was in that round, or in none if it is 0."""
        return last_round > 0 and (self.interactive or last_round >= self.round)

    @property
    def design(self) -> Design:
        """As it is approved. Needs a question."""
        if self.fixed_design:
            return Design.from_json(self.fixed_design)
        questions = [Question.from_json(each) for each in self.questions]
        if self.distortion:
            return distortion.design(questions, self._allowed, self.allocation, self.distortion)
        return Design.of(questions, self._allowed, self.allocation, repeated=self.repeated)

    @property
    def current_design(self) -> Design:
        """What devices are to randomize by."""
        latest = self.rounds.defer("estimates").last() if self.interactive else None
        return latest.design if latest else self.design

    @property
    def next_design(self) -> Design:
        """Of an interactive survey. A first group that gave no results narrows nothing."""
        first = self.rounds.first()
        if first is None:
            return narrowing.first(self.design)
        if first.estimates is None:
            return self.design
        found = [[Estimate(**row) for row in rows] for rows in first.estimates]
        rest = max(self.likely_respondents - first.counted, first.counted)
        return narrowing.second(self.design, found, asked=first.counted, rest=rest)

    @property
    def most_respondents(self) -> int | None:
        """Nothing here bounds how many a collecting system asks."""
        return (
            None if self.collector_id else audiences.most_respondents(self.organization, self.credential_type)
        )

    @property
    def likely_respondents(self) -> int:
        return min(self.expected_respondents, self.most_respondents or self.expected_respondents)

    @property
    def forecast(self) -> Forecast:
        expected, most = self.expected_respondents, self.most_respondents
        return planner.forecast(self.design, margin=self.wanted_margin, expected=expected, most=most)

    def needs(self, margin: float) -> list[planner.Need]:
        expected = self.likely_respondents
        return planner.needs(self.design, margin=margin, expected=expected, repeated=self.repeated)

    @property
    def takes_responses(self) -> bool:
        return self.state == State.OPEN and self.rounds.taking_responses().exists()

    @property
    def audience_name(self) -> str:
        named = self.organization or self.credential_type
        return " · ".join(map(str, filter(None, [self.get_audience_display(), named])))


class RoundQuerySet(models.QuerySet["Round"]):
    def taking_responses(self) -> "RoundQuerySet":
        return self.filter(is_open=True).exclude(closes_on__lt=timezone.localdate())


class Round(UUIDModel):
    survey = models.ForeignKey(Survey, models.PROTECT, related_name="rounds")
    number = models.PositiveSmallIntegerField()
    # In an interactive survey, each round has its own.
    fixed_design = models.JSONField(null=True)
    # The last day on which it takes responses.
    closes_on = models.DateField(null=True)
    is_open = models.BooleanField(default=True, db_index=True)
    respondents = models.PositiveIntegerField(default=0)
    # The estimates of each question, and how many of the respondents they rest on.
    estimates = EncryptedField(context="survey.estimates", null=True)
    counted = models.PositiveIntegerField(default=0)
    # How many came since the last batch was full.
    filling = models.PositiveIntegerField(default=0)

    objects = RoundQuerySet.as_manager()

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["survey", "number"], name="rounds_are_numbered"),
            models.UniqueConstraint(
                fields=["survey"], condition=models.Q(is_open=True), name="one_round_is_open"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.survey} · {self.number}"

    @cached_property
    def design(self) -> Design:
        return Design.from_json(self.fixed_design) if self.fixed_design else self.survey.design


class Tally(UUIDModel):
    """The sums of the reports made at one ε. No single report is ever stored."""

    class Stage(models.TextChoices):
        FILLING = "filling"
        HELD = "held"
        SHOWN = "shown"

    round = models.ForeignKey(Round, models.PROTECT, related_name="tallies")
    stage = models.CharField(max_length=8, choices=Stage)
    epsilon = ExactField(places=EPSILON_PLACES)
    sums = EncryptedField(context="survey.sums")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["round", "stage", "epsilon"], name="one_tally_a_group")
        ]

    def __str__(self) -> str:
        return self.stage


class Respondent(models.Model):
    """A person's own budget, for all surveys and for life. No dataset is read, so no population pays."""

    subject = models.CharField(max_length=32, primary_key=True)
    spent = ExactField(places=EPSILON_PLACES, default=Decimal(0))
    # The ceiling when they last spent.
    limit = ExactField(places=EPSILON_PLACES, default=Decimal(0))

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(spent__lte=models.F("limit")), name="a_respondent_is_never_overspent"
            )
        ]

    def __str__(self) -> str:
        return f"ε {self.spent}"


class Participation(UUIDModel):
    survey = models.ForeignKey(Survey, models.PROTECT, related_name="participations")
    respondent = models.ForeignKey(Respondent, models.PROTECT, related_name="participations", db_index=False)
    # Chosen before they saw the questions, and kept for every round.
    epsilon = ExactField(places=EPSILON_PLACES)
    spent = ExactField(places=EPSILON_PLACES, default=Decimal(0))
    last_round = models.PositiveSmallIntegerField(default=0)
    collected = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["respondent", "survey"], name="one_part_in_a_survey")]

    def __str__(self) -> str:
        return f"ε {self.spent}"
