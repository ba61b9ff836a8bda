"""This installation's keys, and the keyed stand-ins for ID numbers.

The key file holds the secrets, and the database says which are in use.
docs/reference/running/keys.md has the whole scheme.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import monotonic

from django.conf import settings

from gateway.crypto import sm2, sm3
from gateway.crypto.keyring import KEY_ID_BYTES, Key, KeyRing, Purpose
from gateway.errors import Conflict
from gateway.messages import Message

# No process acts on what the database said longer ago than this. A rotation waits it out between steps.
LEASE_SECONDS = 3.0
ID_LENGTH = 2 * KEY_ID_BYTES

# Off in most tests, which count their queries or have no database.
follows_database = True
_files: dict[Path, KeyRing] = {}
_in_force: tuple[KeyRing, float] | None = None


def held() -> KeyRing:
    """The whole key file, retired and staged keys too. For decrypting and checking, never for encrypting."""
    path = settings.KEY_FILE
    if path in _files:
        # It may be half way through a copy, or be another installation's, copied by mistake.
        with suppress(OSError, ValueError):
            if (found := KeyRing.load(path)).id == _files[path].id:
                _files[path] = found
    elif path.exists():
        _files[path] = KeyRing.load(path)
    else:
        raise Conflict(
            "not_initialized",
            Message("There are no keys in %(home)s. Run `shuzha init` first.", home=settings.HOME),
        )
    return _files[path]


def ring() -> KeyRing:
    """The keys in force. It is the same object until they change; ask again rather than keep it."""
    known = _in_force
    return known[0] if known and monotonic() < known[1] else refresh()


def refresh() -> KeyRing:
    from gateway.keys import in_force  # Models cannot be imported as early as this module is.

    global _in_force
    until = monotonic() + LEASE_SECONDS if follows_database else math.inf
    # In this order, since a key is in the file before the database names it.
    states = in_force.read_states() if follows_database else []
    found = in_force.compose(held(), states)
    if _in_force and _in_force[0] == found:
        found = _in_force[0]
    settings.SECRET_KEY_FALLBACKS = [key.secret.hex() for key in found.keys[Purpose.SESSIONS]]
    settings.SECRET_KEY = found.current(Purpose.SESSIONS).secret.hex()
    _in_force = (found, until)
    return found


def _keyed(key: Key, messages: Iterable[str]) -> list[str]:
    return [key.id + mac[:16].hex() for mac in sm3.hmac_each(key.secret, map(str.encode, messages))]


def _through(layers: Sequence[Key], last: str, messages: Iterable[str]) -> list[str]:
    """Through each layer as far as the one whose id is `last`."""
    for key in layers:
        messages = _keyed(key, messages)
        if key.id == last:
            break
    return list(messages)


def _layers(keys: KeyRing) -> Sequence[Key]:
    return keys.layers or [keys.current(Purpose.INDEX)]


def indexes(kind: str, identifiers: Iterable[str]) -> list[str]:
    """What is stored in place of normalized identifiers. Search by `index_forms`."""
    keys = ring()
    return _through(_layers(keys), keys.current(Purpose.INDEX).id, (f"{kind}:{each}" for each in identifiers))


def index(kind: str, identifier: str) -> str:
    return indexes(kind, [identifier])[0]


def index_forms(kind: str, identifiers: Iterable[str]) -> list[tuple[str, ...]]:
    """For each identifier, every index that its rows may be stored under, the current one first."""
    keys = ring()
    found, layered = {}, [f"{kind}:{each}" for each in identifiers]
    for key in _layers(keys):
        found[key.id] = layered = _keyed(key, layered)
    searched = [found[key.id] for key in reversed(keys.keys[Purpose.INDEX]) if key.id in found]
    return list(zip(*searched, strict=True))


def forms_of(kind: str, identifier: str) -> tuple[str, ...]:
    return index_forms(kind, [identifier])[0]


def renewed_index(stored: str) -> str:
    """A stored index under the current key. One that is blank, or no older, comes back as it is."""
    keys = ring()
    ids, current = [key.id for key in _layers(keys)], keys.current(Purpose.INDEX).id
    if stored[:ID_LENGTH] not in ids[: ids.index(current)]:
        return stored
    return _through(_layers(keys)[ids.index(stored[:ID_LENGTH]) + 1 :], current, [stored])[0]


def subject_tokens(identifiers: Iterable[str]) -> list[str]:
    """Always under one key, so that a subject keeps one token in every dataset, for good."""
    key = ring().keys[Purpose.SUBJECTS][0]
    return [mac[:16].hex() for mac in sm3.hmac_each(key.secret, map(str.encode, identifiers))]


def subject_token(identifier: str) -> str:
    return subject_tokens([identifier])[0]


def pseudonyms(recipient_id: str, identifiers: Iterable[str]) -> list[str]:
    """The same in all of one recipient's extracts, and of no use for joining with another's."""
    from gateway.keys import in_force

    key = sm3.hmac(in_force.pseudonym_key(ring(), recipient_id).secret, recipient_id.encode())
    return [f"P{mac[:10].hex()}" for mac in sm3.hmac_each(key, map(str.encode, identifiers))]


@cache
def public_key(key: Key) -> bytes:
    """Worked out once, since the arithmetic is slow and not constant-time."""
    return sm2.public_key(key.secret)


def public_signing_keys() -> list[bytes]:
    """Every one there has been, the current one last."""
    return [public_key(key) for key in ring().keys[Purpose.SIGNING]]
