"""The four kinds of process, defined once for `serve`, `serve --only` and the demo."""

import errno
import os
import socket
import sys
from typing import NoReturn

from django.conf import settings
from django.db import DatabaseError, connections
from django.utils import translation

from gateway.errors import Conflict, Refusal
from gateway.jobs.actions import Lane
from gateway.messages import Message
from gateway.setup.actions import check_fit_to_serve
from gateway.translation import say

NAMES = ("web", "worker", "long-worker", "scheduler")
# Holds the process id of `shuzha demo`, whose own children alone may serve the demo's data.
DEMO_PARENT = "SHUZHA_DEMO_PARENT"


def command(role: str, listener: socket.socket | None) -> list[str]:
    python = [sys.executable, "-m"]
    celery = [*python, "celery", "--quiet", "--skip-checks", "--app=gateway.celery"]
    if role == "web" and listener:
        return [
            *(*python, "gunicorn", "gateway.wsgi", f"--bind=fd://{listener.fileno()}", "--preload"),
            *(f"--workers={settings.WEB_PROCESSES}", f"--threads={settings.WEB_THREADS}"),
            *("--worker-class=gthread", "--timeout=120", "--log-level=warning", "--no-control-socket"),
        ]
    if role == "scheduler":
        return [*celery, "beat", f"--schedule={settings.HOME / 'schedule'}"]
    queue, at_once = {
        "worker": (settings.CELERY_TASK_DEFAULT_QUEUE, settings.QUICK_JOBS_AT_ONCE),
        "long-worker": (",".join(lane.queue for lane in Lane), settings.LONG_JOBS_AT_ONCE),
    }[role]
    return [
        *(*celery, "worker", f"--queues={queue}", f"--concurrency={at_once}", f"--hostname={role}@%h"),
        *("--without-mingle", "--without-gossip", "--without-heartbeat"),
    ]


def url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def default_public_address(host: str, port: int) -> None:
    """Unless SHUZHA_URL says otherwise, links lead to where this listens, here and in what it starts."""
    if not os.environ.get("SHUZHA_URL"):
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # noqa: S104
        settings.PUBLIC_URL = os.environ["SHUZHA_URL"] = url(reachable, port)


def listen(host: str, port: int) -> socket.socket:
    """Bound here, so that a port in use is one clear error before anything has started."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        message = Message("Port %(port)s is in use. Choose another with --port.", port=port)
        raise Conflict("port_in_use", message) from None


def become(role: str, listener: socket.socket | None) -> NoReturn:
    """The process keeps its id, so that whoever started it signals and watches the real one."""
    connections.close_all()
    if listener:
        listener.set_inheritable(True)
    os.execv(sys.executable, command(role, listener))  # noqa: S606


def exit_unless_fit() -> None:
    """Called by the processes themselves, so that it holds however they are started."""
    try:
        check_fit_to_serve(demo=os.environ.get(DEMO_PARENT) == str(os.getppid()))
    except (Refusal, DatabaseError, OSError) as error:
        with translation.override("en"):
            reason = say(error.message) if isinstance(error, Refusal) else error
        print(f"Shuzha will not start. {reason}", file=sys.__stderr__, flush=True)
        sys.exit(3)  # What makes gunicorn stop, where it would otherwise start this worker again.
    finally:
        connections.close_all()  # A forked child must not inherit the connections.
