"""Times the steps of a story, and says where the time of a slow one went."""

import os
import signal
import time
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from django.core.management import CommandError

from gateway.errors import Refusal
from tests.world import run_jobs

ROOT = f"{Path(__file__).resolve().parents[3]}/"
PRODUCT = tuple(f"{ROOT}{package}/" for package in ("gateway", "accounts", "release"))
# Ten times the work, with a logarithm's worth to spare.
MOST_GROWTH = 13
# One run of anything shorter is mostly noise.
LEAST_SECONDS = 0.3
GIVE_UP_SECONDS = 15
SAMPLE_SECONDS = 0.01


class Refused(Exception):
    """As input past a stated limit should be."""


class TooLong(BaseException):
    """Not an Exception, or a job would take it for its own failure."""


def clock():
    spent = os.times()
    return time.process_time() + spent.children_user + spent.children_system


@dataclass
class Timing:
    seconds: float = 0
    refusal: str = ""
    fault: str = ""
    # Seconds by the product's three innermost calls.
    places: Counter = field(default_factory=Counter)


def _place(frame):
    own = (each for each in traceback.walk_stack(frame) if each[0].f_code.co_filename.startswith(PRODUCT))
    named = (f"{'/'.join(each.f_code.co_filename.split('/')[-2:])}:{line}" for each, line in own)
    return " < ".join(name for name, _ in zip(named, range(3), strict=False))


class Meter:
    """What a story is handed. Its `api` and `portal` are the steward's."""

    def __init__(self, world, folder):
        self.world, self.folder, self.timings = world, folder, {}
        self.api, self.portal = world.visitors["steward"]

    def run(self, story, size):
        try:
            story(self, size)
        except Exception:
            # After a step that did not finish, later ones may have nothing to work on.
            if not any(each.refusal or each.fault for each in self.timings.values()):
                self.timings["preparing"] = Timing(fault=traceback.format_exc(-2))
        return self.timings

    @contextmanager
    def step(self, name):
        """Times the block, with the jobs that it leaves."""
        timing = self.timings[name] = Timing()
        start = last = clock()

        def sample(_, frame):
            nonlocal last
            now = clock()
            timing.places[_place(frame)] += now - last
            last = now
            if now - start > GIVE_UP_SECONDS:
                signal.setitimer(signal.ITIMER_PROF, 0)
                raise TooLong
            signal.setitimer(signal.ITIMER_PROF, SAMPLE_SECONDS)

        signal.signal(signal.SIGPROF, sample)
        signal.setitimer(signal.ITIMER_PROF, SAMPLE_SECONDS)
        try:
            yield
            run_jobs()
        except (Refused, Refusal, CommandError) as refusal:
            timing.refusal = str(refusal)
        except TooLong:
            timing.fault = "given up"
        except Exception:
            timing.fault = traceback.format_exc(-2)
        finally:
            signal.signal(signal.SIGPROF, signal.SIG_IGN)
            signal.setitimer(signal.ITIMER_PROF, 0)
            timing.seconds = clock() - start

    def call(self, name, send, *args, **more):
        """One request as a step. Returns its response."""
        response = None
        with self.step(name):
            response = served(send(*args, **more))
        return response


def served(response):
    """Read to its end, and no error."""
    content = response.getvalue()
    if 400 <= response.status_code < 500 and b'"code"' in content:
        raise Refused(response.json()["detail"])
    assert response.status_code < 400, response.status_code
    return response


def _gap(usual, large, slow_seconds):
    if fault := usual.fault or usual.refusal or large.fault:
        return f"FAILED: {fault}"
    if large.seconds > max(LEAST_SECONDS, MOST_GROWTH * usual.seconds):
        return "GROWS TOO FAST"
    return "SLOW" if large.seconds > slow_seconds else ""


def compare(usual, large, slow_seconds):
    """Prints each step, and returns the names of those with a gap."""
    gaps = []
    for name in usual | large:
        first, second = usual.get(name, Timing()), large.get(name, Timing(refusal="not reached"))
        gap = _gap(first, second, slow_seconds)
        growth = second.seconds / first.seconds if first.seconds else float("nan")
        remark = gap or (second.refusal and f"refused: {second.refusal}")
        print(
            f"    {name:<36}{first.seconds:>7.2f}{second.seconds:>7.2f}{growth:>6.1f}×  {remark}", flush=True
        )
        if gap or second.seconds > slow_seconds / 3:
            for place, seconds in second.places.most_common(3):
                print(f"{seconds:>12.2f}  {place}")
        gaps += [name] if gap else []
    return gaps
