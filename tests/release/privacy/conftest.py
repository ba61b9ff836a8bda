"""Tests of accuracy get noise of the real scale from a seeded generator, so that they never fail by chance.

The real samplers are tested in `test_noise.py` and the audits. NOISE_SEED=2 gives other draws.
"""

import math
import os
from types import SimpleNamespace

import numpy as np
import pytest

from release.privacy import noise

SEEDED = ["synthetic", "linked", "regression"]
SEEDED += ["test_comparison", "test_evidence", "test_faults", "test_lda", "test_pca", "test_pca_tails"]
SEEDED += ["test_totals"]


@pytest.fixture(autouse=True)
def seeded_noise(request, monkeypatch):
    if not {request.path.stem, request.path.parent.name} & {*SEEDED}:
        return
    generator = np.random.default_rng
    random = generator(int(os.environ.get("NOISE_SEED", "1")))

    def laplace(values, *, sensitivity, epsilon):
        exact, scale = noise._signed(values), noise.laplace_scale(sensitivity, epsilon)
        chance = -math.expm1(-1 / scale) if scale else 1
        return exact + random.geometric(chance, exact.shape) - random.geometric(chance, exact.shape)

    def gaussian(values, *, sensitivity, rho):
        exact, scale = noise._signed(values), noise.gaussian_scale(sensitivity, rho)
        return exact + np.rint(random.normal(0, scale, exact.shape)).astype(np.int64)

    def choose(scores, *, sensitivity, charge, concentrated):
        scale = noise.choice_scale(sensitivity, charge, concentrated=concentrated)
        luck = (random.gumbel if concentrated else random.exponential)(size=len(scores))
        return int(np.argmax(noise._signed(scores) + scale * luck))

    for stand_in in (laplace, gaussian, choose):
        monkeypatch.setattr(noise, stand_in.__name__, stand_in)
    monkeypatch.setattr(noise, "os", SimpleNamespace(urandom=random.bytes, cpu_count=os.cpu_count))
    monkeypatch.setattr(
        np.random, "default_rng", lambda seed=None: generator(random if seed is None else seed)
    )
