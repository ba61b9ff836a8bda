"""Finding a value in a provider's answer, by the paths and conditions that an administrator typed."""

import json
import re
from collections.abc import Iterator
from typing import Any

_STEP = r"[^\s|=,.]+"
_PATH = rf"{_STEP}(\.{_STEP})*"
PATHS = re.compile(rf"{_PATH}( *\| *{_PATH})*")
CONDITION = re.compile(rf"{PATHS.pattern} *= *[^\s,=]+( *, *[^\s,=]+)*")


def _inside(value: Any) -> dict[str, Any]:
    """Some providers put JSON in a string."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    if isinstance(value, list):
        return {str(position): item for position, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _at(value: Any, path: str) -> Any:
    fields = _inside(value)
    # The longest name first, since a claim's own name may be an address with dots in it.
    for name in sorted((name for name in fields if f"{path}.".startswith(f"{name}.")), key=len, reverse=True):
        return fields[name] if name == path else _at(fields[name], path[len(name) + 1 :])
    return None


def _text(value: Any) -> str:
    """Blank for what is not one exact value: a fraction has lost digits, and several are ambiguous."""
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if isinstance(value, bool):
        return str(value).lower()
    text = " ".join(str(value).split()) if isinstance(value, str | int) else ""
    return text if text.isprintable() and text != "null" else ""


def read(answer: Any, paths: str) -> str:
    """The first of the alternatives that has a value."""
    found = (_text(_at(answer, path.strip())) for path in paths.split("|") if path)
    return next(filter(None, found), "")


def tested_by(answer: Any, condition: str) -> str:
    return read(answer, condition.partition("=")[0])


def holds(answer: Any, condition: str) -> bool:
    return tested_by(answer, condition) in {value.strip() for value in condition.partition("=")[2].split(",")}


def names(answer: Any, room: int = 5) -> Iterator[str]:
    """The paths that an answer has, without their values."""
    for name, value in _inside(answer).items() if room else ():
        if name.isprintable():
            yield from [f"{name}.{below}" for below in names(value, room - 1)] or [name]
