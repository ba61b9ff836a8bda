"""Services of the run's own, each started again when it dies, as systemd would."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import requests

from tests.chaos.network import Relay
from tests.deployment.files import succeed
from tests.deployment.servers import free_ports, s3_server
from tests.processes.installation import ROOT, eventually

DISK_MIB = 128


def postgres_programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not (found and shutil.which("redis-server") and shutil.which("weed")):
        sys.exit("This needs PostgreSQL's server programs, redis-server and SeaweedFS's weed.")
    return Path(found).resolve().parent


class Service:
    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(part) for part in command], log, options
        self.lock = threading.RLock()
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options,
            )

    def _family(self):
        """The parent of each living process in its session, which holds all that it started and no other."""
        parents = {}
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, parent, _, session = stat.read_text().rpartition(")")[2].split()[:4]
                if state != "Z" and int(session) == self.process.pid:
                    parents[int(stat.parent.name)] = int(parent)
        return parents

    def generation(self, depth):
        """Under `serve`, 1 is each role's main process, 2 those that answer or take jobs, and 3 long jobs."""
        parents, found = self._family(), [self.process.pid]
        for _ in range(depth):
            found = [pid for pid, parent in parents.items() if parent in found]
        return found

    def kill(self):
        """With all that it started, as when the machine dies."""
        with self.lock:
            while family := self._family():
                for pid in family:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                time.sleep(0.02)

    def keep_alive(self):
        with self.lock:
            if self.process.poll() is not None:
                self.kill()
                self.start()


def _through(relay, url):
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.replace(f":{parts.port}", f":{relay.port}")).geturl()


class Machines:
    """`settings` reach the servers directly. The gateway's two machines reach them through `relays`."""

    def __init__(self, folder, on_s3):
        self.folder, self.on_s3, self.services, self.relays = folder, on_s3, {}, {}
        self.programs = postgres_programs()
        self.database_port, self.redis_port, *self.web_ports = free_ports(4)
        self.urls = [f"http://127.0.0.1:{port}" for port in self.web_ports]
        self.disks = [folder / name for name in ("files", "journal") if name != on_s3]
        self.settings = {
            "DJANGO_SETTINGS_MODULE": "gateway.settings",
            "DATABASE_URL": f"postgres://shuzha@127.0.0.1:{self.database_port}/postgres",
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{self.redis_port}/0",
            "SHUZHA_HOME": str(folder / "home"),
            "SHUZHA_JOB_LEASE_SECONDS": "3",
            "SHUZHA_JOB_NICENESS": "0",
            "SHUZHA_ACCESS_TOKEN_MINUTES": "1440",
            "OPENBLAS_NUM_THREADS": "1",
            "POLARS_MAX_THREADS": "1",
            f"SHUZHA_{on_s3.upper()}": f"s3://shuzha/{on_s3}",
        } | {f"SHUZHA_{disk.name.upper()}": str(disk) for disk in self.disks}
        self._stopping = threading.Event()

    def _add(self, name, command, **options):
        self.services[name] = Service(command, self.folder / f"{name}.log", **options)

    def _supervise(self):
        while not self._stopping.wait(0.3):
            for service in list(self.services.values()):
                service.keep_alive()

    def _start_postgres(self):
        programs, data = self.programs, self.folder / "postgres"
        data.mkdir(mode=0o700)
        options = {"cwd": data}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = pwd.getpwnam("nobody").pw_uid
            self.folder.chmod(0o711)
            shutil.chown(data, options["user"])
        initdb = [programs / "initdb", "-D", data, "-U", "shuzha", "-A", "trust", "-E", "UTF8", "--no-locale"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **options)
        listening = ["-h", "127.0.0.1", "-p", self.database_port, "-k", "", "-N", 200]
        # No power is cut, so it need not wait for the disk, and is back from a crash far sooner.
        self._add("postgres", [programs / "postgres", "-F", "-D", data, *listening], **options)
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
        with ExitStack() as stack:
            for disk in self.disks:
                disk.mkdir()
                succeed("mount", "-t", "tmpfs", "-o", f"size={DISK_MIB}m,mode=700", "none", disk)
                stack.callback(succeed, "umount", "--lazy", disk)
            (self.folder / "s3").mkdir()
            self.settings |= stack.enter_context(s3_server(self.folder / "s3"))
            ports = dict.fromkeys(["database-1", "database-2", "source", "front"], self.database_port)
            ports |= {"broker": self.redis_port, "s3": urlsplit(self.settings["SHUZHA_S3_ENDPOINT"]).port}
            self.relays = {name: stack.enter_context(Relay(port)) for name, port in ports.items()}
            supervisor = threading.Thread(target=self._supervise)
            supervisor.start()
            stack.callback(self._stop, supervisor)
            self._start_postgres()
            redis = ["redis-server", "--bind", "127.0.0.1", "--port", self.redis_port, "--save", ""]
            self._add("redis", redis, cwd=self.folder)
            self._stack = stack.pop_all()
        return self

    def start_gateway(self):
        """One machine runs the whole of `serve`, and the other single roles. Each can be cut off alone."""
        for name, database, arguments in (
            ("serve", "database-1", ["--port", self.web_ports[0]]),
            ("web", "database-2", ["--only", "web", "--port", self.web_ports[1]]),
            ("long-worker", "database-2", ["--only", "long-worker"]),
            ("worker", "database-2", ["--only", "worker"]),
        ):
            ways = {"DATABASE_URL": database, "CELERY_BROKER_URL": "broker", "SHUZHA_S3_ENDPOINT": "s3"}
            relayed = {key: _through(self.relays[way], self.settings[key]) for key, way in ways.items()}
            command = [sys.executable, "-m", "gateway", "serve", *arguments]
            self._add(name, command, cwd=ROOT, env=os.environ | self.settings | relayed)
        eventually(self.all_answer)

    def _stop(self, supervisor):
        self._stopping.set()
        supervisor.join()
        for name, service in self.services.items():
            if name == "postgres":
                service.process.send_signal(signal.SIGQUIT)  # Unlike a kill, it frees the shared memory.
            else:
                service.kill()
        for service in self.services.values():
            service.process.wait()

    def __exit__(self, *_):
        self._stack.close()
