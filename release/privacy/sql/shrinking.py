"""Draws noisy cells toward what their table's margins predict, as far as the table itself bears that out.

A cell is taken for a multiple of its prediction. How common each multiple is, is learned from the table.
It sees no true rows, and no interval rests on it.
"""

from collections.abc import Mapping

import numpy as np

from release.privacy.domain import Floats

_MULTIPLES = np.array([0, 1, 1, *(2 ** np.arange(-3, 4.1, 0.5))])
_SPREADS = np.array([0, 0.02, 0.08, *(0.2 * _MULTIPLES[3:])])
# How common they are taken to be at first, which counts for so many cells.
_USUAL = np.exp(-np.abs(np.log2(np.maximum(_MULTIPLES, 0.25))))
_USUAL_CELLS, _LEARNING, _RAKING = 4, 25, 12


def raked(table: Floats, margins: Mapping[int, Floats]) -> Floats:
    """Scaled until it nearly has these sums over each axis."""
    for _ in range(_RAKING if len(margins) > 1 else 1):
        for axis, wanted in margins.items():
            table = table * np.expand_dims(wanted / np.maximum(table.sum(axis), 1e-300), axis)
    return table


def shrunk(noisy: Floats, predicted: Floats, deviation: float, lump: float) -> Floats:
    """`lump` is about what one unit adds, by which even a right prediction misses."""
    seen, expected = noisy.reshape(-1, 1) / deviation, predicted.reshape(-1, 1) / deviation
    # The last is for a cell that the margins give no hint of.
    means = np.hstack([expected * _MULTIPLES, np.zeros_like(seen)])
    variances = np.hstack([(expected * _SPREADS) ** 2, np.full_like(seen, 16 + np.square(seen).mean())])
    variances += means * lump / deviation
    fits = -((seen - means) ** 2) / (2 * (variances + 1)) - np.log(variances + 1) / 2
    fits = np.exp(fits - fits.max(axis=1, keepdims=True))
    usual = np.append(_USUAL, 0.02) / _USUAL.sum()
    common = usual
    for _ in range(_LEARNING):
        common = common * ((1 / (fits @ common)) @ fits) + _USUAL_CELLS * usual
    chances = fits * common / (fits @ common)[:, None]
    found = (chances * np.maximum(means + (seen - means) * variances / (variances + 1), 0)).sum(axis=1)
    return np.asarray(found * deviation).reshape(noisy.shape)
