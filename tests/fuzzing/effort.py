"""How hard to look. `FUZZ=20` tries twenty times as much, and `FUZZ_SEED` tries other things."""

import os
from random import Random

from hypothesis import HealthCheck, Phase, given, seed, settings

EFFORT = int(os.environ.get("FUZZ", "1"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
# Part of an address, to try those alone.
ONLY = os.environ.get("FUZZ_ONLY", "")


def some(items, count, name):
    """Chosen by `name`, so that a new address does not change what the others are sent."""
    return Random(f"{SEED} {name}").sample(items, min(len(items), count * EFFORT))


def fuzzed(count, *strategies, phases=(Phase.generate, Phase.shrink)):
    """`given`, seeded, for `count` examples at the least effort."""
    quick = settings(
        max_examples=count * EFFORT,
        phases=phases,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: seed(SEED)(quick(given(*strategies)(test)))


def drawn(strategy, count):
    found = []

    @fuzzed(count, strategy, phases=[Phase.generate])
    def keep(value):
        found.append(value)

    keep()
    return found
