from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _

from accounts.home.sections import Section
from accounts.requests import UserRequest
from gateway import keys
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, page, refusals_on
from gateway.web.serializer_forms import Input, SerializerForm
from release.access.subjects.consents import resting_on_consent, taking_consent
from release.data.registries import actions, lost_records, records
from release.data.registries.forms import SubjectForm
from release.data.registries.models import CredentialType
from release.data.registries.reports import FIELD_TITLES
from release.exits.lookups import bulk, receipts
from release.exits.lookups.api import ReceiptFilter


class ReceiptForm(forms.Form):
    receipt = forms.CharField(label=_("Receipt"), max_length=200)
    subject = forms.CharField(
        label=FIELD_TITLES["subject"],
        help_text=_(
            "To learn whether the lookup was about them. If it went by certificate number, give that."
        ),
        max_length=100,
        required=False,
        widget=forms.TextInput({"autocomplete": "off"}),
    )


class SearchForm(SerializerForm, serializer=ReceiptFilter):
    request_number = Input(_("Caller's request number"))


@admit(LOGGED_IN)
def index(request: UserRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    found = page(request, receipts.search(actor=request.user, **form.cleaned_data if form.is_valid() else {}))
    kinds = {kind.slug: kind for kind in CredentialType.objects.all()}
    rows = [row | {"kind": kinds[row["credential"]]} for row in map(receipts.facts, found)]
    return render(request, "lookups/receipts.html", {"receipts": found, "rows": rows, "form": form})


@admit(LOGGED_IN)
def check(request: UserRequest) -> HttpResponse:
    form = bind(request, ReceiptForm)
    context: dict[str, Any] = {"form": form, "is_auditor": Role.AUDITOR in request.user.roles}
    if form.is_valid():
        receipt, number = form.cleaned_data["receipt"], form.cleaned_data["subject"]
        with refusals_on(form):
            facts = receipts.check(
                actor=request.user, receipt=receipt, subject={"id": number} if number else None
            )
            context |= {"facts": facts, "kind": CredentialType.objects.get(slug=facts["credential"])}
    return render(request, "lookups/receipt.html", context)


SECTION = Section(
    72,
    "lookups/receipts_section.html",
    lambda user: {} if receipts.kept_by(user).exists() or bulk.grants_of(user).exists() else None,
)


@admit(Role.STEWARD)
def registry(request: UserRequest, slug: str) -> HttpResponse:
    """Here, since it also shows who may look the registry up by consent."""
    kind, form, found = get_object_or_404(CredentialType, slug=slug), bind(request, SubjectForm), None
    lost = []
    if form.is_valid():
        with refusals_on(form):
            found = actions.find(actor=request.user, kind=kind, **form.cleaned_data)
            token = keys.subject_token(records.normal_subject(kind, form.cleaned_data["subject"]))
            lost = [lost_records.days_of(each.dates) for each in lost_records.missing_of(kind, token)]
    changes = page(request, kind.changes.exclude(state="unchanged").select_related("author"))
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
