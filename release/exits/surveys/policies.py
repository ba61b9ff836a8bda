from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from django.db.models import Count, F, Q, QuerySet, Sum

from accounts.approvals import actions as approvals
from accounts.approvals.policies import ending
from gateway.audit import expiry
from gateway.audit.models import Event
from gateway.journal.rules import Rule, Values, revive
from gateway.messages import Message
from gateway.policies import Comparison, Exempt, ReplayStep, Stage, Why
from release.data.suppression.erasure import Eraser
from release.data.suppression.models import Part
from release.exits.surveys import responding, tallying
from release.exits.surveys.models import Participation, Respondent, Round, State, Survey, Tally


def _respondent(rows: QuerySet[Respondent], key: Values, values: Values) -> bool:
    return not rows.filter(spent__gte=Decimal(values["spent"])).exists() and revive(rows, key, values)


def _participation(rows: QuerySet[Participation], key: Values, values: Values) -> bool:
    """A choice of ε stands even if they have yet to spend anything."""
    responding.enrol([key["respondent_id"]])
    return revive(rows, key, values)


def _survey(rows: QuerySet[Survey], key: Values, values: Values) -> int:
    for round in Round.objects.filter(survey__in=rows, is_open=True):
        tallying.finish(round)
    if values["state"] == State.CLOSED:
        return rows.filter(state=State.OPEN).update(**values)
    for survey in rows:
        approvals.withdraw(survey)
    # One that had not been submitted has no design, which a rejected one needs.
    return rows.update(state=State.WITHDRAWN)


def _erase(tokens: set[str]) -> None:
    """Where a survey can still take responses, their record is what stops a second one or a new choice."""
    over = Survey.objects.filter(state=State.CLOSED, round=F("round_limit"))
    for token in tokens:
        Participation.objects.filter(respondent=token, survey__in=over).delete()


def _respondents() -> Counter[str]:
    return Counter(
        {
            f"survey:{id}": count
            for id, count in Round.objects.order_by().values_list("survey").annotate(Sum("respondents"))
        }
    )


def _compare(**_: object) -> Iterator[Message]:
    """A person's spending outlasts the deletion of their part in a survey, so it may exceed those parts."""
    people = Respondent.objects.annotate(parts=Sum("participations__spent"))
    for subject in people.filter(Q(spent__lt=F("parts")) | Q(spent__gt=F("limit"))).values_list(
        "subject", flat=True
    ):
        yield Message(
            "What respondent %(token)s has spent does not agree with their surveys.", token=subject[:12]
        )
    for id in Participation.objects.filter(last_round__gt=0, spent=0).values_list("id", flat=True):
        yield Message("The result %(target)s has no charge of its own.", target=f"participation:{id}")
    before = _respondents()
    logged = Counter(
        dict(Event.objects.filter(action="survey.responded").values_list("target").annotate(Count("id")))
    )
    for target, counted in Event.objects.filter(action="survey.collected").values_list(
        "target", "detail__counted"
    ):
        logged[target] += counted if isinstance(counted, int) else 0
    after = _respondents()
    # Once its first entry has expired, some of a survey's responses may have too.
    begun = set(Event.objects.filter(action="survey.submitted").values_list("target", flat=True))
    all_kept = not expiry.boundary()[0]
    for target in sorted(before | logged):
        if logged[target] > after[target] or (
            logged[target] < before[target] and (all_kept or target in begun)
        ):
            yield Message(
                "%(target)s counts %(count)s responses, and the log %(logged)s.",
                target=target,
                count=after[target],
                logged=logged[target],
            )


POLICIES = [
    ending(Survey, State.CLOSED, State.WITHDRAWN, State.REJECTED, apply=_survey),
    Rule(Respondent, ("spent", "limit"), key=("subject",), apply=_respondent),
    Rule(
        Participation,
        ("epsilon", "spent", "last_round", "collected"),
        key=("survey_id", "respondent_id"),
        creations=True,
        deletions=True,
        apply=_participation,
    ),
    ReplayStep(Stage.WRITE_OFF, lambda _: responding.write_off_all()),
    Eraser(Part.DATASETS, [Participation], _erase),
    Comparison(Message("Survey"), _compare, [Round, Respondent, Participation]),
    Exempt(Round, Tally, replay="They close with their survey, and `Participation` stops a second response."),
    Exempt(Survey, Round, Tally, erasure="No single report is ever stored."),
    Exempt(
        Respondent, erasure="Their budget would be new again.", retention="Privacy loss is summed for life."
    ),
    Exempt(Survey, Round, Participation, retention=Why.RECORD),
    Exempt(Survey, reconciliation=Why.NO_RESULT),
    Exempt(Tally, retention=Why.TIDIED, reconciliation="Its round's count is compared."),
]
