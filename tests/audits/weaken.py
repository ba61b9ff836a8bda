"""`make weaken`: makes each call for noise 10% short in turn, and names an audit that then fails.

No file is edited. Each module's `noise` gives way to a stand-in, which changes the arguments while the chosen
call is running. A first pass learns which audits reach which calls, so that only those run again.
"""

import importlib
import math
import sys
from collections import defaultdict
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from release.privacy import noise
from tests.audits import calls
from tests.audits.bounds import TooLittleNoise

LEFT = Fraction(9, 10)


def _scale(real, *given, **named):
    return float(LEFT) * real(*given, **named)


def _epsilon(real, *given, epsilon, **named):
    return real(*given, epsilon=epsilon / LEFT, **named)


def _coins(real, heads, *size):
    """Heads tells the truth."""
    return real(1 - (1 - heads) * (LEFT if isinstance(heads, Fraction) else float(LEFT)), *size)


def _choice(real, scores, *, charge, concentrated, **named):
    return real(scores, charge=charge / LEFT ** (1 + concentrated), concentrated=concentrated, **named)


def _shuffle(real, size):
    moved = math.floor(size * LEFT)
    return np.concatenate([real(moved), np.arange(moved, size)]).astype(np.int64)


# How each function of `noise` is made short.
SHORT = {
    "laplace": _epsilon,
    "gaussian": lambda real, values, *, rho, **named: real(values, rho=rho / LEFT**2, **named),
    "choose": _choice,
    "randomized_response": _epsilon,
    "laplace_scale": _scale,
    "gaussian_scale": _scale,
    "choice_scale": _scale,
    "truth_probability": lambda real, choices, epsilon: real(choices, epsilon / LEFT),
    "concentrated_budget": lambda real, *cost: real(*cost) / LEFT**2,
    "coins": _coins,
    "chances": _coins,
    "uniform": lambda real, bound, size: real(max(math.floor(bound * LEFT), 1), size),
    "permutation": _shuffle,
}
# OpenDP's samplers. Made short, they still claim the loss of the full scale.
SAMPLERS = ("_laplace", "_gaussian", "_softmax", "_permute_and_flip")


class _Sampler:
    def __init__(self, weakener, name, build, scale):
        self.map = build(scale).map
        self.draw = lambda values: build(scale * float(LEFT) if weakener.meets([name]) else scale)(values)

    def __call__(self, values):
        return self.draw(values)


class _StandIn:
    def __init__(self, weakener):
        self._weakener = weakener

    def __getattr__(self, name):
        """Looks in `noise` afresh, since an audit puts its own functions there."""
        real = getattr(noise, name)
        if name in calls.ARITHMETIC:
            return real
        return partial(self._weakener.draw, name, real, calls.current)


class Weakener:
    """A pytest plugin. A target is a call in the source, or the name of a function of `noise`."""

    def __init__(self):
        self.calls = [call for call in calls.find(calls.sources()) if not call.excuses]
        self.weakened, self.met, self.outcomes = None, set(), []
        self.survivors = None

    def meets(self, targets):
        self.met.update(targets)
        return self.weakened in targets

    def draw(self, name, real, running, /, *given, **named):
        return SHORT[name](real, *given, **named) if self.meets(running()) else real(*given, **named)

    def _install(self):
        for name in SHORT:
            setattr(noise, name, partial(self.draw, name, getattr(noise, name), lambda name=name: [name]))
        for name in SAMPLERS:
            setattr(noise, name, partial(_Sampler, self, name, getattr(noise, name)))
        for module in map(importlib.import_module, {call.module for call in self.calls}):
            if hasattr(module, "noise"):
                module.noise = _StandIn(self)

    def pytest_collectreport(self, report):
        if report.failed:
            print(report.longreprtext)
            pytest.exit("An audit cannot be imported.")

    def pytest_runtest_makereport(self, call):
        self.outcomes.append(call)

    def _run(self, audit):
        """What it raised, if anything, and how long it took."""
        self.met, self.outcomes = set(), []
        audit.ihook.pytest_runtest_protocol(item=audit, nextitem=None)
        raised = next((each.excinfo.value for each in self.outcomes if each.excinfo), None)
        return raised, sum(each.duration for each in self.outcomes)

    def pytest_runtestloop(self, session):
        self._install()
        reaching, seconds = defaultdict(list), {}
        for audit in session.items:
            raised, seconds[audit] = self._run(audit)
            if raised:
                print(f"{audit.nodeid} fails with nothing weakened: {raised!r}")
                return True
            for target in self.met:
                reaching[target].append(audit)
        targets = [*SHORT, *SAMPLERS, *self.calls]
        self.survivors = [each for each in targets if not self._catch(each, reaching[each], seconds)]
        print(f"{len(targets) - len(self.survivors)} of {len(targets)} caught")
        return True

    def _catch(self, target, audits, seconds):
        self.weakened = target
        title = f"noise.{target}" if isinstance(target, str) else str(target)
        for audit in sorted(audits, key=seconds.get):
            if isinstance(raised := self._run(audit)[0], TooLittleNoise):
                print(f"caught    {title}\n          by {audit.nodeid}: {raised}", flush=True)
                return True
        print(f"SURVIVED  {title}\n          {len(audits)} audits reach it", flush=True)
        return False


def main(audits):
    weakener, folder = Weakener(), calls.ROOT / "tests/audits"
    bare = ["--noconftest", *(f"-pno:{name}" for name in ("django", "terminal", "cacheprovider"))]
    # The test of this command would only start it again.
    quiet = ["--capture=no", "-Wignore::pytest.PytestConfigWarning", f"--ignore={folder / 'test_calls.py'}"]
    pytest.main([*bare, *quiet, *(audits or [str(folder)])], plugins=[weakener])
    return weakener.survivors != []


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
