"""Deny by default: a page or endpoint that does not say whom it admits admits nobody.

This is the outer gate. Actions decide what an admitted caller may do to a given thing.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from gateway.errors import Forbidden, Refusal, TooLarge, Unauthenticated
from gateway.messages import Message
from gateway.roles import require_role
from gateway.web import callers
from gateway.web.duties import Duty, DutyOwed
from gateway.web.failures import respond

ANYONE = "anyone"
LOGGED_IN = "logged in"
View = TypeVar("View", bound=Callable[..., Any])


@dataclass(frozen=True)
class Gate:
    admits: Collection[str] = ()
    uploads: bool = False
    despite: Collection[Duty] = ()

    def check(self, request: HttpRequest, caller: Any) -> None:
        self.check_caller(caller)
        self._check_size(request)
        if ANYONE not in self.admits and request.path not in settings.LOOKUP_PATHS:
            callers.take_turn(request, caller, uploading=self.uploads and request.method == "POST")

    def check_caller(self, caller: Any) -> None:
        if not self.admits:
            raise Forbidden("forbidden", Message("This address is closed."))
        if ANYONE not in self.admits:
            if not caller.is_authenticated:
                raise Unauthenticated("not_authenticated", Message("Send a bearer token."))
            if LOGGED_IN not in self.admits:
                require_role(caller, *self.admits)
            if (duty := getattr(caller, "duty", None)) and duty not in self.despite:
                raise DutyOwed(duty)

    def _check_size(self, request: HttpRequest) -> None:
        length = request.META.get("CONTENT_LENGTH") or "0"
        limit = settings.FILE_UPLOAD_MAX_MEMORY_SIZE if self.uploads else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if length.isdecimal() and float(length) > limit:
            stated = settings.MAX_UPLOAD_BYTES if self.uploads else limit
            raise TooLarge(
                "too_large", Message("The request is over the limit of %(limit)s MiB.", limit=stated // 2**20)
            )


def admit(*admits: str, uploads: bool = False, despite: Collection[Duty] = ()) -> Callable[[View], View]:
    """Marks a page, or one method of an endpoint, as open to these roles, `LOGGED_IN` or `ANYONE`."""

    def mark(view: View) -> View:
        view.gate = Gate(admits, uploads, despite)  # type: ignore[attr-defined]
        return view

    return mark


def gate_of(view: object) -> Gate:
    return getattr(view, "gate", Gate())


class AccessMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        if getattr(getattr(view, "cls", None), "checks_own_gate", False):
            return None
        try:
            gate_of(view).check(request, getattr(request, "user", AnonymousUser()))
        except Unauthenticated:
            return _leave_for(request, redirect_to_login(request.get_full_path()))
        except DutyOwed as owed:
            return _leave_for(request, redirect(owed.page))
        except Refusal as refusal:
            return respond(request, refusal)
        return None


def _leave_for(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """htmx would follow a redirect unseen, and paste the login form into the page that polls."""
    return HttpResponseClientRedirect(response["Location"]) if "HX-Request" in request.headers else response
