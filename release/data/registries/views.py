import re
from typing import Any
from uuid import UUID

from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.requests import UserRequest
from gateway.jobs.actions import percent_done
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import admit
from gateway.web.files import attachment
from gateway.web.forms import bind, form_page, page, refusals_flashed, refusals_on, submitted, succeeded
from release.data.registries import actions, records, sheets
from release.data.registries.differences import Outcome
from release.data.registries.forms import ChoicesForm, ImportForm, LossesForm, RecordForm, TypeForm
from release.data.registries.models import Change, CredentialType
from release.data.registries.records import Record
from release.data.registries.reports import FIELD_TITLES
from release.data.uploads import take_upload
from release.tables.writing import to_csv, to_xlsx

COLUMN_TITLES = FIELD_TITLES | {"period": _("Period"), "status": _("State")}
STEPS = {
    "apply": actions.apply,
    "discard": actions.discard,
    "rollback": actions.roll_back,
    "reopen": actions.choose_again,
}


@admit(Role.STEWARD)
def index(request: UserRequest) -> HttpResponse:
    kinds = CredentialType.objects.annotate(size=Count("credential", filter=Q(credential__retired_by=None)))
    return render(request, "registries/index.html", {"kinds": kinds.order_by("id")})


@admit(Role.STEWARD)
def new_type(request: UserRequest) -> HttpResponse:
    form = bind(request, TypeForm)
    if form.is_valid():
        with refusals_on(form):
            return redirect("registry", actions.create_type(actor=request.user, **form.cleaned_data).slug)
    return form_page(request, form, title=_("Add a kind of credential"), submit=_("Add"))


@admit(Role.STEWARD)
def template(request: UserRequest, slug: str) -> HttpResponse:
    return attachment(to_xlsx(sheets.template(get_object_or_404(CredentialType, slug=slug))), f"{slug}.xlsx")


@admit(Role.STEWARD, uploads=True)
def new_import(request: UserRequest, slug: str) -> HttpResponse:
    kind, form = get_object_or_404(CredentialType, slug=slug), bind(request, ImportForm)
    if form.is_valid():
        sent = dict(form.cleaned_data)
        with refusals_on(form):
            upload = take_upload(sent)
            return redirect(
                "change", actions.begin_import(actor=request.user, kind=kind, upload=upload, **sent).id
            )
    columns = [
        (FIELD_TITLES[name], sheets.suggested(names)[:4])
        for name, names in sheets.headings(kind).items()
        if name in FIELD_TITLES
    ]
    return render(request, "registries/import.html", {"kind": kind, "form": form, "columns": columns})


def _take_step(request: UserRequest, change: Change) -> None:
    if step := STEPS.get(request.POST.get("step", "")):
        step(actor=request.user, change=change)
        return
    named = [int(match[1]) for name in request.POST if (match := re.fullmatch(r"row_([0-9]{1,9})", name))]
    form = ChoicesForm(request.POST, rows=named)
    rows, others = (form.chosen(), form.cleaned_data["others"]) if form.is_valid() else ({}, "")
    actions.choose(actor=request.user, change=change, rows=rows, others=others)


def _compared(request: UserRequest, change: Change) -> list[tuple[Any, Any, Any]]:
    """A correction's record, field by field, before and after."""
    is_single = change.mode == Change.Mode.CORRECTION and sum(change.counts.values()) == 1
    pair = actions.read_correction(actor=request.user, change=change) if is_single else (None, None)
    values = (
        (title, *(str(getattr(each, name, "") or "") for each in pair))
        for name, title in FIELD_TITLES.items()
    )
    return [(title, old, new) for title, old, new in values if old or new]


@admit(Role.STEWARD)
def change(request: UserRequest, id: UUID) -> HttpResponse:
    found = get_object_or_404(Change, id=id)
    if request.method == "POST":
        with refusals_flashed(request):
            _take_step(request, found)
        return redirect("change", found.id)
    context: dict[str, Any] = {
        "change": found,
        "kind": found.credential_type,
        "problem": stored_problem(found.problem),
    }
    if found.state in (Change.State.CHECKING, Change.State.APPLYING):
        return render(
            request, "registries/change.html", context | {"working": True, "percent": percent_done(id)}
        )
    lines = page(request, actions.read_report(actor=request.user, change=found))
    rows = [line | {"title": Outcome(line["outcome"]).label} for line in lines]
    counts = {outcome: found.counts.get(outcome, 0) for outcome in Outcome if found.counts}
    if counts.get(Outcome.OVERLAPPING) and found.state == Change.State.PREVIEW:
        waiting = [row for row in rows if row["outcome"] == Outcome.OVERLAPPING]
        context["choices"] = form = ChoicesForm(rows=[row["row"] for row in waiting])
        for row in waiting:
            row["choice"] = form[f"row_{row['row']}"]
    context |= {
        "lines": lines,
        "rows": rows,
        "counts": [each for each in counts.items() if each != (Outcome.OVERLAPPING, 0)],
        "compared": _compared(request, found),
        "later": actions.built_upon_by(found) if found.state == Change.State.APPLIED else None,
        "columns": [
            (COLUMN_TITLES[name], to) for name, to in (found.reading or {}).get("columns", {}).items()
        ],
    }
    return render(request, "registries/change.html", context)


@admit(Role.STEWARD)
def accept_losses(request: UserRequest, slug: str) -> HttpResponse:
    kind, form = get_object_or_404(CredentialType, slug=slug), bind(request, LossesForm)
    if submitted(form, actions.accept_losses, actor=request.user, kind=kind):
        return redirect("registry", slug)
    return render(request, "registries/losses.html", {"kind": kind, "form": form})


@admit(Role.STEWARD)
def report(request: UserRequest, id: UUID) -> HttpResponse:
    lines = actions.read_report(actor=request.user, change=get_object_or_404(Change, id=id)).titled()
    return attachment(to_csv(lines), "import-report.csv")


@admit(Role.STEWARD)
def record(request: UserRequest, slug: str, id: int | None = None) -> HttpResponse:
    user, kind = request.user, get_object_or_404(CredentialType, slug=slug)
    old = None if id is None else get_object_or_404(records.current(kind), id=id)
    form = bind(
        request, RecordForm, initial=actions.read_record(actor=user, stored=old)._asdict() if old else {}
    )
    removing = old is not None and "remove" in request.POST
    if removing or form.is_valid():
        sent = {} if removing else dict(form.cleaned_data)
        separate = sent.pop("separate", False)
        with refusals_on(form):
            new = None if removing else Record(**sent)
            made = actions.correct(actor=user, kind=kind, old=old, new=new, separate=separate)
            return succeeded(
                request, _("The registry is corrected. You can roll this back below."), "change", made.id
            )
    return render(request, "registries/record.html", {"kind": kind, "form": form, "old": old})
