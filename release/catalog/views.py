from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.jobs.actions import percent_done
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, form_page, refusals_on
from gateway.web.text import stored_problem
from release.catalog import actions
from release.catalog.forms import AcceptForm, OfficialSizeForm, PopulationForm
from release.catalog.models import Version
from release.catalog.permissions import (
    check_steward,
    dataset_named,
    is_steward_of,
    is_trusted_with,
    may_see_schema,
    visible_datasets,
)
from release.drafts.models import Draft
from release.grants.permissions import authority_over
from release.listings.terms import check_shared
from release.publications.permissions import visible_publications
from release.spending.statements import check_may_read
from release.uploads import SheetForm, take_upload


@admit(LOGGED_IN)
def dataset(request: UserRequest, slug: str) -> HttpResponse:
    user = request.user
    found = dataset_named(user, slug)
    context = {
        "dataset": found,
        "is_steward": is_steward_of(user, found),
        "shows_schema": may_see_schema(user, found),
        "shows_spending": passes(check_may_read, user, found),
        "is_shared": passes(check_shared, found),
        "may_request": passes(authority_over, user, found),
        "publications": visible_publications(user).filter(version__dataset=found)[:10],
        "siblings": visible_datasets(user).filter(population=found.population).exclude(id=found.id),
    }
    if is_trusted_with(user, found):
        context["versions"] = found.versions.all()[:10]
    return render(request, "catalog/dataset.html", context)


@admit(Role.STEWARD, uploads=True)
def new_version(request: UserRequest, slug: str) -> HttpResponse:
    found = dataset_named(request.user, slug)
    check_steward(request.user, found)
    form = bind(request, SheetForm)
    if form.is_valid():
        with refusals_on(form):
            upload = take_upload(form.cleaned_data)
            version = actions.add_version(actor=request.user, dataset=found, upload=upload, preview=True)
            return redirect("version", version.id)
    intro = _("The file holds all the rows, under the same schema. A new version does not reset the budget.")
    return form_page(
        request, form, title=_("Upload a new version"), submit=_("Upload and preview"), intro=intro
    )


@admit(Role.STEWARD, Role.APPROVER)
def version(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    found = get_object_or_404(Version, id=id, dataset__in=visible_datasets(user))
    report = actions.read_report(actor=user, version=found)
    form = bind(request, AcceptForm)
    if form.is_valid():
        with refusals_on(form):
            if "accept" in request.POST:
                actions.accept(actor=user, version=found, **form.cleaned_data)
                messages.success(request, _("The dataset is ready."))
            elif "discard" in request.POST:
                actions.discard(actor=user, version=found)
            return redirect("dataset", found.dataset.slug)
    context = {
        "report": report,
        "version": found,
        "dataset": found.dataset,
        "is_steward": is_steward_of(user, found.dataset),
        "draft": Draft.objects.filter(version=found, steward=user, state=Draft.State.EDITING).first(),
        "percent": percent_done(found.id),
        "problem": stored_problem(found.problem),
        "troubled": [column for column in (report or {}).get("columns", []) if column["first_rows"]],
        "form": form,
    }
    return render(request, "catalog/version.html", context)


@admit(Role.STEWARD)
def size(request: UserRequest, slug: str) -> HttpResponse:
    found = dataset_named(request.user, slug)
    check_steward(request.user, found)
    declared = {
        "approximate_rows": found.schema.approximate_rows,
        "official_rows": found.current and found.current.official_rows,
    }
    form = bind(request, OfficialSizeForm, initial=declared)
    form.fields["approximate_rows"].required = True
    if form.is_valid():
        actions.declare_size(actor=request.user, dataset=found, **form.cleaned_data)
        return redirect("dataset", found.slug)
    return form_page(
        request, form, title=_("Declare a rough size"), submit=_("Declare public"), intro=found.title
    )


@admit(Role.STEWARD)
def population(request: UserRequest, slug: str) -> HttpResponse:
    found, form = dataset_named(request.user, slug), bind(request, PopulationForm)
    check_steward(request.user, found)
    if form.is_valid():
        with refusals_on(form):
            actions.join_population(actor=request.user, dataset=found, **form.cleaned_data)
            return redirect("dataset", found.slug)
    return form_page(request, form, title=_("Join another population"), submit=_("Save"), intro=found.title)
