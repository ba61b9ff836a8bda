"""Where each key stands, from the key file and the database together."""

from dataclasses import dataclass
from datetime import datetime

from gateway import keys
from gateway.crypto.keyring import Key, Purpose
from gateway.errors import Conflict
from gateway.installation.models import Installation
from gateway.keys import in_force
from gateway.keys.models import KeyState
from gateway.messages import Message

# In the key file, and not yet in the database.
STAGED = "staged"


@dataclass(frozen=True)
class Standing:
    id: str
    status: str
    since: datetime | None
    leaked: bool = False


def is_ours() -> bool:
    return Installation.objects.filter(key_ring_id=keys.held().id).exists()


def check_ours() -> None:
    if not is_ours():
        message = Message("This database was not set up with these keys. Check SHUZHA_HOME and DATABASE_URL.")
        raise Conflict("wrong_keys", message)


def staged(purpose: Purpose) -> list[Key]:
    named = set(KeyState.objects.values_list("key_id", flat=True))
    return [key for key in keys.held().keys[purpose] if key.made_at and key.id not in named]


def of(purpose: Purpose) -> list[Standing]:
    """Oldest first."""
    found = [
        Standing(state.key_id, state.state, state.since, state.leaked)
        for state in KeyState.objects.filter(purpose=purpose)
    ]
    if not found:
        began = Installation.objects.values_list("created_at", flat=True).first()
        found = [
            Standing(each.key_id, each.state, began) for each in in_force.first_states(keys.held(), purpose)
        ]
    return found + [Standing(key.id, STAGED, datetime.fromisoformat(key.made_at)) for key in staged(purpose)]


def unfinished() -> list[Purpose]:
    """Those with a key that is not in use yet."""
    announced = KeyState.objects.filter(state=KeyState.State.ANNOUNCED)
    return [purpose for purpose in Purpose if staged(purpose) or announced.filter(purpose=purpose).exists()]
