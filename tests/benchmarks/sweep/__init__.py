"""Every feature through each interface, at a usual size and ten times it.

`python -m tests.benchmarks.sweep [NAME...]` runs the cases whose names hold any NAME, such as `trial-pca`,
`/columns` or `sql/categories`.
"""

import subprocess
import sys


def everything(report):
    report.heading("Every feature at a usual size and ten times it, in processor seconds, one run each")
    # It needs Django with the tests' settings, and so a process of its own.
    if subprocess.run([sys.executable, "-m", __name__]).returncode:
        report.missed.append("the sweep")
