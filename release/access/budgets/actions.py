from dataclasses import replace
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Changes, Facts, Kind, Topic, Traits
from accounts.approvals.models import Approval
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Role
from gateway.translation import say
from gateway.web.templatetags.portal import amount
from release.access.budgets import allowances
from release.access.budgets.forms import RaiseForm
from release.access.budgets.models import AllowanceRequest, Raise, is_waiting
from release.access.grants.topics import traits_of
from release.access.listings.models import Grade
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_not_list, check_not_view, check_steward, ready_version
from release.ledger import actions as ledger
from release.privacy.advisor import guessing
from release.privacy.cost import Cost


def _check_raise(actor: User, dataset: Dataset, total: Cost, reason: str) -> None:
    check_steward(actor, dataset)
    check_not_view(dataset)
    check_not_list(dataset)
    ready_version(dataset)
    ledger.check_ceiling(total, dataset.budgets)
    approvals.check_reason(reason)
    if all(budget.cost.at_least(total) == budget.cost for budget in dataset.budgets):
        raise Invalid("not_a_raise", Message("The budget is already this large."), field="epsilon")


def _totals(dataset: Dataset) -> list[dict[str, str]]:
    names = [*(population.slug for population in dataset.populations), ""]
    return [
        {"population": name, **budget.cost.to_json()}
        for name, budget in zip(names, dataset.budgets, strict=True)
    ]


@transaction.atomic
def propose_raise(*, actor: User, dataset: Dataset, total: Cost, reason: str) -> Approval:
    """Lifts the dataset's limit, and its population's where that is lower, once an approver agrees."""
    _check_raise(actor, dataset, total, reason)
    proposal = Raise.objects.create(
        dataset=dataset, epsilon=total.epsilon, delta=total.delta, reason=reason, before=_totals(dataset)
    )
    log.record(actor, "budget.raise_proposed", proposal, **total.to_json())
    return approvals.submit(RAISE, proposal, requester=actor, summary=str(proposal))


def _amend(actor: User, proposal: Raise, *, epsilon: Any, delta: Any, reason: str) -> None:
    total = Cost.parse(epsilon, delta)
    _check_raise(actor, proposal.dataset, total, reason)
    proposal.epsilon, proposal.delta, proposal.reason = total.epsilon, total.delta, reason
    proposal.save()


def _raise(actor: User, proposal: Raise) -> None:
    proposal.before = _totals(proposal.dataset)
    proposal.save(update_fields=["before"])
    ledger.raise_budgets(actor=actor, budgets=proposal.dataset.budgets, total=proposal.cost)


def _change(before: Cost, total: Cost) -> str:
    after = before.at_least(total)
    epsilon = f"ε {amount(before.epsilon)} → {amount(after.epsilon)}"
    return f"{epsilon}, δ {amount(before.delta)} → {amount(after.delta)}"


def _facts(proposal: Raise) -> Facts:
    """While it waits, what approving would change today. Afterwards, what was to change at the time."""
    dataset = proposal.dataset
    totals = proposal.before if proposal.before and not is_waiting(proposal) else _totals(dataset)
    before = {each["population"]: Cost(Decimal(each["epsilon"]), Decimal(each["delta"])) for each in totals}
    own, shared = before.pop(""), next(iter(before.values()))
    return [
        (_("Dataset"), f"{dataset.title}: {_change(own, proposal.cost)}"),
        *((_("Population"), f"{name}: {_change(cost, proposal.cost)}") for name, cost in before.items()),
        (_("If all of it went on one release"), say(guessing(shared.at_least(proposal.cost)))),
        (_("Reason"), proposal.reason),
    ]


def _traits(proposal: Raise | AllowanceRequest) -> Traits:
    """A chain's threshold is compared with the new total."""
    before = 0 if isinstance(proposal, Raise) else proposal.dataset.population.budget.epsilon
    return replace(traits_of(proposal.dataset, before + proposal.epsilon), in_person=False)


RAISE = Kind(
    name="budget_raise",
    title=_("Raise a budget"),
    advice=_("A larger budget weakens, for good, the promise made to the people in the data."),
    role=Role.APPROVER,
    model=Raise,
    facts=_facts,
    approve=_raise,
    changes=Changes(
        form=RaiseForm,
        initial=lambda proposal: proposal.cost.to_json() | {"reason": proposal.reason},
        apply=_amend,
    ),
)
RAISES = Topic(
    name="budget_raise",
    title=_("Budget raises"),
    kinds=[RAISE.name, allowances.FIRST.name],
    grades=Grade.choices,
    has_epsilon=True,
    traits=_traits,
)
