"""A page that shows a secret has an address of its own, so that reloading it makes no new secret."""

import secrets
from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from gateway.crypto import sm3
from gateway.errors import NotFound
from gateway.messages import Message
from gateway.web.access import LOGGED_IN, admit
from gateway.web.models import StoredResponse

SHOWN_FOR = timedelta(minutes=15)
_KEEPER = "secret"


def _key(request: HttpRequest, token: str) -> str:
    """Only the login that asked for the secret can find it."""
    return sm3.hex_digest(f"{request.session.session_key}/{token}")


def show_secret(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """`context` is JSON. The page is drawn from it at each visit, in the visitor's language."""
    token = secrets.token_hex(16)
    StoredResponse.objects.create(
        actor_id=_KEEPER,
        key=_key(request, token),
        body={"template": template, "context": context},
        expires_at=timezone.now() + SHOWN_FOR,
    )
    return redirect("secret", token)


@admit(LOGGED_IN)
def secret(request: HttpRequest, token: str) -> HttpResponse:
    kept = StoredResponse.objects.filter(actor_id=_KEEPER, expires_at__gt=timezone.now())
    if not (page := kept.filter(key=_key(request, token)).first()):
        raise NotFound(
            "secret_expired",
            Message(
                "A secret is shown for %(minutes)s minutes, and only in the login that asked for it. "
                "If it was not saved, make a new one.",
                minutes=SHOWN_FOR.seconds // 60,
            ),
        )
    return render(request, page.body["template"], page.body["context"])
