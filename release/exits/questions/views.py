from itertools import zip_longest
from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext

from accounts.requests import UserRequest
from gateway.translation import say
from gateway.web.access import LOGGED_IN, admit
from gateway.web.files import attachment
from gateway.web.forms import bind, page, refusals_on
from release.access.grants.scope import offered
from release.data.datasets.permissions import dataset_named, is_steward_of
from release.exits.exact import serving
from release.exits.exact.views import answer_page
from release.exits.queries import actions, batch_quotes, headings
from release.exits.queries.forms import QueryForm
from release.ledger.refusal_log import noting_refusal
from release.privacy.advisor import guessing
from release.tables.writing import to_csv, to_xlsx


@admit(LOGGED_IN)
def ask(request: UserRequest, slug: str) -> HttpResponse:
    user, dataset = request.user, dataset_named(request.user, slug)
    offer = offered(user, dataset)
    form = bind(request, QueryForm, schema=offer.schema)
    form.filter.start_within(offer.start)
    earlier = actions.visible_batches(user).filter(answer__version__dataset=dataset).defer("answer__tables")
    context: dict[str, Any] = {"dataset": dataset, "form": form, "page": page(request, earlier)}
    if form.is_valid():
        with refusals_on(form), noting_refusal(user):
            if exact := serving.covered(actor=user, dataset=dataset, **form.asked):
                return answer_page(request, form, exact)
            quote = batch_quotes.quote(actor=user, dataset=dataset, **form.asked)
            # Only what has been quoted, unchanged, can be asked.
            if request.POST.get("quoted") == quote.question:
                return redirect("answer", actions.submit(actor=user, quote=quote).id)
            quote.check_affordable()
            context |= {"quote": quote, "meaning": guessing(quote.plan.cost)}
            context["statements"] = [quote.plan.queries[place].to_sql(dataset.slug) for place in quote.order]
    return render(request, "questions/ask.html", context)


@admit(LOGGED_IN)
def answer(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    inquiry = get_object_or_404(actions.visible_batches(user), id=id)
    tables, trusted = actions.read(actor=user, inquiry=inquiry), is_steward_of(user, inquiry.dataset)
    losses = actions.read_losses(actor=user, inquiry=inquiry) if trusted else [None] * len(tables)
    charts = [
        headings.chart(query, table["rows"], table.get("noisy"))
        | {"title": query.title, "loss": loss, "sql": query.to_sql(inquiry.dataset.slug)}
        for query, table, loss in zip(inquiry.queries, tables, losses, strict=True)
    ]
    return render(request, "questions/answer.html", {"inquiry": inquiry, "charts": charts})


@admit(LOGGED_IN)
def export(request: UserRequest, id: UUID, place: int, format: str) -> HttpResponse:
    inquiry = get_object_or_404(actions.visible_batches(request.user), id=id)
    if place >= len(inquiry.order) or format not in ("csv", "xlsx"):
        raise Http404
    stored, plan = actions.read(actor=request.user, inquiry=inquiry)[place], inquiry.answer.plan
    query, rows = inquiry.queries[place], stored["rows"]
    figures = [gettext("Value"), gettext("Lower end of the interval"), gettext("Upper end of the interval")]
    notes = [
        gettext("Too few to tell") if row[-3] is None else gettext("Mostly noise") if noisy else None
        for row, noisy in zip_longest(rows, stored.get("noisy", ()))
    ]
    if any(notes):
        figures.append(gettext("Note"))
        rows = [[*row, note] for row, note in zip(rows, notes, strict=True)]
    table = headings.table(query, rows, figures)
    about = [
        (gettext("Dataset"), inquiry.answer.sole_version.public_title),
        (gettext("Question"), say(query.title)),
        (gettext("Differential privacy"), "ε = {epsilon}, δ = {delta}".format(**plan.cost.to_json())),
        *((gettext("How to read it"), say(sentence)) for sentence in plan.sentences),
    ]
    sheets = (gettext("Result"), gettext("Privacy label"))
    content = to_csv(table) if format == "csv" else to_xlsx(table, about, sheets)
    return attachment(content, f"{inquiry.dataset.slug}-{inquiry.id.hex[:8]}.{format}")
