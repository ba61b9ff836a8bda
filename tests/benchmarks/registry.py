"""Importing 1,000,000 credentials, and looking them up among 1,000,000 and 10,000,000.

SHUZHA_BENCH_CREDENTIALS=100000,1000000 chooses other sizes, and SHUZHA_BENCH_SECONDS the length of a run.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.processes.installation import installation


def _office(report, heading, module):
    report.heading(heading)
    if not os.environ.get("DATABASE_URL", "").startswith("postgres") or not shutil.which("wrk"):
        report.line("skipped: install wrk, and set DATABASE_URL to a PostgreSQL server")
        return
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder)) as shuzha:
        # It needs Django with the installation's settings, and so a process of its own.
        command = [sys.executable, "-m", f"tests.benchmarks.{module}", folder]
        subprocess.run(command, env=shuzha.env | {"SHUZHA_ACCESS_TOKEN_MINUTES": "60"}, check=True)
        report.missed += json.loads(Path(folder, "missed.json").read_text())


def credentials(report):
    _office(report, "A registry, over HTTP on PostgreSQL", "registry_office")


def lookups(report):
    _office(report, "Single lookups, batches and a bulk job, over HTTP on PostgreSQL", "registry_lookups")
