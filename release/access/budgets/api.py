from accounts.approvals.serializers import ApprovalShape
from gateway.roles import Role
from gateway.web.api import Endpoint, operation
from release.access.budgets import actions, allowances, horizons, statements
from release.access.budgets.serializers import (
    DivisionRequest,
    HorizonRequest,
    NewAllowance,
    RaiseRequest,
    StatementShape,
)
from release.data.datasets import cohorts
from release.data.datasets.permissions import dataset_named
from release.privacy.cost import Cost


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


class Allowances(Endpoint):
    @operation(Role.STEWARD, body=NewAllowance, response=ApprovalShape, status=201)
    def post(self, slug: str) -> object:
        """Ask for this year's allowance past the ceiling. Two approvers decide it under `approvals`."""
        return allowances.propose(actor=self.actor, dataset=dataset_named(self.actor, slug), **self.body)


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
