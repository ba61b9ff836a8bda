"""Planning a budget to last. It binds everyone who shares the population, so an approver agrees."""

from datetime import date, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.roles import Role
from release.access.budgets.models import Horizon, is_waiting
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_not_list, check_not_view, check_steward, ready_version
from release.ledger import actions as ledger

LONGEST = timedelta(days=30 * 366)


def _note_terms(proposal: Horizon) -> None:
    population = proposal.dataset.population
    proposal.population = population.slug
    proposal.before = population.budget.lasts_until if population.budget.has_horizon else None


@transaction.atomic
def propose(*, actor: User, dataset: Dataset, until: date | None, reserved_percent: int = 0) -> Approval:
    check_steward(actor, dataset)
    check_not_view(dataset)
    check_not_list(dataset)
    ready_version(dataset)
    today = timezone.localdate()
    if until and not today <= until <= today + LONGEST:
        message = Message("A horizon ends between today and 30 years from now.")
        raise Invalid("invalid_horizon", message, field="until")
    if until is None and not any(budget.has_horizon for budget in dataset.budgets):
        raise Invalid("invalid_horizon", Message("Give the day that the budget must last to."), field="until")
    if until is None and reserved_percent:
        message = Message("A reserve needs a day that the budget must last to.")
        raise Invalid("invalid_horizon", message, field="reserved_percent")
    proposal = Horizon(dataset=dataset, until=until, reserved_percent=reserved_percent)
    _note_terms(proposal)
    proposal.save()
    log.record(actor, "budget.horizon_proposed", proposal, until=until)
    return approvals.submit(HORIZON, proposal, requester=actor, summary=str(proposal))


def _adopt(actor: User, proposal: Horizon) -> None:
    if proposal.until and proposal.until < timezone.localdate():
        raise Conflict("invalid_horizon", Message("That day has passed. Reject this and ask for another."))
    _note_terms(proposal)
    proposal.save()
    ledger.plan_budgets(
        actor=actor,
        budgets=[proposal.dataset.population.budget, proposal.dataset.budgets[-1]],
        until=proposal.until,
        reserved_percent=proposal.reserved_percent,
    )


def _facts(proposal: Horizon) -> Facts:
    if is_waiting(proposal) or not proposal.population:
        _note_terms(proposal)
    return [
        (_("Dataset"), proposal.dataset.title),
        (_("Population"), proposal.population),
        (_("Must last until"), f"{proposal.before or '—'} → {proposal.until or '—'}"),
        *(
            [(_("Percentage reserved for standing publications"), proposal.reserved_percent)]
            if proposal.until
            else []
        ),
    ]


HORIZON = Kind(
    name="budget_horizon",
    title=_("Plan a budget over time"),
    advice=_("The plan applies to every dataset of this population, and replaces any earlier plan."),
    role=Role.APPROVER,
    model=Horizon,
    facts=_facts,
    approve=_adopt,
)
