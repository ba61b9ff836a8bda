"""One run: traffic, faults, a calm, and the verdict. Imported once Django is set up."""

import random
import threading
import time
from collections import Counter

from django.core.management import call_command
from django.db import connection

from gateway.jobs.models import Job
from release.exits.deliveries.models import Batch
from tests.chaos import faults, verdict
from tests.chaos.callers import Stopped
from tests.chaos.exchange import Clerk
from tests.chaos.office import Office
from tests.chaos.traffic import Traffic
from tests.processes.installation import eventually

CALM_SECONDS = 180
STALL_SECONDS = 120
BURST = 10


def _within(seconds, look):
    deadline = time.monotonic() + seconds
    while not look():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _works(told):
    writes, jobs = told.writes, told.jobs_ended
    return _within(STALL_SECONDS, lambda: told.writes >= writes + 2 and told.jobs_ended > jobs)


def _strike(machines, told, count, chance, seconds):
    """Faults overlap. One that finds nothing to strike lets later ones by, and each burst waits for work."""
    struck, waiting, began = Counter(), faults.schedule(count, chance), time.monotonic()

    def strike_one():
        for fault in waiting[:BURST]:
            if fault(machines, chance):
                waiting.remove(fault)
                struck[fault.__name__] += 1
                return True
        return False

    while waiting and time.monotonic() < began + seconds:
        if not _within(STALL_SECONDS, strike_one) or not (struck.total() % BURST or _works(told)):
            told.wrong_answers.append(f"The gateway stalled for {STALL_SECONDS} s at fault {struck.total()}.")
            break
        time.sleep(chance.uniform(0, 1))
        if struck.total() % 40 == 0:
            done = (
                f"{told.writes} writes, {told.syncs.total()} syncs, {len(told.wrong_answers)} wrong answers"
            )
            print(f"{time.monotonic() - began:.0f} s: {struck.total()} faults, {done}", flush=True)
    if not _within(STALL_SECONDS, lambda: not any(relay.cut for relay in machines.relays.values())):
        told.wrong_answers.append(f"A line that was to be cut had no traffic for {STALL_SECONDS} s.")
    return struck


def _idle_parts(told):
    """A check of nothing proves nothing."""
    done = {
        "lookups": len(told.receipts),
        "bulk lookups": len(told.bulk_receipts),
        "answers": len(told.answers),
        "free answers": len(told.free_inquiries),
        "releases downloaded": len(told.downloads),
        "bulletins": len(told.bulletins),
        "datasets": len(told.datasets),
        "registry imports": len(told.added_holders),
        "syncs": told.syncs["applied"],
        "revocations": len(told.revoked),
        "deliveries": len(told.deliveries),
        "withdrawals": list(told.steps.values()).count("withdraw"),
    }
    print("Acknowledged:", ", ".join(f"{count} {name}" for name, count in done.items()))
    return [f"no {name}" for name, count in done.items() if not count]


def _calm(machines, tokens, told):
    """The steward asks once more for what failed, which the schedule would do minutes or hours later."""
    eventually(machines.database_answers)
    connection.close()
    timeout = threading.Timer(CALM_SECONDS, (late := threading.Event()).set)
    timeout.start()
    try:
        Clerk(machines.urls, tokens, told, late, 0).catch_up()
    except Stopped:
        told.wrong_answers.append(f"Sources and deliveries did not catch up in {CALM_SECONDS} s.")
    finally:
        timeout.cancel()
    _within(CALM_SECONDS, lambda: not verdict.unfinished_jobs().exists())
    call_command("audit", "seal")
    for database in (told.business, told.front):
        database.engine.dispose()


def run(machines, printed_by_init, count, seed, seconds):
    """Returns whether everything held."""
    office = Office(printed_by_init, machines)
    machines.start_gateway()
    told, tokens = office.told, office.tokens(machines.urls[0])
    with Traffic(machines.urls, tokens, told, seed):
        struck = _strike(machines, told, count, random.Random(seed), seconds)
    _calm(machines, tokens, told)

    print(f"{struck.total()} faults:", ", ".join(f"{times} {name}" for name, times in sorted(struck.items())))
    print("Cuts:", dict(Counter(str(way) for relay in machines.relays.values() for way in relay.made)))
    print(
        "Syncs:", dict(told.syncs), "Batches:", dict(Counter(Batch.objects.values_list("state", flat=True)))
    )
    print("Statuses:", dict(told.statuses))
    print(f"Jobs: {Job.objects.count()}, of which {Job.objects.filter(attempts__gt=1).count()} ran again")
    found = {"every_kind_of_work_was_done": _idle_parts(told)} | verdict.breaches(told)
    for name, breaches in found.items():
        print(f"{'BROKEN' if breaches else 'held':<8}{name.replace('_', ' ')}")
        for breach in breaches[:10]:
            print(f"          {breach}")
    return not any(found.values())
