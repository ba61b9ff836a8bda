"""Threads that want the same work at once have it done together, in one round and one commit."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

from django.db import transaction

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Result = TypeVar("Result")


class _Call:
    result: Any = None
    error: BaseException | None = None
    is_done = False

    def __init__(self, item: Any) -> None:
        self.item, self.turn = item, threading.Lock()
        self.turn.acquire()


class Shared(Generic[Key, Item, Result]):
    """`work` takes a key and items, and gives a result for each. If it raises, so does each of their calls.

    A call that finds work under way for its key waits for the next round, so whatever is read for it is read
    after it arrived. No call waits for company, and none for another key.
    """

    def __init__(self, work: Callable[[Key, list[Item]], Sequence[Result]]) -> None:
        self.work, self._lock = work, threading.Lock()
        # While a key has work under way, the calls of its next round.
        self._waiting: dict[Key, list[_Call]] = {}

    def __call__(self, key: Key, item: Item) -> Result:
        # Another thread's connection cannot see into this one's transaction.
        if not transaction.get_autocommit():
            return self.work(key, [item])[0]
        call = _Call(item)
        with self._lock:
            is_busy = key in self._waiting
            self._waiting.setdefault(key, []).append(call)
        if is_busy:
            call.turn.acquire()
        if not call.is_done:
            self._lead(key)
        if call.error:
            raise call.error
        return call.result

    def _lead(self, key: Key) -> None:
        with self._lock:
            calls, self._waiting[key] = self._waiting[key], []
        try:
            for call, result in zip(calls, self.work(key, [call.item for call in calls]), strict=True):
                call.result = result
        except BaseException as error:
            for call in calls:
                call.error = error
        for call in calls:
            call.is_done = True
            call.turn.release()
        with self._lock:
            if self._waiting[key]:
                self._waiting[key][0].turn.release()
            else:
                del self._waiting[key]
