"""One run: traffic, faults, a calm, and the verdict. Imported once Django is set up."""

import random
import time
from collections import Counter
from functools import partial

from django.core.management import call_command
from django.db import connection

from gateway.jobs.models import Job
from tests.chaos import faults, verdict
from tests.chaos.office import Office
from tests.chaos.traffic import Traffic
from tests.processes.installation import eventually

CALM_SECONDS = 180
STALL_SECONDS = 120


def _within(seconds, look):
    deadline = time.monotonic() + seconds
    while not look():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _grows(count, by):
    goal = count() + by
    return _within(STALL_SECONDS, lambda: count() >= goal)


def _strike(machines, told, count, chance):
    """Faults overlap, but each waits for two writes since the last, and every fifth for a job to end."""
    struck = Counter()
    for number, fault in enumerate(faults.schedule(count, chance), 1):
        if not (
            _within(STALL_SECONDS, partial(fault, machines, chance))
            and _grows(lambda: told.writes, 2)
            and (number % 5 or _grows(lambda: told.jobs_ended, 1))
        ):
            told.wrong_answers.append(f"The gateway stalled for {STALL_SECONDS} s at fault {number}.")
            break
        struck[fault.__name__] += 1
        time.sleep(chance.uniform(0, 1.5))
        if number % 20 == 0:
            print(f"{number} faults, {len(told.receipts)} lookups, {told.writes} writes", flush=True)
    return struck


def _idle_parts(told):
    """A check of nothing proves nothing."""
    done = {
        "lookups": len(told.receipts),
        "answers": len(told.answers),
        "releases downloaded": len(told.downloads),
        "datasets": len(told.datasets),
        "registry imports": len(told.added_holders),
    }
    print("Acknowledged:", ", ".join(f"{count} {name}" for name, count in done.items()))
    return [f"no {name}" for name, count in done.items() if not count]


def run(machines, printed_by_init, count, seed):
    """Returns whether everything held."""
    office = Office(printed_by_init)
    machines.start_gateway()
    with Traffic(machines.urls, office.tokens(machines.urls[0]), seed) as told:
        struck = _strike(machines, told, count, random.Random(seed))
    eventually(machines.database_answers)
    connection.close()
    _within(CALM_SECONDS, lambda: not verdict.unfinished_jobs().exists())
    call_command("audit", "seal")

    print("Faults:", ", ".join(f"{times} {name}" for name, times in sorted(struck.items())))
    print("Statuses:", dict(told.statuses))
    print(f"Jobs: {Job.objects.count()}, of which {Job.objects.filter(attempts__gt=1).count()} ran again")
    found = {"every_kind_of_work_was_done": _idle_parts(told)} | verdict.breaches(told)
    for name, breaches in found.items():
        print(f"{'BROKEN' if breaches else 'held':<8}{name.replace('_', ' ')}")
        for breach in breaches[:10]:
            print(f"          {breach}")
    return not any(found.values())
