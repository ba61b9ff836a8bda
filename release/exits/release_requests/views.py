"""Asking for a release: say what is wanted, see its cost and quality, send the request."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.forms import NoteForm
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, refusals_on
from release.access.grants.permissions import authority_over, budgets_for
from release.access.grants.scope import offered
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import dataset_named, is_steward_of, ready_version
from release.exits.linked import sources
from release.exits.linked.forms import TableFields
from release.exits.linked.genre import LINKED
from release.exits.publications import actions, labels, quotes
from release.exits.publications.models import Publication, State
from release.exits.publications.permissions import check_may_amend, visible_publications
from release.exits.release_requests import goals
from release.exits.release_requests.forms import LinkedForm, ReleaseForm
from release.exits.series import actions as series_actions
from release.ledger import prices
from release.ledger.refusal_log import noting_refusal
from release.privacy.accounting import Spend
from release.privacy.registry import METHODS, get_method


@admit(LOGGED_IN)
def choose_method(request: UserRequest, slug: str) -> HttpResponse:
    user, dataset = request.user, dataset_named(request.user, slug)
    advice = quotes.advice(actor=user, dataset=dataset)
    published = (
        visible_publications(user)
        .filter(version=ready_version(dataset), state=State.PUBLISHED)
        .exclude(kind=Publication.Kind.EXTRACT)
    )
    context = {
        "dataset": dataset,
        "is_steward": is_steward_of(user, dataset),
        "goals": goals.GOALS,
        "advice": advice,
        "linked_from": sources.head_of(user, dataset),
        "publications": published[:5],
    }
    if advice.method and advice.cost:
        advised = METHODS[advice.method]
        spend = ready_version(dataset).priced(Spend(advice.cost, advised.concentrated))
        share = prices.as_share(budgets_for(dataset, authority_over(user, dataset)), spend)
        context |= {"advised": advised, "advised_goal": goals.goal_of(advised), "advised_share": [share]}
    return render(request, "release_requests/methods.html", context)


def _form(
    request: UserRequest, dataset: Dataset, method_name: str, initial: dict[str, Any], *, is_new: bool
) -> ReleaseForm:
    user = request.user
    if method_name == LINKED.name:
        tables = TableFields([(each, offered(user, each).schema) for each in sources.family(user, dataset)])
        return bind(request, LinkedForm, initial=initial, method=LINKED, tables=tables)
    offer = offered(user, dataset)
    shape = {"schema": offer.schema, "names_recipient": is_new and not offer.grants}
    form = bind(request, ReleaseForm, initial=initial, method=get_method(method_name), **shape)
    if is_new:
        form.filter.start_within(offer.start)
    return form


def _send(user: User, sent: dict[str, Any], question: dict[str, Any]) -> HttpResponse:
    if pace := sent.get("pace"):
        series = series_actions.request(actor=user, purpose=sent["purpose"], pace=pace, **question)
        return redirect("series", series.id)
    return redirect("publication", actions.request(actor=user, purpose=sent["purpose"], **question).id)


@admit(LOGGED_IN)
def new(request: UserRequest, slug: str, method_name: str) -> HttpResponse:
    user, dataset = request.user, dataset_named(request.user, slug)
    advice = quotes.advice(actor=user, dataset=dataset)
    advised = (advice.cost.to_json() if advice.cost else {}) | (
        advice.options if advice.method == method_name else {}
    )
    # The advised ε is for one table alone.
    form = _form(request, dataset, method_name, {} if method_name == LINKED.name else advised, is_new=True)
    method = form.method
    context: dict[str, Any] = {"dataset": dataset, "method": method, "form": form}
    if form.is_valid():
        sent = form.cleaned_data
        with refusals_on(form), noting_refusal(user):
            question = {
                "dataset": dataset,
                "method": method_name,
                "cost": quotes.read_cost(method_name, sent.get("epsilon"), sent.get("delta")),
                "options": form.options,
                "recipient": sent.get("recipient", ""),
            }
            quote = quotes.quote(actor=user, **question)
            quote.check_affordable()
            # Only what has been quoted, unchanged, can be sent.
            seen = quote.question + sent.get("pace", "")
            if request.POST.get("quoted") == seen:
                response = _send(user, sent, question)
                messages.success(
                    request, _("Your request is with the approvers. Nothing has been spent yet.")
                )
                return response
            options = labels.options_in_words(method, dataset.schema, quote.plan.options)
            context |= {"quote": quote, "seen": seen, "options": options}
    return render(request, "release_requests/new.html", context)


@admit(LOGGED_IN)
def amend(request: UserRequest, id: UUID) -> HttpResponse:
    user, publication = request.user, get_object_or_404(visible_publications(request.user), id=id)
    check_may_amend(user, publication)
    actions.check_can_amend(publication)
    if publication.is_bulletin:
        return redirect("bulletin_draft", id)
    dataset, method = publication.dataset, publication.method
    initial = {"purpose": publication.purpose, **publication.cost.to_json()}
    form = _form(request, dataset, publication.method_name, initial, is_new=False)
    form.start_from(publication.options)
    form.fields.pop("pace", None)
    form.fields.update(NoteForm().fields)
    context: dict[str, Any] = {
        "dataset": dataset,
        "method": method,
        "form": form,
        "approval": approvals.latest(publication),
    }
    if form.is_valid():
        sent = form.cleaned_data
        with refusals_on(form), noting_refusal(user):
            cost = quotes.read_cost(publication.method_name, sent.get("epsilon"), sent.get("delta"))
            quote = actions.requote(user, publication, cost, form.options)
            quote.check_affordable()
            if request.POST.get("quoted") == quote.question:
                stated = {"purpose": sent["purpose"], "note": sent["note"], "options": form.options}
                actions.amend(actor=user, publication=publication, cost=cost, **stated)
                return redirect("publication", id)
            options = labels.options_in_words(method, dataset.schema, quote.plan.options)
            context |= {"quote": quote, "seen": quote.question, "options": options}
    return render(request, "release_requests/new.html", context)
