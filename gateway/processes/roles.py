"""The roles that `serve`, `serve --only` and the demo run, and the processes of each."""

import errno
import os
import socket
import sys
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection
from importlib import import_module

from django.conf import settings
from django.db import DatabaseError, connections
from django.utils import translation

from gateway.errors import Conflict, Refusal
from gateway.jobs.actions import Lane
from gateway.jobs.app import app
from gateway.jobs.limits import give_way
from gateway.messages import Message
from gateway.processes import pools
from gateway.processes.connections import Inbox
from gateway.processes.services import Work
from gateway.processes.worker import Share
from gateway.settings.transport import allowed_hosts
from gateway.setup.actions import check_fit_to_serve
from gateway.translation import say

LISTENING = ("lookups", "web")
NAMES = (*LISTENING, "worker", "long-worker", "scheduler")
BACKLOG = 2048
# What Celery would import in each process, at a cost in memory to each.
_PRELOADED = (
    *(f"celery.{name}" for name in ("bin.celery", "apps.worker", "apps.beat", "concurrency.prefork")),
    *(f"celery.{name}" for name in ("app.amqp", "app.control", "backends.base", "worker.components")),
    *("cffi.cparser", "gateway.jobs.broker", "gateway.jobs.tasks"),
)


def _run(work: Work, *, is_first: bool = False) -> None:
    translation.deactivate()  # A command takes up the terminal's language.
    if not is_first:
        # Behind lookups, and ahead of long jobs.
        give_way(settings.JOB_NICENESS * 2 // 3)
    work()


def _celery(*arguments: str) -> None:
    app.start(["--quiet", "--skip-checks", *arguments])


def _worker(name: str, queue: str, at_once: int) -> None:
    _celery(
        *("worker", f"--queues={queue}", f"--concurrency={at_once}", f"--hostname={name}@%h"),
        *("--without-mingle", "--without-gossip", "--without-heartbeat"),
    )


def _pool(name: str, listener: socket.socket, share: Share | None) -> None:
    processes, threads = {
        "lookups": (settings.LOOKUP_PROCESSES, settings.LOOKUP_THREADS),
        "web": (settings.WEB_PROCESSES, settings.WEB_THREADS),
    }[name]
    pools.Pool(name, listener, share, processes=processes, threads=threads).run()


def processes(listener: socket.socket | None, only: str | None = None) -> dict[str, Work]:
    """What each main process runs, by its name. On a port of its own, a pool answers whatever it is sent."""
    found: dict[str, Work] = {}
    if listener and only:
        found[only] = partial(_pool, only, listener, None)
    elif listener:
        pools.application()
        lookups, web = Inbox.make(), Inbox.make()
        found["lookups"] = partial(_pool, "lookups", listener, Share(True, lookups, web))
        found["web"] = partial(_pool, "web", listener, Share(False, web, lookups))
    for role, name, queue, at_once in (
        ("worker", "worker", settings.CELERY_TASK_DEFAULT_QUEUE, settings.QUICK_JOBS_AT_ONCE),
        ("long-worker", "long-worker", Lane.LONG.queue, settings.LONG_JOBS_AT_ONCE),
        ("long-worker", "import-worker", Lane.IMPORTS.queue, settings.IMPORT_JOBS_AT_ONCE),
        ("long-worker", "file-worker", Lane.FILES.queue, settings.FILE_JOBS_AT_ONCE),
    ):
        if only in (None, role):
            found[name] = partial(_worker, name, queue, at_once)
    if only in (None, "scheduler"):
        found["scheduler"] = partial(_celery, "beat", f"--schedule={settings.HOME / 'schedule'}")
    if only not in LISTENING:
        for module in _PRELOADED:
            with suppress(ImportError):
                import_module(module)
    return {name: partial(_run, work, is_first=name == "lookups") for name, work in found.items()}


def port_number(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def is_healthy(host: str, port: int) -> bool:
    """The question passes through both pools."""
    with closing(HTTPConnection(host, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/healthz", headers={"Host": "localhost"})
            return connection.getresponse().status == 200
        except OSError:
            return False


def url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def default_public_address(host: str, port: int) -> None:
    """Unless SHUZHA_URL says otherwise, links lead to where this listens, here and in what it starts."""
    if not os.environ.get("SHUZHA_URL"):
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # noqa: S104
        settings.PUBLIC_URL = os.environ["SHUZHA_URL"] = url(reachable, port)
        settings.ALLOWED_HOSTS = allowed_hosts(settings.PUBLIC_URL)
        settings.CSRF_TRUSTED_ORIGINS = [settings.PUBLIC_URL]


def listen(host: str, port: int) -> socket.socket:
    """Bound here, so that a port in use is one clear error before anything has started."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        message = Message("Port %(port)s is in use. Choose another with --port.", port=port)
        raise Conflict("port_in_use", message) from None


def start_afresh() -> None:
    """Runs this command again. A migration may have computed, and then no fork of this process could."""
    connections.close_all()
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])  # noqa: S606


def exit_unless_fit() -> None:
    """For a process that Gunicorn's or Celery's own command has started."""
    try:
        check_fit_to_serve()
    except (Refusal, DatabaseError, OSError) as error:
        with translation.override("en"):
            reason = say(error.message) if isinstance(error, Refusal) else error
        print(f"Shuzha will not start. {reason}", file=sys.__stderr__, flush=True)
        sys.exit(3)  # What makes gunicorn stop, where it would otherwise start this worker again.
    finally:
        connections.close_all()  # A forked child must not inherit the connections.
