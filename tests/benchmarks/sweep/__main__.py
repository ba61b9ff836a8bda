"""Runs the chosen cases in this process, on SQLite, so that the database's work is counted too."""

import gc
import logging
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import django


def install():
    """A department with its staff, in a throwaway home."""
    os.environ.pop("DATABASE_URL", None)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    # Threads that spin while they wait would be counted as work.
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    django.setup()
    from django.conf import settings

    from gateway import deadlines
    from gateway.setup.actions import prepare
    from tests.world import World

    settings.ALLOWED_HOSTS = ["testserver"]
    deadlines.time = SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: None)
    logging.disable(logging.WARNING)
    prepare(demo=False)
    world = World()
    world.approvers = world.approver, world.staff("other", "approver")
    world.visitors = {
        name: (world.api(getattr(world, name)), world.portal(getattr(world, name)))
        for name in ("steward", "approver", "auditor")
    }
    return world


def copy_home(source, target):
    from django.db import connection

    connection.close()
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)


def main(names):
    world = install()
    from django.conf import settings

    from tests.benchmarks.sweep import commands, datasets, office  # noqa: F401 (They add their cases.)
    from tests.benchmarks.sweep.cases import CASES
    from tests.benchmarks.sweep.meter import Meter, compare

    chosen = list(dict.fromkeys(case for name in names or [""] for case in CASES if name in case.name))
    if not chosen:
        sys.exit(f"No such case. There are: {', '.join(case.name for case in CASES)}")
    gaps, warm = [], set()
    with tempfile.TemporaryDirectory() as folder:
        copy_home(settings.HOME, clean := Path(folder, "home"))

        def run(case, size):
            copy_home(clean, settings.HOME)
            gc.collect()
            with tempfile.TemporaryDirectory() as files:
                return Meter(world, Path(files)).run(case.story, size)

        for case in chosen:
            # Or imports and templates would be paid for at the usual size, and hide the growth.
            if case.story not in warm:
                run(case, case.tiny)
                warm.add(case.story)
                gc.freeze()
            print(f"\n  {case.name}: {case.count:,} and {10 * case.count:,}", flush=True)
            found = compare(run(case, case.size(1)), run(case, case.size(10)), case.slow_seconds)
            gaps += [f"{case.name}: {step}" for step in found]
    print(f"\n  {len(chosen)} cases in {time.process_time():.0f} processor seconds")
    if gaps:
        sys.exit("\n    ".join(["  Gaps:", *gaps]))


main(sys.argv[1:])
