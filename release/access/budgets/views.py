from django.conf import settings
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.approvals.models import Approval
from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.forms import bind, form_page, page, refusals_on, submitted, succeeded
from release.access.budgets import actions, allowances, horizons, statements
from release.access.budgets.forms import AllowanceForm, DivisionForm, HorizonForm, RaiseForm
from release.data.datasets import cohorts
from release.data.datasets.permissions import check_steward, dataset_named, is_steward_of, is_trusted_with
from release.ledger.allowances import obstacle
from release.privacy.cost import Cost, plain


@admit(Role.STEWARD, Role.APPROVER, Role.AUDITOR)
def budget_statement(request: UserRequest, slug: str) -> HttpResponse:
    user, dataset = request.user, dataset_named(request.user, slug)
    statement = statements.statement(actor=user, dataset=dataset)
    form = bind(request, RaiseForm, initial=dataset.budgets[-1].cost.to_json())
    if form.is_valid():
        sent = form.cleaned_data
        with refusals_on(form):
            total = Cost.parse(sent["epsilon"], sent["delta"])
            actions.propose_raise(actor=user, dataset=dataset, total=total, reason=sent["reason"])
            return succeeded(
                request, _("The raise now waits for an approver."), "budget_statement", dataset.slug
            )
    charges = page(request, dataset.population.budget.charges.all())
    statements.with_shares(charges, dataset.population.budget)
    context = {
        "dataset": dataset,
        "statement": statement,
        "charges": charges,
        "proposals": Approval.objects.filter(
            Q(target_id__in=dataset.raise_set.values("id"))
            | Q(target_id__in=dataset.horizon_set.values("id"))
            | Q(target_id__in=dataset.allowancerequest_set.values("id"))
        )[:10],
        "obstacle": obstacle(dataset.population),
        "trusted": is_trusted_with(user, dataset),
        "form": form if is_steward_of(user, dataset) and not dataset.is_view else None,
    }
    return render(request, "budgets/statement.html", context)


@admit(Role.STEWARD)
def allowance(request: UserRequest, slug: str) -> HttpResponse:
    dataset, most = dataset_named(request.user, slug), plain(settings.YEARLY_ALLOWANCE)
    check_steward(request.user, dataset)
    form = bind(request, AllowanceForm, initial={"epsilon": most})
    if submitted(form, allowances.propose, actor=request.user, dataset=dataset):
        done = _("The allowance now waits for two approvers.")
        return succeeded(request, done, "budget_statement", dataset.slug)
    intro = _(
        "Two approvers can add up to ε %(most)s past the ceiling, once in a calendar year for all the "
        "datasets about these people. What is left unspent stays, and nothing renews by itself."
    ) % {"most": most}
    return form_page(
        request, form, title=_("Ask for an allowance"), submit=_("Send the request"), intro=intro
    )


@admit(Role.STEWARD)
def horizon(request: UserRequest, slug: str) -> HttpResponse:
    dataset, form = dataset_named(request.user, slug), bind(request, HorizonForm)
    check_steward(request.user, dataset)
    if submitted(form, horizons.propose, actor=request.user, dataset=dataset):
        return succeeded(request, _("The plan now waits for an approver."), "budget_statement", dataset.slug)
    intro = _(
        "What is not reserved is freed in equal monthly parts. What a month leaves unspent carries over."
    )
    return form_page(
        request, form, title=_("Plan a budget over time"), submit=_("Send the request"), intro=intro
    )


@admit(Role.STEWARD)
def divide(request: UserRequest, slug: str) -> HttpResponse:
    dataset = dataset_named(request.user, slug)
    check_steward(request.user, dataset)
    now = cohorts.current(dataset)
    initial = {"column": now.group.field.name, "part": now.group.part, "limit": now.limit} if now else {}
    form = bind(request, DivisionForm, schema=dataset.schema, initial=initial)
    if submitted(form, cohorts.declare, actor=request.user, dataset=dataset):
        return redirect("budget_statement", dataset.slug)
    intro = _(
        "A request that is filtered to some cohorts, such as one year, is charged to those alone. "
        "Asking the same of each year then costs no more than asking it of one."
    )
    return form_page(request, form, title=_("Declare cohorts"), submit=_("Save"), intro=intro)
