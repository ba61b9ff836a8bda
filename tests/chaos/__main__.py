"""`python -m tests.chaos` runs the gateway under load and faults, and fails if a promise broke."""

import argparse
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import django

from tests.chaos.machines import Machines

# To set up, and for the calm and the verdict.
SPARE_MINUTES = 15


def enter_own_mounts():
    """The storage is a small disk that can really fill. Mounted here, it goes when the run ends."""
    rights = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    command = ["unshare", "--mount", *rights, sys.executable, "-m", "tests.chaos", "--mounts", *sys.argv[1:]]
    os.execvp(command[0], command)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="orders the faults")
    parser.add_argument("--minutes", type=float, default=60, help="after which no further fault is made")
    parser.add_argument("--s3", choices=["files", "journal"], default="files", help="the other is on a disk")
    parser.add_argument("--mounts", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.mounts:
        enter_own_mounts()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("Stopped, since it took too long."))
    signal.alarm(round(60 * (options.minutes + SPARE_MINUTES)))

    folder = Path(tempfile.mkdtemp(prefix="shuzha-chaos-"))
    print(f"Seed {options.seed}. The logs are in {folder}, which stays if the run fails.", flush=True)
    with Machines(folder, options.s3) as machines:
        os.environ |= machines.settings | {"LC_ALL": "C.UTF-8"}
        printed = subprocess.check_output([sys.executable, "-m", "gateway", "init"], text=True)
        django.setup()
        from tests.chaos.run import run

        if not run(machines, printed, options.faults, options.seed, 60 * options.minutes):
            sys.exit(1)
    shutil.rmtree(folder)


main()
