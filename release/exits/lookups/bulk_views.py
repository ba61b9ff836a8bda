from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST

from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.translation import stored_problem
from gateway.web.access import LOGGED_IN, admit
from gateway.web.files import attachment
from gateway.web.forms import bind, page, refusals_on
from gateway.web.serializer_forms import Input
from release.access.grants.models import Grant
from release.data.uploads import SheetForm, take_upload
from release.exits.lookups import bulk, bulk_files
from release.exits.lookups.bulk_api import NewBulkLookup
from release.exits.lookups.models import BulkLookup


class GrantChoice(forms.ModelChoiceField):
    def label_from_instance(self, grant: Grant) -> str:
        return f"{grant.credential_type} · {grant.purpose} · {grant.partner}"


class BulkForm(SheetForm, serializer=NewBulkLookup):
    field_order = ["grant", "file", "as_of", "format"]

    grant = GrantChoice(None, label=_("Under which grant"), empty_label=None)
    file = Input(
        _("List of subjects"),
        _(
            "CSV, XLSX or XLS, up to 100,000 rows, with a column 身份证号 or 统一社会信用代码. "
            "It may also have 核验日期 and 流水号 and, where the grant allows, a name to check "
            "or 证书编号 in place of the number."
        ),
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.xls"}),
    )
    as_of = Input(_("As of"), _("For rows that give no day. Blank for today."))
    format = Input(_("File of answers"), initial=BulkLookup.Format.XLSX, widget=forms.RadioSelect)

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["grant"].queryset = bulk.grants_of(user)  # type: ignore[attr-defined]


@admit(LOGGED_IN, uploads=True)
def index(request: UserRequest) -> HttpResponse:
    form = bind(request, BulkForm, user=request.user)
    if form.is_valid():
        sent = dict(form.cleaned_data)
        grant = sent.pop("grant")
        under = {"holder": grant.partner, "credential": grant.credential_type.slug, "purpose": grant.purpose}
        with refusals_on(form):
            upload = take_upload(sent)
            return redirect("bulk_lookup", bulk.start(actor=request.user, upload=upload, **under, **sent).id)
    context = {
        "form": form if bulk.grants_of(request.user).exists() else None,
        "jobs": page(request, bulk.visible_to(request.user)),
    }
    return render(request, "lookups/bulk_index.html", context)


def _job(request: UserRequest, id: UUID) -> BulkLookup:
    return get_object_or_404(bulk.visible_to(request.user), id=id)


@admit(LOGGED_IN)
@require_GET
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    job = _job(request, id)
    context = {
        "job": job,
        "problem": stored_problem(job.problem),
        "working": job.state in BulkLookup.UNFINISHED,
        "percent": job.total and 100 * job.done // job.total,
        "columns": [(heading, bulk_files.TITLES[name]) for name, heading in job.columns.items()],
    }
    return render(request, "lookups/bulk.html", context)


@admit(LOGGED_IN)
@require_POST
def cancel(request: UserRequest, id: UUID) -> HttpResponse:
    bulk.cancel(actor=request.user, job=_job(request, id))
    return redirect("bulk_lookup", id)


@admit(LOGGED_IN)
@require_GET
def download(request: UserRequest, id: UUID) -> HttpResponse:
    return attachment(*bulk.download(actor=request.user, job=_job(request, id)))
