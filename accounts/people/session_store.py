"""The session engine. A session lasts while its owner is active, and knows whose it is."""

import uuid
from datetime import timedelta
from typing import Any

from django.contrib import auth
from django.contrib.sessions.backends import db
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from accounts.people.models import PortalSession, User
from gateway import keys
from gateway.audit.log import client_address
from gateway.errors import Refusal
from gateway.translation import say

LOGIN = "login"
JUST_NOW = timedelta(minutes=10)


class SessionStore(db.SessionStore):
    @classmethod
    def get_model_class(cls) -> Any:
        return PortalSession

    def encode(self, session_dict: dict[str, Any]) -> str:
        keys.ring()  # Brings SECRET_KEY up to date.
        return super().encode(session_dict)

    def decode(self, session_data: str | bytes) -> dict[str, Any]:
        keys.ring()  # Refuses if a key is missing, which would otherwise look like a forged session.
        return super().decode(session_data)

    def create_model_instance(self, data: dict[str, Any]) -> Any:
        session: Any = super().create_model_instance(data)
        if auth.SESSION_KEY in data and LOGIN in data:
            session.user_id, session.login_id = data[auth.SESSION_KEY], data[LOGIN]["id"]
        return session


def note_login(*, request: HttpRequest, **_: object) -> None:
    request.session[LOGIN] = {
        "id": str(uuid.uuid4()),
        "at": timezone.now().timestamp(),
        "address": client_address.get(),
        "agent": request.headers.get("User-Agent", "")[:300],
    }


class ActivityMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        try:
            login = request.session.get(LOGIN)
        except Refusal as refusal:
            # Without the request, whose session cannot be read.
            facts = {"status": refusal.status, "detail": say(refusal.message)}
            return HttpResponse(render_to_string("web/refused.html", facts), status=refusal.status)
        if login and isinstance(request.user, User):
            request.user.just_logged_in = login["at"] > (timezone.now() - JUST_NOW).timestamp()
            # Saving extends it. A page that polls by itself shows nothing of whether anyone is there.
            if request.method != "GET" or "HX-Request" not in request.headers:
                request.session.modified = True
        return None
