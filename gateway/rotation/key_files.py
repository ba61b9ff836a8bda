"""Changing the key file, and keeping copies of it. Only `prune` ever takes a key out of a file."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, transaction
from django.utils import timezone

from gateway import keys
from gateway.audit import log
from gateway.crypto import private_files
from gateway.crypto.keyring import Key, KeyRing, Purpose
from gateway.errors import Conflict, Invalid
from gateway.keys import in_force
from gateway.keys.models import Holder, KeyState
from gateway.messages import Message
from gateway.rotation import machines, status


def read(path: Path) -> KeyRing:
    try:
        return KeyRing.load(path)
    except ValueError:
        message = Message("%(file)s is not a whole key file of this release.", file=path)
        raise Invalid("damaged_keys", message) from None


def _read_copy(path: Path) -> KeyRing:
    if path.samefile(settings.KEY_FILE):
        raise Invalid("not_a_copy", Message("%(file)s is the key file itself, not a copy.", file=path))
    if (copy := read(path)).id != keys.held().id:
        raise Conflict("wrong_keys", Message("%(file)s holds another installation's keys.", file=path))
    return copy


def _merged(ring: KeyRing, other: KeyRing) -> KeyRing:
    merged = {}
    for purpose, own in ring.keys.items():
        added = [key for key in other.keys[purpose] if key not in own]
        if clashes := sorted(ring.ids & {key.id for key in added}):
            message = Message("The two files disagree on key %(key)s, so one is damaged.", key=clashes[0])
            raise Conflict("damaged_keys", message)
        merged[purpose] = sorted([*own, *added], key=lambda key: key.made_at)
    return KeyRing(ring.id, merged)


def _record(action: str, key_ids: Iterable[str]) -> None:
    log.record(None, action, keys=sorted(key_ids), machine=machines.own_name())


def stage(*, purposes: Iterable[Purpose]) -> dict[Purpose, Key]:
    """Adds keys that nothing uses yet."""
    status.check_ours()
    keys.refresh()
    with private_files.locked(settings.KEY_FILE), transaction.atomic():
        ring, now = read(settings.KEY_FILE), timezone.now().isoformat(timespec="microseconds")
        made = {purpose: Key.generate(purpose, now) for purpose in purposes}
        _record("keys.staged", (key.id for key in made.values()))
        grown = {purpose: [*ring.keys[purpose], key] for purpose, key in made.items()}
        KeyRing(ring.id, ring.keys | grown).save(settings.KEY_FILE)
    return made


def import_from(*, path: Path) -> set[str]:
    """Returns the ids that were new. It needs no database, since a restore may need it first."""
    settings.KEY_FILE.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with private_files.locked(settings.KEY_FILE):
        if settings.KEY_FILE.exists():
            own = read(settings.KEY_FILE)
            had, ring = own.ids, _merged(own, _read_copy(path))
        else:
            had, ring = set(), read(path)
        if added := ring.ids - had:
            ring.save(settings.KEY_FILE)
    with suppress(DatabaseError), transaction.atomic():
        if added and status.is_ours():
            _record("keys.imported", added)
    return added


def export_to(*, path: Path) -> None:
    """A copy that is there already keeps the keys that only it has."""
    status.check_ours()
    with private_files.locked(path), transaction.atomic():
        ring = _merged(keys.held(), _read_copy(path)) if path.exists() else keys.held()
        _record("keys.exported", ring.ids)
        ring.save(path)


def _check_holds(path: Path, copy: KeyRing, wanted: set[str]) -> None:
    if missing := sorted(wanted - copy.ids):
        message = Message("%(file)s lacks these keys: %(keys)s.", file=path, keys=", ".join(missing))
        raise Conflict("copy_out_of_date", message)


def check_copy(*, path: Path) -> None:
    """That it holds every key that this machine has, or that the database has ever used."""
    status.check_ours()
    copy, own = _read_copy(path), keys.held()
    _merged(own, copy)  # Compares the secrets too.
    _check_holds(path, copy, own.ids | set(KeyState.objects.values_list("key_id", flat=True)))
    machines.note(Holder.OFFLINE, copy.ids)


def prune(*, copy: Path) -> set[str]:
    """Takes retired keys off this machine, once `copy` is known to hold them for older backups."""
    keys.refresh()
    with private_files.locked(settings.KEY_FILE), transaction.atomic():
        check_copy(path=copy)
        ring = read(settings.KEY_FILE)
        # The journal is never encrypted again, and this machine reads it.
        spare = KeyState.objects.exclude(purpose=Purpose.FILES)
        if gone := ring.ids & {state.key_id for state in spare if not in_force.is_needed(state)}:
            _record("keys.pruned", gone)
            kept = {purpose: [key for key in own if key.id not in gone] for purpose, own in ring.keys.items()}
            KeyRing(ring.id, kept).save(settings.KEY_FILE)
    return gone
