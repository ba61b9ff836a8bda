"""Hashes that the browser can compute alike: no product here passes 2^53. They hide nothing."""

import hashlib
import math
from fractions import Fraction
from typing import Any

import numpy as np

from release.privacy.domain import Ints

PRIME = 2**31 - 1
MAX_BUCKETS = 2**16


def polynomial(seeds: Any, values: Any, buckets: int) -> Ints:
    """For a random seed of three numbers, any three values below 2^21 land independently."""
    inner = (seeds[..., 0] * values + seeds[..., 1]) % PRIME
    return (inner * values + seeds[..., 2]) % PRIME % buckets


def fixed_numbers(*shape: int) -> Ints:
    """Below `PRIME`, and the same everywhere and always: stored tallies rest on them."""
    stream = hashlib.shake_128(b"shuzha local 1").digest(4 * math.prod(shape))
    return np.frombuffer(stream, dtype="<u4").astype(np.int64).reshape(shape) % PRIME


def best_buckets(epsilon: Fraction) -> int:
    """Near e^ε + 1, where hashing and then randomizing has least variance."""
    return min(round(math.exp(min(float(epsilon), 20))) + 1, MAX_BUCKETS)
