"""The steward's page and endpoints for admitted credit codes."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from rest_framework import serializers

from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.forms import bind, page, refusals_flashed, submitted, succeeded
from gateway.web.serializer_forms import Input, SerializerForm
from release.data.registries import admitted_codes
from release.data.registries.models import Admission


class AdmittedCode(serializers.Serializer):
    id = serializers.UUIDField(read_only=True)
    code = serializers.CharField(max_length=100)
    evidence = serializers.CharField(
        max_length=admitted_codes.MAX_EVIDENCE, help_text="What shows that it was issued so."
    )
    admitted_by = serializers.CharField(source="author", read_only=True)
    created_at = serializers.DateTimeField(read_only=True)


class AdmissionForm(SerializerForm, serializer=AdmittedCode):
    code = Input(_("Credit code"))
    evidence = Input(
        _("What shows that it was issued so"),
        _("Such as the business licence, or its entry in the national register."),
    )


@admit(Role.STEWARD, Role.AUDITOR)
def index(request: UserRequest) -> HttpResponse:
    form = bind(request, AdmissionForm)
    if submitted(form, admitted_codes.admit, actor=request.user):
        return succeeded(
            request, _("The code is admitted. Upload again any file that it stopped."), "admitted_codes"
        )
    context = {
        "form": form,
        "page": page(request, Admission.objects.select_related("author")),
        "may_admit": Role.STEWARD in request.user.roles,
    }
    return render(request, "registries/admissions.html", context)


@admit(Role.STEWARD)
@require_POST
def withdraw(request: UserRequest, id: UUID) -> HttpResponse:
    with refusals_flashed(request):
        admitted_codes.withdraw(actor=request.user, admission=get_object_or_404(Admission, id=id))
    return redirect("admitted_codes")


class AdmittedCodes(Endpoint):
    @operation(Role.STEWARD, Role.AUDITOR, response=Paged(AdmittedCode))
    def get(self) -> object:
        """The credit codes that are taken although their check character is wrong."""
        return Admission.objects.select_related("author")

    @operation(Role.STEWARD, body=AdmittedCode, response=AdmittedCode, status=201)
    def post(self) -> object:
        """Admit a credit code that was issued with a wrong check character."""
        return admitted_codes.admit(actor=self.actor, **self.body)


class WithdrawCode(Endpoint):
    @operation(Role.STEWARD)
    def post(self, id: UUID) -> None:
        """Take back an admission that was a mistake."""
        admitted_codes.withdraw(actor=self.actor, admission=get_object_or_404(Admission, id=id))
