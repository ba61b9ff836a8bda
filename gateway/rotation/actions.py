"""A key goes from staged to announced, current, old and retired. Each step is one transaction."""

from collections.abc import Sequence
from time import sleep
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from gateway import keys
from gateway.audit import log
from gateway.crypto.keyring import Purpose
from gateway.errors import Conflict
from gateway.jobs import actions as jobs
from gateway.keys import in_force, locks
from gateway.keys.models import KeyState, Recipient
from gateway.messages import Message
from gateway.rotation import key_files, machines, reencryption, settling, status, usage
from gateway.workflow import Transition, Workflow

State = KeyState.State
WORKFLOW = Workflow(
    "keys.",
    {
        "superseded": Transition([State.CURRENT], State.OLD, logged=False),
        "activated": Transition([State.ANNOUNCED], State.CURRENT, logged=False),
        # A retired key is retired again to mark it as leaked.
        "retired": Transition([State.OLD, State.RETIRED], State.RETIRED, logged=False),
    },
)
LOCK = "keys"
# What stands on these ends, rather than being lost, if they are retired early.
ENDED_BY_A_LEAK = (Purpose.TOKENS, Purpose.SESSIONS, Purpose.PSEUDONYMS)
# A machine looks at its file every two seconds, and may share this one's.
LOOKS_AWAITED = 4


def _check_all_hold(key_ids: set[str]) -> None:
    for _ in range(LOOKS_AWAITED):
        if not machines.lacking(key_ids):
            return
        sleep(machines.LOOK_SECONDS)
    if lacking := machines.lacking(key_ids):
        message = Message(
            "The new keys are staged, but these machines lack them: %(machines)s. Take the key file to each, "
            "run `shuzha keys import FILE` there, and then run this again.",
            machines=", ".join(lacking),
        )
        raise Conflict("keys_not_everywhere", message)


def announce(*, purposes: Sequence[Purpose]) -> list[str]:
    """Has every process read under the staged keys. Returns all that now wait to be put to use."""
    staged = {purpose: status.staged(purpose) for purpose in purposes}
    _check_all_hold({key.id for own in staged.values() for key in own})
    with transaction.atomic():
        locks.hold(LOCK)
        for purpose, own in staged.items():
            if not KeyState.objects.filter(purpose=purpose).exists():
                for state in in_force.first_states(keys.held(), purpose):
                    state.save()
            for key in own:
                KeyState.objects.get_or_create(
                    purpose=purpose, key_id=key.id, defaults={"state": State.ANNOUNCED}
                )
        waiting = KeyState.objects.filter(purpose__in=purposes, state=State.ANNOUNCED)
        return list(waiting.values_list("key_id", flat=True))


def _tie_recipients(key_id: str) -> None:
    """Those whose extracts were drawn before recipients were recorded."""
    named = Q(recipient_user__isnull=False) | Q(recipient_partner__isnull=False)
    for publication in apps.get_model("publications.Publication").objects.filter(named).iterator():
        recipient: Any = publication.recipient
        recipient_id = recipient.actor_id + log.end_department_of(recipient)
        Recipient.objects.get_or_create(id=recipient_id, defaults={"key_id": key_id})


@transaction.atomic
def activate(*, key_ids: Sequence[str]) -> dict[Purpose, str]:
    """Only once every process has heard of them. Of several for one purpose, the last ends up current."""
    locks.hold(LOCK)
    ring, switched = keys.refresh(), {}
    for state in KeyState.objects.filter(key_id__in=key_ids, state=State.ANNOUNCED):
        purpose = Purpose(state.purpose)
        old = KeyState.objects.get(purpose=purpose, state=State.CURRENT)
        if purpose is Purpose.SUBJECTS:
            state.wrapped = in_force.wrap(keys.held().find(purpose, state.key_id), ring.keys[purpose][0])
        if purpose is Purpose.PSEUDONYMS and not keys.held().find(purpose, old.key_id).made_at:
            _tie_recipients(old.key_id)
        WORKFLOW.move(old, "superseded", since=timezone.now(), wrapped="")
        WORKFLOW.move(state, "activated", since=old.since, wrapped=state.wrapped)
        log.record(None, "keys.rotated", purpose=purpose, old=old.key_id, new=state.key_id)
        switched[purpose] = state.key_id
    if switched.keys() & set(reencryption.PURPOSES):
        jobs.enqueue(reencryption.JOB.name, reencryption.begin().id)
    return switched


def rotate(*, purposes: Sequence[Purpose] = ()) -> dict[Purpose, str]:
    """With no purposes it finishes what has been begun, or else rotates them all."""
    status.check_ours()
    keys.refresh()
    begun = status.unfinished()
    purposes = purposes or begun or list(Purpose)
    if fresh := [purpose for purpose in Purpose if purpose in purposes and purpose not in begun]:
        key_files.stage(purposes=fresh)
    announced = announce(purposes=purposes)
    settling.wait()
    switched = activate(key_ids=announced)
    keys.refresh()
    return switched


def _in_the_way(purpose: Purpose, key_id: str, left: int) -> Message:
    facts = {"purpose": purpose.value, "key": key_id, "left": left}
    if purpose in reencryption.PURPOSES:
        return Message(
            "%(purpose)s %(key)s: %(left)s are still stored under it. See `shuzha keys reseal`.", **facts
        )
    if purpose is Purpose.PSEUDONYMS:
        return Message("%(purpose)s %(key)s: %(left)s recipients' pseudonyms would change.", **facts)
    return Message("%(purpose)s %(key)s: %(left)s logins would end. Wait for them to expire.", **facts)


def _retirable(purpose: Purpose, *, named: bool, leaked: bool) -> tuple[list[KeyState], list[Message]]:
    old = list(KeyState.objects.filter(purpose=purpose, state=State.OLD))
    if not old:
        return [], []
    # Recipients last for years, so that their key is retired only when it is asked for by name.
    spared = purpose is Purpose.PSEUDONYMS and not named
    if leaked and purpose in ENDED_BY_A_LEAK and not spared:
        return old, []
    if not settling.is_settled(purpose):
        message = Message(
            "%(purpose)s: work that began before the rotation may still use the old key. Try again shortly.",
            purpose=purpose.value,
        )
        return [], [message]
    left = usage.count(purpose)
    needed = [_in_the_way(purpose, each.key_id, left[each.key_id]) for each in old if left[each.key_id]]
    return [each for each in old if not left[each.key_id]], [] if spared else needed


def retire(*, purposes: Sequence[Purpose] = (), leaked: bool = False) -> list[KeyState]:
    """Every old key of these purposes, or none. They stay in the key file, for backups and the journal."""
    status.check_ours()
    keys.refresh()
    # Counted outside the transaction, which on SQLite would stop every lookup. Settled counts only fall.
    found = [
        _retirable(each, named=bool(purposes), leaked=leaked) for each in dict.fromkeys(purposes or Purpose)
    ]
    if reasons := [reason for _, reasons in found for reason in reasons]:
        raise Conflict("key_needed", Message("Nothing was retired."), details=reasons)
    retired = [state for states, _ in found for state in states]
    with transaction.atomic():
        locks.hold(LOCK)
        if leaked:
            # A leaked key file holds those that were retired earlier too.
            earlier = KeyState.objects.filter(
                purpose__in=purposes or Purpose, state=State.RETIRED, leaked=False
            )
            retired += earlier
        for state in retired:
            WORKFLOW.move(state, "retired", since=timezone.now(), leaked=leaked)
            Recipient.objects.filter(key_id=state.key_id).delete()
            log.record(None, "keys.retired", purpose=state.purpose, key=state.key_id, leaked=leaked)
    keys.refresh()
    return retired
