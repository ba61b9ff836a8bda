"""The respondent's pages: the choice of ε, and only then the questions."""

from typing import Any
from uuid import UUID

from django import forms
from django.db.models import F, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from accounts.people.models import User
from accounts.requests import UserRequest
from gateway import keys
from gateway.errors import Refusal, passes
from gateway.messages import Message
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, refusals_on
from release.access.subjects.permissions import Subject
from release.exits.surveys import permissions, responding, wording
from release.exits.surveys.forms import ReportForm
from release.exits.surveys.models import Participation, Round, Survey
from release.privacy.cost import plain
from release.privacy.local.design import malformed
from release.privacy.local.rappor import Rappor


def _take(request: UserRequest, survey: Survey) -> None:
    if "report" not in request.POST:
        responding.choose(actor=request.user, survey=survey, epsilon=request.POST.get("epsilon"))
    elif (form := bind(request, ReportForm)).is_valid():
        responding.respond(actor=request.user, survey=survey, **form.cleaned_data)
    else:
        raise malformed(Message("No randomized report came. This page needs its script to make one."))


def _questionnaire(survey: Survey, part: Participation) -> dict[str, Any]:
    design = survey.current_design
    device = {"respondent": part.id, "round": survey.round, "repeated": survey.repeated}
    return {
        "questionnaire": design.to_browser(part.epsilon) | device,
        "epsilon": plain(part.epsilon),
        "meaning": wording.meaning(part.epsilon),
        "allocation": wording.ALLOCATIONS[design.allocation] if len(design.questions) > 1 else "",
        "has_memo": Rappor.NAME in design.menu[part.epsilon],
        "questions": [
            (each, wording.limits(each), [wording.option_title(each, option) for option in each.options])
            for each in design.questions
        ],
    }


@admit(LOGGED_IN)
def respond(request: UserRequest, id: UUID) -> HttpResponse:
    user, survey, form = request.user, permissions.survey_for(request.user, id), bind(request, forms.Form)
    if form.is_valid():
        with refusals_on(form):
            _take(request, survey)
            return redirect("respond", id)
    part = permissions.participations_of(user).filter(survey=survey).first()
    rounds = survey.rounds.filter(counted__gt=0).defer("estimates")
    context = {
        "survey": survey,
        "form": form,
        "rounds": [round for round in rounds if passes(permissions.check_may_read, user, round)],
    }
    if part and not passes(responding.check_unanswered, survey, part):
        counted = {"respondent": part.id, "epsilon": plain(part.epsilon), "round": part.last_round}
        return render(request, "surveys/invitation.html", context | {"part": part, "counted": counted})
    try:
        permissions.check_invited(user, survey)
        context["closes_on"] = responding.open_round(survey).closes_on
        responding.check_affordable(user, part.epsilon if part else min(survey.menu))
    except Refusal as refusal:
        return render(request, "surveys/invitation.html", context | {"obstacle": refusal.message})
    if part:
        return render(request, "surveys/questions.html", context | _questionnaire(survey, part))
    left = responding.remaining(keys.subject_token(user.id_number))
    levels = [(plain(level), wording.meaning(level)) for level in survey.menu if level <= left]
    return render(request, "surveys/invitation.html", context | {"levels": levels, "left": left})


def home_section(user: User) -> dict[str, Any] | None:
    done = Q(last_round=F("survey__round")) | Q(last_round__gt=0, survey__interactive=True)
    answered = permissions.participations_of(user).filter(done).values("survey")
    waiting = list(
        permissions.invited_to(user)
        .filter(id__in=Round.objects.taking_responses().values("survey"))
        .exclude(id__in=answered)[:5]
    )
    return {"surveys": waiting} if waiting else None


def spending(subject: Subject) -> dict[str, Any] | None:
    spent = responding.spending(subject.token)
    return spent if spent["surveys"] or spent["spent"] != "0" else None
