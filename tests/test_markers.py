"""No race is left out of the pass on PostgreSQL, and that pass cannot skip."""

import subprocess
import sys

import pytest

from tests.processes.installation import ROOT

SAMPLES = """
import threading
import pytest
from types import SimpleNamespace

connection = SimpleNamespace(vendor="sqlite")

def at_once(): pass
def helper(): return lambda: threading.Thread
def serve(server=None): return server and threading.Thread(target=server.serve_forever)

@pytest.fixture
def racing(): at_once()

def test_unmarked_race(): at_once()
def test_unmarked_race_in_a_helper(): helper()
def test_unmarked_race_in_a_fixture(racing): pass

@pytest.mark.skipif(connection.vendor != "postgresql", reason="")
def test_unmarked_skip(): pass
def test_unmarked_skip_inside(): pytest.skip(connection.vendor)

@pytest.mark.race
def test_marked_race(racing): helper()
def test_mock_server(): serve()

@pytest.mark.postgresql
def test_marked_skip(): pytest.skip("needs a program")
"""


@pytest.mark.slow
@pytest.mark.parametrize(("options", "skipping"), [([], "SKIPPED"), (["--no-skips"], "FAILED")])
def test_a_missing_marker_fails_and_so_may_a_skip(tmp_path, options, skipping):
    (samples := tmp_path / "test_samples.py").write_text(SAMPLES)
    bare = ["--disable-plugin-autoload", "-pno:cacheprovider", f"--config-file={ROOT}/pyproject.toml"]
    command = [sys.executable, "-m", "pytest", *bare, *options, "--verbose", "--tb=no", "-rN", samples]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    outcomes = dict(
        line.split("::test_")[1].split()[:2] for line in printed.splitlines() if "::test_" in line
    )
    assert outcomes == {
        "unmarked_race": "ERROR",
        "unmarked_race_in_a_helper": "ERROR",
        "unmarked_race_in_a_fixture": "ERROR",
        "unmarked_skip": "ERROR",
        "unmarked_skip_inside": "ERROR",
        "marked_race": "PASSED",
        "mock_server": "PASSED",
        "marked_skip": skipping,
    }
