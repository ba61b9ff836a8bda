"""A form that is sent twice is acted on once. The second gets the first one's answer, cookies included.

Django masks the CSRF token anew for each page that it draws, so the token and the fields together name one
filling-in of one form. No page has to do anything for this.
"""

import json
import time
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone, translation
from django.utils.deprecation import MiddlewareMixin

from gateway.crypto import sm3
from gateway.errors import Conflict, Refusal
from gateway.messages import Message
from gateway.web.failures import bare_page
from gateway.web.middleware import API
from gateway.web.models import StoredResponse

CSRF_FIELD = "csrfmiddlewaretoken"
# An act ends in a redirect. Anything else is a search, a download or an error, which a reload should refresh.
ACT_KEPT, PAGE_KEPT = timedelta(days=1), timedelta(seconds=15)
# After this, the process that took the first is presumed dead.
CLAIM_KEPT = timedelta(minutes=10)
WAIT_SECONDS = 60
MAX_PAGE_BYTES = 2**20
_KEEPER = "form"
_UNFINISHED = Message(
    "This form was sent already, and is still being handled. Check before you send it again."
)


def _browser(cookies: Mapping[str, str]) -> str:
    """A form sent from another site has neither cookie, and an earlier answer would log it in or out."""
    return cookies.get(settings.SESSION_COOKIE_NAME) or cookies.get(settings.CSRF_COOKIE_NAME, "")


def _answer_again(request: HttpRequest, stored: StoredResponse) -> HttpResponse | None:
    """Only to the browser that sent the first, whether or not it has taken that answer's cookies."""
    kept = stored.body
    if _browser(request.COOKIES) not in kept["browsers"]:
        return None
    response = HttpResponse(b64decode(kept["content"]), status=stored.status, headers=kept["headers"])
    for cookie in kept["cookies"]:
        response.cookies.load(cookie)
    return response


def _claim(request: HttpRequest, form: bytes) -> HttpResponse | None:
    """The earlier answer to this form, or None if it is to be acted on now."""
    # The token is stored nowhere, so nothing that was typed can be guessed from this.
    key = sm3.digest(request.get_full_path().encode() + b"\n" + form).hex()
    for _ in range(WAIT_SECONDS * 10):
        now = timezone.now()
        stored, is_first = StoredResponse.objects.get_or_create(
            actor_id=_KEEPER, key=key, defaults={"expires_at": now + CLAIM_KEPT}
        )
        if is_first:
            request.form_claim = stored  # type: ignore[attr-defined]
            return None
        if stored.expires_at and stored.expires_at < now:
            stored.delete()
        elif stored.status:
            return _answer_again(request, stored)
        else:
            time.sleep(0.1)
    with translation.override(translation.get_language_from_request(request)):
        return bare_page(Conflict.status, _UNFINISHED)


def _keep(request: HttpRequest, response: HttpResponseBase, claim: StoredResponse) -> None:
    claimed = StoredResponse.objects.filter(pk=claim.pk)
    if (
        # Whatever was turned away before the CSRF check was not acted on.
        not getattr(request, "csrf_processing_done", False)
        or not isinstance(response, HttpResponse)
        or response.status_code >= 400
        or len(response.content) > MAX_PAGE_BYTES
    ):
        claimed.delete()
        return
    given = {name: morsel.value for name, morsel in response.cookies.items()}
    browsers = {_browser(request.COOKIES), _browser(request.COOKIES | given)}
    # An answer that opens a session is as good as a password, so it is kept no longer than a slip takes.
    # Nor is one to a stranger, who could fill the table.
    lasts = response.has_header("Location") and len(browsers) == 1 and request.user.is_authenticated
    body = {
        "browsers": list(browsers),
        "headers": dict(response.headers),
        "cookies": [morsel.OutputString() for morsel in response.cookies.values()],
        "content": b64encode(response.content).decode(),
    }
    claimed.update(
        status=response.status_code, body=body, expires_at=timezone.now() + (ACT_KEPT if lasts else PAGE_KEPT)
    )


def _mark(file: Any) -> tuple[str, int, int]:
    """Tells a file from its corrected self. It guards against nobody, so a quick checksum will do."""
    return file.name, file.size, zlib.crc32(file.file.getvalue())


def _is_form(request: HttpRequest, content_type: str) -> bool:
    return (
        request.method == "POST" and request.content_type == content_type and not request.path.startswith(API)
    )


class ResubmissionMiddleware:
    """Outside the session and the CSRF check: the first sending may have replaced both, as a login does."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if _is_form(request, "application/x-www-form-urlencoded"):
            length = request.META.get("CONTENT_LENGTH") or "0"
            is_small = length.isdecimal() and float(length) <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            if (
                is_small
                and f"{CSRF_FIELD}=".encode() in request.body
                and (earlier := _claim(request, request.body))
            ):
                return earlier
        response = self.get_response(request)
        if claim := getattr(request, "form_claim", None):
            # The act is done, and its answer matters more. A twin is told to check.
            with suppress(Error, Refusal):
                _keep(request, response, claim)
        return response


class UploadResubmissionMiddleware(MiddlewareMixin):
    """The same for forms with files, after the gate: only those who may upload get a large body read."""

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        if not (_is_form(request, "multipart/form-data") and CSRF_FIELD in request.POST):
            return None
        # The raw body will not do, since each sending has a boundary of its own.
        files = [(name, *map(_mark, sent)) for name, sent in request.FILES.lists()]
        if earlier := _claim(request, json.dumps([list(request.POST.lists()), files]).encode()):
            # This copy was read before the first saved its own, with the message that it left.
            request.session.modified = False
        return earlier
