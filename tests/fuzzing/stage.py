"""The department of the walk over every URL, and a way to send it anything and leave no trace."""

import shutil
import sys
import time
import traceback
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.signals import got_request_exception
from django.db import connection, transaction
from django.utils import timezone

from tests.gateway.test_every_url import real_objects
from tests.gateway.urls.callers import STEWARDS, USERS, VERIFIED
from tests.world import World

ROOT = Path(__file__).parents[2]
PRODUCT = tuple(str(ROOT / package) for package in ("gateway", "accounts", "release"))


@contextmanager
def undone():
    block = transaction.atomic()
    block._from_testcase = True  # Like a test's own, it does not count against a durable block.
    with block:
        yield
        transaction.set_rollback(True)
    # Or they would rightly object that the database has been taken back.
    for folder in ("journal", "checkpoints"):
        shutil.rmtree(settings.HOME / folder, ignore_errors=True)


class Stage:
    def __init__(self):
        self.world = world = World()
        users = {
            role: getattr(world, role) for role in ("admin", "security", "auditor", "steward", "approver")
        }
        others = sorted(USERS - STEWARDS - users.keys())
        users |= {name: world.person(name, verified=name in VERIFIED) for name in others}
        self.users = users | {"other_steward": world.staff("other_steward", "steward"), "anonymous": None}
        self.partner = world.partner()
        self.names = real_objects(world, self.users, self.partner) | {
            "partner_id": self.partner.client_id,
            "partner_secret": world.secrets[self.partner.name],
            "today": timezone.localdate(),
        }

    def bearer(self, caller):
        return self.world.api(caller)._credentials.get("HTTP_AUTHORIZATION")

    def filled(self, value):
        """With the names in braces replaced by real ids."""
        if isinstance(value, dict):
            return {key: self.filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.filled(item) for item in value]
        return value.format(**self.names) if isinstance(value, str) else value


class Faults(dict):
    """One example of each, by the line that failed, so that a run reports them all."""

    def __init__(self):
        # The CPU seconds that each request took. A deep run shows the worst.
        self.costs = []

    @contextmanager
    def watching(self, sent):
        def note(**_):
            error = sys.exception()
            frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(PRODUCT)]
            where = " < ".join(f"{Path(f.filename).relative_to(ROOT)}:{f.lineno}" for f in frames[:-3:-1])
            self.add(f"{type(error).__name__} at {where}", f"{error!s:.150}", sent)

        got_request_exception.connect(note)
        began = time.process_time()
        try:
            with undone():
                yield
                # What a commit would check.
                if connection.vendor == "postgresql" and not connection.needs_rollback:
                    connection.check_constraints()
        finally:
            got_request_exception.disconnect(note)
        self.costs.append((time.process_time() - began, brief(sent)))

    def add(self, fault, words, sent):
        if fault not in self:
            self[fault] = f"{words}\n    {brief(sent)}"
            print(f"{fault}: {self[fault]}", flush=True)

    def dearest(self):
        return "\n".join(f"{cost:.2f} s: {sent:.250}" for cost, sent in sorted(self.costs)[:-9:-1])

    def report(self):
        return "\n".join(f"{fault}: {example}" for fault, example in self.items())


def brief(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{brief(key)}: {brief(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(brief, value[:5])) + (", …]" if value[5:] else "]")
    text = repr(value)
    return text if len(text) < 110 else f"{text[:20]}… ({len(text)})"
