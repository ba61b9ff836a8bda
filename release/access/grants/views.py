from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from django import forms as django_forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.home.sections import Section
from accounts.partner_admin import actions as partners
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, form_page, page, refusals_on, submitted
from release.access.grants import actions, deadlines, forms, permissions, states, terms
from release.access.grants.models import Disclosure, Grant, Step, with_stops
from release.access.grants.permissions import OVERSEERS, applied_for_by, visible_grants
from release.access.listings.terms import check_shared
from release.data.datasets.permissions import check_not_list, dataset_named
from release.data.registries.models import CredentialType
from release.ledger.refusal_log import noting_refusal


@admit(LOGGED_IN)
def index(request: UserRequest) -> HttpResponse:
    form = forms.FilterForm(request.GET)
    status = form.cleaned_data["state"] if form.is_valid() else ""
    context = {
        "grants": page(request, with_stops(visible_grants(request.user).filter(Grant.with_status(status)))),
        "form": form,
        "has_partners": partners.managed_by(request.user).exists(),
        "oversees": request.user.roles.intersection(OVERSEERS),
    }
    return render(request, "grants/index.html", context)


@admit(*OVERSEERS)
def overdue(request: UserRequest) -> HttpResponse:
    late = deadlines.overdue(visible_grants(request.user))
    return render(request, "grants/overdue.html", {"grants": page(request, late)})


def _chosen(request: UserRequest) -> dict[str, Any]:
    """The system or credential from whose page the applicant came."""
    by_slug = {kind.slug: kind for kind in CredentialType.objects.all()}
    credential = by_slug.get(request.GET.get("credential", ""))
    return {"holder": request.GET.get("partner"), "credential_type": credential}


@admit(LOGGED_IN)
def apply_for_lookups(request: UserRequest) -> HttpResponse:
    form = bind(request, forms.LookupGrantForm, user=request.user, initial=_chosen(request))
    if form.is_valid():
        with refusals_on(form):
            return redirect("grant", actions.apply_for_lookups(actor=request.user, **form.cleaned_data).id)
    intro = _(
        "A lookup is exact and outside differential privacy, so ask for no more than the purpose needs."
    )
    return form_page(
        request, form, title=_("Apply for lookups"), submit=_("Send the application"), intro=intro
    )


@admit(LOGGED_IN)
def apply_for_dataset(request: UserRequest, slug: str) -> HttpResponse:
    user, dataset = request.user, dataset_named(request.user, slug)
    check_shared(dataset)
    check_not_list(dataset)
    form = bind(request, forms.DatasetGrantForm, user=user, dataset=dataset)
    if form.is_valid():
        sent = dict(form.cleaned_data)
        with refusals_on(form), noting_refusal(user):
            share, holder = (
                terms.parse_share(sent.pop("epsilon"), sent.pop("delta")),
                sent.pop("holder") or user,
            )
            grant = actions.apply_for_dataset(actor=user, holder=holder, dataset=dataset, share=share, **sent)
            return redirect("grant", grant.id)
    title = _("Apply for a dataset")
    return form_page(request, form, title=title, submit=_("Send the application"), intro=dataset.title)


@admit(LOGGED_IN)
def amend(request: UserRequest, id: UUID) -> HttpResponse:
    user, grant = request.user, get_object_or_404(visible_grants(request.user), id=id)
    permissions.check_may_amend(user, grant)
    actions.check_can_amend(grant)
    form: forms.TermsForm
    if grant.kind == Grant.Kind.LOOKUP:
        form = bind(request, forms.LookupGrantForm, user=user, grant=grant)
    else:
        form_class = forms.RosterAmendmentForm if grant.is_roster else forms.DatasetGrantForm
        form = bind(request, form_class, user=user, grant=grant, dataset=grant.dataset)
    if form.is_valid():
        with refusals_on(form), noting_refusal(user):
            actions.amend(actor=user, grant=grant, **form.cleaned_data)
            return redirect("grant", grant.id)
    return render(
        request,
        "grants/amend.html",
        {"grant": grant, "approval": permissions.latest_approval(grant), "form": form},
    )


@dataclass(frozen=True)
class Panel:
    """One form on a grant's page. `buttons` gives the action of each, by its name."""

    form: type[django_forms.Form]
    buttons: dict[str, Callable[..., None]]
    may: Callable[[User, Grant], None]
    can: Callable[[Grant], None] = lambda grant: None

    def is_offered(self, user: User, grant: Grant) -> bool:
        return passes(self.can, grant) and passes(self.may, user, grant)


def _check_may_decide(user: User, grant: Grant) -> None:
    approvals.check_may_decide(user, permissions.latest_approval(grant))


def _check_may_extend(user: User, grant: Grant) -> None:
    permissions.check_may_extend(user, permissions.latest_approval(grant))


def _step(kind: Step.Kind) -> Callable[[Grant], None]:
    return partial(states.WORKFLOW.check, step=kind)


_DECISIONS: dict[str, Any] = {
    "approve": actions.approve,
    "reject": actions.reject,
    "return": actions.send_back,
}
ON_THE_TIMELINE = (Step.Kind.RETURNED, Step.Kind.AMENDED, Step.Kind.APPROVED, Step.Kind.REJECTED)
PANELS = {
    "decide": Panel(forms.DecisionForm, _DECISIONS, _check_may_decide),
    "extend": Panel(
        forms.ExtensionForm, {"extend": actions.extend}, _check_may_extend, deadlines.check_can_extend
    ),
    "suspend": Panel(
        forms.WhyForm, {"suspend": actions.suspend}, permissions.check_may_suspend, _step(Step.Kind.SUSPENDED)
    ),
    "resume": Panel(
        forms.WhyForm, {"resume": actions.resume}, permissions.check_may_resume, _step(Step.Kind.RESUMED)
    ),
    "end": Panel(forms.WhyForm, {"end": actions.end}, permissions.check_may_end, _step(Step.Kind.ENDED)),
    "number": Panel(forms.NumberForm, {"number": actions.set_platform_number}, permissions.check_may_number),
}


@admit(LOGGED_IN)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user, grant = request.user, get_object_or_404(visible_grants(request.user), id=id)
    drawn, refused = {}, None
    for name, panel in PANELS.items():
        pressed = next((button for button in panel.buttons if button in request.POST), None)
        form = drawn[name] = panel.form(request.POST if pressed else None, auto_id=f"{name}_%s")
        if pressed:
            if submitted(form, panel.buttons[pressed], actor=user, grant=grant):
                return redirect("grant", grant.id)
            refused = form
            grant.refresh_from_db()
    offered = {name: form for name, form in drawn.items() if PANELS[name].is_offered(user, grant)}
    labels, approval = forms.TermsForm.base_fields, permissions.latest_approval(grant)
    context = {
        "grant": grant,
        "dataset": grant.dataset,
        "approval": approval,
        "steps": grant.steps.exclude(kind__in=ON_THE_TIMELINE),
        "discloses": [Disclosure(name).label for name in grant.discloses],
        "missing": [labels[name].label for name in grant.missing],
        "panels": offered,
        "may_decide": "decide" in offered,
        "may_return": passes(approvals.check_can_return, approval),
        "may_amend": passes(actions.check_can_amend, grant)
        and passes(permissions.check_may_amend, user, grant),
        "form": refused,
        "came_late": refused is not None and refused not in offered.values(),
    }
    return render(request, "grants/detail.html", context)


# Applications that need attention, on the home page.
SHOWN = 5


def _overdue(user: User) -> dict[str, Any] | None:
    late = deadlines.overdue(visible_grants(user)) if Role.APPROVER in user.roles else []
    return {"grants": late[:SHOWN], "count": len(late)} if late else None


def _returned(user: User) -> dict[str, Any] | None:
    returned = visible_grants(user).filter(applied_for_by(user), state=Grant.State.RETURNED)[:SHOWN]
    return {"grants": returned} if returned else None


SECTIONS = (
    Section(17, "grants/overdue_section.html", _overdue),
    Section(18, "grants/returned_section.html", _returned),
)
