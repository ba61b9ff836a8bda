from typing import Any
from uuid import UUID

import polars as pl
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext

from accounts.requests import UserRequest
from gateway.web.access import LOGGED_IN, admit
from gateway.web.files import attachment
from gateway.web.forms import bind, refusals_on
from gateway.web.text import say
from release.catalog.permissions import dataset_named, is_steward_of
from release.exact import serving
from release.exact.views import answer_page
from release.grants.permissions import authority_over
from release.grants.scope import schema_under
from release.oversight.refusals import noting_refusal
from release.privacy.advisor import guessing
from release.queries import actions, quotes
from release.queries.forms import QueryForm
from release.tables.writing import to_csv, to_xlsx

ROWS_SHOWN = 300
CHART_WIDTH = 1000


@admit(LOGGED_IN)
def ask(request: UserRequest, slug: str) -> HttpResponse:
    user, dataset = request.user, dataset_named(request.user, slug)
    grant = authority_over(user, dataset)
    form = bind(request, QueryForm, schema=schema_under(grant, dataset.schema))
    form.filter.start_within(grant)
    earlier = actions.visible_inquiries(user).filter(answer__version__dataset=dataset).defer("answer__tables")
    context: dict[str, Any] = {"dataset": dataset, "form": form, "earlier": earlier[:8]}
    if form.is_valid():
        with refusals_on(form), noting_refusal(user):
            if exact := serving.covered(actor=user, dataset=dataset, **form.asked):
                return answer_page(request, form, exact)
            quote = quotes.quote(actor=user, dataset=dataset, **form.asked)
            # Only what has been quoted, unchanged, can be asked.
            if request.POST.get("quoted") == quote.question:
                return redirect("answer", actions.ask(actor=user, quote=quote).id)
            quote.check_affordable()
            context |= {"quote": quote, "meaning": guessing(quote.plan.cost)}
    return render(request, "queries/ask.html", context)


def _chart(table: dict[str, Any]) -> dict[str, Any]:
    """Each row's value as a bar from zero, with its interval across it. Dates get figures alone."""
    lines = [
        {"groups": row[:-3], "value": row[-3], "low": row[-2], "high": row[-1]}
        for row in table["rows"][:ROWS_SHOWN]
    ]
    ends = [line[end] for line in lines for end in ("low", "high")]
    if all(isinstance(end, int | float) for end in ends):
        least, most = min(0, *ends), max(0, *ends)
        for line in lines:
            zero, value, low, high = (
                round(CHART_WIDTH * (figure - least) / (most - least or 1))
                for figure in (0, line["value"], line["low"], line["high"])
            )
            line["bar"] = {"x": min(zero, value), "width": abs(value - zero), "low": low, "high": high}
    return {"groups": table["columns"][:-3], "lines": lines, "more": len(table["rows"]) - len(lines)}


@admit(LOGGED_IN)
def answer(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    inquiry = get_object_or_404(actions.visible_inquiries(user), id=id)
    tables, trusted = actions.read(actor=user, inquiry=inquiry), is_steward_of(user, inquiry.dataset)
    losses = actions.read_losses(actor=user, inquiry=inquiry) if trusted else [None] * len(tables)
    charts = [
        _chart(table) | {"title": query.title, "loss": loss}
        for query, table, loss in zip(inquiry.queries, tables, losses, strict=True)
    ]
    return render(request, "queries/answer.html", {"inquiry": inquiry, "charts": charts})


@admit(LOGGED_IN)
def export(request: UserRequest, id: UUID, place: int, format: str) -> HttpResponse:
    inquiry = get_object_or_404(actions.visible_inquiries(request.user), id=id)
    if place >= len(inquiry.order) or format not in ("csv", "xlsx"):
        raise Http404
    stored, plan = actions.read(actor=request.user, inquiry=inquiry)[place], inquiry.answer.plan
    table = pl.DataFrame(stored["rows"], schema=stored["columns"], orient="row", infer_schema_length=None)
    about = [
        (gettext("Dataset"), f"{inquiry.dataset.title} ({inquiry.answer.version})"),
        (gettext("Question"), say(inquiry.queries[place].title)),
        (gettext("Differential privacy"), "ε = {epsilon}, δ = {delta}".format(**plan.cost.to_json())),
        *((gettext("How to read it"), say(sentence)) for sentence in plan.sentences),
    ]
    content = to_csv(table) if format == "csv" else to_xlsx(table, about)
    return attachment(content, f"{inquiry.dataset.slug}-answer-{inquiry.id.hex[:8]}.{format}")
