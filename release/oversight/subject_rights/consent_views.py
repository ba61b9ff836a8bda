from typing import Any
from uuid import UUID

import polars as pl
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.files import attachment
from gateway.web.forms import bind, page, refusals_on, succeeded
from release.access.subjects import consent_forms, consents
from release.access.subjects.permissions import subject_for
from release.data.uploads import take_upload
from release.oversight.subject_rights.forms import NumberForm, PaperConsentForm
from release.tables.writing import to_csv


@admit(LOGGED_IN)
def index(request: UserRequest, whose: str) -> HttpResponse:
    subject = subject_for(request.user, whose)
    grants = page(request, consents.grants_for(subject))
    context = {"subject": subject, "page": grants, "positions": consents.statuses(subject.token, grants)}
    return render(request, "subject_rights/consents.html", context)


@admit(LOGGED_IN)
@require_POST
def decide(request: UserRequest, whose: str, id: UUID) -> HttpResponse:
    subject, given = subject_for(request.user, whose), "give" in request.POST
    grant = get_object_or_404(consents.grants_for(subject), id=id)
    consents.decide(actor=request.user, subject=subject, grant=grant, given=given)
    done = (
        _("You have consented.")
        if given
        else _("From now on this recipient gets nothing about you for this purpose on the ground of consent.")
    )
    return succeeded(request, done, "consents", whose)


def _report(request: UserRequest, outcome: consents.Recorded) -> None:
    messages.success(request, _("Papers recorded: %(people)s") % {"people": f"{outcome.recorded:,}"})
    if rows := ", ".join(map(str, outcome.overruled)):
        left_out = _("These rows were left out, because the person has withdrawn: %(rows)s")
        messages.warning(request, left_out % {"rows": rows})


@admit(Role.STEWARD, uploads=True)
def record(request: UserRequest, id: UUID) -> HttpResponse:
    user, grant = request.user, get_object_or_404(consents.resting_on_consent(), id=id)
    consents.check_may_record(user, grant)
    if "template" in request.GET:
        blank = pl.DataFrame(
            schema=dict.fromkeys(consent_forms.template(consents.subject_type(grant)), pl.String)
        )
        return attachment(to_csv(blank), "consents.csv")
    finding = "id_number" in request.POST
    form, finder = (
        (PaperConsentForm(), bind(request, NumberForm))
        if finding
        else (bind(request, PaperConsentForm), NumberForm())
    )
    context: dict[str, Any] = {"grant": grant, "form": form, "finder": finder}
    if form.is_valid():
        with refusals_on(form):
            lines = consent_forms.read(**vars(take_upload(form.cleaned_data)))
            given = not form.cleaned_data["withdrawn"]
            _report(request, consents.record(actor=user, grant=grant, lines=lines, given=given))
            return redirect("record_consents", id)
    if finder.is_valid():
        with refusals_on(finder):
            context["position"] = consents.on_file(actor=user, grant=grant, **finder.cleaned_data)
    context |= {"count": consents.consenting(grant).count(), "terms": consents.ConsentStatus(grant, None)}
    return render(request, "subject_rights/record.html", context)
