"""What a command costs before it is of use, in processor seconds over all its processes."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.report import RUNS
from tests.processes.installation import ROOT, installation
from tests.processes.watching import descendants


def _seconds(*arguments):
    process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=ROOT, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, arguments
    return used.ru_utime + used.ru_stime


def _spent_so_far(pid):
    """With the children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def commands(report):
    report.heading("Starting, in processor time")
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.csv")
        rows.write_text("市州,人数\n贵阳市,3\n遵义市,4\n", encoding="utf-8")
        each = (("-c", "import django.db.models"), ("manage.py", "--help"), ("manage.py", "preview", rows))
        rounds = [[_seconds(*command) for command in each] for _ in range(RUNS)]
        django, listing, preview = map(median, zip(*rounds, strict=True))
        report.figure("Importing django.db.models", django, unit=" s")
        report.figure("shuzha --help, against that", listing / django, unit=" times", at_most=3)
        report.figure("shuzha preview of two rows, against that", preview / django, unit=" times", at_most=5)
        with installation(Path(folder)) as site:
            del site.env["SHUZHA_HOME"], site.env["OPENBLAS_NUM_THREADS"]
            with site.serving("demo", "--home", site.home):
                spent = sum(map(_spent_so_far, [site.server.pid, *descendants(site.server.pid)]))
        report.figure("shuzha demo, until ready", spent, unit=" s", at_most=20)
