import codecs
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib.sessions import middleware as sessions
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import translation
from django.utils.deprecation import MiddlewareMixin
from django.utils.module_loading import import_string

from gateway.audit.log import client_address
from gateway.errors import Refusal
from gateway.settings.transport import CONTENT_POLICY
from gateway.web.failures import bad_request, respond

API = "/api/"
# Django would take any Python codec for a charset, and some unpack, crash or make half a surrogate pair.
CHARSETS = {"utf-8", "ascii", "iso8859-1", "gb2312", "gbk", "gb18030"}


@lru_cache(maxsize=1024)
def _spelling(address: str) -> str:
    try:
        return str(ip_address(address))[:45]
    except ValueError:
        return ""


def _address(request: HttpRequest) -> str:
    # Only the last hop was written by our own proxy; the rest is the caller's word.
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "") if settings.BEHIND_TLS_PROXY else ""
    return _spelling(forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", ""))


class RequestMiddleware(MiddlewareMixin):
    """Around every request: the caller's address for the log, refusals as pages, and safe headers."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        client_address.set(_address(request))
        if request.encoding and codecs.lookup(request.encoding).name not in CHARSETS:
            return bad_request(request, LookupError(request.encoding))
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return respond(request, exception) if isinstance(exception, Refusal) else None

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        client_address.set("")
        response.headers.setdefault("Content-Security-Policy", CONTENT_POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


class SessionMiddleware(sessions.SessionMiddleware):
    def process_request(self, request: HttpRequest) -> None:
        super().process_request(request)
        # A quoted cookie can spell NUL, which PostgreSQL cannot even search for.
        if not (request.session.session_key or "").isprintable():
            request.session = type(request.session)()


class PortalMiddleware:
    """Passes pages through `PORTAL_MIDDLEWARE`. Of all that, the API needs only its caller's language."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.directly = get_response
        self.through_portal: Callable[[HttpRequest], Any] = get_response
        self.view_hooks: list[Callable[..., HttpResponse | None]] = []
        for name in reversed(settings.PORTAL_MIDDLEWARE):
            layer = import_string(name)(self.through_portal)
            self.through_portal = convert_exception_to_response(layer)
            if hasattr(layer, "process_view"):
                self.view_hooks.insert(0, layer.process_view)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not request.path.startswith(API):
            return self.through_portal(request)
        language = translation.get_language_from_request(request)
        translation.activate(language)
        response = self.directly(request)
        response.headers["Content-Language"] = language
        return response

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        for hook in () if request.path.startswith(API) else self.view_hooks:
            if response := hook(request, *view):
                return response
        return None
