"""Maps noised coordinates back to rows that agree with the private model. Never sees a true row.

Multiplying the coordinates by the axes would give mostly noise. Instead each row is drawn from the model,
given its coordinates, one column after another. A column's levels follow a softmax of what is drawn so far,
fitted so that its shares and its covariances come out as the model has them. Coordinates count for as much
as their noise allows: hardly at all at small ε.

When coordinates are nearly exact, the model's part in numbers fades out, and leaves the reconstruction
from the axes alone.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy import domain, lbfgs, sums
from release.privacy.domain import Floats, Ints
from release.privacy.pca.encoding import Column, Encoding
from release.privacy.pca.model import Axes, Model, Noisy
from release.tables.schema import Field

Singles = NDArray[np.float32]

_FIT_ROWS = 10_000
_FIT_STEPS = 60
_RAKING_STEPS = 30
_RUN = 32
_FLATTEST = 0.05
# The model starts to fade when this share of the coordinates' variance is signal.
_FADE_FROM = 0.9


@dataclass(frozen=True)
class Labels:
    """A column that is drawn first, given a noisy report of each row's level in it."""

    field: Field
    reports: Ints
    # The log of how much likelier a report is when it is true. At 0, reports say nothing.
    evidence: float


@dataclass(frozen=True)
class Step:
    """Draws one column. Arrays hold one table row in each of their columns, which is the faster way."""

    column: Column
    levels: NDArray[np.intp]
    shares: Floats
    # The standardized features of each level.
    basis: Singles
    intercepts: Singles
    weights: Singles

    def draw(self, known: Singles, dice: Singles, labels: Labels | None) -> NDArray[np.intp]:
        """Positions in `levels`, given a uniform number for each row."""
        mass = self.basis @ (self.weights @ known) + self.intercepts[:, None]
        if labels:
            mass += np.float32(labels.evidence) * (self.levels[:, None] == labels.reports)
        mass -= mass.max(axis=0)
        np.exp(np.maximum(mass, -60, out=mass), out=mass)
        mass *= self._rake(mass)[:, None]
        for level in range(1, len(mass)):
            mass[level] += mass[level - 1]
        return (mass[:-1] < mass[-1] * dice).sum(axis=0)

    def _rake(self, mass: Singles) -> Singles:
        """Factors for the levels that give these very rows the right shares, whatever the fit left over."""
        factors = np.ones(len(mass), dtype=np.float32)
        for _ in range(_RAKING_STEPS):
            expected = factors * (mass @ (1 / (factors @ mass))).astype(np.float64) / mass.shape[1]
            if (np.abs(expected - self.shares) <= 0.005 * self.shares + 1e-6).all():
                break
            factors = np.clip(factors * self.shares / (expected + 1e-30), 1e-6, 1e6).astype(np.float32)
        return factors


def _basis(column: Column, shares: Floats, model: Model) -> Floats:
    values = np.eye(len(shares))[:, list(column.flagged)]
    if column.number is not None:
        present = shares[: column.missing]
        centre = present @ column.middles / max(present.sum(), 1e-300)
        values = np.column_stack([np.append(column.middles, centre)[: len(shares)], values])
    return (values - shares @ values) / model.margins.deviation[column.features]


class _Known:
    """The features of a trial table, as its columns are drawn. Each is centred and whitened only once."""

    def __init__(self, room: Singles) -> None:
        self._centred = np.empty_like(room)
        self.centre = np.empty(0, dtype=np.float32)
        # Its transpose times itself is the inverse of their covariance, with `_FLATTEST` on the diagonal.
        self.whiten = np.empty((0, 0))

    @property
    def centred(self) -> Singles:
        return self._centred[: len(self.centre)]

    def catch_up(self, features: Singles) -> None:
        """Those that it lacks are whitened after what the earlier ones explain of them is taken off."""
        had, size = len(self.centre), features.shape[1]
        self.centre = np.append(self.centre, features[had:].mean(axis=1))
        self._centred[had : len(features)] = features[had:] - self.centre[had:, None]
        covariance = (self.centred @ self.centred[had:].T).astype(np.float64) / size
        explained = self.whiten @ covariance[:had]
        values, vectors = np.linalg.eigh(covariance[had:] - explained.T @ explained)
        own = (vectors / np.sqrt(np.maximum(values, 0) + _FLATTEST)).T
        self.whiten = np.block(
            [[self.whiten, np.zeros((had, len(own)))], [-own @ explained.T @ self.whiten, own]]
        )


def _fit(column: Column, shares: Floats, model: Model, known: _Known, target: Floats, error: Floats) -> Step:
    """The softmax of most entropy whose correlations with `known` are `target`, give or take `error`."""
    levels = np.flatnonzero(shares > 1e-9)
    basis = np.clip(_basis(column, shares, model)[levels], -1e3, 1e3).astype(np.float32)
    centre, centred, whiten = known.centre, known.centred, known.whiten
    shares, size = shares[levels], centred.shape[1]
    ridge = 0.001 + np.minimum(2 * error**2, 100)
    # Steps are taken in units in which the problem is about equally curved in every direction.
    damp, root = 1 / np.sqrt(1 + ridge), np.sqrt(shares + 1e-4)

    def unpack(point: Floats) -> tuple[Floats, Floats]:
        moves = point[len(shares) :].reshape(target.shape)
        return np.log(shares) + point[: len(shares)] / root, moves @ whiten * damp

    def loss(point: Floats) -> tuple[float, Floats]:
        intercepts, weights = unpack(point)
        mass = basis @ (weights.astype(np.float32) @ centred) + intercepts.astype(np.float32)[:, None]
        top = mass.max(axis=0)
        mass -= top
        np.exp(np.maximum(mass, -60, out=mass), out=mass)
        total = mass.sum(axis=0)
        mass /= total
        value = (top + np.log(total)).mean(dtype=np.float64) - intercepts @ shares
        value += (weights * (ridge * weights / 2 - target)).sum()
        slope = (basis.T @ mass) @ centred.T / size - target + ridge * weights
        return value, np.concatenate([(mass.mean(axis=1) - shares) / root, (slope * damp @ whiten.T).ravel()])

    start = np.zeros(len(shares) + target.size)
    intercepts, weights = unpack(lbfgs.minimize(loss, start, calls=_FIT_STEPS, slope=1e-3))
    intercepts = intercepts - basis @ (weights @ centre)
    return Step(column, levels, shares, basis, intercepts.astype(np.float32), weights.astype(np.float32))


class Synthesis:
    def __init__(
        self, encoding: Encoding, model: Model, axes: Axes, coordinates: Noisy, labels: Labels | None
    ) -> None:
        self.labels = labels
        # The labels drawn for the rows in hand.
        self._classes = np.empty(0, dtype=np.intp)
        self.encoding, self.model, self.axes, self.coordinates = encoding, model, axes, coordinates
        self.columns = model.margins.columns
        self.random = np.random.default_rng()
        self.spread = np.sqrt(axes.variances + coordinates.error**2)
        # The share of each coordinate's variance that is signal.
        self.signal = axes.variances / self.spread**2
        overall = self.signal @ axes.variances / axes.variances.sum()
        self.model_part = min((1 - overall) / (1 - _FADE_FROM), 1.0)
        # The correlation of each feature with each noised coordinate.
        scale = encoding.weights * model.margins.deviation
        self.loadings = np.clip(axes.patterns * axes.variances / np.outer(scale, self.spread), -1, 1)

    @property
    def record_share(self) -> float:
        """How much of an average column's variation comes from the records' own coordinates."""
        own = np.minimum((self.loadings**2).sum(axis=1), 1)
        numbers = own[: self.encoding.numbers]
        numbers /= np.maximum(numbers + self.model_part * (1 - numbers), 1e-12)
        variance = self.model.margins.deviation**2
        columns = [column.features for column in self.columns]
        varying = [features for features in columns if variance[features].sum() > 1e-12] or columns
        return float(np.mean([np.average(own[features], weights=variance[features]) for features in varying]))

    def rows(self) -> pl.DataFrame:
        standardized = (self.coordinates.value / self.spread).T.astype(np.float32)
        size = standardized.shape[1]
        levels = {column.field.name: np.empty(size, dtype=np.int16) for column in self.columns}
        steps = self._steps(standardized) if size else []
        batches = -(-size // sums.CHUNK)
        for part in (
            slice(size * batch // batches, size * (batch + 1) // batches) for batch in range(batches)
        ):
            known, filled = self._workspace(standardized[:, part])
            for step in steps:
                drawn, filled = self._extend(step, known, filled, part)
                levels[step.column.field.name][part] = step.levels[drawn]
        columns = zip(self.columns, self.model.margins.shares, strict=True)
        return pl.DataFrame(
            [self._decode(column, shares, levels[column.field.name]) for column, shares in columns]
        )

    def _workspace(self, standardized: Singles) -> tuple[Singles, int]:
        known = np.empty((len(standardized) + self.encoding.size, standardized.shape[1]), dtype=np.float32)
        known[: len(standardized)] = standardized
        return known, len(standardized)

    def _extend(
        self, step: Step, known: Singles, filled: int, rows: slice | Ints
    ) -> tuple[NDArray[np.intp], int]:
        if self.labels and step.column.field == self.labels.field:
            labels = replace(self.labels, reports=self.labels.reports[rows])
            drawn = self._classes = step.draw(known[:filled], self._dice(known.shape[1]), labels)
        elif self.labels:
            drawn = step.draw(known[:filled], self._even_dice(step.weights[0] @ known[:filled]), None)
        else:
            drawn = step.draw(known[:filled], self._dice(known.shape[1]), None)
        end = filled + step.basis.shape[1]
        known[filled:end] = step.basis.T[:, drawn]
        return drawn, end

    def _dice(self, size: int) -> Singles:
        return self.random.random(size, dtype=np.float32)

    def _even_dice(self, leaning: Singles) -> Singles:
        """Spread evenly over the rows of a class that lean alike, so that chance hardly moves its means."""
        dice = np.empty(len(leaning), dtype=np.float32)
        # Each run of rows gets one draw from each of as many equal parts of the range, in random order.
        runs = np.tile(np.arange(_RUN), (-(-len(dice) // _RUN), 1))
        parts = self.random.permuted(runs, axis=1).ravel()[: len(dice)]
        dice[np.lexsort((leaning, self._classes))] = (parts + self._dice(len(dice))) / _RUN
        return dice

    def _steps(self, standardized: Singles) -> list[Step]:
        """Fits each column on a trial table that the columns before it have filled."""
        size = standardized.shape[1]
        trial = np.resize(self.random.permutation(size), min(max(4 * size, 500), _FIT_ROWS))
        known, filled = self._workspace(standardized[:, trial])
        columns = zip(self.columns, self.model.margins.shares, strict=True)
        steps: list[Step] = []
        whitened = _Known(known)
        before: list[int] = []
        for column, shares in sorted(columns, key=lambda pair: self._turn(pair[0])):
            own = column.features
            target = np.hstack([self.loadings[own], self.model.correlation[own][:, before]])
            error = np.hstack([0 * self.loadings[own], self.model.correlation_error[own][:, before]])
            whitened.catch_up(known[:filled])
            steps.append(_fit(column, shares, self.model, whitened, target, error))
            filled = self._extend(steps[-1], known, filled, trial)[1]
            before += own
        return steps

    def _turn(self, column: Column) -> tuple[bool, bool, int]:
        """Labels first, then categories: they mark the groups within which numbers vary."""
        is_label = self.labels is not None and column.field == self.labels.field
        return not is_label, column.number is not None, len(column.flags)

    def _decode(self, column: Column, shares: Floats, levels: NDArray[np.int16]) -> pl.Series:
        if column.number is None:
            return domain.from_codes(levels, column.field)
        offsets = _within(column, levels, self.random.random(len(levels)))
        if self.model_part < 1:
            moved = self.coordinates.value @ (self.signal * self.axes.patterns[column.number])
            rebuilt = self.axes.mean[column.number] + moved
            places = rebuilt + np.sqrt(self.model_part) * (column.scale.places(offsets) - rebuilt)
            offsets = column.scale.offsets(places)
        if column.is_long:
            offsets = self._at_quantiles(column, shares[: column.missing], offsets)
        return domain.from_offsets(offsets, column.field)

    def _at_quantiles(self, column: Column, shares: Floats, offsets: Floats) -> Floats:
        """Evenly spaced quantiles in the order of `offsets`, so that no lucky draw can move the total."""
        present = self.random.permutation(np.flatnonzero(~np.isnan(offsets)))
        ranks = (np.arange(present.size) + 0.5) / max(present.size, 1) * shares.sum()
        bins = np.searchsorted(shares.cumsum(), ranks).clip(0, len(shares) - 1)
        inside = 1 - (shares.cumsum()[bins] - ranks) / np.maximum(shares[bins], 1e-300)
        offsets[present[np.argsort(offsets[present], kind="stable")]] = _within(column, bins, inside)
        return offsets


def _within(column: Column, levels: NDArray, inside: Floats) -> Floats:
    """The offsets that lie so far through their bins. NaN for the level of blanks."""
    whole = domain.is_whole(column.field)
    steps = np.append(column.ends - column.starts + whole, 0)[levels] * inside.clip(0, 1 - 1e-12)
    return np.append(column.starts, np.nan)[levels] + (np.floor(steps) if whole else steps)
