from collections.abc import Callable
from uuid import UUID

from django.http import HttpResponse

from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.files import FILE
from release.exits.surveys import actions, permissions, reading, responding, serializers
from release.exits.surveys.models import Survey
from release.exits.surveys.permissions import survey_for
from release.exits.surveys.serializers import SurveyShape, SurveyTerms


class Surveys(Endpoint):
    @operation(LOGGED_IN, response=Paged(serializers.SurveySummary, "Survey"))
    def get(self) -> object:
        """Those that you oversee, are asked in or collect for, and those with public results."""
        return permissions.visible_surveys(self.actor)

    @operation(Role.STEWARD, body=SurveyTerms, response=SurveyShape, status=201)
    def post(self) -> object:
        """Write a survey."""
        return actions.write(actor=self.actor, **self.body)


class OneSurvey(Endpoint):
    @operation(LOGGED_IN, response=SurveyShape)
    def get(self, id: UUID) -> object:
        """A survey, with the design that the randomizer takes."""
        return survey_for(self.actor, id)

    @operation(Role.STEWARD, body=SurveyTerms, response=SurveyShape)
    def post(self, id: UUID) -> object:
        """Replace the terms and questions of a survey that is being written."""
        survey = survey_for(self.actor, id)
        return actions.write(actor=self.actor, survey=survey, **self.body)


class Plan(Endpoint):
    @operation(
        Role.STEWARD,
        *permissions.REVIEWERS,
        query=serializers.SurveyPlanQuery,
        response=serializers.SurveyPlan,
    )
    def get(self, id: UUID) -> object:
        """How many respondents a margin needs at each ε."""
        survey = survey_for(self.actor, id)
        permissions.check_oversees(self.actor, survey)
        actions.check_has_questions(survey)
        margin = self.query.get("margin", survey.wanted_margin)
        return {"forecast": survey.forecast, "needs": survey.needs(margin)}


class Step(Endpoint):
    step: Callable[..., None] | None = None

    @operation(Role.STEWARD, response=SurveyShape)
    def post(self, id: UUID) -> object:
        """The steward submits or withdraws a survey."""
        survey = survey_for(self.actor, id)
        self.step(actor=self.actor, survey=survey)  # type: ignore[misc]
        return survey


class Open(Endpoint):
    @operation(Role.STEWARD, body=serializers.SurveyOpening, response=SurveyShape)
    def post(self, id: UUID) -> object:
        """Open the first or next round. 409 `hopeless_survey` if noise would drown the answers."""
        survey = survey_for(self.actor, id)
        actions.open_round(actor=self.actor, survey=survey, **self.body)
        return survey


class Extend(Endpoint):
    @operation(Role.STEWARD, body=serializers.SurveyExtension, response=SurveyShape)
    def post(self, id: UUID) -> object:
        """Give the open round another last day, or none."""
        survey = survey_for(self.actor, id)
        actions.extend(actor=self.actor, survey=survey, **self.body)
        return survey


class Close(Endpoint):
    @operation(Role.STEWARD, Role.APPROVER, body=serializers.SurveyClosing, response=SurveyShape)
    def post(self, id: UUID) -> object:
        """Close the open round. 409 `responses_would_be_lost` if it has too few for results."""
        survey = survey_for(self.actor, id)
        actions.close_round(actor=self.actor, survey=survey, **self.body)
        return survey


class AsRespondent(Endpoint):
    def invitation(self, id: UUID) -> Survey:
        survey = survey_for(self.actor, id)
        permissions.check_invited(self.actor, survey)
        return survey


class Choice(AsRespondent):
    @operation(LOGGED_IN, body=serializers.SurveyChoice, response=SurveyShape)
    def post(self, id: UUID) -> object:
        """Choose your ε, once, and get the questions."""
        survey = self.invitation(id)
        responding.choose(actor=self.actor, survey=survey, **self.body)
        return survey


class Responses(AsRespondent):
    @operation(LOGGED_IN, body=serializers.SurveyResponse)
    def post(self, id: UUID) -> None:
        """Send your randomized report. A second one gets 409 `already_responded` and costs nothing."""
        responding.respond(actor=self.actor, survey=self.invitation(id), **self.body)


# Not `idempotent`: the digest that it keeps of a request would tie each report to its ID number.
class Batches(Endpoint):
    @operation(LOGGED_IN, body=serializers.SurveyBatch, response=serializers.SurveyBatchOutcome)
    def post(self, id: UUID) -> object:
        """The collecting system's reports. One bad one refuses all. Sending again counts nobody twice."""
        survey = survey_for(self.actor, id)
        permissions.check_collects(self.actor, survey)
        sent = self.body
        left = responding.collect(actor=self.actor, survey=survey, **sent)
        return {"counted": len(sent["responses"]) - len(left), "not_counted": left}


class Results(Endpoint):
    @operation(LOGGED_IN, response=serializers.SurveyResults)
    def get(self, id: UUID, number: int) -> object:
        """A round's estimates with 95% intervals. 409 `too_few_responses` before there are any."""
        return reading.read(actor=self.actor, survey=survey_for(self.actor, id), number=number)


class Export(Endpoint):
    @operation(LOGGED_IN, query=serializers.SurveyExportQuery, response=FILE)
    def get(self, id: UUID, number: int) -> HttpResponse:
        """The same as a file."""
        asked = self.query
        return reading.export(actor=self.actor, survey=survey_for(self.actor, id), number=number, **asked)
