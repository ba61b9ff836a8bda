"""What each app brings, declared in its own folder, so that no distant list has to name it.

`manifest.py` has a list, `MANIFEST`, of typed items: kinds of job and approval, menu items, page sections
and so on. Whoever serves a type asks for its items. `urls.py`, `checks.py` and `audit_titles.py` are found
by their names too.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

from django.apps import apps
from django.dispatch import Signal
from django.utils.module_loading import module_has_submodule

T = TypeVar("T")
_lists: dict[type, list[Any]] = defaultdict(list)
_names: dict[type, dict[str, Any]] = defaultdict(dict)
# Sent once every app's items are known.
loaded = Signal()
# Sent hourly, for whoever keeps rows that expire.
tidying = Signal()
# Sent twice a minute, for whoever has work on a schedule.
ticking = Signal()


@dataclass(frozen=True)
class Receiver:
    signal: Any
    function: Callable[..., object]
    sender: Any = None


def declared(kind: type[T]) -> list[T]:
    """Lowest app first. The list may be taken at import, and is filled once Django has started."""
    return _lists[kind]


def by_name(kind: type[T]) -> dict[str, T]:
    return _names[kind]


def modules_named(name: str) -> list[ModuleType]:
    ours = (app for app in apps.get_app_configs() if app.name.startswith(("gateway", "accounts", "release")))
    return [import_module(f"{app.name}.{name}") for app in ours if module_has_submodule(app.module, name)]


def load() -> None:
    modules_named("checks")  # They register themselves with Django.
    for module in modules_named("manifest"):
        for item in module.MANIFEST:
            _lists[type(item)].append(item)
            if name := getattr(item, "name", None):
                _names[type(item)][name] = item
    for receiver in declared(Receiver):
        receiver.signal.connect(receiver.function, sender=receiver.sender)
    loaded.send(sender=None)
