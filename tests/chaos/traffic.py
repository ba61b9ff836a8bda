"""The callers, each in a thread of its own."""

import threading

from tests.chaos.callers import Caller, Stopped
from tests.chaos.exchange import Clerk

# Each caller's one kind of work, and its rest in between.
MIX = (
    (Caller.look_up, 0.3),
    (Clerk.look_up_a_revoked_firm, 0.5),
    (Caller.look_up_many, 8),
    (Caller.ask, 1),
    (Caller.ask, 1),
    (Caller.ask_again, 1.5),
    (Caller.release, 4),
    (Caller.report, 4),
    (Caller.upload, 6),
    (Caller.appoint, 6),
    (Clerk.change_projects, 2),
    (Clerk.change_firms, 2),
    (Clerk.deliver_a_release, 2),
    (Clerk.deliver_a_bulletin, 2),
)


class Traffic:
    def __init__(self, urls, tokens, told, seed):
        self.told, self.stopping = told, threading.Event()
        self.threads = [
            threading.Thread(
                target=self._keep_at, args=(Clerk(urls, tokens, told, self.stopping, seed + n), *habit)
            )
            for n, habit in enumerate(MIX)
        ]

    def _keep_at(self, caller, work, rest):
        try:
            while True:
                work(caller)
                caller.pause(rest)
        except Stopped:
            return
        except Exception as error:
            self.told.wrong_answers.append(f"{work.__name__}: {error!r}")

    def __enter__(self):
        for thread in self.threads:
            thread.start()

    def __exit__(self, *_):
        self.stopping.set()
        for thread in self.threads:
            thread.join()
