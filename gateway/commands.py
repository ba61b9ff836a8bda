"""The base of every `shuzha` command."""

import os
import pwd
import socket
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError
from django.utils import translation

from gateway.errors import Refusal
from gateway.messages import Message
from gateway.translation import say


class Command(BaseCommand):
    """Speaks the terminal's language, and reports bad input without a traceback."""

    requires_system_checks: list[str] = []

    @property
    def needs_ascii(self) -> bool:
        """JSON is UTF-8, so for any other output it escapes what is not ASCII."""
        return (getattr(self.stdout, "encoding", None) or "utf-8").lower() != "utf-8"

    def tell(self, line: Message | str) -> None:
        """At once, even through a pipe."""
        self.stdout.write(say(line))
        self.stdout.flush()

    def execute(self, *args: Any, **options: Any) -> Any:
        chinese = (os.environ.get("LC_ALL") or os.environ.get("LANG", "")).startswith("zh")
        with translation.override("zh-hans" if chinese else "en"):
            try:
                return super().execute(*args, **options)
            except Refusal as refusal:
                lines = [say(message) for message in (refusal.message, *refusal.details)]
                raise CommandError("\n  ".join(lines)) from None
            except (OSError, OperationalError) as error:
                raise CommandError(str(error)) from None


def at_the_shell() -> str:
    """Whoever runs a command has no account here, so the log records what the machine knows of them."""
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # As in a container.
        user = str(os.getuid())
    through = f" (sudo by {name})" if (name := os.environ.get("SUDO_USER")) else ""
    return f"{user}@{socket.gethostname()}{through}"
