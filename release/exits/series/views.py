from contextlib import suppress
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from accounts.approvals import actions as approvals
from accounts.approvals.forms import ReasonForm
from accounts.approvals.models import Approval
from accounts.requests import UserRequest
from gateway.errors import Refusal, passes
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, page, refusals_on
from release.exits.publications import labels
from release.exits.publications.permissions import check_may_withdraw, is_concerned, visible_publications
from release.exits.series import actions
from release.exits.series.permissions import visible_series
from release.ledger.refusals import DOUBLED
from release.privacy.advisor import guessing


@admit(LOGGED_IN)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    series, form = get_object_or_404(visible_series(user), id=id), bind(request, ReasonForm)
    approval, step = Approval.objects.get(target_id=id), request.POST.get("step")
    if form.is_valid():
        with refusals_on(form):
            if step == "end":
                actions.end(actor=user, series=series)
            elif step in ("approve", "reject"):
                decide = approvals.approve if step == "approve" else approvals.reject
                decide(actor=user, approval=approval, **form.cleaned_data)
            return redirect("series", id)
        approval.refresh_from_db()
    may_decide = passes(approvals.check_may_decide, user, approval)
    context = {
        "series": series,
        "dataset": series.dataset,
        "concerned": is_concerned(user, series),
        "options": labels.options_in_words(series.method, series.dataset.schema_with_dropped, series.options),
        "forecast": actions.forecast(series),
        "meaning": guessing(series.cost),
        "doubled": DOUBLED if series.price != series.cost else None,
        "left": actions.editions_left(series),
        "publications": visible_publications(user).filter(series=series),
        "has_edition": passes(actions.latest_edition, series),
        "may_decide": may_decide,
        "may_end": not may_decide
        and passes(check_may_withdraw, user, series)
        and actions.WORKFLOW.allows(series, "ended"),
        "form": form,
    }
    if series.is_bulletin and series.state == series.State.REQUESTED and context["concerned"]:
        with suppress(Refusal):
            context["quote"] = actions.quote_for(series)
    return render(request, "series/detail.html", context)


@admit(LOGGED_IN)
def latest(request: UserRequest, id: UUID) -> HttpResponse:
    series = get_object_or_404(visible_series(request.user), id=id)
    return redirect("publication", actions.latest_edition(series).id)


@admit(LOGGED_IN)
def publications(request: UserRequest) -> HttpResponse:
    context = {
        "publications": page(request, visible_publications(request.user)),
        "all_series": visible_series(request.user)[:20],
    }
    return render(request, "series/index.html", context)
