"""A subject's own pages."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST

from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import NotFound
from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.forms import bind, page, refusals_on, succeeded
from release.access.subjects import consents, sections
from release.access.subjects.models import Petition
from release.access.subjects.permissions import (
    ME,
    Subject,
    credentials_of,
    holds_today,
    registries_for,
    subject_for,
    subjects_of,
)
from release.data.registries.actions import credential_type_named
from release.oversight.subject_rights import disclosures, holdings, proofs, requests
from release.oversight.subject_rights.export import export
from release.oversight.subject_rights.forms import CorrectionForm, DeletionForm

RECENT, ON_HOME = 5, 3


def _credentials(subject: Subject) -> dict[str, Any]:
    return {
        "held": [{"record": row, "holds": holds_today(row)} for row in credentials_of(subject)],
        "behind": registries_for(subject).filter(is_behind=True),
    }


@admit(LOGGED_IN)
def index(request: UserRequest) -> HttpResponse:
    own = subjects_of(request.user)
    return redirect("subject", (own[0] if own else subject_for(request.user, ME)).key)


@admit(LOGGED_IN)
def overview(request: UserRequest, whose: str) -> HttpResponse:
    subject = subject_for(request.user, whose)
    events = disclosures.events(subject)
    context = {
        "subject": subject,
        "subjects": subjects_of(request.user),
        "lines": disclosures.lines(events[:RECENT]),
        "count": events.count(),
        "credentials": _credentials(subject),
        "proofs": proofs.working(subject),
        "standing": holdings.standing(subject),
        "consent_count": consents.grants_for(subject).count(),
        "petitions": page(request, requests.of(subject)),
        "barred": requests.is_barred(subject),
        "sections": sections.shown(subject),
    }
    return render(request, "subject_rights/overview.html", context)


@admit(LOGGED_IN)
def all_disclosures(request: UserRequest, whose: str) -> HttpResponse:
    subject = subject_for(request.user, whose)
    events = page(request, disclosures.events(subject))
    context = {"subject": subject, "page": events, "lines": disclosures.lines(events)}
    return render(request, "subject_rights/disclosures.html", context)


@admit(LOGGED_IN)
@require_POST
def download(request: UserRequest, whose: str) -> HttpResponse:
    return export(
        actor=request.user, subject=subject_for(request.user, whose), readable="readable" in request.POST
    )


@admit(LOGGED_IN)
def ask(request: UserRequest, whose: str, kind: Petition.Kind) -> HttpResponse:
    subject, deleting = subject_for(request.user, whose), kind == Petition.Kind.DELETION
    form = bind(request, DeletionForm if deleting else CorrectionForm)
    if form.is_valid():
        with refusals_on(form):
            made = requests.submit(actor=request.user, subject=subject, kind=kind, **form.cleaned_data)
            return redirect("petition", whose, made.id)
    context = {"subject": subject, "form": form, "title": kind.label, "deleting": deleting}
    return render(request, "subject_rights/ask.html", context | {"days": settings.SUBJECT_REPLY_DAYS})


@admit(LOGGED_IN)
def petition(request: UserRequest, whose: str, id: UUID) -> HttpResponse:
    subject = subject_for(request.user, whose)
    found = get_object_or_404(requests.of(subject), id=id)
    if request.method == "POST":
        requests.withdraw(actor=request.user, subject=subject, petition=found)
        return redirect("petition", whose, id)
    return render(request, "subject_rights/petition.html", {"subject": subject, "petition": found})


@admit(LOGGED_IN)
@require_POST
def readmit(request: UserRequest, whose: str) -> HttpResponse:
    requests.readmit(actor=request.user, subject=subject_for(request.user, whose))
    return succeeded(request, _("Registries may list you again, from their next import."), "subject", whose)


@admit(LOGGED_IN)
@require_POST
def make_proof(request: UserRequest, whose: str, slug: str) -> HttpResponse:
    subject = subject_for(request.user, whose)
    made = proofs.make(actor=request.user, subject=subject, kind=credential_type_named(slug))
    return redirect("proof", whose, made.id)


@admit(LOGGED_IN)
def proof(request: UserRequest, whose: str, id: UUID) -> HttpResponse:
    subject = subject_for(request.user, whose)
    found = get_object_or_404(proofs.of(subject), id=id)
    if request.method == "POST":
        proofs.revoke(actor=request.user, subject=subject, proof=found)
        return redirect("proof", whose, id)
    context = {
        "subject": subject,
        "proof": found,
        "state": proofs.state(found),
        "picture": proofs.picture(found),
        "url": proofs.address(found),
    }
    return render(request, "subject_rights/proof.html", context)


@admit(ANYONE)
@require_GET
def open_proof(request: HttpRequest, code: str) -> HttpResponse:
    try:
        context, status = {"shown": proofs.open_by(code)}, 200
    except NotFound:
        context, status = {}, 404
    response = render(request, "subject_rights/proven.html", context, status=status)
    response["X-Robots-Tag"] = "noindex"
    return response


def home_section(user: User) -> dict[str, Any] | None:
    own = [
        {
            "subject": subject,
            "credentials": _credentials(subject),
            "lines": disclosures.lines(disclosures.events(subject)[:ON_HOME]),
        }
        for subject in subjects_of(user)[:RECENT]
    ]
    return {"own": own} if own else None
