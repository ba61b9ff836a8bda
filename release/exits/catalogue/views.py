from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.requests import UserRequest
from gateway.errors import Invalid, Refusal, passes
from gateway.messages import Message
from gateway.roles import Role
from gateway.translation import say
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, form_page, page, refusals_flashed, refusals_on, submitted, succeeded
from release.access.listings.models import Assessment, Listing, about
from release.access.listings.permissions import (
    SHEET_EDITORS,
    check_may_review,
    check_may_write,
    resource_named,
    resource_to_review,
    resource_to_write,
)
from release.access.listings.terms import latest_assessments
from release.exits.catalogue import actions, exports, sheet
from release.exits.catalogue.entries import entry_of, with_budgets
from release.exits.catalogue.forms import AssessmentForm, ColumnForms, ListingForm, SearchForm
from release.exits.catalogue.search import find
from release.exits.catalogue.wording import check_all_used, resumed


@admit(LOGGED_IN)
def catalogue(request: UserRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    found = find(request.user, **form.cleaned_data) if form.is_valid() else []
    shown = page(request, found)
    shown.object_list = with_budgets(shown)
    context = {
        "form": form,
        "entries": shown,
        "has_listings": any(entry.listing for entry in found),
        "maps_columns": not request.user.roles.isdisjoint(SHEET_EDITORS),
    }
    return render(request, "catalogue/catalogue.html", context)


@admit(LOGGED_IN)
def export(request: UserRequest, format: str) -> HttpResponse:
    form = SearchForm(request.GET)
    if not form.is_valid():
        raise Invalid("invalid", Message("The search is too long, or one of its filters is unknown."))
    return exports.export(actor=request.user, format=format, **form.cleaned_data)


@admit(LOGGED_IN)
def entry(request: UserRequest, kind: str, slug: str) -> HttpResponse:
    user, resource = request.user, resource_named(request.user, kind, slug)
    shown = entry_of(user, resource)
    context = {"entry": shown, "may_write": passes(check_may_write, user, resource)}
    if passes(check_may_review, user, resource):
        latest = latest_assessments(resource)
        context |= {
            "assessments": latest.items(),
            "is_assessed": all(latest.values()),
            "is_at_odds": shown.is_shared
            and any(made and not made.allows_sharing for made in latest.values()),
            "latest": Listing.objects.filter(**about(resource)).first(),
        }
    return render(request, "catalogue/entry.html", context)


@admit(LOGGED_IN)
def history(request: UserRequest, kind: str, slug: str) -> HttpResponse:
    resource = resource_to_review(request.user, kind, slug)
    of_wordings = request.GET.get("of") == "wordings"
    rows = (Listing if of_wordings else Assessment).objects.filter(**about(resource)).select_related("author")
    context = {
        "entry": entry_of(request.user, resource),
        "of_wordings": of_wordings,
        "rows": page(request, rows),
    }
    return render(request, "catalogue/history.html", context)


@admit(Role.STEWARD)
def assess(request: UserRequest, kind: str, slug: str) -> HttpResponse:
    resource = resource_to_write(request.user, kind, slug)
    due = [which for which, made in latest_assessments(resource).items() if made is None]
    form = bind(request, AssessmentForm, initial={"kind": due[0]} if due else {})
    if submitted(form, actions.assess, actor=request.user, resource=resource):
        return succeeded(request, _("The assessment is recorded."), "entry", kind, resource.slug)
    intro = _("%(name)s. An assessment is kept for good and cannot be edited. To revise one, record another.")
    return form_page(
        request, form, title=_("Record an assessment"), submit=_("Save"), intro=intro % {"name": resource}
    )


@admit(Role.STEWARD)
def write(request: UserRequest, kind: str, slug: str) -> HttpResponse:
    resource = resource_to_write(request.user, kind, slug)
    if not passes(actions.check_assessed, resource):
        return redirect("assess", kind, resource.slug)
    form = bind(request, ListingForm, initial=resumed(resource))
    if form.is_valid():
        with refusals_on(form):
            check_all_used(form.cleaned_data, form.initial)
            actions.propose(actor=request.user, resource=resource, **form.cleaned_data)
            messages.success(request, _("The listing now waits for an approver."))
            return redirect("entry", kind, resource.slug)
    return render(request, "catalogue/write.html", {"form": form, "kind": kind, "resource": resource})


@admit(Role.STEWARD)
def withdraw(request: UserRequest, kind: str, slug: str) -> HttpResponse:
    resource = resource_to_write(request.user, kind, slug)
    if request.method == "POST":
        with refusals_flashed(request):
            actions.withdraw(actor=request.user, resource=resource)
    return redirect("entry", kind, resource.slug)


@admit(*SHEET_EDITORS)
def columns(request: UserRequest) -> HttpResponse:
    present = [vars(column) | {"position": place} for place, column in enumerate(sheet.columns(), 1)]
    rows = ColumnForms(request.POST) if request.method == "POST" else ColumnForms(initial=present)
    restores, problem = "restore" in request.POST, ""
    if restores or rows.is_valid():
        try:
            actions.map_columns(actor=request.user, columns=None if restores else rows.wanted())
            messages.success(request, _("The sheet's columns are saved."))
            return redirect("sheet_columns")
        except Refusal as refusal:
            problem = say(refusal.message)
    return render(request, "catalogue/columns.html", {"rows": rows, "problem": problem})
