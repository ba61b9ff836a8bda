"""What a browser's session holds between leaving for a provider and becoming a login or a binding."""

import secrets
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

from django.http import HttpRequest

from accounts.identity_providers.claims import Vouched
from accounts.identity_providers.models import Provider
from accounts.people import session_secrets
from gateway.errors import Invalid
from gateway.messages import Message

LIFE = timedelta(minutes=10)
# For a login page that is open in several tabs.
MOST_AT_ONCE = 5
_ATTEMPTS, _VOUCHED = "identity_attempts", "identity_vouched"


def _random() -> str:
    return secrets.token_hex(24)


@dataclass(frozen=True)
class Attempt:
    provider_id: str
    # Who was logged in when it began, if anyone.
    user_id: str
    next_url: str
    state: str = field(default_factory=_random)
    nonce: str = field(default_factory=_random)
    verifier: str = field(default_factory=_random)


def stale() -> Invalid:
    message = Message("This login has expired, has been used, or began in another browser. Start again.")
    return Invalid("stale_attempt", message)


def _encrypt(value: Any) -> str:
    return session_secrets.encrypt(value, LIFE)


def _open(encrypted: str | None) -> Any:
    if (value := session_secrets.decrypt(encrypted)) is None:
        raise stale()
    return value


def begin(request: HttpRequest, provider: Provider, next_url: str) -> Attempt:
    attempt = Attempt(str(provider.id), str(request.user.pk or ""), next_url)
    held = request.session.get(_ATTEMPTS, {}) | {attempt.state: _encrypt(asdict(attempt))}
    request.session[_ATTEMPTS] = dict(list(held.items())[-MOST_AT_ONCE:])
    return attempt


def take(request: HttpRequest, provider: Provider, state: str) -> Attempt:
    """Once, in the browser that began it, for the same set-up and the same user."""
    held = request.session.get(_ATTEMPTS, {})
    attempt = Attempt(**_open(held.pop(state, None)))
    request.session[_ATTEMPTS] = held
    if (attempt.provider_id, attempt.user_id) != (str(provider.id), str(request.user.pk or "")):
        raise stale()
    return attempt


def hold(request: HttpRequest, vouched: Vouched, next_url: str) -> None:
    # Against session fixation.
    request.session.cycle_key()
    request.session[_VOUCHED] = _encrypt([vars(vouched) | {"provider": str(vouched.provider.id)}, next_url])


def held(request: HttpRequest) -> tuple[Vouched, str]:
    """With the page to go on to."""
    facts, next_url = _open(request.session.get(_VOUCHED))
    provider = Provider.objects.filter(id=facts["provider"], state=Provider.State.ACTIVE).first()
    if provider is None:
        raise stale()
    return Vouched(**facts | {"provider": provider}), next_url


def release(request: HttpRequest) -> None:
    request.session.pop(_VOUCHED, None)
