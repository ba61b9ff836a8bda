"""Keys that have been replaced or retired since the backup are so again, and one that leaked stays out."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction

from gateway import keys
from gateway.audit import log
from gateway.crypto.keyring import Purpose
from gateway.journal import writing as journal
from gateway.keys import in_force
from gateway.keys.models import KeyState, Recipient
from gateway.policies import Replay
from gateway.rotation import reencryption, usage

KIND = "keys"
State = KeyState.State
States = dict[str, list[KeyState]]


def note(instance: KeyState, **_: object) -> None:
    """All of a purpose's keys, since a note means nothing without those that came before."""
    rows = KeyState.objects.filter(purpose=instance.purpose)
    states = list(rows.values("key_id", "state", "since", "leaked", "wrapped"))
    if any(each["state"] == State.CURRENT for each in states):
        journal.note(KIND, purpose=instance.purpose, states=states)


def latest(notes: Iterable[dict[str, Any]]) -> States:
    return {
        noted["purpose"]: [KeyState(purpose=noted["purpose"], **each) for each in noted["states"]]
        for noted in notes
        if noted["kind"] == KIND
    }


def are_held(states: Iterable[KeyState]) -> bool:
    return {state.key_id for state in states if in_force.is_needed(state)} <= keys.held().ids


@transaction.atomic
def _put(purpose: str, states: list[KeyState]) -> list[KeyState]:
    """Returns those that cannot be retired until what the backup encrypted under them is encrypted again."""
    gone = set(KeyState.objects.filter(state=State.RETIRED).values_list("key_id", flat=True))
    retired = [state for state in states if state.state == State.RETIRED and state.key_id not in gone]
    held = keys.held().ids
    waiting = [state for state in retired if purpose in reencryption.PURPOSES and state.key_id in held]
    for state in waiting:
        state.state = State.OLD
    KeyState.objects.filter(purpose=purpose).delete()
    for state in states:
        state.save()
    Recipient.objects.filter(key_id__in=[state.key_id for state in retired]).delete()
    log.record(None, "backup.replayed", model=KeyState._meta.label_lower, changed=len(states))
    return waiting


def replay(run: Replay) -> None:
    noted = latest(run.notes())
    held = {purpose: states for purpose, states in noted.items() if are_held(states)}
    waiting = [state for purpose, states in held.items() for state in _put(purpose, states)]
    keys.refresh()
    if held.keys() & set(reencryption.PURPOSES):
        # With none waiting to be retired, a worker will do it.
        work = reencryption.begin()
        for _ in reencryption.one_pass(work) if waiting else ():
            pass
    left = {purpose: usage.count(Purpose(purpose)) for purpose in {state.purpose for state in waiting}}
    free = [state.key_id for state in waiting if not left[state.purpose][state.key_id]]
    KeyState.objects.filter(key_id__in=free).update(state=State.RETIRED)
    keys.refresh()
