"""Everything in `pca` that reads true rows.

Each step is one Laplace mechanism on exact integers, at the step's ε over `max_rows`, with the most that
one row can add as its sensitivity. Centres, scales and bounds come from the schema or from the noisy
results of earlier steps, so the steps compose and their ε add up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy import domain, noise, sums
from release.privacy.accountant import Mechanism
from release.privacy.domain import Floats, Ints
from release.privacy.pca.budget import Shape
from release.privacy.pca.encoding import Encoded, Encoding
from release.privacy.pca.model import Axes, Noisy
from release.privacy.pca.synthesis import Labels
from release.tables.schema import Field

# Steps of the grid in one standard deviation.
GRID = 1024
# And in the weight of one row.
_WEIGHT = 2**16


@dataclass(frozen=True)
class Curator:
    encoding: Encoding
    data: Encoded
    shape: Shape
    # For one row.
    budget: dict[str, Fraction]
    whole: Mechanism
    # The noisy count.
    size: int

    def histograms(self) -> list[Noisy]:
        """A row adds 1 to one level of every column."""
        counts = [
            np.bincount(self.data.levels[:, position], minlength=column.missing + 1)
            for position, column in enumerate(self.encoding.columns)
        ]
        return self._counted("histograms", counts, 1)

    def tails(self, offsets: list[Floats], ladders: list[Floats]) -> list[Noisy]:
        """In each of some columns, a row shares a weight of 1 between two rungs, or adds it to the blanks."""
        counts = []
        for values, rungs in zip(offsets, ladders, strict=True):
            present = values[~np.isnan(values)]
            below = np.searchsorted(rungs, present, side="right").clip(1, len(rungs) - 1) - 1
            above = np.rint((present - rungs[below]) / np.diff(rungs)[below] * _WEIGHT).clip(0, _WEIGHT)
            # Whole numbers, whose sums doubles hold exactly.
            shared = np.bincount(below, _WEIGHT - above, len(rungs)) + np.bincount(
                below + 1, above, len(rungs)
            )
            counts.append(np.append(shared.astype(np.int64), _WEIGHT * (len(values) - len(present))))
        return self._counted("tails", counts, _WEIGHT)

    def _counted(self, step: str, counts: list[Ints], unit: int) -> list[Noisy]:
        noisy = self.average(step, np.concatenate(counts), unit * len(counts), unit=unit)
        parts = np.split(noisy.value, np.cumsum([len(part) for part in counts])[:-1])
        return [Noisy(part, noisy.error) for part in parts]

    def means(self, centre: Floats, scale: Floats) -> Noisy:
        """A row adds its standardized numbers, clipped in the sum of their sizes."""
        bound = self.bound("means", degree=1)
        total = self._sum(centre, scale, sums.ABSOLUTE, bound, lambda rows, _: rows.sum(axis=0))
        return self.average("means", total, bound, unit=GRID)

    def variances(self, centre: Floats, scale: Floats) -> Noisy:
        """A row adds their squares, clipped in the sum of those."""
        bound = self.bound("variances", degree=2)
        total = self._sum(centre, scale, sums.SQUARES, bound, lambda rows, _: (rows * rows).sum(axis=0))
        return self.average("variances", total, bound, unit=GRID**2)

    def number_pairs(self, centre: Floats, scale: Floats) -> Noisy:
        """A row adds each product once, clipped in the sum of their sizes."""
        return self.products("number_pairs", lambda part: self.standardized(centre, scale, part))

    def products(self, step: str, values: Callable[[slice], Floats]) -> Noisy:
        bound = self.bound(step, degree=2)
        total = self.total(values, sums.PRODUCTS, bound, lambda rows, _: sums.products(rows, rows))
        once = np.triu(np.ones(total.shape, dtype=bool))
        return self._symmetric(step, total, once, bound, unit=GRID**2)

    def mixed_pairs(self, centre: Floats, scale: Floats) -> Noisy:
        """A row adds its clipped numbers once for each flag that it raises."""
        bound = self.bound("mixed_pairs", degree=1) // self.shape.flagged
        total = self._sum(
            centre, scale, sums.ABSOLUTE, bound, lambda rows, part: sums.products(rows, self.flags(part))
        )
        return self.average("mixed_pairs", total, bound * self.shape.flagged, unit=GRID)

    def category_pairs(self) -> Noisy:
        """A row adds 1 for each pair of columns in which it raises a flag."""
        owners = self.encoding.owners[self.encoding.numbers :]
        total = np.zeros((len(owners), len(owners)), dtype=np.int64)
        for part in sums.chunks(len(self.data)):
            flags = self.flags(part)
            total += sums.saturate(sums.products(flags, flags))
        pairs = self.shape.flagged * (self.shape.flagged - 1) // 2
        return self._symmetric("category_pairs", total, owners[:, None] < owners, pairs, unit=1)

    def flags(self, part: slice) -> NDArray[np.bool_]:
        return self.encoding.flags(self.data.levels[part])

    def limit(self, step: str) -> tuple[float, float]:
        """A row's bound, and the error that it brings. Where noise is slight, clipping would be the worse."""
        error = self.shape.error(step, self.budget[step], self.size)
        widen = max(0.01 / error, 1) ** 0.5
        return self.shape.bounds[step] * widen, error * widen

    def bound(self, step: str, *, degree: int) -> int:
        return int(min(self.limit(step)[0] * GRID**degree, 2**40))

    def _sum(
        self,
        centre: Floats,
        scale: Floats,
        norm: sums.Norm,
        bound: int,
        add: Callable[[Ints, slice], NDArray],
    ) -> Ints:
        return self.total(lambda part: self.standardized(centre, scale, part), norm, bound, add)

    def standardized(self, centre: Floats, scale: Floats, part: slice) -> Floats:
        """In steps of the grid."""
        return (self.data.numbers[part] - centre) * (GRID / scale)

    def total(
        self,
        values: Callable[[slice], Floats],
        norm: sums.Norm,
        bound: int,
        add: Callable[[Ints, slice], NDArray],
    ) -> Ints:
        """The exact sum of what `add` makes of each chunk of clipped `values`."""

        def chunk(part: slice) -> NDArray[np.object_]:
            return add(sums.clip(values(part), norm, bound), part).astype(object)

        return sums.saturate(sum(map(chunk, sums.chunks(len(self.data))), start=chunk(slice(0))))

    def average(self, step: str, total: Ints, sensitivity: int, *, unit: int) -> Noisy:
        noisy = self.whole.with_per_row(self.budget[step]).add_noise(total, sensitivity)
        divisor = float(unit * max(self.size, 1))
        return Noisy(noisy / divisor, noise.laplace_deviation(sensitivity, self.budget[step]) / divisor)

    def _symmetric(
        self, step: str, total: Ints, once: NDArray[np.bool_], sensitivity: int, *, unit: int
    ) -> Noisy:
        noisy = self.average(step, total[once], sensitivity, unit=unit)
        matrix = np.zeros(total.shape)
        matrix[once] = matrix.T[once] = noisy.value
        return Noisy(matrix, noisy.error)


def coordinates(
    encoding: Encoding, records: Encoded, axes: Axes, radius: float, mechanism: Mechanism
) -> Noisy:
    """Each record's place on the axes, noised.

    Clipped to `radius` in the sum of their sizes, any two records' coordinates differ by at most twice that.
    A missing number stands at the private mean.
    """
    bound = sums.MAX_ENTRY
    step = radius / bound
    projection = encoding.weights[:, None] * axes.vectors / step
    grid = np.empty((len(records), projection.shape[1]), dtype=np.int64)
    for part in sums.chunks(len(records)):
        features = np.hstack([records.numbers[part], encoding.flags(records.levels[part])])
        grid[part] = sums.clip(np.nan_to_num(features - axes.mean) @ projection, sums.ABSOLUTE, bound)
    noisy = mechanism.add_noise(grid, 2 * bound)
    return Noisy(
        noisy.astype(np.float64) * step, noise.laplace_deviation(2 * bound, mechanism.per_row) * step
    )


def classes(records: pl.DataFrame, field: Field, whole: Mechanism, epsilon: Fraction | None) -> Labels:
    """Each record's class by randomized response at `epsilon`. Without one, no record is read."""
    if epsilon is None:
        return Labels(field, np.zeros(records.height, dtype=np.int64), 0)
    choices = domain.choices(field)
    answers = domain.to_codes(records[field.name], field)
    answers = np.where(answers < choices, answers, noise.uniform(choices, records.height))
    return Labels(field, whole.with_per_row(epsilon).respond(answers, choices), float(epsilon))
