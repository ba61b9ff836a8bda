from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from accounts.membership import actions
from accounts.membership.forms import OrganizationAndPersonForm, OrganizationForm
from accounts.people.models import Standing
from accounts.requests import UserRequest
from accounts.self_service.views import begin_session
from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.forms import bind, form_page, refusals_on, submitted


@admit(ANYONE)
def register(request: HttpRequest) -> HttpResponse:
    form = bind(request, OrganizationAndPersonForm)
    if form.is_valid():
        with refusals_on(form):
            return begin_session(request, actions.register_organization(**form.cleaned_data))
    intro = _("Name the organization, then yourself as the person who acts for it. Staff verify both.")
    return form_page(request, form, title=_("Register an organization"), submit=_("Register"), intro=intro)


def _refused(request: UserRequest) -> dict[str, str]:
    """The claim that is being corrected, if any."""
    for claim in request.user.memberships.filter(standing=Standing.REFUSED).select_related("organization"):
        if str(claim.id) == request.GET.get("again"):
            asked = claim.organization
            return {"organization_name": asked.name, "kind": asked.kind, "credit_code": asked.credit_code}
    return {}


@admit(LOGGED_IN)
def claim(request: UserRequest) -> HttpResponse:
    form = bind(request, OrganizationForm, initial=_refused(request))
    if submitted(form, actions.claim, actor=request.user):
        return redirect("home")
    intro = _("Staff will ask for the organization's licence and its authority for you to act.")
    return form_page(request, form, title=_("Act for an organization"), submit=_("Register"), intro=intro)
