"""Asking for a year's allowance. It breaks the ceiling's promise, so it takes two approvers."""

from dataclasses import replace
from decimal import Decimal

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.roles import Role
from gateway.web.templatetags.portal import amount
from gateway.workflow import lock
from release.access.budgets.models import AllowanceRequest
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_not_list, check_not_view, check_steward, ready_version
from release.ledger import actions as ledger
from release.ledger import allowances
from release.privacy.cost import Cost, plain


@transaction.atomic
def propose(*, actor: User, dataset: Dataset, epsilon: Decimal | str, reason: str) -> Approval:
    check_steward(actor, dataset)
    check_not_view(dataset)
    check_not_list(dataset)
    ready_version(dataset)
    asked = Cost.parse(epsilon).epsilon
    allowances.check(dataset.population, asked)
    approvals.check_reason(reason)
    proposal = AllowanceRequest.objects.create(
        dataset=dataset, population=dataset.population.slug, epsilon=asked, reason=reason
    )
    log.record(actor, "budget.allowance_proposed", proposal, epsilon=plain(asked))
    return approvals.submit(FIRST, proposal, requester=actor, summary=str(proposal))


def _check(actor: User, proposal: AllowanceRequest) -> None:
    lock(proposal.dataset)
    if proposal.dataset.population.slug != proposal.population:
        message = Message("The dataset has moved to another population. Reject this and ask for another.")
        raise Conflict("terms_changed", message)
    allowances.check(proposal.dataset.population, proposal.epsilon)


def _grant(actor: User, proposal: AllowanceRequest) -> None:
    _check(actor, proposal)
    dataset = proposal.dataset
    ledger.grant_allowance(
        actor=actor,
        id=proposal.id,
        population=dataset.population,
        own=dataset.budgets[-1],
        epsilon=proposal.epsilon,
    )


def _facts(proposal: AllowanceRequest) -> Facts:
    dataset = proposal.dataset
    population, own = dataset.population, dataset.budgets[-1]
    whole, lifted = allowances.totals_after(population, own, proposal.epsilon)
    return [
        (_("Allowance ε"), amount(proposal.epsilon)),
        (_("Population"), f"{population}: ε {amount(population.budget.epsilon)} → {amount(whole.epsilon)}"),
        (_("Dataset"), f"{dataset.title}: ε {amount(own.epsilon)} → {amount(lifted.epsilon)}"),
        (_("Loss so far"), f"ε ≤ {amount(population.budget.bound.epsilon)}"),
        (_("Share of the budget left"), f"{population.budget.share_left:.0%}"),
        (_("Earlier allowances"), ", ".join(map(str, population.allowances.all())) or "—"),
        (_("Reason"), proposal.reason),
    ]


FIRST = Kind(
    name="budget_allowance",
    title=_("Grant a yearly allowance (first of two)"),
    advice=_(
        "It takes these people past the ceiling, for good, and they will see it on their own pages. "
        "They can have no other this calendar year. δ does not grow."
    ),
    role=Role.APPROVER,
    model=AllowanceRequest,
    facts=_facts,
    keeps_facts=True,
    approve=_check,
)
SECOND = replace(
    FIRST,
    follows=FIRST,
    name="budget_allowance_second",
    title=_("Grant a yearly allowance (second of two)"),
    approve=_grant,
)
