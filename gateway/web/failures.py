"""Every failure becomes an RFC 9457 problem document under /api/, and a page elsewhere."""

import sys
from collections.abc import Iterator
from http import HTTPStatus
from itertools import islice
from typing import Any

from django.contrib.sessions.exceptions import SessionInterrupted
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, UnreadablePostError
from django.shortcuts import render
from django.template.loader import render_to_string
from rest_framework import exceptions

from gateway.errors import Forbidden, Invalid, NotFound, Refusal, TooOften
from gateway.log_context import request_id
from gateway.messages import Message
from gateway.outages import outage_behind
from gateway.translation import say

NOT_FOUND = Message("There is nothing at this address, or it is not yours to see.")
EXPIRED = Message("This form has expired. Reload its page and try again.")
BROKEN = Message("Something went wrong on our side. Nothing was half done; please try again.")
RETRY_SECONDS = 5
MAX_FIELD_ERRORS = 1000


def _is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def _problem(status: int, code: str, detail: str, errors: list[dict[str, Any]]) -> HttpResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code}
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        body["request_id"] = request_id.get()
    response = JsonResponse(
        body | {"detail": detail, "errors": errors},
        status=status,
        content_type="application/problem+json",
        json_dumps_params={"ensure_ascii": False},
    )
    if status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    return response


def respond(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    detail, details = say(refusal.message), [say(line) for line in refusal.details]
    if _is_api(request):
        lines = details or ([detail] if refusal.field else [])
        errors = [{"field": refusal.field, "detail": line} for line in lines]
        response = _problem(refusal.status, refusal.code, detail, errors)
    else:
        context = {"status": refusal.status, "detail": detail, "details": details}
        response = render(request, "web/refused.html", context, status=refusal.status)
    if isinstance(refusal, TooOften):
        response["Retry-After"] = refusal.retry_after
    elif refusal.status == 503:
        response["Retry-After"] = RETRY_SECONDS
    return response


def field_errors(detail: Any, path: tuple[str, ...] = ()) -> Iterator[dict[str, Any]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from field_errors(inner, path if name == "non_field_errors" else (*path, str(name)))
    elif isinstance(detail, list):
        for inner in detail:
            yield from field_errors(inner, path)
    else:
        yield {"field": ".".join(path) or None, "detail": str(detail)}


def api_exception(exception: Exception, context: dict[str, Any]) -> HttpResponse | None:
    if isinstance(exception, Refusal):
        return respond(context["request"], exception)
    if isinstance(exception, Http404):
        return not_found(context["request"], exception)
    if isinstance(exception, exceptions.ValidationError):
        errors = list(islice(field_errors(exception.detail), MAX_FIELD_ERRORS))
        detail = " ".join(": ".join(filter(None, error.values())) for error in errors[:5])
        return _problem(400, "invalid", detail, errors)
    if isinstance(exception, exceptions.APIException):
        return _problem(exception.status_code, exception.default_code, str(exception.detail), [])
    return None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    # Django takes any failure to save a session for a logout in another window.
    if isinstance(exception, SessionInterrupted) and (outage := outage_behind(exception)):
        return _unavailable(request, *outage)
    message = Message("The request is malformed, too large, or names a host that is not this gateway's.")
    if _is_api(request):
        return respond(request, Invalid("bad_request", message))
    return bare_page(400, message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return respond(request, NotFound("not_found", NOT_FOUND))


def stale_form() -> Invalid:
    """For a POST that names no button, or one that the page no longer has."""
    return Invalid("stale_form", EXPIRED)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return respond(request, Forbidden("csrf", EXPIRED))


def _unavailable(request: HttpRequest, code: str, message: Message) -> HttpResponse:
    response = _problem(503, code, say(message), []) if _is_api(request) else bare_page(503, message)
    response["Retry-After"] = RETRY_SECONDS
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, whether a view or a middleware raised it."""
    error = sys.exception()
    if isinstance(error, UnreadablePostError):
        return bad_request(request, error)
    if outage := outage_behind(error):
        return _unavailable(request, *outage)
    return _problem(500, "server_error", say(BROKEN), []) if _is_api(request) else bare_page(500, BROKEN)


def bare_page(status: int, message: Message) -> HttpResponse:
    """Without the request, whose session or database may be what failed."""
    context = {"status": status, "detail": say(message), "request_id": request_id.get()}
    return HttpResponse(render_to_string("web/refused.html", context), status=status)
