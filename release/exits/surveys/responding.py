"""Taking reports: one a person in each round, paid for from that person's own budget."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import transaction

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import identifiers, keys
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.journal import watching
from gateway.messages import Message
from gateway.workflow import lock
from release.exits.surveys import tallying
from release.exits.surveys.models import Participation, Respondent, Round, Survey
from release.exits.surveys.permissions import check_collects, check_invited, participations_of
from release.privacy.cost import plain
from release.privacy.local.design import Report

MAX_BATCH = 1000
# The subject of a respondent, if there is one, whose spending every new respondent starts with.
EVERYONE_ELSE = ""


def open_round(survey: Survey, number: int | None = None) -> Round:
    """Reports name their round, so that one sent again late is not counted in the next."""
    round = survey.rounds.taking_responses().first()
    if round is None:
        raise Conflict("survey_closed", Message("This survey is not taking responses."))
    if number not in (None, round.number):
        raise Conflict("wrong_round", Message("The survey is now in round %(number)s.", number=round.number))
    return round


def _spent(subject: str) -> Decimal:
    own_first = Respondent.objects.filter(subject__in=[subject, EVERYONE_ELSE]).order_by("-subject")
    return own_first.values_list("spent", flat=True).first() or Decimal(0)


def enrol(subjects: Sequence[str]) -> None:
    spent = _spent(EVERYONE_ELSE)
    new = [Respondent(subject=each, spent=spent, limit=spent) for each in subjects]
    Respondent.objects.bulk_create(new, ignore_conflicts=True)


def write_off_all() -> None:
    """For a restore that cannot know who has spent what, nor who has responded at all."""
    enrol([EVERYONE_ELSE])
    ceiling = settings.EPSILON_CEILING
    Respondent.objects.filter(spent__lt=ceiling).update(spent=ceiling, limit=ceiling)


def remaining(subject: str) -> Decimal:
    return max(Decimal(0), settings.EPSILON_CEILING - _spent(subject))


def check_affordable(actor: User, epsilon: Decimal) -> None:
    if epsilon > (left := remaining(keys.subject_token(actor.id_number))):
        message = Message("Only ε %(left)s remains of your privacy budget for surveys.", left=plain(left))
        raise Conflict("budget_exhausted", message, field="epsilon")


def check_unanswered(survey: Survey, part: Participation) -> None:
    if survey.is_answered(part.last_round):
        raise Conflict("already_responded", Message("You have already responded."))


@transaction.atomic
def choose(*, actor: User, survey: Survey, epsilon: Any) -> Participation:
    """The choice is not randomized. So it is made once, before the questions can sway it."""
    lock(survey)
    check_invited(actor, survey)
    level = open_round(survey).design.level(epsilon)
    part = participations_of(actor).filter(survey=survey).first()
    if part is None:
        check_affordable(actor, level)
        enrol([subject := keys.subject_token(actor.id_number)])
        part = survey.participations.create(respondent_id=subject, epsilon=level)
        log.record(actor, "survey.joined", survey)
    elif part.epsilon != level:
        message = Message(
            "You chose ε %(epsilon)s for this survey, and that stands.", epsilon=plain(part.epsilon)
        )
        raise Conflict("already_chosen", message, field="epsilon")
    return part


def _count(round: Round, reports: dict[str, Report], *, collected: bool) -> set[str]:
    """Returns the subjects who were counted: those who had yet to respond, and could pay."""
    subjects, survey = sorted(reports), round.survey
    enrol(subjects)
    earlier = {part.respondent_id: part for part in survey.participations.filter(respondent__in=subjects)}
    paying, parts = [], []
    for respondent in Respondent.objects.select_for_update().filter(subject__in=subjects).order_by("subject"):
        epsilon = reports[respondent.subject].epsilon
        part = earlier.get(respondent.subject) or Participation(
            survey=survey, respondent=respondent, epsilon=epsilon
        )
        affordable = respondent.spent + epsilon <= settings.EPSILON_CEILING
        if affordable and not survey.is_answered(part.last_round) and epsilon <= part.epsilon:
            respondent.spent, respondent.limit = respondent.spent + epsilon, settings.EPSILON_CEILING
            part.spent, part.last_round = part.spent + epsilon, round.number
            part.collected |= collected
            paying.append(respondent)
            parts.append(part)
    Respondent.objects.bulk_create(
        paying, update_conflicts=True, unique_fields=["subject"], update_fields=["spent", "limit"]
    )
    Participation.objects.bulk_create(
        parts, update_conflicts=True, unique_fields=["id"], update_fields=["spent", "last_round", "collected"]
    )
    watching.changed(Respondent, paying)
    watching.changed(Participation, parts)
    tallying.count(round, [reports[respondent.subject] for respondent in paying])
    return {respondent.subject for respondent in paying}


@transaction.atomic
def respond(*, actor: User, survey: Survey, round: int, report: Any) -> None:
    lock(survey)
    check_invited(actor, survey)
    current, part = open_round(survey, round), participations_of(actor).filter(survey=survey).first()
    accepted = current.design.accept(report)
    if part is None or part.epsilon != accepted.epsilon:
        raise Conflict("epsilon_not_chosen", Message("The report's ε is not the one that you chose."))
    check_unanswered(survey, part)
    if not _count(current, {part.respondent_id: accepted}, collected=False):
        check_affordable(actor, accepted.epsilon)
    log.record(actor, "survey.responded", survey, round=round)


@transaction.atomic
def collect(
    *, actor: Partner | User, survey: Survey, round: int, responses: Sequence[dict[str, Any]]
) -> list[int]:
    """Returns the places of those not counted, and not why: that would tell of their other surveys.

    The system answers for whom it asks. Checking them against the audience would be a lookup with no grant.
    """
    lock(survey)
    check_collects(actor, survey)
    current, numbers, reports = open_round(survey, round), [], []
    for index, response in enumerate(responses):
        try:
            numbers.append(identifiers.resident_id(response["id_number"]))
            reports.append(current.design.accept(response["report"]))
        except Invalid as refusal:
            message = Message("Response %(index)s: %(cause)s", index=index, cause=refusal.message)
            raise Invalid(refusal.code, message, field="responses") from None
    first: dict[str, int] = {}
    for index, subject in enumerate(keys.subject_tokens(numbers)):
        first.setdefault(subject, index)
    counted = _count(current, {subject: reports[index] for subject, index in first.items()}, collected=True)
    log.record(actor, "survey.collected", survey, round=round, sent=len(responses), counted=len(counted))
    return sorted(set(range(len(responses))) - {first[subject] for subject in counted})


def spending(subject: str) -> dict[str, Any]:
    """All that is kept about one person. What they have spent outlasts a deletion."""
    parts = Participation.objects.filter(respondent=subject).select_related("survey__collector")
    return {
        "total": plain(settings.EPSILON_CEILING),
        "spent": plain(_spent(subject)),
        "remaining": plain(remaining(subject)),
        "surveys": [
            {
                "title": part.survey.title,
                "epsilon": plain(part.spent),
                "chosen_epsilon": plain(part.epsilon),
                "last_round": part.last_round,
                "collected_by": part.survey.collector.name
                if part.collected and part.survey.collector
                else None,
            }
            for part in parts.order_by("-survey__created_at")
        ],
    }
