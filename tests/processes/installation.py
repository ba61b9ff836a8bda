"""A real installation in a folder of its own, driven by the `shuzha` command as an operator would."""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import redis

from gateway.crypto.keyring import KeyRing

ROOT = Path(__file__).resolve().parents[2]
# Only ever reached by a failing test, so it is generous enough for a busy machine.
PATIENCE_SECONDS = 600


def eventually(look):
    """The first true value that `look` returns."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found


class Installation:
    def __init__(self, folder):
        self.home = folder / "home"
        # The output of the latest `serving`, whose process is `server`.
        self.log = folder / "server.log"
        self.server = None
        self.program, self.cwd = [sys.executable, "-m", "gateway"], ROOT
        self.env = {name: value for name, value in os.environ.items() if name != "LC_ALL"} | {
            "SHUZHA_HOME": str(self.home),
            "DJANGO_SETTINGS_MODULE": "gateway.settings",
            "LANG": "C.UTF-8",
            "OPENBLAS_NUM_THREADS": "1",
            "SHUZHA_JOB_NICENESS": "0",  # Or other tests would starve its jobs.
        }

    def use(self, program):
        """Runs an installed `shuzha` from now on, out of the checkout's reach."""
        self.program, self.cwd = [program], self.home.parent
        self.env.pop("PYTHONPATH", None)

    def _command(self, *args):
        return [*self.program, *map(str, args)]

    def run(self, *args):
        options = {"capture_output": True, "text": True, "timeout": PATIENCE_SECONDS}
        return subprocess.run(self._command(*args), env=self.env, cwd=self.cwd, **options)

    def _announced_url(self):
        output = self.log.read_text()
        assert self.server.poll() is None, output
        found = re.search(r"running at (http://\S+)\n", output)
        return found and found[1]

    @contextmanager
    def serving(self, *args):
        """Runs `serve` (the default) or `demo` on a free port, and yields its URL once it is ready."""
        with self.log.open("w") as log:
            command = self._command(*(args or ["serve"]), "--port", 0)
            self.server = subprocess.Popen(command, env=self.env, cwd=self.cwd, stdout=log, stderr=log)
        try:
            yield eventually(self._announced_url)
        finally:
            self.server.terminate()
            self.server.wait(PATIENCE_SECONDS)


@contextmanager
def _own_database(url):
    name = f"test_shuzha_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(url)._replace(path=f"/{name}").geturl()
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _drop_queue(url, key_file):
    if key_file.exists():
        queue = f"shuzha-{KeyRing.load(key_file).id}"
        with redis.Redis.from_url(url) as broker:
            for name in (queue, *(f"{queue}-{lane}" for lane in ("long", "imports", "files"))):
                broker.delete(name, f"_kombu.binding.{name}")


@contextmanager
def installation(tmp_path):
    """On the suite's kind of database and its broker. Nothing is set up yet: run `init` or `demo`."""
    made = Installation(tmp_path)
    with ExitStack() as stack:
        database, broker = made.env.pop("DATABASE_URL", ""), made.env.get("CELERY_BROKER_URL", "")
        if database.startswith("postgres"):
            made.env["DATABASE_URL"] = stack.enter_context(_own_database(database))
        if broker.startswith("redis"):
            stack.callback(_drop_queue, broker, made.home / "keys.json")
        yield made
