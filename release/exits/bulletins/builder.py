"""The steward's pages: start a draft, shape its tables while watching their accuracy, and send it."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.requests import UserRequest
from gateway.errors import Conflict, Invalid, Refusal
from gateway.messages import Message
from gateway.roles import Role
from gateway.translation import say
from gateway.web.access import admit
from gateway.web.forms import bind, refusals_on, succeeded
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_not_list, check_steward, dataset_named, visible_datasets
from release.exits.bulletins import quotes
from release.exits.bulletins.drafts import USUAL_COST, Draft, digest
from release.exits.bulletins.forms import RequestForm, StartForm
from release.exits.bulletins.table_forms import PivotForm, SqlForm, TableForm
from release.exits.publications import actions as publications
from release.exits.publications.genres import BULLETINS
from release.exits.publications.models import Publication
from release.exits.publications.permissions import check_may_amend, visible_publications
from release.exits.publications.quotes import read_cost
from release.exits.series import actions as series
from release.ledger import prices
from release.ledger.refusal_log import noting_refusal
from release.privacy.bulletins import spec

SENT = _("Your request is with the approvers. Nothing has been spent yet.")


@admit(Role.STEWARD)
def start(request: UserRequest, slug: str) -> HttpResponse:
    dataset = dataset_named(request.user, slug)
    check_steward(request.user, dataset)
    check_not_list(dataset)
    form = bind(request, StartForm, actor=request.user, dataset=dataset)
    if form.is_valid():
        form.draft().keep(request, dataset.id)
        return redirect("bulletin_draft", dataset.id)
    context = {"dataset": dataset, "form": form, "has_draft": Draft.kept(request, dataset.id)}
    return render(request, "bulletins/start.html", context)


def _opened(request: UserRequest, id: UUID) -> tuple[Dataset, Draft | None, Publication | None]:
    """The dataset, its draft, and the request that the draft would change."""
    user, draft, amended = request.user, Draft.kept(request, id), None
    if not (dataset := visible_datasets(user).filter(id=id).first()):
        amended = get_object_or_404(visible_publications(user), id=id, method_name__in=BULLETINS)
        check_may_amend(user, amended)
        publications.check_can_amend(amended)
        dataset, draft = amended.dataset, draft or Draft.like(amended)
    check_steward(user, dataset)
    return dataset, draft, amended


def _question(dataset: Dataset, draft: Draft) -> dict[str, Any]:
    price = (None, None) if draft.method == quotes.OFFICIAL else (draft.epsilon, draft.delta)
    cost = read_cost(draft.method, *price)
    return {"dataset": dataset, "method": draft.method, "cost": cost, "options": draft.options}


def _rearranged(draft: Draft, id: UUID, step: str) -> str:
    """Takes a step on the price or the list of tables, and returns the address to go on to."""
    verb, _, typed = step.partition(" ")
    here, tables = reverse("bulletin_draft", args=[id]), draft.tables
    if verb in ("pivot", "sql"):
        return reverse("new_bulletin_table", args=[id, verb])
    if verb == "scale":
        with suppress(Invalid):  # The form says what is wrong with it.
            draft.epsilon = prices.rescaled(draft.epsilon, typed)
        return here
    number = next((at for at in range(1, len(tables) + 1) if str(at) == typed), 0)
    if number and verb == "edit":
        return reverse("bulletin_table", args=[id, number])
    if number and verb == "remove":
        del tables[number - 1]
    elif number > 1 and verb == "raise":
        tables.insert(number - 2, tables.pop(number - 1))
    return f"{here}#table-{max(1, number - 1)}" if number else here


def _send(
    request: UserRequest, id: UUID, form: RequestForm, question: dict[str, Any], seen: str
) -> HttpResponse:
    """Only terms whose price has been shown can be sent."""
    if request.POST.get("seen") != seen:
        raise Conflict("not_seen", Message("Check the cost and accuracy below, and send it again."))
    draft = form.draft
    asked: dict[str, Any] = {"actor": request.user, "purpose": draft.purpose, **question}
    with noting_refusal(request.user):
        if form.amended:
            terms = {name: asked[name] for name in ("actor", "purpose", "cost", "options")}
            publications.amend(publication=form.amended, note=form.cleaned_data["note"], **terms)
            page = "publication", id
        elif draft.pace:
            page = "series", series.request(pace=draft.pace, **asked).id
        else:
            page = "publication", publications.request(**asked).id
    Draft.drop(request, id)
    return succeeded(request, SENT, *page)


def _lines(form: RequestForm, quote: Any, refusal: Refusal | None) -> list[dict[str, Any]]:
    year = form.draft.options.get("year")
    return [
        {
            "title": spec.dated(table["title"], year) if year else table["title"],
            "weight": form[f"w{place}"],
            "quoted": quote and quote.tables[place],
            "error": say(_reason(refusal)) if refusal and refusal.field == f"tables.{place}" else "",
        }
        for place, table in enumerate(form.draft.tables)
    ]


def _reason(refusal: Refusal) -> Message:
    """Without the words that say which table it is about."""
    is_about_table = (refusal.field or "").startswith("tables.")
    return refusal.message.values.get("reason", refusal.message) if is_about_table else refusal.message


def _is_stale(request: UserRequest, draft: Draft) -> bool:
    """A form names tables by their places, so it must have been drawn from this very list."""
    if is_stale := request.method == "POST" and request.POST.get("state") != draft.state:
        messages.error(request, _("The draft has changed since you opened that page, so nothing was done."))
    return is_stale


@admit(Role.STEWARD)
def overview(request: UserRequest, id: UUID) -> HttpResponse:
    """A GET may try other terms, and keeps none of them."""
    dataset, draft, amended = _opened(request, id)
    if draft is None:
        return redirect("new_bulletin", dataset.slug)
    if _is_stale(request, draft):
        return redirect("bulletin_draft", id)
    step, is_post, state = request.POST.get("step", ""), request.method == "POST", draft.state
    form = RequestForm(request.POST if is_post else request.GET, draft=draft, amended=amended, step=step)
    if is_sound := not form.has_wrong_terms:
        form.take()
    if is_sound and is_post:
        going = _rearranged(draft, id, step)
        draft.keep(request, id)
        if step != "send":
            return redirect(going)
    # What is tried on a GET is not in the kept draft, which is what the next POST is checked against.
    context: dict[str, Any] = {"dataset": dataset, "form": form, "state": draft.state if is_post else state}
    quote = refusal = None
    try:
        if is_sound and draft.tables:
            question = _question(dataset, draft)
            quote = quotes.quote(actor=request.user, is_edition=bool(draft.pace), **question)
            context["seen"] = digest(quote.version.id, draft.terms)
            if is_post and form.is_valid():
                return _send(request, id, form, question, context["seen"])
            quote.check_affordable()
    except Refusal as error:
        refusal = error
        with refusals_on(form):
            raise
    context |= {
        "quote": quote,
        "lines": _lines(form, quote, refusal),
        "approval": amended and approvals.latest(amended),
    }
    return render(request, "bulletins/draft.html", context)


def _tried(request: UserRequest, form: TableForm, dataset: Dataset, draft: Draft) -> bool:
    """Whether the table could stand by itself. If not, the form says why."""
    options = draft.options | {"tables": [form.table()]}
    alone = Draft(dataset.slug, draft.method, options, **USUAL_COST.to_json())
    try:
        quotes.quote(actor=request.user, **_question(dataset, alone))
    except Refusal as refusal:
        # Any other is about the whole bulletin, whose page shows it.
        if refusal.field == "tables.0":
            form.add_error(form.blamed, say(_reason(refusal)))
    return not form.errors


@admit(Role.STEWARD)
def table(request: UserRequest, id: UUID, number: int = 0, kind: str = "") -> HttpResponse:
    """Changes the table of this number, or adds one of this kind."""
    dataset, draft, _amended = _opened(request, id)
    if draft is None or _is_stale(request, draft):
        return redirect("bulletin_draft", id)
    if kind not in ("pivot", "sql") and not 0 < number <= len(draft.tables):
        raise Http404
    schemas = quotes.schemas_for(request.user, dataset)
    before = draft.tables[number - 1] if number else draft.blank_table(kind, dataset.schema)
    data = request.POST if request.method == "POST" else request.GET or None
    form: TableForm = SqlForm(data, initial=before)
    if before.get("pivot"):
        form = PivotForm(data, initial=before, schemas=schemas)
    if request.method != "POST" or "redraw" in request.POST:
        form.errors.clear()
    elif form.is_valid() and _tried(request, form, dataset, draft):
        tables, place = form.spread(draft.tables), number - 1 if number else len(draft.tables)
        tables[place : place + 1] = [{"weight": before.get("weight", 1)} | form.table()]
        draft.options["tables"] = tables
        draft.keep(request, id)
        return redirect(f"{reverse('bulletin_draft', args=[id])}#table-{place + 1}")
    title = gettext("Change table %(number)s") % {"number": number} if number else gettext("Add a table")
    context = {"id": id, "dataset": dataset, "schemas": schemas, "state": draft.state, "title": title}
    return render(request, "bulletins/table_form.html", context | {"form": form})
