"""What `shuzha keys status` shows."""

from collections.abc import Iterator
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext

from gateway import keys
from gateway.crypto.keyring import Purpose
from gateway.keys.models import KeyState, Resealing
from gateway.rotation import machines, status, usage


def _keys_of(purpose: Purpose, *, counting: bool) -> list[dict[str, Any]]:
    own, at_hand = status.of(purpose), keys.held().ids
    counting = counting and purpose not in usage.NEVER_IN_THE_WAY
    old = [each.id for each in own if each.status == KeyState.State.OLD and counting]
    left = usage.count(purpose) if old else {}
    return [
        {"purpose": purpose.value, **vars(each), "in_file": each.id in at_hand}
        | {"left": left.get(each.id, 0) if each.id in old else None}
        for each in own
    ]


def facts(*, counting: bool) -> dict[str, Any]:
    """Counting reads every row and the start of every file, for each purpose that has an old key."""
    status.check_ours()
    keys.refresh()
    listed = [key for purpose in Purpose for key in _keys_of(purpose, counting=counting)]
    wanted = {key["id"] for key in listed if key["status"] != KeyState.State.RETIRED}
    work = Resealing.objects.first()
    return {
        "installation": keys.held().id,
        "keys": listed,
        "resealing": work and {"done": work.done, "total": work.total},
        "machines": {each.name: sorted(wanted - set(each.key_ids)) for each in machines.others()},
    }


def lines(found: dict[str, Any]) -> Iterator[str]:
    for key in found["keys"]:
        notes = [
            gettext("%(left)s left under it") % key if key["left"] is not None else "",
            gettext("leaked") if key["leaked"] else "",
            "" if key["in_file"] else gettext("only in the offline copy"),
        ]
        since, note = timezone.localtime(key["since"]), ", ".join(filter(None, notes))
        yield f"{key['purpose']:<12}{key['id']}  {key['status']:<11}{since:%Y-%m-%d %H:%M}  {note}".rstrip()
    if (work := found["resealing"]) and work["total"] is None:
        yield gettext("Resealing waits for its next pass.")
    elif work:
        yield gettext("Resealing: %(done)s of %(total)s files and rows.") % work
    for name, missing in found["machines"].items():
        text = gettext("%(machine)s lacks %(keys)s.") if missing else gettext("%(machine)s holds every key.")
        yield text % {"machine": name, "keys": ", ".join(missing)}
