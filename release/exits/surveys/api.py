from collections.abc import Callable
from uuid import UUID

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of
from release.exits.surveys import actions, permissions, reading, responding, serializers
from release.exits.surveys.models import Survey
from release.exits.surveys.permissions import survey_for
from release.exits.surveys.serializers import SurveyShape, SurveyTerms


class Surveys(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(serializers.SurveySummary(), "Survey"))
    def get(self, request: Request) -> Response:
        """Those that you oversee, are asked in or collect for, and those with public results."""
        return self.paged(permissions.visible_surveys(self.actor), serializers.SurveySummary)

    @admit(Role.STEWARD)
    @extend_schema(request=SurveyTerms, responses={201: SurveyShape})
    def post(self, request: Request) -> Response:
        """Write a survey."""
        return self.show(SurveyShape, actions.write(actor=self.actor, **self.valid(SurveyTerms)), 201)


class OneSurvey(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=SurveyShape)
    def get(self, request: Request, id: UUID) -> Response:
        """A survey, with the design that the randomizer takes."""
        return self.show(SurveyShape, survey_for(self.actor, id))

    @admit(Role.STEWARD)
    @extend_schema(request=SurveyTerms, responses=SurveyShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Replace the terms and questions of a survey that is being written."""
        survey = survey_for(self.actor, id)
        return self.show(
            SurveyShape, actions.write(actor=self.actor, survey=survey, **self.valid(SurveyTerms))
        )


class Plan(Endpoint):
    @admit(Role.STEWARD, *permissions.REVIEWERS)
    @extend_schema(parameters=[serializers.SurveyPlanQuery], responses=serializers.SurveyPlan)
    def get(self, request: Request, id: UUID) -> Response:
        """How many respondents a margin needs at each ε."""
        survey = survey_for(self.actor, id)
        permissions.check_oversees(self.actor, survey)
        actions.check_has_questions(survey)
        margin = self.valid(serializers.SurveyPlanQuery, request.query_params).get(
            "margin", survey.wanted_margin
        )
        return self.show(serializers.SurveyPlan, {"forecast": survey.forecast, "needs": survey.needs(margin)})


class Step(Endpoint):
    step: Callable[..., None] | None = None

    @admit(Role.STEWARD)
    @extend_schema(request=None, responses=SurveyShape)
    def post(self, request: Request, id: UUID) -> Response:
        """The steward submits or withdraws a survey."""
        survey = survey_for(self.actor, id)
        self.step(actor=self.actor, survey=survey)  # type: ignore[misc]
        return self.show(SurveyShape, survey)


class Open(Endpoint):
    @admit(Role.STEWARD)
    @extend_schema(request=serializers.SurveyOpening, responses=SurveyShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Open the first or next round. 409 `hopeless_survey` if noise would drown the answers."""
        survey = survey_for(self.actor, id)
        actions.open_round(actor=self.actor, survey=survey, **self.valid(serializers.SurveyOpening))
        return self.show(SurveyShape, survey)


class Extend(Endpoint):
    @admit(Role.STEWARD)
    @extend_schema(request=serializers.SurveyExtension, responses=SurveyShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Give the open round another last day, or none."""
        survey = survey_for(self.actor, id)
        actions.extend(actor=self.actor, survey=survey, **self.valid(serializers.SurveyExtension))
        return self.show(SurveyShape, survey)


class Close(Endpoint):
    @admit(Role.STEWARD, Role.APPROVER)
    @extend_schema(request=serializers.SurveyClosing, responses=SurveyShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Close the open round. 409 `responses_would_be_lost` if it has too few for results."""
        survey = survey_for(self.actor, id)
        actions.close_round(actor=self.actor, survey=survey, **self.valid(serializers.SurveyClosing))
        return self.show(SurveyShape, survey)


class AsRespondent(Endpoint):
    def invitation(self, id: UUID) -> Survey:
        survey = survey_for(self.actor, id)
        permissions.check_invited(self.actor, survey)
        return survey


class Choice(AsRespondent):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.SurveyChoice, responses=SurveyShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Choose your ε, once, and get the questions."""
        survey = self.invitation(id)
        responding.choose(actor=self.actor, survey=survey, **self.valid(serializers.SurveyChoice))
        return self.show(SurveyShape, survey)


class Responses(AsRespondent):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.SurveyResponse, responses={204: None})
    def post(self, request: Request, id: UUID) -> Response:
        """Send your randomized report. A second one gets 409 `already_responded` and costs nothing."""
        responding.respond(
            actor=self.actor, survey=self.invitation(id), **self.valid(serializers.SurveyResponse)
        )
        return Response(status=204)


# Not `idempotent`: the digest that it keeps of a request would tie each report to its ID number.
class Batches(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.SurveyBatch, responses=serializers.SurveyBatchOutcome)
    def post(self, request: Request, id: UUID) -> Response:
        """The collecting system's reports. One bad one refuses all. Sending again counts nobody twice."""
        survey = survey_for(self.actor, id)
        permissions.check_collects(self.actor, survey)
        sent = self.valid(serializers.SurveyBatch)
        left = responding.collect(actor=self.actor, survey=survey, **sent)
        outcome = {"counted": len(sent["responses"]) - len(left), "not_counted": left}
        return self.show(serializers.SurveyBatchOutcome, outcome)


class Results(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=serializers.SurveyResults)
    def get(self, request: Request, id: UUID, number: int) -> Response:
        """A round's estimates with 95% intervals. 409 `too_few_responses` before there are any."""
        round = reading.read(actor=self.actor, survey=survey_for(self.actor, id), number=number)
        return self.show(serializers.SurveyResults, round)


class Export(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(
        parameters=[serializers.SurveyExportQuery],
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, id: UUID, number: int) -> HttpResponse:
        """The same as a file."""
        asked = self.valid(serializers.SurveyExportQuery, request.query_params)
        return reading.export(actor=self.actor, survey=survey_for(self.actor, id), number=number, **asked)
