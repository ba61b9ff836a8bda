"""The launcher, and the pages on which a business system is registered."""

from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.partner_admin.forms import LinesField
from accounts.partners.models import Partner
from accounts.requests import UserRequest
from accounts.sso import disclosures, registering, signing_in
from accounts.sso.api import SignInTerms
from accounts.sso.models import Registration, Scope, titles_of
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, form_page, page, submitted, succeeded
from gateway.web.serializer_forms import Input, SerializerForm


class RegistrationForm(SerializerForm, serializer=SignInTerms):
    description = Input(_("Description"), _("Shown on the launcher."))
    home_url = Input(_("Start address"), _("Where the launcher sends people."))
    redirect_uris = LinesField(
        label=_("Redirect addresses"), help_text=_("One to a line. A sign-in must name one exactly.")
    )
    scopes = Input(_("It may ask for"), initial=[Scope.PROFILE, Scope.ORGANIZATION])
    request_types = LinesField(
        label=_("Types of request"),
        help_text=_(
            "One to a line, if it submits requests. Each type can have an approval chain of its own."
        ),
        required=False,
    )


@admit(LOGGED_IN)
def launcher(request: UserRequest) -> HttpResponse:
    return render(
        request, "sso/launcher.html", {"systems": page(request, signing_in.launchable(request.user))}
    )


@admit(LOGGED_IN)
def history(request: UserRequest) -> HttpResponse:
    events = page(request, disclosures.about(request.user))
    rows = [(event, titles_of(event.detail["scopes"])) for event in events]
    return render(request, "sso/history.html", {"events": events, "rows": rows})


@admit(LOGGED_IN)
@require_POST
def disconnect(request: UserRequest, id: UUID) -> HttpResponse:
    signing_in.disconnect(
        actor=request.user, partner=get_object_or_404(signing_in.allowed_by(request.user), id=id)
    )
    return succeeded(
        request, _("The system can learn no more about you until you allow it again."), "launcher"
    )


@admit(LOGGED_IN)
def registration(request: UserRequest, id: UUID) -> HttpResponse:
    partner = get_object_or_404(registering.overseen_by(request.user), id=id)
    found = Registration.objects.filter(partner=partner)
    shown = list(found.filter(state__in=Registration.OPEN))
    latest = found.first()
    refused = [latest] if latest and latest.state == Registration.State.REJECTED else []
    context = {
        "partner": partner,
        "is_open": bool(shown),
        "is_in_force": passes(registering.registration_of, partner),
        "registrations": [(each, registering.facts(each)) for each in refused + shown],
        "metadata_url": f"{settings.PUBLIC_URL}{reverse('oauth_metadata')}",
    }
    return render(request, "sso/registration.html", context)


@admit(Role.ADMIN)
def propose(request: UserRequest, id: UUID) -> HttpResponse:
    partner = get_object_or_404(Partner, id=id)
    latest = Registration.objects.filter(partner=partner).values(*RegistrationForm.base_fields).first()
    form = bind(request, RegistrationForm, initial=latest)
    if submitted(form, registering.propose, actor=request.user, partner=partner):
        return succeeded(
            request,
            _("It takes effect once a security administrator has confirmed it."),
            "registration",
            partner.id,
        )
    return form_page(
        request,
        form,
        title=_("Register a business system"),
        submit=_("Send for confirmation"),
        intro=partner.name,
    )


@admit(Role.ADMIN, Role.SECURITY)
@require_POST
def end(request: UserRequest, id: UUID) -> HttpResponse:
    registering.end(actor=request.user, partner=get_object_or_404(Partner, id=id))
    return redirect("registration", id)
