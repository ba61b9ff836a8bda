"""`-p room_coverage` reports the share of each room's lines that ran, and lists the others in coverage.txt.

SlipCover puts probes in our own code only. On Python 3.11, coverage.py's tracer would slow Django too.
Processes that a test starts are not measured.
"""

import importlib.util
import json
import os
import tomllib
from collections import Counter
from itertools import zip_longest
from pathlib import Path

import pytest

LAYERS = tomllib.loads(Path("pyproject.toml").read_text())["tool"]["importlinter"]
WINGS = {name for contract in LAYERS["contracts"] for name in contract.get("containers", [])}
SOURCES = {"source": LAYERS["root_packages"], "omit": ["*/migrations/*"]}
LISTING = Path("coverage.txt")
COLUMNS = 3
# Taking a probe out walks every loaded function, which costs more than the probe ever does.
NEVER = 2**31 - 1

# It has no release for the newest Python.
slipcover = importlib.util.find_spec("slipcover") and importlib.import_module("slipcover")
measured = []

# On import, since pytest-django loads the apps before any other hook would be called.
if slipcover and "PYTEST_XDIST_WORKER" in os.environ:
    probes = slipcover.Slipcover(d_miss_threshold=NEVER, **SOURCES)
    slipcover.ImportManager(probes, slipcover.FileMatcher(*SOURCES.values())).__enter__()

    def pytest_sessionfinish(session):
        session.config.workeroutput["coverage"] = json.dumps(probes.get_coverage())


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    if coverage := getattr(node, "workeroutput", {}).get("coverage"):
        measured.append(json.loads(coverage))


def room_of(path):
    """The first folder below the wings. A loose file counts for the wing that it lies in."""
    room, *folders = Path(path).parent.parts
    for folder in folders:
        if room in WINGS:
            room += f".{folder}"
    return room


def pytest_terminal_summary(terminalreporter):
    if not measured:
        terminalreporter.line("No coverage: it needs SlipCover and pytest-xdist's workers.")
        return
    coverage, *others = measured
    for other in others:
        slipcover.merge_coverage(coverage, other)
    with LISTING.open("w") as listing:
        slipcover.print_coverage(coverage, outfile=listing, skip_covered=True, missing_width=60)
    ran, lines = Counter(), Counter()
    for path, file in coverage["files"].items():
        ran[room_of(path)] += len(file["executed_lines"])
        lines[room_of(path)] += len(file["executed_lines"]) + len(file["missing_lines"])
    cells = [f"{ran[room] / count:4.0%} {room:34}" for room, count in sorted(lines.items()) if count]
    height = -(-len(cells) // COLUMNS)
    terminalreporter.section("coverage")
    for row in zip_longest(*(cells[at : at + height] for at in range(0, len(cells), height)), fillvalue=""):
        terminalreporter.line("".join(row).rstrip())
    terminalreporter.line(
        f"{ran.total() / lines.total():.1%} of {lines.total():,} lines ran. {LISTING} has the rest."
    )
