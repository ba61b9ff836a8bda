"""A registry's page, which also shows who may look it up by consent."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from accounts.requests import UserRequest
from gateway import keys
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.forms import bind, refusals_on
from gateway.web.paging import page
from release.access.subjects.consents import resting_on_consent, taking_consent
from release.data.registries import actions, lost_records, records
from release.data.registries.forms import SubjectForm
from release.data.registries.models import CredentialType


@admit(Role.STEWARD)
def registry(request: UserRequest, slug: str) -> HttpResponse:
    kind, form, found = get_object_or_404(CredentialType, slug=slug), bind(request, SubjectForm), None
    lost = []
    if form.is_valid():
        with refusals_on(form):
            found = actions.find(actor=request.user, kind=kind, **form.cleaned_data)
            token = keys.subject_token(records.normal_subject(kind, form.cleaned_data["subject"]))
            lost = [lost_records.days_of(each.dates) for each in lost_records.missing_of(kind, token)]
    changes = page(request, kind.changes.select_related("author"))
    context = {
        "kind": kind,
        "size": records.current(kind).count(),
        "changes": changes,
        "form": form,
        "found": found,
        "lost": lost,
        "missing": lost_records.count_known(kind),
        "on_consent": resting_on_consent().filter(taking_consent(), credential_type=kind),
    }
    return render(request, "lookups/registry.html", context)
