from typing import cast
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.approvals.serializers import Reason
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of
from gateway.web.idempotency import idempotent
from release.exits.federation import actions, rounds, serializers
from release.exits.federation.models import Run
from release.exits.federation.permissions import visible_runs
from release.privacy.cost import Cost
from release.privacy.federated.party import Update
from release.tables.descriptor import parse_schema


class RunEndpoint(Endpoint):
    def run(self, id: UUID) -> Run:
        return get_object_or_404(visible_runs(self.actor), id=id)


class Runs(RunEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(
        operation_id="federation_runs_list",
        parameters=[PageQuery],
        responses=page_of(serializers.FederatedRunSummary(), "FederatedRun"),
    )
    def get(self, request: Request) -> Response:
        """Federated training runs. A partner system sees those in which it is a party."""
        return self.paged(visible_runs(self.actor), serializers.FederatedRunSummary)

    @admit(Role.STEWARD)
    @extend_schema(request=serializers.FederatedRunRequest, responses={201: serializers.FederatedRunShape})
    @idempotent
    def post(self, request: Request) -> Response:
        """Request a run. It is charged when it is approved."""
        asked = self.valid(serializers.FederatedRunRequest)
        cost, schema = Cost.parse(asked.pop("epsilon"), asked.pop("delta")), parse_schema(asked.pop("schema"))
        run = actions.request(actor=self.actor, cost=cost, schema=schema, **asked)
        return self.show(serializers.FederatedRunShape, run, 201)


class OneRun(RunEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=serializers.FederatedRunShape)
    def get(self, request: Request, id: UUID) -> Response:
        """One run, with its terms, its progress and what each party has spent."""
        return self.show(serializers.FederatedRunShape, self.run(id))


class Step(RunEndpoint):
    step = ""

    @admit(Role.APPROVER, Role.STEWARD)
    @extend_schema(request=Reason, responses=serializers.FederatedRunShape)
    @idempotent
    def post(self, request: Request, id: UUID) -> Response:
        """Approvers approve (which charges), publish or reject. They or the requester withdraw."""
        actions.STEPS[self.step](actor=self.actor, run=self.run(id), **self.valid(Reason))
        return self.show(serializers.FederatedRunShape, self.run(id))


class Task(RunEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=serializers.FederatedAssignment)
    def get(self, request: Request, id: UUID) -> Response:
        """What the calling party should send now."""
        return Response(rounds.assign(actor=self.actor, run=self.run(id)))


class Updates(RunEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(request=serializers.FederatedUpdate, responses=serializers.FederatedReceipt)
    def post(self, request: Request, id: UUID, number: int) -> Response:
        """Send the party's one update for a round. The same update may be sent again."""
        run, update = self.run(id), cast(Update, self.valid(serializers.FederatedUpdate))
        return Response(rounds.receive(actor=self.actor, run=run, number=number, update=update))


class Download(RunEndpoint):
    @admit(LOGGED_IN)
    @extend_schema(
        parameters=[OpenApiParameter("format", str, enum=list(actions.FORMATS), default="json")],
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, id: UUID) -> HttpResponse:
        """The published model with its label, alone or in a signed package."""
        format = request.query_params.get("format", "json")
        return actions.download(actor=self.actor, run=self.run(id), format=format)
