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
from gateway.web.forms import bind, form_page, refusals_on
from release.data.datasets import actions as datasets
from release.data.datasets.forms import DatasetForm
from release.data.drafts import actions, searches
from release.data.drafts.forms import DomainForm, DraftForm, FromRowsForm, UseForm, link_targets
from release.data.drafts.models import Draft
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
            return redirect("version", datasets.create_dataset(schema=schema.read(), preview=True, **sent).id)
    intro = _("You will see how the file was read before anything is kept. Nothing is spent yet.")
    return form_page(request, form, title=_("Upload a dataset"), submit=_("Upload and preview"), intro=intro)


def _page(request: UserRequest, draft: Draft, template: str, **context: Any) -> HttpResponse:
    shown = template if draft.state == Draft.State.EDITING else "drafts/waiting.html"
    return render(request, shown, {"draft": draft, "problem": stored_problem(draft.problem), **context})


@admit(Role.STEWARD)
def columns(request: UserRequest, id: UUID) -> HttpResponse:
    draft, posted = get_object_or_404(Draft, id=id, steward=request.user), request.POST or None
    if "discard" in request.POST:
        actions.discard(actor=request.user, draft=draft)
        return redirect("catalogue")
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
    return _page(request, draft, "drafts/columns.html", rows=rows, form=form)


@transaction.atomic
def _take_step(
    request: UserRequest, draft: Draft, rows: list[DomainForm], sent: dict[str, Any]
) -> HttpResponse:
    common: dict[str, Any] = {"actor": request.user, "draft": draft}
    entered, size = [row.entered for row in rows], sent.pop("approximate_rows")
    actions.enter_domains(columns=entered, approximate_rows=size, typed=sent, **common)
    ticked = [column.name for column in entered if column.from_rows]
    if "discover" in request.POST:
        actions.discover(names=ticked, cost=Cost.parse(sent["epsilon"], sent["delta"]), **common)
    elif "declare" in request.POST:
        actions.declare_public(names=ticked, reason=sent["reason"], **common)
    elif "finish" in request.POST:
        return redirect("version", actions.finish(**common).id)
    else:
        messages.success(request, _("Saved. Nothing was spent or declared public."))
    return redirect("draft_domains", draft.id)


@admit(Role.STEWARD)
def domains(request: UserRequest, id: UUID) -> HttpResponse:
    """A query string holds the ticks and the price as they are being typed, for the forecast."""
    draft = get_object_or_404(Draft, id=id, steward=request.user)
    sent = request.POST or (request.GET if "epsilon" in request.GET else None)
    rows = [DomainForm(sent, each, place) for place, each in enumerate(draft.columns) if each.is_attribute]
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
        "wrong": [row.column.label for row in rows if row.errors],
    }
    return _page(request, draft, "drafts/domains.html", rows=rows, form=form, **context)
