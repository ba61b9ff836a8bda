"""The faults. Each returns whether it found something to strike."""

import os
import signal
import time
from contextlib import suppress

from django.db import DatabaseError, connection
from kombu.exceptions import OperationalError

from gateway.jobs.app import app
from gateway.jobs.models import Job
from tests.chaos.network import Cut, Way

GATEWAY = ("serve", "web", "long-worker", "worker")


def _kill_one(pids, random):
    with suppress(IndexError, ProcessLookupError):
        os.kill(random.choice(pids), signal.SIGKILL)
        return True
    return False


def _generation(machines, names, depth):
    return [pid for name in names for pid in machines.services[name].generation(depth)]


def kill_a_web_process(machines, random):
    return _kill_one(_generation(machines, ["web"], 2), random)


def kill_a_process_of_serve(machines, random):
    """One that answers lookups or pages, or takes jobs."""
    return _kill_one(_generation(machines, ["serve"], 2), random)


def kill_a_worker_process(machines, random):
    return _kill_one(_generation(machines, ["long-worker", "worker"], 2), random)


def kill_a_running_job(machines, random):
    return _kill_one(_generation(machines, ["serve", "long-worker"], 3), random)


def kill_a_role(machines, random):
    """The main process of a pool, a worker or the scheduler, which `serve` must start again."""
    return _kill_one(_generation(machines, GATEWAY, 1), random)


def kill_a_whole_service(machines, random):
    service = machines.services[random.choice(GATEWAY)]
    if not service.generation(2):  # It is still starting.
        return False
    service.kill()
    return True


def restart_redis(machines, random):
    """It keeps nothing on disk, so every waiting message is lost."""
    if (redis := machines.services["redis"]).process.poll() is not None:
        return False
    redis.kill()
    return True


def restart_postgres(machines, random):
    """In good order, or as in a crash, with recovery from its log."""
    if not machines.database_answers():
        return False
    machines.services["postgres"].process.send_signal(random.choice([signal.SIGINT, signal.SIGQUIT]))
    return True


def fill_the_storage(machines, random):
    # A file without a name, which no listing of the storage meets.
    filler = os.open(random.choice(machines.disks), os.O_TMPFILE | os.O_WRONLY)
    try:
        with suppress(OSError):
            while True:
                os.write(filler, bytes(2**20))
        time.sleep(random.uniform(0.5, 2))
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


def _cut(relay, random, *moments):
    """Some last longer than a job's lease. Each waits for a request, so none falls on a quiet line."""
    if relay.cut:
        return False
    way, (at, spared) = random.choice(list(Way)), random.choice(moments)
    seconds = random.uniform(0.1, 1.5) if way == Way.RESET else random.uniform(0.5, 4.5)
    relay.cut = Cut(way, seconds, at, random.randint(0, spared))
    return True


def cut_the_database(machines, random):
    relay = machines.relays[random.choice(["database-1", "database-2"])]
    return _cut(relay, random, (b"", 20), (b"COMMIT", 2))


def cut_the_broker(machines, random):
    return _cut(machines.relays["broker"], random, (b"", 5), (b"LPUSH", 0))


def cut_s3(machines, random):
    return _cut(machines.relays["s3"], random, (b"", 3), (b"PUT /", 0))


def cut_the_source(machines, random):
    return _cut(machines.relays["source"], random, (b"", 20))


def cut_the_front_database(machines, random):
    return _cut(machines.relays["front"], random, (b"", 20), (b"INSERT", 1), (b"COMMIT", 1))


# Each fault, and how many of every forty it makes up.
SHARES = {
    kill_a_web_process: 3,
    kill_a_process_of_serve: 4,
    kill_a_worker_process: 3,
    kill_a_running_job: 4,
    kill_a_role: 2,
    kill_a_whole_service: 1,
    restart_redis: 1,
    restart_postgres: 1,
    fill_the_storage: 2,
    deliver_tasks_twice: 4,
    cut_the_database: 5,
    cut_the_broker: 2,
    cut_s3: 4,
    cut_the_source: 2,
    cut_the_front_database: 2,
}


def schedule(count, random):
    deck = [fault for fault, share in SHARES.items() for _ in range(share)]
    rounds = (random.sample(deck, len(deck)) for _ in range(-(-count // len(deck))))
    return [fault for each in rounds for fault in each][:count]
