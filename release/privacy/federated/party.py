"""The only code of a run that sees rows. Whatever task it is given, an update costs its round's price.

A row enters each sum as integers of bounded length, worked out from that row and the task alone. A gradient's
term is the outer product of a residual and a row, each at most `GRID` long, so it is at most `GRID`² long.
"""

from typing import TypedDict

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy import special

from release.privacy import domain, rows, sums
from release.privacy.accountant import Accountant, Price
from release.privacy.domain import Floats, Ints
from release.privacy.federated.descent import Task, descend, fold
from release.privacy.federated.terms import BOUNDS, GRID, Terms

# Weights are rounded and bounded, so that a score is an exact sum in whatever order it is added up.
WEIGHT_GRID, MAX_WEIGHT = 2**16, 2**14


class Update(TypedDict):
    """Noisy integers, in the order of `Terms.draws`."""

    counts: list[int]
    sums: list[int]


class Party:
    def __init__(self, terms: Terms, table: pl.DataFrame) -> None:
        self.terms, self._accountant = terms, Accountant(Price(terms.rho, concentrated=True))
        kept = rows.truncate(table, terms.schema, (*terms.columns, terms.label))
        self._table = kept.drop_nulls(terms.label.name)
        self._classes = domain.to_codes(self._table[terms.label.name], terms.label)
        self._centre: Floats | None = None
        self._chunks: list[tuple[NDArray[np.int16], Floats, Ints]] = []

    def _noisy(self, kind: str, exact: ArrayLike) -> Ints:
        return self._accountant.at(self.terms.price(kind)).add_noise(exact, BOUNDS.get(kind, 1))

    def _features(self, chunk: slice) -> Floats:
        return self.terms.encoding.encode(self._table[chunk]).toarray()

    def introduce(self) -> Update:
        total, scale = np.zeros(self.terms.width, np.int64), GRID / self.terms.encoding.reach
        for chunk in sums.chunks(self._table.height):
            total += sums.clip(self._features(chunk) * scale, sums.SQUARES, GRID**2).sum(axis=0)
        size = self._noisy("size", [self._table.height])
        return {"counts": size.tolist(), "sums": self._noisy("mean", total).tolist()}

    def _centre_on(self, centre: Floats) -> None:
        """Keeps each row on the grid, with the factor that gives it back its length."""
        if self._centre is not None and np.array_equal(centre, self._centre):
            return
        self._centre, self._chunks = centre, []
        for chunk in sums.chunks(self._table.height):
            centred = np.pad(self._features(chunk) - centre, ((0, 0), (0, 1)), constant_values=1)
            stretch = np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), self.terms.radius) / GRID
            grid = sums.clip(centred / stretch, sums.SQUARES, GRID**2).astype(np.int16)
            self._chunks.append((grid, stretch, self._classes[chunk]))

    def _scores(self, grid: NDArray, stretch: Floats, folded: Floats) -> Floats:
        weights = np.rint(np.clip(np.nan_to_num(folded), -MAX_WEIGHT, MAX_WEIGHT) * WEIGHT_GRID)
        scores: Floats = grid @ weights.T * (stretch / WEIGHT_GRID)
        return np.pad(scores, ((0, 0), (1, 0))) if len(folded) == 1 else scores

    def _correct(self, folded: Floats) -> int:
        return sum(
            int((self._scores(grid, stretch, folded).argmax(axis=1) == classes).sum())
            for grid, stretch, classes in self._chunks
        )

    def _gradient(self, folded: Floats) -> Ints:
        total = np.zeros(self.terms.shape, object)
        for grid, stretch, classes in self._chunks:
            residuals = special.softmax(self._scores(grid, stretch, folded), axis=1)
            residuals[np.arange(len(classes)), classes] -= 1
            scaled = residuals[:, -len(folded) :] * (GRID / self.terms.residual_bound)
            total += sums.products(sums.clip(scaled, sums.SQUARES, GRID**2), grid)
        return self._noisy("gradients", sums.saturate(total))

    def work(self, number: int, task: Task) -> Update:
        """For a round after the introduction."""
        self._centre_on(task.centre)
        update: Update = {"counts": [], "sums": []}

        def oracle(folded: Floats) -> Ints:
            gradient = self._gradient(folded)
            update["sums"] += gradient.ravel().tolist()
            return gradient

        for algorithm, kind in zip(self.terms.algorithms, self.terms.draws(number)[0], strict=True):
            update["counts"] += self._noisy(kind, [self._correct(fold(task.models[algorithm]))]).tolist()
            if number != self.terms.last_round:
                descend(self.terms, task, algorithm, oracle)
        return update
