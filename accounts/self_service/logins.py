"""Where someone is logged in, by portal, API or business system, and ending that."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import auth
from django.db import transaction
from django.utils import timezone

from accounts.people import passwords
from accounts.people.models import User
from accounts.people.session_store import LOGIN
from accounts.tokens.models import TokenFamily
from gateway.audit import log
from gateway.errors import NotFound
from gateway.messages import Message

# In this order, since each browser also claims to be the ones after it.
_BROWSERS = {
    "MicroMessenger": "WeChat",
    "Edg": "Edge",
    "Firefox": "Firefox",
    "Chrome": "Chrome",
    "Safari": "Safari",
}
_SYSTEMS = {
    "Harmony": "HarmonyOS",
    "Android": "Android",
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Windows": "Windows",
    "Mac": "macOS",
    "Linux": "Linux",
}


@dataclass(frozen=True)
class Login:
    id: UUID
    kind: str
    started_at: datetime
    expires_at: datetime
    active_at: datetime | None = None
    address: str = ""
    device: str = ""


def _device(agent: str) -> str:
    found = (
        next((name for mark, name in names.items() if mark in agent), "") for names in (_BROWSERS, _SYSTEMS)
    )
    return " · ".join(filter(None, found))


def _in_portal(session: Any, login: dict[str, Any]) -> Login:
    return Login(
        id=session.login_id,
        kind="portal",
        started_at=datetime.fromtimestamp(login["at"], UTC),
        expires_at=session.expire_date,
        active_at=session.expire_date - timedelta(seconds=settings.SESSION_COOKIE_AGE),
        address=login["address"],
        device=_device(login["agent"]),
    )


def _by_token(family: TokenFamily) -> Login:
    return Login(
        id=family.id,
        kind="business_system" if family.audience else "api",
        started_at=family.created_at,
        expires_at=family.expires_at,
        address=family.address,
        device=family.audience.name if family.audience else "",
    )


def of(user: User) -> list[Login]:
    """Those that still work: the portal's first, and the latest first."""
    now, live = timezone.now(), user.get_session_auth_hash()
    sessions = user.portal_sessions.filter(expire_date__gt=now).order_by("-expire_date")
    families = TokenFamily.objects.filter(user=user, holder_stamp=user.stamp, expires_at__gt=now)
    return [
        _in_portal(session, data[LOGIN])
        for session in sessions
        if (data := session.get_decoded()).get(auth.HASH_SESSION_KEY) == live
    ] + [
        _by_token(family)
        for family in families.select_related("user", "audience").order_by("-created_at")
        if family.is_live
    ]


@transaction.atomic
def end(*, actor: User, id: UUID) -> None:
    sessions, families = (
        actor.portal_sessions.filter(login_id=id),
        TokenFamily.objects.filter(user=actor, id=id),
    )
    if not sessions.delete()[0] + families.delete()[0]:
        raise NotFound("not_found", Message("This login has already ended."))
    log.record(actor, "login.ended", actor)


@transaction.atomic
def end_all(*, actor: User) -> None:
    passwords.restamp(actor)
    log.record(actor, "login.all_ended", actor)
