from rest_framework import serializers

from accounts.approvals.serializers import ApprovalShape
from gateway.roles import Role
from gateway.web.api import Endpoint, operation
from release.access.budgets import actions, horizons, statements
from release.data.datasets import cohorts
from release.data.datasets.models import PARTS
from release.data.datasets.permissions import dataset_named
from release.ledger.serializers import Amount, Balances
from release.privacy.cost import Cost
from release.privacy.queries.groups import MAX_BINS


class SpenderShape(serializers.Serializer):
    name = serializers.CharField()
    charges = serializers.IntegerField()
    epsilon = Amount()
    delta = Amount()
    share = serializers.FloatField(help_text="Of the population's budget, from 0 to 1.")


class DivisionShape(serializers.Serializer):
    column = serializers.CharField(source="group.field.name")
    part = serializers.CharField(source="group.part", allow_null=True)
    limit = serializers.IntegerField()


class StatementShape(serializers.Serializer):
    budget = Balances(source="budgets")
    spenders = SpenderShape(many=True, help_text="Over all the datasets of the population.")
    runs_out_on = serializers.DateField(allow_null=True, help_text="At the pace of the last 90 days.")
    cohorts = DivisionShape(source="division", allow_null=True)


class HorizonRequest(serializers.Serializer):
    until = serializers.DateField(allow_null=True, help_text="Null lifts the plan.")
    reserved_percent = serializers.IntegerField(
        min_value=0, max_value=100, default=0, help_text="Of what remains, for standing publications."
    )


class DivisionRequest(serializers.Serializer):
    column = serializers.CharField(max_length=200, allow_blank=True, help_text="Blank ends the division.")
    part = serializers.ChoiceField(list(PARTS), required=False, help_text="Of a date.")
    limit = serializers.IntegerField(
        min_value=1, max_value=MAX_BINS, default=1, help_text="The most cohorts that one unit counts in."
    )


class RaiseRequest(serializers.Serializer):
    epsilon = Amount(help_text="The new total.")
    delta = Amount(default="0")
    reason = serializers.CharField(max_length=2000)


class BudgetStatement(Endpoint):
    @operation(Role.STEWARD, Role.APPROVER, Role.AUDITOR, response=StatementShape)
    def get(self, slug: str) -> object:
        """Who spent what, and when the budget will run out."""
        return statements.statement(actor=self.actor, dataset=dataset_named(self.actor, slug))

    @operation(Role.STEWARD, body=RaiseRequest, response=ApprovalShape, status=201)
    def post(self, slug: str) -> object:
        """Propose a larger budget. An approver decides it under `approvals`."""
        dataset, sent = dataset_named(self.actor, slug), self.body
        total = Cost.parse(sent["epsilon"], sent["delta"])
        return actions.propose_raise(actor=self.actor, dataset=dataset, total=total, reason=sent["reason"])


class Horizons(Endpoint):
    @operation(Role.STEWARD, body=HorizonRequest, response=ApprovalShape, status=201)
    def post(self, slug: str) -> object:
        """Propose that the budget last until a day. An approver decides it under `approvals`."""
        dataset = dataset_named(self.actor, slug)
        return horizons.propose(actor=self.actor, dataset=dataset, **self.body)


class Cohorts(Endpoint):
    @operation(Role.STEWARD, body=DivisionRequest, response=StatementShape)
    def post(self, slug: str) -> object:
        """Divide the rows into cohorts, which are then charged in parallel."""
        dataset = dataset_named(self.actor, slug)
        cohorts.declare(actor=self.actor, dataset=dataset, **self.body)
        return statements.statement(actor=self.actor, dataset=dataset)
