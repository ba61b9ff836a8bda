"""`make weaken` misses no call, and tells of one that no audit catches."""

import inspect
import subprocess
import sys

import pytest

from release.privacy import noise
from tests.audits import calls, weaken

NEW = """
def _count(rows, mechanism):
    return mechanism.add_noise([len(rows)])

def draw(rows, plan, accountant):
    return _count(rows, accountant.at(plan.price)), len(rows)
"""


def find(source):
    accountant = next(each for each in calls.sources() if each[0] == calls.ACCOUNTANT)
    found = calls.find([accountant, ("release.privacy.new", None, source)])
    return [call.text for call in found if call.module != calls.ACCOUNTANT]


def test_a_new_call_is_found_with_those_that_lead_to_it():
    assert find(NEW) == ["mechanism.add_noise([len(rows)])", "_count(rows, accountant.at(plan.price))"]


@pytest.mark.parametrize(
    "name", ["laplace", "gaussian", "choose", "randomized_response", "coins", "_laplace"]
)
def test_no_method_may_draw_around_the_accountant(name):
    with pytest.raises(ValueError, match="through the accountant"):
        find(f"from release.privacy import noise\nnoise.{name}()")


@pytest.mark.parametrize(
    "source",
    [
        "from release.privacy.noise import laplace",
        "from release.privacy import noise as chance",
        "import release.privacy.noise",
        "from . import noise",
        "from release.privacy import noise\ndraw = noise.laplace",
    ],
)
def test_a_call_cannot_hide_under_another_name(source):
    with pytest.raises(ValueError, match="must"):
        find(source)


def test_the_source_keeps_those_rules_and_every_excuse_is_for_a_call_that_exists():
    assert {key for call in calls.find(calls.sources()) for key in call.excuses} == set(calls.UNPROTECTIVE)


def test_every_function_of_noise_can_be_weakened_or_is_arithmetic():
    own = {name for name, each in inspect.getmembers(noise, callable) if inspect.getmodule(each) is noise}
    assert {name for name in own if not name.startswith("_")} <= {*weaken.SHORT, *calls.ARITHMETIC}


@pytest.mark.slow
def test_with_one_audit_the_command_catches_its_calls_and_fails_for_the_rest():
    command = [sys.executable, "-m", "tests.audits.weaken", "tests/audits/test_counts.py::test_noisy_tables"]
    done = subprocess.run(command, cwd=calls.ROOT, capture_output=True, check=False, text=True)
    assert done.returncode == 1
    for line in ("caught    noise.laplace_scale", "caught    sql.measuring:", "SURVIVED  learning.convex:"):
        assert line in done.stdout
