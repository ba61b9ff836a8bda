"""The organization that a session acts for."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from accounts.organizations.models import ANCESTORS
from accounts.organizations.permissions import acting_for, organizations_of
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.audit import log
from gateway.errors import Conflict, Forbidden
from gateway.messages import Message
from gateway.web.failures import respond

SESSION_KEY = "acting_for"
# The rest are on the page of one's organizations.
IN_SWITCHER = 12
SAME_FOR_ANYONE = ("logout", "language", "act_for")


def switch(request: UserRequest, organization_id: str) -> None:
    """A blank id means for oneself."""
    user = request.user
    user.acting_for = acting_for(user, organization_id) if organization_id else None
    log.record(user, "organization.switched", user.acting_for)
    request.session[SESSION_KEY] = organization_id


class ActingForMiddleware(MiddlewareMixin):
    """Checks the choice on every request, so that it ends with the membership."""

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        if hasattr(view, "cls") or not isinstance(user := request.user, User):
            return None
        own = organizations_of(user).select_related(ANCESTORS).order_by("membership__created_at")
        request.switchable = own[:IN_SWITCHER]  # type: ignore[attr-defined]
        if not (chosen := request.session.get(SESSION_KEY)):
            return None
        try:
            user.acting_for = acting_for(user, chosen)
        except Forbidden:
            del request.session[SESSION_KEY]
            # A form filled in for an organization must not be taken as the person's own.
            page = request.resolver_match and request.resolver_match.url_name
            if request.method == "POST" and page not in SAME_FOR_ANYONE:
                message = Message("You no longer belong to the organization that you were acting for.")
                return respond(request, Conflict("not_a_member", message))
        return None
