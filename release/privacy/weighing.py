"""Chooses privately how many rows a unit counts for, where the declared limit is more than most units need.

The only charged step is the noisy ladder of `sql.radius`, here of the units' numbers of rows.
"""

import numpy as np

from release.privacy.accountant import Mechanism
from release.privacy.domain import Floats, Ints
from release.privacy.sql import radius
from release.privacy.sql.radius import Radius


def choose(sizes: Ints, mechanism: Mechanism, *, max_rows: int, noise: float) -> Radius:
    """`sizes` has each unit's rows, and the price is for one. A limit of 1 would misplace `noise` rows."""
    norms = [(sizes.astype(np.float64), None)]
    found = radius.search(norms, mechanism, declared=max_rows, whole=True, noise=noise, cells=np.inf)
    return found if found.length < max_rows else Radius(max_rows)


def kept(sizes: Ints, limit: float) -> Floats:
    """How many rows each unit counts for. Between rungs it is a straight line, as on the ladder."""
    rungs = radius.ladder(limit, whole=True)
    return np.interp(sizes, rungs, np.minimum(rungs, limit))
