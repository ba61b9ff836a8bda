import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from release.tables.limits import MIB
from tests.release.tables import hostile

pytestmark = pytest.mark.slow


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_oversized_nested_and_overpacked_files_are_refused_under_a_memory_cap():
    done = subprocess.run(
        [sys.executable, "-m", hostile.__name__],
        # Each thread's stack counts towards the cap.
        env=os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    outcomes = {name: (words, found["outcomes"][name]) for name, (*_, words) in hostile.CASES.items()}
    assert {name: said for name, (words, said) in outcomes.items() if words not in said} == {}
    assert found["peak"] < 700 * MIB
