"""The base of every `shuzha` command."""

import os
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError
from django.utils import translation

from gateway.errors import Refusal
from gateway.translation import say


class Command(BaseCommand):
    """Speaks the terminal's language, and reports bad input without a traceback."""

    requires_system_checks: list[str] = []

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
