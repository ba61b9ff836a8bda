from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.jobs.actions import percent_done
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import admit
from gateway.web.forms import bind, form_page, refusals_on, submitted, succeeded
from release.data.datasets import actions, overlaps, populations
from release.data.datasets.forms import (
    AcceptForm,
    OfficialSizeForm,
    PopulationForm,
    SeparationForm,
    VersionForm,
)
from release.data.datasets.models import Mode, Version
from release.data.datasets.permissions import (
    check_not_view,
    check_steward,
    check_trusted,
    dataset_named,
    is_steward_of,
    visible_datasets,
)
from release.data.uploads import take_upload
from release.ledger import actions as ledger
from release.ledger.models import Population


@admit(Role.STEWARD, uploads=True)
def new_version(request: UserRequest, slug: str) -> HttpResponse:
    found = dataset_named(request.user, slug)
    check_steward(request.user, found)
    form, adds_columns = bind(request, VersionForm, dataset=found), "columns" in request.GET
    if form.is_valid():
        with refusals_on(form):
            sent = form.cleaned_data
            upload, mode = take_upload(sent), sent.get("mode") or Mode.REPLACE
            preview = adds_columns or not found.schema.is_list
            version = actions.add_version(
                actor=request.user, dataset=found, upload=upload, mode=mode, preview=preview
            )
            return redirect("version", version.id)
    intro = _("The file has the same columns as before. A new version does not reset the budget.")
    submit = _("Upload and preview")
    if adds_columns:
        intro = _("Upload the whole list with its further columns. Next you choose which of them to add.")
    elif found.schema.is_list:
        intro, submit = _("The file has the same columns as before."), _("Update the list")
    return form_page(request, form, title=_("Upload a new version"), submit=submit, intro=intro)


@admit(Role.STEWARD, Role.APPROVER)
def version(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    found = get_object_or_404(Version, id=id, dataset__in=visible_datasets(user))
    report = actions.read_report(actor=user, version=found)
    form = bind(request, AcceptForm)
    if form.is_valid():
        with refusals_on(form):
            if "accept" in request.POST:
                if (
                    actions.accept(actor=user, version=found, **form.cleaned_data).state
                    == Version.State.IMPORTING
                ):
                    return redirect("version", id)
                if found.number:
                    messages.success(request, _("The dataset is ready."))
                else:
                    messages.warning(request, _("A later file is in use already, so this one was discarded."))
            elif "discard" in request.POST:
                actions.discard(actor=user, version=found)
            return redirect("dataset", found.dataset.slug)
    if found.is_held and found.dataset.schema.is_list:
        return redirect("list_file", id)
    schema, of_file = found.schema, (report or {}).get("change") or report or {}
    columns = [each | {"title": schema.label(each["name"])} for each in of_file.get("columns", [])]
    draft = getattr(found, "draft", None)
    context = {
        "report": report,
        "version": found,
        "dataset": found.dataset,
        "is_steward": is_steward_of(user, found.dataset),
        "draft": draft if draft and draft.steward == user and draft.state == draft.State.EDITING else None,
        "percent": percent_done(found.id),
        "problem": stored_problem(found.problem),
        "columns": columns,
        "troubled": [column for column in columns if column["first_rows"]],
        "misfits": found.misfits,
        "comparison": overlaps.comparison(found.dataset, found)
        if found.state == Version.State.PREVIEW
        else None,
        "form": form,
    }
    return render(request, "datasets/version.html", context)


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
    if submitted(form, actions.declare_size, actor=request.user, dataset=found):
        return redirect("dataset", found.slug)
    return form_page(
        request, form, title=_("Declare a rough size"), submit=_("Declare public"), intro=found.title
    )


def _form_for(
    request: UserRequest, button: str, form: type[PopulationForm], among: QuerySet[Population]
) -> Any:
    """The page has two, and only the one whose button was pressed is bound."""
    if button in request.POST:
        return form(request.POST, among=among)
    return form(among=among) if among else None


@admit(Role.STEWARD, Role.APPROVER)
def population(request: UserRequest, slug: str) -> HttpResponse:
    user, found = request.user, dataset_named(request.user, slug)
    check_trusted(user, found)
    check_not_view(found)
    comparison, known = overlaps.comparison(found), ledger.known_populations()
    joining = separating = None
    if "join" in request.POST or passes(populations.check_may_move, user, found):
        joining = _form_for(request, "join", PopulationForm, known.exclude(id=found.population_id))
    if "separate" in request.POST or passes(populations.check_may_separate, user, found):
        separable = known.filter(id__in=[each.id for each in populations.separable(found)])
        separating = _form_for(request, "separate", SeparationForm, separable)
    for form, action in ((joining, populations.join), (separating, populations.separate)):
        if form and form.is_valid():
            with refusals_on(form):
                action(actor=user, dataset=found, **form.cleaned_data)
                return redirect("population", found.slug)
    context = {"dataset": found, "comparison": comparison, "joining": joining, "separating": separating}
    return render(request, "datasets/population.html", context)


@admit(Role.STEWARD)
@require_POST
def remove(request: UserRequest, slug: str) -> HttpResponse:
    actions.remove_empty(actor=request.user, dataset=dataset_named(request.user, slug))
    return succeeded(request, _("The empty dataset has been removed."), "home")
