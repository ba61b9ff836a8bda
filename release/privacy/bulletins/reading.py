"""Reading the parts of a bulletin's JSON, with a refusal that names the part."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from gateway.errors import Invalid, Refusal
from gateway.messages import Message

_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def refuse(template: str, /, **values: Any) -> Invalid:
    return Invalid("invalid_bulletin", Message(template, **values), field="options")


@contextmanager
def about_table(place: int, title: object) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        message = Message(
            "Table %(number)s, “%(title)s”: %(reason)s",
            number=place + 1,
            title=_UNSTORABLE.sub("", title)[:60] if isinstance(title, str) else "",
            reason=refusal.message,
        )
        raise type(refusal)(refusal.code, message, field=f"tables.{place}", details=refusal.details) from None


def parts(value: Any, name: str, known: Collection[str]) -> dict[str, Any]:
    """Less those that are null."""
    if not isinstance(value, Mapping) or not all(key in known for key in value):
        raise refuse(
            "“%(name)s” must be an object with no keys but %(known)s.", name=name, known=", ".join(known)
        )
    return {key: part for key, part in value.items() if part is not None}


def text(value: Any, name: str, most: int, least: int = 0) -> str:
    if not isinstance(value, str) or not least <= len(value.strip()) <= most or _UNSTORABLE.search(value):
        raise refuse(
            "“%(name)s” must be text of %(least)s to %(most)s characters.", name=name, least=least, most=most
        )
    return value.strip()


def number(value: Any, name: str, least: float, most: float) -> float:
    if type(value) not in (int, float) or not least <= value <= most or not math.isfinite(value):
        raise refuse(
            "“%(name)s” must be a number from %(least)s to %(most)s.",
            name=name,
            least=f"{least:.15g}",
            most=f"{most:.15g}",
        )
    return int(value) if value % 1 == 0 else float(value)


def whole(value: Any, name: str, least: int, most: int) -> int:
    if not isinstance(found := number(value, name, least, most), int):
        raise refuse("“%(name)s” must be a whole number.", name=name)
    return found


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool):
        raise refuse("“%(name)s” must be true or false.", name=name)
    return value


def listed(value: Any, name: str, most: int, least: int = 0) -> list[Any]:
    if not isinstance(value, list | tuple) or not least <= len(value) <= most:
        raise refuse(
            "“%(name)s” must be a list of %(least)s to %(most)s items.", name=name, least=least, most=most
        )
    return list(value)
