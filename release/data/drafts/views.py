from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import admit
from gateway.web.forms import bind, refusals_flashed, refusals_on
from release.data.datasets import actions as datasets
from release.data.drafts import actions, code_lists, findings, lists, searches
from release.data.drafts.forms import (
    DomainForm,
    DraftForm,
    FromRowsForm,
    ListColumnForm,
    ListForm,
    UseForm,
    link_targets,
)
from release.data.drafts.models import About, Draft
from release.data.drafts.upload_form import DatasetForm
from release.data.uploads import take_upload
from release.ledger import actions as ledger
from release.ledger.refusal_log import noting_refusal
from release.privacy.cost import Cost


@admit(Role.STEWARD, uploads=True)
def upload(request: UserRequest) -> HttpResponse:
    """With a schema file the import starts at once; without one, the editor opens."""
    form = bind(request, DatasetForm)
    if form.is_valid():
        sent: dict[str, Any] = dict(form.cleaned_data, actor=request.user)
        with refusals_on(form):
            sent["upload"], schema = take_upload(sent), sent.pop("schema")
            sent["total"] = Cost.parse(sent.pop("epsilon"), sent.pop("delta"))
            if not sent.get("accounting"):
                sent["accounting"] = ledger.best_accounting(sent["total"], sent["population"], sent["slug"])
            if schema is None:
                return redirect("draft", actions.begin(**sent).id)
            del sent["about"]
            return redirect("version", datasets.create_dataset(schema=schema.read(), preview=True, **sent).id)
    return render(request, "drafts/upload.html", {"form": form})


def _page(request: UserRequest, draft: Draft, template: str, **context: Any) -> HttpResponse:
    shown = template if draft.state == Draft.State.EDITING else "drafts/waiting.html"
    return render(request, shown, {"draft": draft, "problem": stored_problem(draft.problem), **context})


def _glancing(request: UserRequest, draft: Draft, template: str, rows: list[Any], form: Any) -> HttpResponse:
    is_shown = draft.state == Draft.State.EDITING
    glance = actions.read_glance(actor=request.user, draft=draft) if is_shown else {}
    context = {
        "glance": glance,
        "rows": [(row, glance.get("values", {}).get(row.column.name, ())) for row in rows],
        "personal": [column.label for column in draft.columns if column.looks_identifying],
        "other_answers": [about for about in About if about != draft.about],
    }
    return _page(request, draft, template, form=form, **context)


def _public_list(request: UserRequest, draft: Draft) -> HttpResponse:
    posted = request.POST or None
    rows = [ListColumnForm(posted, column, place) for place, column in enumerate(draft.columns)]
    form = ListForm(posted, draft)
    if all([part.is_valid() for part in (form, *rows)]):  # noqa: C419
        uses = {row.column.name: row.cleaned_data["use"] for row in rows}
        with refusals_on(form):
            return redirect(
                "version", lists.send(actor=request.user, draft=draft, uses=uses, **form.cleaned_data).id
            )
        draft.refresh_from_db()
    return _glancing(request, draft, "drafts/list.html", rows, form)


@admit(Role.STEWARD)
def columns(request: UserRequest, id: UUID) -> HttpResponse:
    draft, posted = get_object_or_404(Draft, id=id, steward=request.user), request.POST or None
    if "discard" in request.POST:
        actions.discard(actor=request.user, draft=draft)
        return redirect("catalogue")
    if changed := {name: request.POST[name] for name in ("sheet", "about") if name in request.POST}:
        with refusals_flashed(request):
            actions.read_again(actor=request.user, draft=draft, **changed)
        return redirect("draft", id)
    if draft.is_list:
        return _public_list(request, draft)
    targets = link_targets(request.user)
    rows = [UseForm(posted, column, place, targets) for place, column in enumerate(draft.columns)]
    form = DraftForm(posted, draft)
    if all([part.is_valid() for part in (form, *rows)]):  # noqa: C419
        sent, described = dict(form.cleaned_data), [row.described for row in rows]
        with refusals_on(form), transaction.atomic():
            actions.rename(actor=request.user, draft=draft, title=sent.pop("title"), slug=sent.pop("slug"))
            actions.describe_columns(actor=request.user, draft=draft, columns=described, **sent)
            return redirect("draft_domains", id)
        draft.refresh_from_db()
    return _glancing(request, draft, "drafts/columns.html", rows, form)


@transaction.atomic
def _take_step(
    request: UserRequest, draft: Draft, rows: list[DomainForm], sent: dict[str, Any]
) -> HttpResponse:
    common: dict[str, Any] = {"actor": request.user, "draft": draft}
    entered, size = [row.entered for row in rows], sent.pop("approximate_rows")
    actions.enter_domains(columns=entered, approximate_rows=size, typed=sent, **common)
    ticked = [column.name for column in entered if column.from_rows]
    if "discover" in request.POST:
        findings.discover(names=ticked, cost=Cost.parse(sent["epsilon"], sent["delta"]), **common)
    elif "declare" in request.POST:
        findings.declare_public(names=ticked, reason=sent["reason"], **common)
    elif "finish" in request.POST:
        return redirect("version", actions.finish(**common).id)
    else:
        messages.success(request, _("Saved. Nothing was spent or declared public."))
    return redirect("draft_domains", draft.id)


@admit(Role.STEWARD)
def domains(request: UserRequest, id: UUID) -> HttpResponse:
    """A query string holds the ticks and the price as they are being typed, for the forecast."""
    draft = get_object_or_404(Draft, id=id, steward=request.user)
    if draft.is_list:
        return redirect("draft", id)
    offered, columns = code_lists.on_offer(), draft.columns
    sent = request.POST or (request.GET if "epsilon" in request.GET else None)
    rows = [
        DomainForm(sent, each, place, offered, columns)
        for place, each in enumerate(columns)
        if each.is_attribute
    ]
    form = FromRowsForm(sent, draft)
    if request.method == "POST" and all([part.is_valid() for part in (form, *rows)]):  # noqa: C419
        with refusals_on(form), noting_refusal(request.user):
            return _take_step(request, draft, rows, dict(form.cleaned_data))
        draft.refresh_from_db()
    ticked = [row.column.name for row in rows if row["from_rows"].value()]
    size = form.cleaned_data.get("approximate_rows") if form.is_valid() else draft.approximate_rows
    context = {
        "forecast": searches.forecast(draft, ticked, form["epsilon"].value(), form["delta"].value(), size),
        "left": ledger.available(draft.budgets).epsilon,
        "is_searching": bool(
            ticked
            or form.errors.keys() - {"approximate_rows"}
            or {"discover", "declare"} & request.POST.keys()
        ),
        "wrong": [row.column.label for row in rows if row.errors],
    }
    return _page(request, draft, "drafts/domains.html", rows=rows, form=form, **context)
