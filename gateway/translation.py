"""Messages in the reader's language."""

from typing import Any

from django.utils.translation import gettext

from gateway.messages import Message


def say(message: Message | dict[str, Any] | str) -> str:
    """Takes a message, one as it was stored, or one that has been worded already."""
    if isinstance(message, str):
        return message
    return (message if isinstance(message, Message) else Message.from_json(message)).render(gettext)


def stored_problem(stored: dict[str, Any] | None) -> dict[str, Any] | None:
    if stored is None:
        return None
    return {
        "code": stored["code"],
        "detail": say(stored["message"]),
        "details": [*map(say, stored["details"])],
    }
