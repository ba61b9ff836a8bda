from functools import partial
from typing import Any
from uuid import UUID

from django.forms import Form
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from accounts.approvals import actions as approvals
from accounts.approvals.forms import ReasonForm
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway import keys
from gateway.errors import Refusal, passes
from gateway.web.access import LOGGED_IN, admit
from gateway.web.files import streamed
from gateway.web.forms import PAGE_SIZE, bind, refusals_on, submitted
from release.data.datasets.permissions import is_trusted_with
from release.exits.publications import (
    actions,
    charts,
    downloads,
    labels,
    naming,
    pacing,
    parts,
    quotes,
    reviews,
)
from release.exits.publications.filter_fields import FilterForm
from release.exits.publications.forms import GroundForm, WithdrawalForm
from release.exits.publications.models import Draw, Publication, State
from release.exits.publications.permissions import (
    check_may_withdraw,
    is_concerned,
    may_read_label,
    visible_publications,
)
from release.exits.publications.states import WORKFLOW
from release.tables.manifest import fingerprint

STEPS: dict[str, Any] = {
    "approve": actions.approve,
    "publish": actions.publish,
    "reject": actions.reject,
    "return": actions.send_back,
}
USUAL_STATES = [State.SUBMITTED, State.COMPUTING, State.REVIEW, State.PUBLISHED]


def _options(publication: Publication) -> list[tuple[str, str]]:
    return labels.options_in_words(publication.method, publication.version.schema, publication.options)


def _charts(report: dict[str, Any]) -> list[dict[str, Any]]:
    return [*map(charts.chart, report.get("columns", []))]


def _review_of_parts(
    user: User, publication: Publication, draw: Draw, comparison: dict[str, Any]
) -> dict[str, Any]:
    reports = [{"comparison": each, "charts": _charts(each)} for each in comparison.get("tables", ())]
    return {
        "reports": reports + [{"comparison": each, "is_join": True} for each in comparison.get("joins", ())],
        "samples": reviews.samples(actor=user, publication=publication, draw=draw),
    }


def _review(user: User, publication: Publication, draw: Draw) -> dict[str, Any]:
    comparison = reviews.read_comparison(actor=user, publication=publication)
    nodes = draw.facts.get("network")
    if parts.of(draw):
        rows = _review_of_parts(user, publication, draw, comparison or {})
    else:
        rows = {"sample": reviews.sample(actor=user, publication=publication)}
    return rows | {
        "comparison": comparison,
        "charts": _charts(comparison or {}),
        "network": charts.network(nodes, publication.version.schema) if nodes else None,
        "turned_down": actions.turned_down(publication),
        "reviewing": True,
    }


def _document(user: User, publication: Publication, kind: str, *, reviewing: bool) -> dict[str, Any]:
    if not reviewing and not passes(downloads.released_draw, user, publication):
        return {}
    read = reviews.document if reviewing else downloads.document
    return {
        "document": read(actor=user, publication=publication),
        "result_template": f"publications/results/{kind}.html",
        "review_template": f"publications/reviews/{kind}.html",
    }


def _result(user: User, publication: Publication) -> dict[str, Any]:
    """The parts of the page that depend on how far the publication has come."""
    if publication.draw_id and publication.state == State.COMPUTING:
        return {"percent": pacing.percent_shown(publication.draw_id)}
    if publication.state == State.SUBMITTED:
        try:
            return {"quote": quotes.Quote.of(publication)}
        except Refusal as refusal:
            # A bulletin's public table may have been closed since. It can still be returned or rejected.
            return {"obstacle": refusal.message}
    # For anyone else the draw is not even loaded: the time that took would tell whether its work was over.
    if not is_trusted_with(user, publication.dataset) and publication.state != State.PUBLISHED:
        return {}
    if (draw := publication.draw) is None:
        return {}
    shown = _review(user, publication, draw) if passes(reviews.check_may_review, user, publication) else {}
    if kind := publication.method.document:
        shown |= _document(user, publication, kind, reviewing=bool(shown))
    if shown or may_read_label(user, publication):
        shown |= {
            "label": labels.label(publication, draw),
            "fingerprint": fingerprint(keys.public_signing_keys()[-1]),
        }
    return shown


def _reason_form(request: UserRequest, publication: Publication) -> type[Form]:
    if request.user != publication.holder:
        return GroundForm if publication.draw_id else ReasonForm
    return ReasonForm if request.POST.get("step") in STEPS else WithdrawalForm


def _step(request: UserRequest) -> Any:
    pressed, read = request.POST.get("step", ""), request.POST.get("revision", "1")
    if pressed in STEPS:
        return partial(STEPS[pressed], revision=int(read) if read.isdecimal() and len(read) < 5 else 0)
    return actions.withdraw if pressed == "withdraw" else None


@admit(LOGGED_IN)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    publication = get_object_or_404(visible_publications(user), id=id)
    form = bind(request, _reason_form(request, publication))
    if (step := _step(request)) and submitted(form, step, actor=user, publication=publication):
        return redirect("publication", id)
    trusted = is_trusted_with(user, publication.dataset)
    approval = approvals.latest(publication)
    may_decide = approval and passes(approvals.check_may_decide, user, approval)
    may_withdraw = passes(check_may_withdraw, user, publication) and WORKFLOW.allows(publication, "withdrawn")
    context = {
        "publication": publication,
        "dataset": publication.dataset,
        "states": USUAL_STATES if publication.state in USUAL_STATES else [],
        "concerned": is_concerned(user, publication),
        "trusted": trusted,
        "approval": approval,
        "may_return": may_decide and passes(approvals.check_can_return, approval),
        "may_amend": user == publication.holder and passes(actions.check_can_amend, publication),
        "extracts": [(other, _options(other)) for other in reviews.earlier_extracts(publication)]
        if trusted and publication.is_extract
        else None,
        "options": _options(publication),
        "may_decide": may_decide,
        "may_withdraw": may_withdraw and not may_decide,
        "may_download": passes(downloads.released_draw, user, publication),
        "form": form,
    }
    return render(request, "publications/detail.html", context | _result(user, publication))


@admit(LOGGED_IN)
def download(request: UserRequest, id: UUID, format: str) -> HttpResponseBase:
    publication = get_object_or_404(visible_publications(request.user), id=id)
    return streamed(
        *downloads.download(actor=request.user, publication=publication, format=format, titled=True)
    )


@admit(LOGGED_IN)
def rows(request: UserRequest, id: UUID) -> HttpResponseBase:
    """Published rows by class, at no cost."""
    publication = get_object_or_404(visible_publications(request.user), id=id)
    draw = downloads.released_draw(request.user, publication)
    part = request.GET.get(parts.TABLE, next(iter(parts.of(draw)))) if parts.of(draw) else ""
    chosen = {parts.TABLE: [part]} if parts.of(draw) else {}
    if chosen:
        fields = parts.fields(downloads.matching(draw, chosen), draw, part)
    else:
        fields = naming.fields(() if publication.genre else publication.plan.columns, publication.method)
    form = FilterForm(request.GET, fields)
    context: dict[str, Any] = {
        "publication": publication,
        "form": form,
        "parts": parts.of(draw),
        "part": part,
    }
    if form.is_valid():
        asked: dict[str, Any] = {
            "actor": request.user,
            "publication": publication,
            "filters": form.filter.filters(form.cleaned_data) | chosen,
        }
        with refusals_on(form):
            if "format" in request.GET:
                return streamed(*downloads.download(format=request.GET["format"], titled=True, **asked))
            found = downloads.rows(**asked).table
            context |= {
                "count": found.height,
                "sample": reviews.as_sample(publication, found, PAGE_SIZE, part),
            }
    return render(request, "publications/rows.html", context)
