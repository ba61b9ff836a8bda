"""Draws one column so that chance errors cancel within the groups that earlier columns form.

Independent draws would miss the model's own tables by as much as a fresh sample does. Here each batch of
rows leans toward the values that its groups have so far been short of.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from release.privacy.domain import Ints
from release.privacy.synthetic.mixture import Singles

_MOST_BATCHES = 100
_BATCH_ROWS = 50
# How hard a batch leans. Much more, and it overshoots.
_PULL = 0.45
# Added to expected counts, so that one row in a tiny group is no great surprise.
_CUSHION = 3.0


def balanced(odds: Singles, earlier: Sequence[Ints], most_tables: int, random: np.random.Generator) -> Ints:
    """For each row, a position drawn by its `odds`, which add up to 1."""
    size = len(odds)
    membership, tables = _membership([np.zeros(size, dtype=np.int64), *earlier], most_tables)
    batches = min(size // _BATCH_ROWS + 1, _MOST_BATCHES)
    pull = (_PULL * batches / tables**0.5 / (membership.T @ odds + _CUSHION)).astype(np.float32)
    excess = np.zeros_like(pull)
    # Each position's whole number of rows, and the chances that are yet to come.
    coming = odds.sum(axis=0, dtype=np.float64)
    owed = np.diff(np.floor(np.append(0, coming.cumsum()) + random.random()))
    drawn = np.empty(size, dtype=np.int64)
    step = -(-size // batches)
    for start in range(0, size, step):
        batch, chances = membership[start : start + step], odds[start : start + step]
        tilted = chances * np.exp(-np.clip(batch @ (excess * pull), -4, 4))
        # Leaning must not change the column's own shares, but make up what they are owed.
        offered = chances.sum(axis=0, dtype=np.float64) + 1e-12
        due = (offered * np.clip(owed / np.maximum(coming, offered), 1e-3, 20)).astype(np.float32)
        for _ in range(2):
            tilted *= due / ((1 / tilted.sum(axis=1)) @ tilted + 1e-20)
        ends = tilted.cumsum(axis=1)
        chosen = (ends[:, :-1] <= even_throws(len(ends), random)[:, None] * ends[:, -1:]).sum(axis=1)
        surprise = -chances
        surprise[np.arange(len(chosen)), chosen] += 1
        excess += batch.T @ surprise
        coming -= offered
        owed -= np.bincount(chosen, minlength=len(owed))
        drawn[start : start + step] = chosen
    return drawn


def even_throws(size: int, random: np.random.Generator) -> Singles:
    """Each is uniform from 0 to 1, and together they cover that range evenly."""
    return ((random.permutation(size) + random.random()) / size).astype(np.float32)


def _membership(groupings: list[Ints], most_tables: int) -> tuple[sparse.csr_array, int]:
    """Which groups each row is in: that of all rows, then those of single columns, then those of pairs."""
    size = len(groupings[0])
    counts = [int(groups.max()) + 1 for groups in groupings]
    pairs = [(0, 0), *itertools.combinations(range(len(groupings)), 2)]
    # Groups of a few rows have nothing to balance.
    pairs = [(first, second) for first, second in pairs if counts[first] * counts[second] <= 1 + size / 8]
    pairs = pairs[:most_tables]
    offsets = np.cumsum([0, *(counts[first] * counts[second] for first, second in pairs)])
    members = np.empty((size, len(pairs)), dtype=np.int32)
    for table, (first, second) in enumerate(pairs):
        members[:, table] = offsets[table] + groupings[first] * counts[second] + groupings[second]
    starts = np.arange(size + 1, dtype=np.int32) * len(pairs)
    ones = np.ones(members.size, dtype=np.float32)
    return sparse.csr_array((ones, members.ravel(), starts), shape=(size, offsets[-1])), len(pairs)
