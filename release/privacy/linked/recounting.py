"""Two noisy opinions of a table's size, its own and its parents', made one. No true row comes here."""

import math

import numpy as np

from release.privacy.domain import Ints

# Only this share of the parents may change, and by no more than this share of their children.
_MOST_CHANGED, _MOST_CHANGE = 0.01, 0.5


def recounted(
    counts: Ints, noise: float, size: float, deviation: float, most: int, random: np.random.Generator
) -> Ints:
    """Parents' `counts`, moved toward a sum of `size`, which has a `deviation`. `noise` is in parents.

    Their sum errs mostly by the large families that noise adds or hides, so only the largest are changed.
    """
    order = np.lexsort((random.random(len(counts)), -counts))
    largest = order[: int(_MOST_CHANGED * len(counts))]
    if not (held := counts[largest].sum()):
        return counts
    doubt = (1.5 * noise * counts[order[: math.ceil(noise)]].mean()) ** 2
    gap = (size - counts.sum()) * doubt / (doubt + deviation**2)
    stretched = counts[largest] * (1 + np.clip(gap / held, -_MOST_CHANGE, _MOST_CHANGE))
    found = counts.copy()
    found[largest] = np.clip(
        np.floor(stretched + random.random(len(largest))), np.minimum(counts[largest], 1), most
    )
    return found
