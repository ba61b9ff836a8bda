"""Services of the run's own, each started again when it dies, as systemd would."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psycopg
import requests

from tests.processes.installation import ROOT, eventually
from tests.processes.watching import descendants, free_port

DISK_MIB = 128


def postgres_programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not (found and shutil.which("redis-server")):
        sys.exit("This needs PostgreSQL's server programs and redis-server.")
    return Path(found).resolve().parent


class Service:
    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(part) for part in command], log, options
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
                **self.options,
            )

    @property
    def children(self):
        return descendants(self.process.pid)

    def kill(self):
        """With all that it started, as when the machine dies."""
        for pid in (self.process.pid, *self.children):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


class Machines:
    def __init__(self, folder):
        self.folder, self.services = folder, {}
        self.database_port, self.redis_port, *self.web_ports = (free_port() for _ in range(4))
        self.urls = [f"http://127.0.0.1:{port}" for port in self.web_ports]
        self.disks = [folder / name for name in ("files", "journal", "checkpoints")]
        self.settings = {
            "DJANGO_SETTINGS_MODULE": "gateway.settings",
            "DATABASE_URL": f"postgres://shuzha@127.0.0.1:{self.database_port}/postgres",
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{self.redis_port}/0",
            "SHUZHA_HOME": str(folder / "home"),
            "SHUZHA_JOB_LEASE_SECONDS": "3",
            "SHUZHA_ACCESS_TOKEN_MINUTES": "240",
            "OPENBLAS_NUM_THREADS": "1",
        } | {f"SHUZHA_{disk.name.upper()}": str(disk) for disk in self.disks}
        self._stopping = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise)

    def _add(self, name, command, **options):
        self.services[name] = Service(command, self.folder / f"{name}.log", **options)

    def _supervise(self):
        while not self._stopping.wait(0.3):
            for service in list(self.services.values()):
                if service.process.poll() is not None:
                    service.start()

    def _start_postgres(self):
        programs, data = postgres_programs(), self.folder / "postgres"
        data.mkdir(mode=0o700)
        options = {"cwd": data}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = pwd.getpwnam("nobody").pw_uid
            self.folder.chmod(0o711)
            shutil.chown(data, options["user"])
        initdb = [programs / "initdb", "-D", data, "-U", "shuzha", "-A", "trust", "-E", "UTF8", "--no-locale"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **options)
        listening = ["-h", "127.0.0.1", "-p", self.database_port, "-k", ""]
        self._add("postgres", [programs / "postgres", "-D", data, *listening], **options)
        eventually(self.database_answers)

    def database_answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.settings["DATABASE_URL"]):
            return True
        return False

    def all_answer(self):
        with suppress(requests.RequestException):
            return all(requests.get(f"{url}/healthz", timeout=5).ok for url in self.urls)
        return False

    def __enter__(self):
        for disk in self.disks:
            disk.mkdir()
            subprocess.run(
                ["mount", "-t", "tmpfs", "-o", f"size={DISK_MIB}m,mode=700", "none", disk], check=True
            )
        self._supervisor.start()
        try:
            self._start_postgres()
            redis = ["redis-server", "--bind", "127.0.0.1", "--port", self.redis_port, "--save", ""]
            self._add("redis", redis, cwd=self.folder)
        except BaseException:
            self.__exit__()
            raise
        return self

    def start_gateway(self):
        serve = [sys.executable, "-m", "gateway", "serve", "--only"]
        roles = {f"web-{n}": ["web", "--port", port] for n, port in enumerate(self.web_ports, 1)}
        roles |= {"long-worker-1": ["long-worker"], "long-worker-2": ["long-worker"]}
        for name, role in (roles | {"worker": ["worker"], "scheduler": ["scheduler"]}).items():
            self._add(name, [*serve, *role], cwd=ROOT, env=os.environ | self.settings)
        eventually(self.all_answer)

    def __exit__(self, *_):
        self._stopping.set()
        self._supervisor.join()
        for name, service in self.services.items():
            if name == "postgres":
                service.process.send_signal(signal.SIGQUIT)  # Unlike a kill, it frees the shared memory.
            else:
                service.kill()
        for service in self.services.values():
            service.process.wait()
        for disk in self.disks:
            subprocess.run(["umount", "--lazy", disk], check=True)
