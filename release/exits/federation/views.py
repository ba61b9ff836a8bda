from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.forms import ReasonForm
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.files import attachment
from gateway.web.forms import bind, form_page, page, refusals_on
from gateway.web.navigation import MenuItem
from release.exits.federation import actions, charts, labels
from release.exits.federation.forms import RunForm
from release.exits.federation.models import State
from release.exits.federation.permissions import STAFF, check_may_download, check_may_withdraw, visible_runs
from release.ledger import actions as ledger
from release.privacy.advisor import guessing
from release.privacy.federated import SUMMARY
from release.tables.writing import to_json

MENU = MenuItem(24, "federation", _("Federated training"))


@admit(*STAFF)
def index(request: UserRequest) -> HttpResponse:
    context = {
        "runs": page(request, visible_runs(request.user)),
        "summary": SUMMARY,
        "may_request": Role.STEWARD in request.user.roles,
    }
    return render(request, "federation/index.html", context)


@admit(Role.STEWARD, uploads=True)
def new(request: UserRequest) -> HttpResponse:
    form = bind(request, RunForm)
    if form.is_valid():
        with refusals_on(form):
            return redirect("federated_run", actions.request(actor=request.user, **form.terms()).id)
    intro = _(
        "Nothing is spent until an approver agrees. Each party then decides for itself whether to join."
    )
    title = _("Request federated training")
    return form_page(request, form, title=title, submit=title, intro=intro)


@admit(*STAFF)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    run, form = get_object_or_404(visible_runs(user), id=id), bind(request, ReasonForm)
    if form.is_valid() and (step := actions.STEPS.get(request.POST.get("step", ""))):
        with refusals_on(form):
            step(actor=user, run=run, **form.cleaned_data)
            return redirect("federated_run", id)
        run.refresh_from_db()
    parties = list(run.parties.select_related("partner"))
    may_decide = passes(lambda: approvals.check_may_decide(user, actions.pending(run)))
    context = {
        "run": run,
        "parties": parties,
        "answered": sum(run.round in party.sent for party in parties),
        "plot": charts.plot(run),
        "facts": labels.terms_in_words(run),
        "meaning": guessing(run.cost),
        "limits": labels.ALSO_NOT_PROTECTED,
        "has_commands": actions.WORKFLOW.allows(run, "withdrawn"),
        "where": f"--gateway {request.build_absolute_uri('/').rstrip('/')} --run {run.id} --client-id ID",
        "is_new": not ledger.known_population(run.population.slug).is_confirmed,
        "populations": ledger.known_populations().exclude(id=run.population_id),
        "may_decide": may_decide,
        "may_withdraw": not may_decide
        and passes(check_may_withdraw, user, run)
        and actions.WORKFLOW.allows(run, "withdrawn"),
        "may_download": run.state == State.PUBLISHED and passes(check_may_download, user, run),
        "form": form,
    }
    return render(request, "federation/detail.html", context)


@admit(*STAFF)
def schema(request: UserRequest, id: UUID) -> HttpResponse:
    run = get_object_or_404(visible_runs(request.user), id=id)
    return attachment(to_json(run.schema), "schema.json")


@admit(*STAFF)
def download(request: UserRequest, id: UUID) -> HttpResponse:
    run = get_object_or_404(visible_runs(request.user), id=id)
    return actions.download(actor=request.user, run=run, format=request.GET.get("format", "json"))
