"""What `lda` reads from true rows besides the steps of `pca`, under the same rules.

The matrices that whiten a row, and the class means that centre it, come from earlier noisy results. A row is
clipped after them, so they bear on accuracy and never on a sensitivity.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from release.privacy import sums
from release.privacy.domain import Floats, Ints
from release.privacy.lda.budget import ClassShape
from release.privacy.pca.measure import GRID, Curator
from release.privacy.pca.model import Noisy


@dataclass(frozen=True)
class ClassCurator(Curator):
    """`encoding` and `data` leave out the label."""

    shape: ClassShape
    # Each row's class. A blank in a required label is one past the last, and so in no class.
    labels: Ints

    def classes(self, levels: int) -> Noisy:
        """A row adds 1 to its class."""
        return self.average("classes", np.bincount(self.labels, minlength=levels), 1, unit=1)

    def class_means(self, centre: Floats, scale: Floats, whiten: Floats) -> Noisy:
        """A row adds its whitened numbers to its class, clipped in the sum of their sizes."""
        bound = self.bound("class_means", degree=1)
        total = self.total(
            lambda part: _project(self._filled(centre, scale, part), whiten),
            sums.ABSOLUTE,
            bound,
            lambda rows, part: sums.products(self._members(part), rows),
        )
        return self.average("class_means", total, bound, unit=GRID)

    def class_flags(self) -> Noisy:
        """A row adds 1 to its class for each flag that it raises."""
        total = np.zeros((self.encoding.size - self.encoding.numbers, self.shape.classes), dtype=np.int64)
        for part in sums.chunks(len(self.data)):
            total += sums.saturate(sums.products(self.flags(part), self._members(part)))
        return self.average("class_flags", total, self.shape.flagged, unit=1)

    def scatter(self, centre: Floats, scale: Floats, means: Floats, whiten: Floats) -> Noisy:
        """A row adds each product of its whitened distances from its class's means once, clipped."""
        offsets = np.vstack([means, np.zeros(len(centre))]) * GRID
        return self.products(
            "scatter",
            lambda part: _project(self._filled(centre, scale, part) - offsets[self.labels[part]], whiten),
        )

    def _filled(self, centre: Floats, scale: Floats, part: slice) -> Floats:
        """A missing number stands at the private mean."""
        return np.nan_to_num(self.standardized(centre, scale, part))

    def _members(self, part: slice) -> NDArray[np.bool_]:
        return self.labels[part, None] == np.arange(self.shape.classes)


def _project(rows: Floats, matrix: Floats) -> Floats:
    """Multiplies whole numbers that doubles hold exactly, so no row's rounding can depend on other rows."""
    whole = np.rint(np.clip(rows, -sums.MAX_ENTRY, sums.MAX_ENTRY))
    return whole @ np.rint(np.clip(matrix, -64, 64) * 2**16) / 2**16
