"""Writing a survey, having it approved, and opening and closing its rounds."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Changes, Kind, Topic, Traits
from accounts.organizations.models import Organization
from accounts.partners.models import Partner
from accounts.people.models import Standing, User
from gateway import identifiers, mail
from gateway.audit import log
from gateway.audit.models import Event
from gateway.errors import Conflict, Invalid, NotFound, blaming
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import Transition, Workflow, lock
from release.data.registries.models import CredentialType
from release.exits.surveys import tallying, wording
from release.exits.surveys.models import Audience, Round, State, Survey
from release.exits.surveys.permissions import check_steward
from release.privacy.cost import plain
from release.privacy.local import narrowing
from release.privacy.local.design import MAX_QUESTIONS, parse_menu
from release.privacy.local.questions import Question
from release.privacy.method import Quality

MAX_ROUNDS = 52
MAX_RESPONDENTS = 10**8
WORKFLOW = Workflow(
    "survey.",
    {
        "written": Transition([State.EDITING]),
        "submitted": Transition([State.EDITING], State.SUBMITTED),
        "approved": Transition([State.SUBMITTED], State.APPROVED, logged=False),
        "rejected": Transition([State.SUBMITTED], State.REJECTED, logged=False),
        "returned": Transition([State.SUBMITTED], State.EDITING, logged=False),
        "withdrawn": Transition([State.EDITING, State.SUBMITTED, State.APPROVED], State.WITHDRAWN),
        "opened": Transition([State.APPROVED, State.CLOSED], State.OPEN),
        "extended": Transition([State.OPEN]),
        "closed": Transition([State.OPEN], State.CLOSED),
    },
)


def _begin(actor: User, survey: Survey, step: str) -> None:
    check_steward(actor, survey)
    WORKFLOW.begin(survey, step)


def _set_audience(survey: Survey, audience: str, organization: str, credential: str, collector: str) -> None:
    survey.audience = audience
    survey.organization = survey.credential_type = survey.collector = None
    for field, given in ((Audience.ORGANIZATION, organization), (Audience.CREDENTIAL, credential)):
        if given and audience != field:
            message = Message(
                "This is only for the audience “%(audience)s”. Choose that audience, or leave this blank.",
                audience=field.label,
            )
            raise Invalid("audience_differs", message, field=field.value)
    if audience == Audience.ORGANIZATION:
        with blaming("organization"):
            code = identifiers.credit_code(organization)
        survey.organization = Organization.objects.filter(
            credit_code=code, standing=Standing.VERIFIED
        ).first()
        if survey.organization is None:
            message = Message("No verified organization has this credit code.")
            raise Invalid("unknown_organization", message, field="organization")
    if audience == Audience.CREDENTIAL:
        personal = CredentialType.objects.filter(subject_type=identifiers.RESIDENT_ID)
        survey.credential_type = personal.filter(slug=credential).first()
        if survey.credential_type is None:
            raise Invalid(
                "unknown_credential", Message("Choose a credential that people hold."), field="credential"
            )
    if collector or audience == Audience.COLLECTED:
        survey.collector = Partner.objects.filter(client_id=collector, is_active=True).first()
        if survey.collector is None:
            raise Invalid(
                "unknown_partner", Message("No working system has this client ID."), field="collector"
            )


def _set_questions(survey: Survey, questions: Sequence[Question]) -> None:
    if len(questions) > MAX_QUESTIONS:
        message = Message("A survey has at most %(most)s questions.", most=MAX_QUESTIONS)
        raise Invalid("too_many_questions", message, field="questions")
    stored = [Question.from_json(each) for each in survey.questions]
    if len(questions) - len(set(questions)) > len(stored) - len(set(stored)):
        message = Message("The survey already has this very question.")
        raise Invalid("repeated_question", message, field="questions")
    survey.questions = [question.to_json() for question in questions]


def _logged_epsilon(survey: Survey) -> str:
    """Working it out refuses a distortion that the questions cannot have within the ε allowed."""
    return plain(survey.menu[0])


@transaction.atomic
def write(
    *,
    actor: User,
    survey: Survey | None = None,
    title: str,
    purpose: str,
    epsilon: Any,
    expected_respondents: int,
    stricter: Sequence[Any] = (),
    distortion: float | None = None,
    allocation: str = "",
    rounds: int = 1,
    interactive: bool = False,
    wanted_margin: float = 0.05,
    audience: str = Audience.EVERYONE,
    organization: str = "",
    credential: str = "",
    collector: str = "",
    public_results: bool = False,
    questions: Sequence[Question] | None = None,
) -> Survey:
    """A new survey, or new terms for one that is being written. Without `questions` it keeps its own."""
    require_role(actor, Role.STEWARD)
    if survey:
        _begin(actor, survey, "written")
    survey, (largest, *lower) = survey or Survey(steward=actor), parse_menu(epsilon, stricter)
    if interactive and rounds > 1:
        message = Message("An interactive survey asks each person once, so it cannot be repeated.")
        raise Invalid("interactive_repeated", message, field="rounds")
    if largest * rounds > settings.EPSILON_CEILING:
        message = Message(
            "All its rounds together would cost more than a person's whole budget for surveys, ε %(limit)s.",
            limit=plain(settings.EPSILON_CEILING),
        )
        raise Invalid("over_ceiling", message, field="rounds" if rounds > 1 else "epsilon")
    _set_audience(survey, audience, organization, credential, collector)
    if questions is not None:
        _set_questions(survey, questions)
    survey.title, survey.purpose, survey.public_results = title, purpose, public_results
    survey.epsilon, survey.stricter, survey.allocation = largest, [*map(plain, lower)], allocation
    survey.round_limit, survey.interactive = 2 if interactive else rounds, interactive
    survey.expected_respondents, survey.wanted_margin = expected_respondents, wanted_margin
    survey.distortion = distortion
    survey.save()
    log.record(actor, "survey.written", survey, epsilon=_logged_epsilon(survey))
    return survey


def place_of(survey: Survey, key: str) -> int:
    keys = [Question.from_json(each).key for each in survey.questions]
    if key not in keys:
        message = Message("This question has been changed or removed since the page was opened.")
        raise NotFound("unknown_question", message)
    return keys.index(key)


@transaction.atomic
def put_question(*, actor: User, survey: Survey, key: str | None, question: Question | None) -> None:
    """With no `key` it is added; with no `question`, removed."""
    _begin(actor, survey, "written")
    questions = [Question.from_json(each) for each in survey.questions]
    place = len(questions) if key is None else place_of(survey, key)
    questions[place : place + 1] = [question] if question else []
    _set_questions(survey, questions)
    WORKFLOW.take(actor, survey, "written", epsilon=_logged_epsilon(survey))


def check_has_questions(survey: Survey) -> None:
    if not survey.questions:
        raise Conflict("no_questions", Message("Add a question first."))


@transaction.atomic
def submit(*, actor: User, survey: Survey) -> None:
    _begin(actor, survey, "submitted")
    check_has_questions(survey)
    if survey.interactive:
        narrowing.check(survey.design.questions)
    survey.fixed_design = survey.design.to_json()
    WORKFLOW.take(actor, survey, "submitted", epsilon=_logged_epsilon(survey), rounds=survey.round_limit)
    approvals.submit(SURVEY, survey, requester=actor, beneficiary=survey.collector, summary=survey.title)


@transaction.atomic
def withdraw(*, actor: User, survey: Survey) -> None:
    _begin(actor, survey, "withdrawn")
    approvals.withdraw(survey)
    WORKFLOW.take(actor, survey, "withdrawn")


def check_can_open(survey: Survey) -> None:
    WORKFLOW.check(survey, "opened")
    if survey.round >= survey.round_limit:
        raise Conflict("no_rounds_left", Message("Every round that was approved has been held."))


def _check_last_day(closes_on: date | None) -> None:
    if closes_on and closes_on < timezone.localdate():
        raise Invalid(
            "invalid_date", Message("The last day for responses has already passed."), field="closes_on"
        )


@transaction.atomic
def open_round(
    *, actor: User, survey: Survey, closes_on: date | None = None, accept_poor: bool = False
) -> None:
    _begin(actor, survey, "opened")
    check_can_open(survey)
    _check_last_day(closes_on)
    forecast = survey.forecast
    if forecast.quality is Quality.POOR and not accept_poor:
        message = Message("This survey is unlikely to tell you anything. Confirm that you want to open it.")
        raise Conflict("hopeless_survey", message, field="accept_poor", details=forecast.sentences)
    design = survey.next_design.to_json() if survey.interactive else None
    survey.round += 1
    survey.rounds.create(number=survey.round, closes_on=closes_on, fixed_design=design)
    WORKFLOW.take(actor, survey, "opened", round=survey.round, forecast=forecast.quality)


@transaction.atomic
def extend(*, actor: User, survey: Survey, closes_on: date | None) -> None:
    """Gives the open round another last day, or none."""
    _begin(actor, survey, "extended")
    _check_last_day(closes_on)
    survey.rounds.filter(is_open=True).update(closes_on=closes_on)
    WORKFLOW.take(actor, survey, "extended", round=survey.round, closes_on=closes_on)


def _close(actor: User | None, survey: Survey, round: Round) -> None:
    tallying.finish(round)
    facts: dict[str, Any] = {"respondents": round.respondents, "discarded": tallying.would_lose(round)}
    WORKFLOW.take(actor, survey, "closed", round=round.number, **facts)


def check_may_close(actor: User, survey: Survey) -> None:
    """An approver may stop any survey."""
    if Role.APPROVER not in actor.roles:
        check_steward(actor, survey)


@transaction.atomic
def close_round(*, actor: User, survey: Survey, discard: bool = False) -> None:
    check_may_close(actor, survey)
    WORKFLOW.begin(survey, "closed")
    round = survey.rounds.get(is_open=True)
    if tallying.would_lose(round) and not discard:
        raise Conflict("responses_would_be_lost", wording.loss(round), field="discard")
    _close(actor, survey, round)


def _tell_of_lapse(survey: Survey, round: Round) -> None:
    told = Event.objects.filter(action="survey.lapsed", target=log.name_of(survey))
    if not told.filter(detail__round=round.number, detail__closes_on=str(round.closes_on)).exists():
        log.record(None, "survey.lapsed", survey, round=round.number, closes_on=round.closes_on)
        subject = Message("“%(title)s” has too few responses", title=survey.title)
        link = settings.PUBLIC_URL + reverse("survey", args=[survey.id])
        body = Message("%(subject)s\n\nLog in to read more: %(link)s", subject=subject, link=link)
        mail.send(survey.steward, subject, body)


def close_due(**_: object) -> None:
    """Run by the scheduler. A round with too few for results waits for its steward."""
    due = Round.objects.filter(is_open=True, closes_on__lt=timezone.localdate())
    for survey in Survey.objects.filter(id__in=due.values("survey")):
        with transaction.atomic():
            lock(survey)
            if (round := due.filter(survey=survey).first()) and tallying.would_lose(round):
                _tell_of_lapse(survey, round)
            elif round:
                _close(None, survey, round)


SURVEY = Kind(
    name="survey",
    title=_("Open a survey"),
    advice=_(
        "Each response spends that person's own privacy budget for good. Check that the questions are worth "
        "it, and that enough people will answer."
    ),
    role=Role.APPROVER,
    model=Survey,
    facts=wording.facts,
    approve=lambda actor, survey: WORKFLOW.take(actor, survey, "approved"),
    reject=lambda actor, survey, reason: WORKFLOW.take(actor, survey, "rejected"),
    changes=Changes(
        page="survey",
        returned=lambda actor, survey, reason: WORKFLOW.move(survey, "returned", fixed_design=None),
    ),
)
SURVEYS = Topic(
    name="survey",
    title=_("Surveys"),
    kinds=[SURVEY.name],
    has_epsilon=True,
    traits=lambda survey: Traits(epsilon=survey.most_spent),
)
