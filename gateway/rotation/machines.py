"""Each running machine says which keys it holds, so that none is put to use before all have it."""

import os
import socket
import threading
from contextlib import suppress
from datetime import timedelta
from functools import cache
from time import monotonic, sleep

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.utils import timezone

from gateway import keys
from gateway.errors import Refusal
from gateway.keys.models import Holder

LOOK_SECONDS, REPORT_SECONDS = 2, 30
# A machine that has been silent for longer is not waited for. If it lacks a key on return, it answers 503.
SILENCE = timedelta(minutes=2)


def own_name() -> str:
    return f"{socket.gethostname()}:{settings.KEY_FILE}"


def note(name: str, key_ids: set[str]) -> None:
    seen = {"key_ids": sorted(key_ids), "seen_at": timezone.now()}
    Holder.objects.update_or_create(name=name, defaults=seen)


def others() -> list[Holder]:
    running = Holder.objects.filter(seen_at__gt=timezone.now() - SILENCE)
    return list(running.exclude(name__in=[Holder.OFFLINE, own_name()]).order_by("name"))


def lacking(key_ids: set[str]) -> list[str]:
    return [holder.name for holder in others() if not key_ids <= set(holder.key_ids)]


def _keep_reporting() -> None:
    told: set[str] = set()
    due = 0.0
    while True:
        with suppress(DatabaseError, InterfaceError, Refusal):
            if (ids := keys.held().ids) != told or monotonic() >= due:
                note(own_name(), ids)
                told, due = ids, monotonic() + REPORT_SECONDS
        connection.close()
        sleep(LOOK_SECONDS)


@cache
def _start(process_id: int) -> None:
    # SQLite means one machine, and so one key file.
    if keys.follows_database and connection.vendor == "postgresql":
        threading.Thread(target=_keep_reporting, name="key holder", daemon=True).start()


def start_reporting(**_: object) -> None:
    _start(os.getpid())


def forget_gone(**_: object) -> None:
    Holder.objects.filter(seen_at__lt=timezone.now() - SILENCE).exclude(name=Holder.OFFLINE).delete()
