"""The page to which a business system sends a person."""

from typing import Any

from authlib.oauth2 import OAuth2Error
from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_http_methods

from accounts.organizations.models import ANCESTORS, Organization
from accounts.organizations.permissions import organizations_of
from accounts.people.models import User
from accounts.requests import UserRequest
from accounts.sso import server as oauth
from accounts.sso import signing_in
from accounts.sso.models import titles_of
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.failures import stale_form
from gateway.web.forms import bind

MAX_QUERY_LENGTH = 2500


class OrganizationField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return obj.full_name


class AllowForm(forms.Form):
    def __init__(self, *args: Any, user: User, scopes: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = organizations_of(user).select_related(ANCESTORS).order_by("name")
        if signing_in.involves_organization(scopes) and choices.exists():
            self.fields["organization"] = OrganizationField(
                choices,
                label=_("Enter on behalf of"),
                empty_label=_("Myself"),
                required=False,
            )


def _began_here(request: HttpRequest) -> bool:
    ours = (f"{settings.PUBLIC_URL}/", request.build_absolute_uri("/"))
    return request.headers.get("Sec-Fetch-Site") == "same-origin" or request.headers.get(
        "Referer", ""
    ).startswith(ours)


def _return_to_client(request: HttpRequest, answer: oauth.Answer) -> HttpResponse:
    """Browsers apply `form-action 'self'` to every redirect after one of our forms, the login included.

    A page that moves on by itself ends that chain, so the policy need not be loosened for any system.
    """
    if not answer.location:
        raise _bad_link(answer.body.get("error_description") or answer.body["error"])
    if _began_here(request):
        return render(request, "sso/leaving.html", {"location": answer.location})
    return HttpResponseRedirect(answer.location, status=303)


def _bad_link(cause: str) -> Invalid:
    message = Message(
        "The system that sent you here is not registered, or its link is wrong. Tell its operator: %(cause)s",
        cause=cause,
    )
    return Invalid("invalid_request", message)


def _finish(request: UserRequest, grant: Any, organization: Organization | None) -> HttpResponse:
    asked = grant.request
    asked.organization = organization
    answer = oauth.server.create_authorization_response(asked, request.user, grant)
    if asked.kept:
        signing_in.remember(request, asked.kept)
    return _return_to_client(request, answer)


def _decide(request: UserRequest, grant: Any) -> HttpResponse:
    user, registration = request.user, grant.request.client.registration
    partner, scopes = registration.partner, (grant.request.scope or "").split()
    signing_in.check_may_sign_in(user)
    if request.method == "GET":
        organization = user.acting_for if signing_in.involves_organization(scopes) else None
        ask_anyway = request.GET.get("prompt") in ("consent", "select_account")
        if not ask_anyway and signing_in.is_allowed(user, partner, scopes, organization):
            return _finish(request, grant, organization)
    elif "refuse" in request.POST:
        return _return_to_client(
            request, oauth.server.create_authorization_response(grant.request, None, grant)
        )
    elif "allow" not in request.POST:
        raise stale_form()
    likeliest = user.acting_for or signing_in.last_entered_for(user, partner)
    form = bind(request, AllowForm, user=user, scopes=scopes, initial={"organization": likeliest})
    if form.is_valid():
        organization = form.cleaned_data.get("organization")
        signing_in.allow(actor=user, partner=partner, scopes=scopes, organization=organization)
        return _finish(request, grant, organization)
    return render(
        request,
        "sso/allow.html",
        {"registration": registration, "asked": titles_of(scopes), "form": form},
    )


@admit(LOGGED_IN)
@require_http_methods(["GET", "POST"])
def authorize(request: UserRequest) -> HttpResponse:
    printable = all(value.isprintable() for _name, values in request.GET.lists() for value in values)
    if not printable or len(request.META.get("QUERY_STRING", "")) > MAX_QUERY_LENGTH:
        raise _bad_link(f"The query has control characters or is longer than {MAX_QUERY_LENGTH}.")
    try:
        grant = oauth.server.get_consent_grant(oauth.Request("GET", oauth.Query(request.GET)), request.user)
    except OAuth2Error as error:
        return _return_to_client(request, oauth.server.handle_error_response(None, error))
    return _decide(request, grant)


@admit(ANYONE)
@require_GET
def metadata(request: HttpRequest) -> HttpResponse:
    return JsonResponse(oauth.metadata())
