"""Counts of requests, kept in files that all of one machine's web processes add to.

A process takes the first free pair of files and carries on from what they hold. So totals survive restarts,
and there are never more pairs than processes that ran at once.
"""

import fcntl
import logging
import os
import threading
from functools import cache
from itertools import count as numbers

from django.conf import settings
from prometheus_client import Counter, Histogram, values

logger = logging.getLogger(__name__)
BUCKETS = (0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
FILE_BYTES = 4 * 2**20
_opening = threading.Lock()


def _take_slot() -> int:
    """Its lock lasts as long as this process."""
    folder = settings.METRICS_FOLDER
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for slot in numbers():
        lock = os.open(folder / f"{slot}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            os.close(lock)
    for kind in ("counter", "histogram"):
        if not (path := folder / f"{kind}_{slot}.db").exists():
            # Its space is claimed now: writing to a sparse mapped file on a full disk kills the process.
            draft = path.with_suffix(".new")
            with draft.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, FILE_BYTES)
            draft.replace(path)
    return slot


@cache
def _families() -> tuple[Counter, Histogram] | None:
    """Opened at the first request, and so after the server has forked."""
    try:
        slot = _take_slot()
    except OSError as error:
        logger.error("This process will not count requests: %s.", error.strerror)
        return None
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(settings.METRICS_FOLDER)
    values.ValueClass = values.MultiProcessValue(lambda: slot)
    return (
        Counter("shuzha_requests", "Requests answered.", ["method", "route", "status"], registry=None),
        Histogram("shuzha_request_seconds", "Time to answer.", ["route"], buckets=BUCKETS, registry=None),
    )


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram] | None:
    with _opening:
        families = _families()
    return families and (families[0].labels(method, route, status), families[1].labels(route))


def count(method: str, route: str, status: int, seconds: float) -> None:
    if series := _series(method, route, status):
        series[0].inc()
        series[1].observe(seconds)
