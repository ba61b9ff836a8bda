from typing import cast
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter
from rest_framework.response import Response

from accounts.approvals.serializers import Reason
from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.files import FILE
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
    @operation(
        LOGGED_IN,
        response=Paged(serializers.FederatedRunSummary, "FederatedRun"),
        operation_id="federation_runs_list",
    )
    def get(self) -> object:
        """Federated training runs. A partner system sees those in which it is a party."""
        return visible_runs(self.actor)

    @operation(
        Role.STEWARD, body=serializers.FederatedRunRequest, response=serializers.FederatedRunShape, status=201
    )
    @idempotent
    def post(self) -> object:
        """Request a run. It is charged when it is approved."""
        asked = self.body
        cost, schema = Cost.parse(asked.pop("epsilon"), asked.pop("delta")), parse_schema(asked.pop("schema"))
        return actions.request(actor=self.actor, cost=cost, schema=schema, **asked)


class OneRun(RunEndpoint):
    @operation(LOGGED_IN, response=serializers.FederatedRunShape)
    def get(self, id: UUID) -> object:
        """One run, with its terms, its progress and what each party has spent."""
        return self.run(id)


class Step(RunEndpoint):
    step = ""

    @operation(Role.APPROVER, Role.STEWARD, body=Reason, response=serializers.FederatedRunShape)
    @idempotent
    def post(self, id: UUID) -> object:
        """Approvers approve (which charges), publish or reject. They or the requester withdraw."""
        actions.STEPS[self.step](actor=self.actor, run=self.run(id), **self.body)
        return self.run(id)


class Task(RunEndpoint):
    @operation(LOGGED_IN, response=serializers.FederatedAssignment)
    def get(self, id: UUID) -> Response:
        """What the calling party should send now."""
        return Response(rounds.assign(actor=self.actor, run=self.run(id)))


class Updates(RunEndpoint):
    @operation(LOGGED_IN, body=serializers.FederatedUpdate, response=serializers.FederatedReceipt)
    def post(self, id: UUID, number: int) -> Response:
        """Send the party's one update for a round. The same update may be sent again."""
        run, update = self.run(id), cast(Update, self.body)
        return Response(rounds.receive(actor=self.actor, run=run, number=number, update=update))


class Download(RunEndpoint):
    @operation(
        LOGGED_IN,
        response=FILE,
        parameters=[OpenApiParameter("format", str, enum=list(actions.FORMATS), default="json")],
    )
    def get(self, id: UUID) -> HttpResponse:
        """The published model with its label, alone or in a signed package."""
        format = self.request.query_params.get("format", "json")
        return actions.download(actor=self.actor, run=self.run(id), format=format)
