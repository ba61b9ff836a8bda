"""The pages of those who write and oversee surveys, and the results."""

from uuid import UUID

from django.forms import Form
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from accounts.approvals import permissions as approval_permissions
from accounts.approvals import timeline
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, form_page, page, refusals_on
from release.exits.surveys import actions, permissions, reading, tallying, wording
from release.exits.surveys.forms import ExtensionForm, MarginForm, OpeningForm, QuestionForm, SurveyForm
from release.exits.surveys.models import State, Survey
from release.exits.surveys.permissions import survey_for
from release.privacy.local import planner
from release.privacy.local.planner import BATCH
from release.privacy.local.questions import Kind, build_question
from release.privacy.method import Quality

STEPS = {"submit": actions.submit, "withdraw": actions.withdraw}


@admit(LOGGED_IN)
def index(request: UserRequest) -> HttpResponse:
    user = request.user
    shown = page(request, permissions.visible_surveys(user))
    parts = permissions.participations_of(user).filter(survey__in=[survey.id for survey in shown])
    answered = dict(parts.values_list("survey", "last_round"))
    rows = [(survey, survey.is_answered(answered.get(survey.id, 0))) for survey in shown]
    context = {"page": shown, "rows": rows, "may_write": Role.STEWARD in user.roles}
    return render(request, "surveys/index.html", context)


def _being_written(request: UserRequest, id: UUID) -> Survey:
    survey = survey_for(request.user, id)
    permissions.check_steward(request.user, survey)
    actions.WORKFLOW.check(survey, "written")
    return survey


@admit(Role.STEWARD)
def write(request: UserRequest, id: UUID | None = None) -> HttpResponse:
    survey = _being_written(request, id) if id else None
    form = bind(request, SurveyForm, initial=SurveyForm.initial_of(survey) if survey else None)
    if form.is_valid():
        with refusals_on(form):
            return redirect(
                "survey", actions.write(actor=request.user, survey=survey, **form.cleaned_data).id
            )
    intro = _("Answers are randomized on each respondent's device. The department never sees a true one.")
    return form_page(request, form, title=survey or _("New survey"), submit=_("Save"), intro=intro)


@admit(Role.STEWARD)
def question(request: UserRequest, id: UUID, kind: str, key: str | None = None) -> HttpResponse:
    survey, initial = _being_written(request, id), None
    if kind not in wording.KINDS:
        raise Http404
    if key and "remove" in request.POST:
        actions.put_question(actor=request.user, survey=survey, key=key, question=None)
        return redirect("survey", id)
    if key and request.method != "POST":
        present = survey.questions[actions.place_of(survey, key)]
        initial = present | {"options": "\n".join(present["options"])}
    form = bind(request, QuestionForm, kind=Kind(kind), initial=initial)
    if form.is_valid():
        with refusals_on(form):
            written = build_question(kind=kind, **form.cleaned_data)
            actions.put_question(actor=request.user, survey=survey, key=key, question=written)
            return redirect("survey", id)
    return form_page(request, form, title=wording.KINDS[kind], submit=_("Save"), intro=survey.title)


def _plan(request: UserRequest, survey: Survey) -> dict[str, object]:
    design, expected = survey.design, survey.likely_respondents
    form = MarginForm({"margin": request.GET.get("margin", f"{100 * survey.wanted_margin:g}")})
    margin = form.cleaned_data["margin"] if form.is_valid() else survey.wanted_margin
    margins = planner.margins(design, design.epsilon, expected)
    return {
        "questions": [
            {
                "question": each,
                "kind": wording.KINDS[each.kind],
                "limits": wording.limits(each),
                "protocols": wording.protocol_titles(design, place),
                "margin": min(margins[place], 1),
            }
            for place, each in enumerate(design.questions)
        ],
        "forecast": survey.forecast,
        "margin_form": form,
        "needs": survey.needs(margin),
    }


@admit(LOGGED_IN)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user, survey = request.user, survey_for(request.user, id)
    if not permissions.oversees(user, survey):
        return redirect("respond", id)
    step, current = (
        request.POST.get("step", ""),
        survey.rounds.filter(is_open=True).defer("estimates").first(),
    )
    if step == "extend" or (current and step != "open"):
        form: Form = bind(request, ExtensionForm, initial={"closes_on": current and current.closes_on})
    else:
        form = bind(request, OpeningForm)
        if not (survey.questions and survey.forecast.quality is Quality.POOR):
            del form.fields["accept_poor"]
    if form.is_valid():
        with refusals_on(form):
            if step == "open":
                actions.open_round(actor=user, survey=survey, **form.cleaned_data)
            elif step == "extend":
                actions.extend(actor=user, survey=survey, **form.cleaned_data)
            elif step in ("close", "discard"):
                actions.close_round(actor=user, survey=survey, discard=step == "discard")
            elif step in STEPS:
                STEPS[step](actor=user, survey=survey)
            return redirect("survey", id)
    own = passes(permissions.check_steward, user, survey)
    approval = approval_permissions.visible(user).filter(target_id=id).order_by("revision").last()
    context = {
        "survey": survey,
        "terms": wording.terms(survey),
        "kinds": wording.KINDS,
        "narrowed": wording.second_round(survey),
        "rounds": survey.rounds.defer("estimates"),
        "batch": BATCH,
        "approval": approval,
        "entries": timeline.of_approval(user, approval) if approval else [],
        "may_edit": own and survey.state == State.EDITING,
        "may_withdraw": own and actions.WORKFLOW.allows(survey, "withdrawn"),
        "may_open": own and passes(actions.check_can_open, survey),
        "may_close": survey.state == State.OPEN and passes(actions.check_may_close, user, survey),
        "may_extend": own and current and step != "open",
        "loss": wording.loss(current) if current and tallying.would_lose(current) else None,
        "form": form,
    }
    return render(
        request, "surveys/detail.html", context | (_plan(request, survey) if survey.questions else {})
    )


@admit(LOGGED_IN)
def results(request: UserRequest, id: UUID, number: int) -> HttpResponse:
    round = reading.read(actor=request.user, survey=survey_for(request.user, id), number=number)
    context = {"survey": round.survey, "round": round, "charts": reading.charts(round), "batch": BATCH}
    return render(request, "surveys/results.html", context | {"notes": reading.notes(round)})


@admit(LOGGED_IN)
def export(request: UserRequest, id: UUID, number: int, format: str) -> HttpResponse:
    return reading.export(
        actor=request.user, survey=survey_for(request.user, id), number=number, format=format, worded=True
    )
