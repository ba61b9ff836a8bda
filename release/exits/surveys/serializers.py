"""Surveys in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.approvals.permissions import visible as visible_approvals
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.translation import say
from release.exits.surveys import actions, permissions, reading, responding
from release.exits.surveys.models import Audience, Round, State, Survey
from release.ledger.serializers import Amount
from release.privacy.local.design import MAX_LEVELS, MAX_QUESTIONS, Allocation
from release.privacy.local.distortion import LEAST, MOST
from release.privacy.local.planner import BATCH
from release.privacy.local.questions import MAX_OPTIONS, PROTOCOLS, Kind, Question, build_question
from release.privacy.local.results import Measure
from release.privacy.method import Forecast, Quality


def _choice(members: Any, **options: Any) -> serializers.ChoiceField:
    return serializers.ChoiceField([str(member) for member in members], **options)


class SurveyQuestion(serializers.Serializer):
    kind = _choice(Kind)
    text = serializers.CharField()
    options = serializers.ListField(child=serializers.CharField(), max_length=MAX_OPTIONS, required=False)
    most = serializers.IntegerField(required=False, help_text="How many one person may pick; all by default.")
    minimum = serializers.FloatField(required=False)
    maximum = serializers.FloatField(required=False)
    length = serializers.IntegerField(required=False, help_text="The most characters of a free answer.")
    protocol = _choice(PROTOCOLS, required=False, allow_blank=True, help_text="Least variance by default.")


class SurveyTerms(serializers.Serializer):
    title = serializers.CharField(max_length=120)
    purpose = serializers.CharField(max_length=2000)
    questions = serializers.ListField(child=SurveyQuestion(), max_length=MAX_QUESTIONS)
    epsilon = Amount(help_text="Of one response; with `distortion`, the most that it may be.")
    distortion = serializers.FloatField(
        min_value=LEAST,
        max_value=MOST,
        required=False,
        allow_null=True,
        help_text="A response then costs the least ε that gives it.",
    )
    stricter = serializers.ListField(child=Amount(), max_length=MAX_LEVELS - 1, required=False)
    allocation = _choice(Allocation, required=False, allow_blank=True, help_text="Least variance by default.")
    rounds = serializers.IntegerField(min_value=1, max_value=actions.MAX_ROUNDS, default=1)
    interactive = serializers.BooleanField(
        default=False, help_text="A first group's round narrows the questions for the rest."
    )
    expected_respondents = serializers.IntegerField(min_value=BATCH, max_value=actions.MAX_RESPONDENTS)
    wanted_margin = serializers.FloatField(min_value=0.001, max_value=0.5, default=0.05)
    audience = serializers.ChoiceField(Audience.choices, default=Audience.EVERYONE.value)
    organization = serializers.CharField(max_length=40, required=False, help_text="A credit code.")
    credential = serializers.CharField(max_length=80, required=False, help_text="A registry's slug.")
    collector = serializers.CharField(max_length=40, required=False, help_text="A partner's client ID.")
    public_results = serializers.BooleanField(default=False)

    def validate_questions(self, questions: list[dict[str, Any]]) -> list[Question]:
        built: list[Question] = []
        try:
            for question in questions:
                built.append(build_question(**question))
        except Invalid as refusal:
            message = Message("Question %(number)s: %(cause)s", number=len(built) + 1, cause=refusal.message)
            raise Invalid(refusal.code, message, field="questions") from None
        return built


class SurveyLevel(serializers.Serializer):
    epsilon = serializers.CharField()
    protocols = serializers.ListField(child=_choice(PROTOCOLS), help_text="Of each question.")


class AskedQuestion(SurveyQuestion):
    edges = serializers.ListField(
        child=serializers.FloatField(),
        required=False,
        help_text="Of the ranges that a first group chooses among.",
    )
    narrowed = serializers.BooleanField(
        required=False, help_text="A larger amount counts as `maximum`, and another option as the last."
    )


class SurveyDesign(serializers.Serializer):
    format = serializers.IntegerField()
    questions = AskedQuestion(many=True)
    allocation = _choice(Allocation)
    menu = SurveyLevel(many=True)


class SurveySummary(serializers.Serializer):
    id = serializers.UUIDField()
    title = serializers.CharField()
    purpose = serializers.CharField()
    state = _choice(State.values)
    takes_responses = serializers.BooleanField(help_text="Open, and not past its last day.")
    audience = _choice(Audience.values)
    menu = serializers.ListField(child=Amount(), help_text="The choices of ε, from the largest down.")
    round = serializers.IntegerField(help_text="The latest; 0 before the first.")
    rounds = serializers.IntegerField(source="round_limit", help_text="The most that it may have.")
    interactive = serializers.BooleanField()
    distortion = serializers.FloatField(allow_null=True)
    public_results = serializers.BooleanField()


class SurveyRound(serializers.Serializer):
    number = serializers.IntegerField()
    is_open = serializers.BooleanField()
    closes_on = serializers.DateField(allow_null=True)
    respondents = serializers.IntegerField()
    counted = serializers.IntegerField(help_text="How many of them the results rest on.")


class SurveyShape(SurveySummary):
    design = serializers.SerializerMethodField(help_text="For a respondent, null until they have chosen ε.")
    held = serializers.SerializerMethodField(help_text="The rounds so far, for those who oversee it.")
    approval = serializers.SerializerMethodField(
        help_text="Its latest request, which is decided under `approvals`."
    )

    @extend_schema_field(SurveyDesign(allow_null=True))
    def get_design(self, survey: Survey) -> dict[str, Any] | None:
        actor = self.context["actor"]
        concerned = permissions.oversees(actor, survey) or permissions.collects(actor, survey)
        if survey.questions and (concerned or permissions.participations_of(actor).filter(survey=survey)):
            return survey.current_design.to_json()
        return None

    @extend_schema_field(SurveyRound(many=True))
    def get_held(self, survey: Survey) -> Any:
        oversees = permissions.oversees(self.context["actor"], survey)
        return SurveyRound(survey.rounds.defer("estimates") if oversees else [], many=True).data

    @extend_schema_field(serializers.UUIDField(allow_null=True))
    def get_approval(self, survey: Survey) -> Any:
        approvals = visible_approvals(self.context["actor"]).filter(target_id=survey.id)
        return approvals.order_by("revision").values_list("id", flat=True).last()


class SurveyOpening(serializers.Serializer):
    closes_on = serializers.DateField(
        required=False, allow_null=True, help_text="The last day for responses."
    )
    accept_poor = serializers.BooleanField(default=False, help_text="Opens it against a `poor` forecast.")


class SurveyExtension(serializers.Serializer):
    closes_on = serializers.DateField(allow_null=True, help_text="The last day for responses.")


class SurveyClosing(serializers.Serializer):
    discard = serializers.BooleanField(default=False, help_text="Destroys responses too few for results.")


class SurveyPlanQuery(serializers.Serializer):
    margin = serializers.FloatField(min_value=0.001, max_value=0.5, required=False)


class SurveyNeed(serializers.Serializer):
    epsilon = Amount()
    offered = serializers.BooleanField()
    respondents = serializers.IntegerField(help_text="For the wanted margin on every question.")
    margin = serializers.FloatField(help_text="The widest, with the respondents that are expected.")


class SurveyPlan(serializers.Serializer):
    quality = _choice(Quality, source="forecast.quality")
    sentences = serializers.SerializerMethodField()
    needs = SurveyNeed(many=True)

    def get_sentences(self, plan: dict[str, Forecast]) -> list[str]:
        return [*map(say, plan["forecast"].sentences)]


class SurveyChoice(serializers.Serializer):
    epsilon = Amount()


@extend_schema_field(
    {
        "type": "object",
        "required": ["epsilon", "parts"],
        "additionalProperties": False,
        "properties": {
            "epsilon": {"type": "string", "format": "decimal"},
            "parts": {
                "type": "array",
                "items": {"type": "array", "nullable": True, "items": {"type": "integer"}},
            },
        },
    }
)
class ReportField(serializers.Field):
    """What arrives is checked by `Design.accept`."""

    def to_internal_value(self, data: Any) -> Any:
        return data


class SurveyResponse(serializers.Serializer):
    round = serializers.IntegerField()
    report = ReportField()


class CollectedResponse(serializers.Serializer):
    id_number = serializers.CharField(max_length=100)
    report = ReportField()


class SurveyBatch(serializers.Serializer):
    round = serializers.IntegerField()
    responses = CollectedResponse(many=True, min_length=1, max_length=responding.MAX_BATCH)  # type: ignore[call-arg]


class SurveyBatchOutcome(serializers.Serializer):
    counted = serializers.IntegerField()
    not_counted = serializers.ListField(
        child=serializers.IntegerField(),
        help_text="Places, from 0, of those who have responded, chose a stricter ε, or cannot pay.",
    )


class SurveyEstimate(serializers.Serializer):
    option = serializers.CharField()
    measure = _choice(Measure)
    value = serializers.FloatField(allow_null=True, help_text="Null for a `holders_mean` with `too_few`.")
    low = serializers.FloatField()
    high = serializers.FloatField()
    consistent = serializers.FloatField(allow_null=True)
    too_few = serializers.BooleanField(help_text="Too few to tell: the figure is all noise.")


class QuestionResults(serializers.Serializer):
    text = serializers.CharField()
    estimates = SurveyEstimate(many=True)


class SurveyResults(serializers.Serializer):
    round = serializers.IntegerField(source="number")
    is_open = serializers.BooleanField()
    counted = serializers.IntegerField()
    questions = serializers.SerializerMethodField()
    notes = serializers.SerializerMethodField()

    def get_notes(self, round: Round) -> list[str]:
        return [*map(say, reading.notes(round))]

    @extend_schema_field(QuestionResults(many=True))
    def get_questions(self, round: Round) -> list[dict[str, Any]]:
        return [{"text": question.text, "estimates": rows} for question, rows in reading.by_question(round)]


class SurveyExportQuery(serializers.Serializer):
    format = _choice(reading.FORMATS, default="csv")
