import fcntl
import gc
import json
import os
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import call_command
from django.utils.translation import gettext

from accounts.people.hashers import PBKDF2SM3PasswordHasher
from accounts.people.models import User
from gateway import commands, keys
from gateway.errors import Conflict
from gateway.journal.models import Head
from gateway.messages import Message
from gateway.processes import roles
from gateway.processes.services import Services
from gateway.setup import demo_folder, migrating
from gateway.setup.actions import check_fit_to_serve, prepare
from release.operations.demo.seeding import Seeder

HOST = "127.0.0.1"


class Command(commands.Command):
    help = "Run everything on loopback, with generated records and random passwords."

    def add_arguments(self, parser: ArgumentParser) -> None:
        demo_folder.add_argument(parser)
        parser.add_argument("--port", type=roles.port_number, default=8000)

    def handle(self, *args: Any, **options: Any) -> None:
        home = options["home"].expanduser().resolve()
        _refuse_outside_storage()
        if home != settings.HOME:
            _start_again(home, options["port"])
        was_behind = settings.KEY_FILE.exists() and not migrating.is_empty() and migrating.is_behind()
        prepare(demo=True)
        # A migration may have computed, and then no fork of this process could.
        if was_behind or keys.ring().id != settings.KEY_RING_ID:
            _start_again(home, options["port"])
        with _only_demo_in(home):
            self._run(home, options["port"])

    def _run(self, home: Path, port: int) -> None:
        # A program may wait for demo.json, so an earlier run's goes, and the logins are kept beside it.
        kept, announced = home / "demo-logins.json", home / "demo.json"
        announced.unlink(missing_ok=True)
        seeded = User.objects.exists() and kept.exists()
        if not seeded:
            kept.unlink(missing_ok=True)
            _clear_unfinished_seeding()
        check_fit_to_serve(demo=True)
        listener = roles.listen(HOST, port)
        port = listener.getsockname()[1]
        roles.default_public_address(HOST, port)
        work = roles.processes(listener)
        with Services({}) as alone:
            if not seeded:
                self.tell(gettext("Generating the demo's records…"))
                alone.apart("seeding", lambda: _seed(kept))
            with Services(work) as services:
                services.wait_until(lambda: roles.is_healthy(HOST, port))
                self._announce({"url": roles.url(HOST, port), **json.loads(kept.read_bytes())}, announced)
                services.run_until_stopped()

    def _announce(self, demo: dict[str, Any], file: Path) -> None:
        _write(file, demo)
        self.tell(gettext("Shuzha is running at %(url)s") % demo)
        for login in [*demo["users"].values(), demo["second_approver"], *demo["university"].values()]:
            self.tell(f"  {login['username']:<11}{login['password']}")
        self.tell(gettext("The partner's secret and sample lookups are in %(file)s") % {"file": file})


def _seed(kept: Path) -> None:
    """In a process of its own, so a password that anyone chooses later is stretched in full."""
    # The demo's passwords are 120 random bits, which need no stretching.
    PBKDF2SM3PasswordHasher.iterations = 1000
    gc.set_threshold(50_000)
    _write(kept, Seeder().seed())


@contextmanager
def _only_demo_in(home: Path) -> Iterator[None]:
    """A second one would take away the first one's demo.json, or clear the records that it is making."""
    with (home / demo_folder.DEMO_MARK).open() as mark:
        try:
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = Message(
                "A demo is already running in %(home)s. Stop it, or choose another --home.", home=home
            )
            raise Conflict("demo_running", message) from None
        yield


def _refuse_outside_storage() -> None:
    """In an operator's shell, generated charges would go into the real journal."""
    for name in demo_folder.OUTSIDE_STORAGE:
        if os.environ.get(name):
            message = Message("The demo keeps its files in its own folder. Unset %(name)s.", name=name)
            raise Conflict("real_data", message)


def _start_again(home: Path, port: int) -> NoReturn:
    """For when the settings were read before the folder or its keys were known, or a migration has run."""
    arguments = [sys.executable, "-m", "gateway", "demo", f"--port={port}"]
    os.execve(sys.executable, arguments, os.environ | {"SHUZHA_HOME": str(home)})  # noqa: S606


def _clear_unfinished_seeding() -> None:
    """`prepare` has made sure that this database is this folder's, and a demo."""
    # An emptied database would be older than the journal.
    shutil.rmtree(settings.HOME / "journal", ignore_errors=True)
    Head.objects.all().delete()
    if User.objects.exists():
        call_command("flush", interactive=False, verbosity=0)
        shutil.rmtree(settings.MEDIA_ROOT, ignore_errors=True)
        prepare(demo=True)


def _write(path: Path, content: dict[str, Any]) -> None:
    draft = path.with_suffix(".part")
    draft.touch(mode=0o600)
    draft.write_text(json.dumps(content, ensure_ascii=False, indent=2), encoding="utf-8")
    draft.replace(path)
