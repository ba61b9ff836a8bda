"""The faults. Each returns whether it found something to strike."""

import os
import signal
import time
from contextlib import suppress

from django.db import DatabaseError, connection
from kombu.exceptions import OperationalError

from gateway.jobs.app import app
from gateway.jobs.models import Job


def _one_of(machines, random, kind):
    named = [service for name, service in machines.services.items() if kind in name]
    return random.choice(named)


def _kill_child(service, random):
    with suppress(IndexError, ProcessLookupError):
        os.kill(random.choice(service.children), signal.SIGKILL)
        return True
    return False


def _kill_whole(service):
    if not service.children:  # It is still starting.
        return False
    service.kill()
    return True


def _wait_for_a_job():
    """So that most kills of a worker fall in the middle of one."""
    deadline = time.monotonic() + 2
    with suppress(DatabaseError):
        while time.monotonic() < deadline and not Job.objects.filter(state="running").exists():
            time.sleep(0.05)
    connection.close()


def kill_a_web_process(machines, random):
    return _kill_child(_one_of(machines, random, "web"), random)


def kill_a_web_server(machines, random):
    return _kill_whole(_one_of(machines, random, "web"))


def kill_a_worker_process(machines, random):
    _wait_for_a_job()
    return _kill_child(_one_of(machines, random, "worker"), random)


def kill_a_worker(machines, random):
    _wait_for_a_job()
    return _kill_whole(_one_of(machines, random, "worker"))


def kill_the_scheduler(machines, random):
    machines.services["scheduler"].kill()
    return True


def restart_redis(machines, random):
    """It keeps nothing on disk, so every waiting message is lost."""
    machines.services["redis"].kill()
    return True


def restart_postgres(machines, random):
    """In good order, or as in a crash, with recovery from its log."""
    if not machines.database_answers():
        return False
    machines.services["postgres"].process.send_signal(random.choice([signal.SIGINT, signal.SIGQUIT]))
    return True


def fill_the_storage(machines, random):
    files, journal, _ = machines.disks
    disk = random.choice([files, files, journal])
    # A file without a name, which no listing of the storage meets.
    filler = os.open(disk, os.O_TMPFILE | os.O_WRONLY)
    try:
        with suppress(OSError):
            while True:
                os.write(filler, bytes(2**20))
        time.sleep(random.uniform(1, 3))
    finally:
        os.close(filler)
    return True


def deliver_tasks_twice(machines, random):
    """The latest jobs, whether waiting, running or done."""
    try:
        latest = list(Job.objects.order_by("-created_at").values_list("id", flat=True)[:4])
        for id in 2 * latest:
            app.send_task("gateway.jobs.tasks.run_long", [str(id)], retry=False)
    except (DatabaseError, OperationalError):
        return False
    finally:
        connection.close()
    return bool(latest)


# Each fault, and how many of every twenty it makes up.
SHARES = {
    kill_a_web_process: 3,
    kill_a_web_server: 1,
    kill_a_worker_process: 3,
    kill_a_worker: 2,
    kill_the_scheduler: 1,
    restart_redis: 2,
    restart_postgres: 2,
    fill_the_storage: 3,
    deliver_tasks_twice: 3,
}


def schedule(count, random):
    deck = [fault for fault, share in SHARES.items() for _ in range(share)]
    rounds = (random.sample(deck, len(deck)) for _ in range(-(-count // len(deck))))
    return [fault for each in rounds for fault in each][:count]
