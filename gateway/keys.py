"""This installation's keys, and the keyed stand-ins for ID numbers."""

from collections.abc import Iterable
from functools import cache

from django.conf import settings

from gateway.crypto import sm2, sm3
from gateway.crypto.keyring import KeyRing, Purpose
from gateway.errors import Conflict
from gateway.messages import Message


@cache
def ring() -> KeyRing:
    if not settings.KEY_FILE.exists():
        raise Conflict(
            "not_initialized",
            Message("There are no keys in %(home)s. Run `shuzha init` first.", home=settings.HOME),
        )
    return KeyRing.load(settings.KEY_FILE)


def indexes(kind: str, identifiers: Iterable[str]) -> list[str]:
    """What the database is searched by in place of normalized identifiers."""
    key = ring().current(Purpose.INDEX)
    messages = (f"{kind}:{identifier}".encode() for identifier in identifiers)
    return [key.id + mac[:16].hex() for mac in sm3.hmac_each(key.secret, messages)]


def index(kind: str, identifier: str) -> str:
    return indexes(kind, [identifier])[0]


def index_forms(kind: str, identifiers: Iterable[str]) -> list[tuple[str, ...]]:
    """For each identifier, every index that its rows may be stored under, the current one first."""
    return [(each,) for each in indexes(kind, identifiers)]


def subject_tokens(identifiers: Iterable[str]) -> list[str]:
    """Always under the first key, so that a subject keeps one token in every dataset, for good."""
    key = ring().keys[Purpose.SUBJECTS][0]
    return [mac[:16].hex() for mac in sm3.hmac_each(key.secret, map(str.encode, identifiers))]


def subject_token(identifier: str) -> str:
    return subject_tokens([identifier])[0]


def pseudonyms(recipient_id: str, identifiers: Iterable[str]) -> list[str]:
    """The same in all of one recipient's extracts, and of no use for joining with another's."""
    key = sm3.hmac(ring().current(Purpose.PSEUDONYMS).secret, recipient_id.encode())
    return [f"P{mac[:10].hex()}" for mac in sm3.hmac_each(key, map(str.encode, identifiers))]


@cache
def public_signing_keys() -> list[bytes]:
    """The current one last. Worked out once, since the arithmetic is slow and not constant-time."""
    return [sm2.public_key(key.secret) for key in ring().keys[Purpose.SIGNING]]
