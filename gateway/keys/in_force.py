"""From the key file and the database's record of it, to the keys that a process uses."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from psycopg.pq import TransactionStatus

from gateway.crypto import sm3, sm4
from gateway.crypto.keyring import Key, KeyRing, Purpose
from gateway.errors import Refusal
from gateway.keys.models import KeyState, Recipient
from gateway.messages import Message

State = KeyState.State
# What was issued under these is checked for good, and every index passes through every layer.
KEPT_FOR_GOOD = (Purpose.RECEIPTS, Purpose.SIGNING, Purpose.INDEX)


class KeysMissing(Refusal):
    status = 503

    def __init__(self) -> None:
        message = Message(
            "This machine's %(file)s lacks a key that the database uses. "
            "Bring it up to date with `shuzha keys import`.",
            file=settings.KEY_FILE.name,
        )
        super().__init__("keys_missing", message)


def _query() -> list[KeyState]:
    on_postgresql = connection.vendor == "postgresql"
    try:
        with transaction.atomic() if on_postgresql and connection.in_atomic_block else nullcontext():
            return list(KeyState.objects.all())
    except DatabaseError:
        if KeyState._meta.db_table in connection.introspection.table_names():
            raise
        return []  # Not migrated yet, so never rotated.


def _query_and_close() -> list[KeyState]:
    try:
        return _query()
    finally:
        connection.close()


def read_states() -> list[KeyState]:
    """A key may be asked for in the middle of a COPY, or of a transaction that has failed."""
    raw = connection.connection if connection.vendor == "postgresql" else None
    busy = raw and raw.info.transaction_status in (TransactionStatus.ACTIVE, TransactionStatus.INERROR)
    if not (busy or connection.needs_rollback):
        return _query()
    with ThreadPoolExecutor(1) as other_thread:
        return other_thread.submit(_query_and_close).result()


def first_states(file: KeyRing, purpose: Purpose) -> list[KeyState]:
    """Those of a purpose that has never been rotated, unsaved."""
    first = [key for key in file.keys[purpose] if not key.made_at]
    if not first:
        raise KeysMissing
    used = {Purpose.SUBJECTS: first[:1], Purpose.INDEX: first[-1:]}.get(purpose, first)
    return [
        KeyState(purpose=purpose, key_id=key.id, state=State.CURRENT if key is used[-1] else State.OLD)
        for key in used
    ]


def is_needed(state: KeyState) -> bool:
    return state.state != State.RETIRED or state.purpose in KEPT_FOR_GOOD


def _wrapping_key(protector: Key) -> bytes:
    return sm3.hmac(protector.secret, b"wrap the subject key")[:16]


def wrap(protector: Key, key: Key) -> str:
    nonce = secrets.token_bytes(sm4.NONCE_BYTES)
    return sm4.encrypt(_wrapping_key(protector), nonce, key.secret, protector.header, prefix=nonce).hex()


def _unwrap(protector: Key, wrapped: str) -> Key:
    encrypted = bytes.fromhex(wrapped)
    nonce, body = encrypted[: sm4.NONCE_BYTES], encrypted[sm4.NONCE_BYTES :]
    return Key(protector.id, sm4.decrypt(_wrapping_key(protector), nonce, body, protector.header))


def compose(file: KeyRing, states: list[KeyState]) -> KeyRing:
    """Refuses if any key is lacking: without it, a search would miss and answer "no"."""
    keys: dict[Purpose, list[Key]] = {}
    layers: tuple[Key, ...] = ()
    for purpose in Purpose:
        own = [state for state in states if state.purpose == purpose] or first_states(file, purpose)
        at_hand = {key.id: key for key in file.keys[purpose]}
        if any(is_needed(state) and state.key_id not in at_hand for state in own):
            raise KeysMissing
        chosen = next(state for state in own if state.state == State.CURRENT)
        current = at_hand[chosen.key_id]
        if purpose is Purpose.SUBJECTS:
            keys[purpose] = [_unwrap(current, chosen.wrapped) if chosen.wrapped else current]
            continue
        retired = {state.key_id for state in own if state.state == State.RETIRED}
        if purpose is Purpose.INDEX:
            layers = tuple(at_hand[state.key_id] for state in own)
            others = [key for key in layers if key.id not in retired]
        else:
            # Staged keys too: a backup may have copied a file just after it was encrypted under one.
            others = [key for key in at_hand.values() if key.id not in retired or purpose in KEPT_FOR_GOOD]
        keys[purpose] = [*(key for key in others if key is not current), current]
    return KeyRing(file.id, keys, layers)


def pseudonym_key(ring: KeyRing, recipient_id: str) -> Key:
    current = {"key_id": ring.current(Purpose.PSEUDONYMS).id}
    recipient, _ = Recipient.objects.get_or_create(id=recipient_id, defaults=current)
    return ring.find(Purpose.PSEUDONYMS, recipient.key_id)
