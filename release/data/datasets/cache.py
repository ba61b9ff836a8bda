"""Decrypted tables that a process keeps between requests: all of them, so that one limit holds.

A file's name is never used again, so a stale copy is never served. But a deleted person must also leave
memory, and an idle process would not notice by itself. So while it holds anything, a thread keeps watch.
"""

import ctypes
import logging
import time
from collections.abc import Callable
from operator import itemgetter
from threading import Lock, Thread
from typing import Any

import polars as pl
from cachetools import TTLCache
from django.conf import settings
from django.core.files.storage import default_storage

logger = logging.getLogger(__name__)
WATCH_SECONDS = 10.0
KEPT_UNUSED_SECONDS = 1800
# The snapshot's name, and what tells its forms apart.
Key = tuple[str, object]

# Each beside the bytes that it counts for.
_tables: TTLCache[Key, tuple[Any, int]] = TTLCache(
    settings.SNAPSHOT_CACHE_BYTES // settings.WEB_PROCESSES, KEPT_UNUSED_SECONDS, getsizeof=itemgetter(1)
)
_lock = Lock()
_watcher: Thread | None = None


def recall(key: Key) -> Any:
    """None if it is not held."""
    with _lock:
        if found := _tables.get(key):
            _tables[key] = found  # Its time starts again.
        return found[0] if found else None


def keep(key: Key, table: object, size: int) -> None:
    global _watcher
    with _lock:
        if size <= _tables.maxsize:
            _tables[key] = (table, size)
        if _watcher is None or not _watcher.is_alive():
            _watcher = Thread(target=_watch, daemon=True)
            _watcher.start()


def remembered(key: Key, load: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    if (table := recall(key)) is None:
        table = load()
        keep(key, table, int(table.estimated_size()))
    return table


def held() -> set[str]:
    with _lock:
        return {snapshot for snapshot, _ in _tables}


def forget_deleted() -> None:
    if gone := {snapshot for snapshot in held() if not default_storage.exists(snapshot)}:
        with _lock:
            for key in [key for key in _tables if key[0] in gone]:
                _tables.pop(key, None)


def _give_back() -> None:
    """Returns freed memory to the system.

    In a forked process Polars' allocator has lost the thread that would, and does it only in passing, once
    in so many allocations. See `release/__init__.py` too.
    """
    with _lock:
        _tables.expire()
    cell = pl.Series([0])
    for _ in range(1000):
        cell.new_from_index(0, 8192)
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _watch() -> None:
    while True:
        time.sleep(WATCH_SECONDS)
        try:
            forget_deleted()
            _give_back()
        except Exception as error:  # A remote store may be down, and the watch must outlast that.
            logger.warning("The snapshots in memory could not be checked (%s).", type(error).__name__)
