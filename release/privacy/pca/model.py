"""From noisy averages to a mean, a covariance and its axes. Never sees a true row."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from release.privacy.domain import Floats, is_whole
from release.privacy.estimates import nearest_shares
from release.privacy.pca.encoding import Column, Encoding

# The least deviation that a feature is taken to have, so that constants divide safely.
TINY = 1e-7


@dataclass(frozen=True)
class Noisy:
    value: Floats
    # The deviation of the noise on each entry.
    error: float

    def __getitem__(self, position: int) -> "Noisy":
        return Noisy(self.value[position], self.error)


@dataclass(frozen=True)
class Spread:
    """The mean and variance of one number's present values, each with its error."""

    mean: float
    mean_error: float
    variance: float
    variance_error: float
    # The variance may owe most of itself to wide bins, or to noise in far ones.
    is_coarse: bool = False


@dataclass(frozen=True)
class Margins:
    """Each column alone: the shares of the levels that it may have, and its features' moments."""

    columns: list[Column]
    shares: list[Floats]
    mean: Floats
    deviation: Floats


@dataclass(frozen=True)
class Model:
    margins: Margins
    correlation: Floats
    correlation_error: Floats

    @property
    def covariance(self) -> Floats:
        return self.correlation * np.outer(self.margins.deviation, self.margins.deviation)


@dataclass(frozen=True)
class Axes:
    mean: Floats
    vectors: Floats
    variances: Floats
    # Of the whole variance, for each axis.
    explained: Floats
    # How far each weighted feature moves with a coordinate. For principal axes, the vectors themselves.
    patterns: Floats


def shares(histogram: Noisy) -> Floats:
    """The nearest shares that add up to 1, less the specks that noise leaves in empty levels."""
    found = nearest_shares(histogram.value)
    found *= -np.expm1(-((found / max(histogram.error, TINY)) ** 2) / 2)
    return _normalized(found)


def _bin_shares(histogram: Noisy) -> Floats:
    """For a number, a faint bin among empty ones is noise too, and far out it would swell the variance."""
    found, value = shares(histogram), histogram.value[:-1]
    around = np.convolve(value, np.ones(3))[1:-1]
    lone = (value < 3 * histogram.error) & (around < 3.5 * histogram.error)
    if not lone.all():
        found[:-1] = _normalized(np.where(lone, 0, found[:-1])) * (1 - found[-1])
    return found


def _normalized(mass: Floats) -> Floats:
    return mass / mass.sum() if mass.sum() > 0 else np.full(len(mass), 1 / len(mass))


def rough_spread(column: Column, histogram: Noisy) -> Spread:
    found = _bin_shares(histogram)
    present = max(1 - found[-1], histogram.error, TINY)
    found = _normalized(found[:-1])
    mean = float(found @ column.middles)
    squares = (column.middles - mean) ** 2
    inner = float(found @ column.inner_variances)
    variance = float(found @ squares) + inner
    # The errors are those of the counts, and of not knowing where in its bin a value lies.
    error = histogram.error / present
    mean_error = np.sqrt(error**2 * squares.sum() + inner)
    variance_error = np.sqrt(error**2 * ((squares - variance) ** 2).sum() + inner * variance)
    coarse = variance_error > 1.5 * variance > 0 or inner > 0.15 * variance
    return Spread(mean, mean_error, variance, variance_error, coarse)


def _firm(histogram: Noisy) -> Floats:
    """The shares of present values in those bins that noise alone would hardly have filled."""
    value = histogram.value[:-1]
    return np.where(value > 3 * histogram.error, value, 0) / max(1 - shares(histogram)[-1], TINY)


def safe_scale(column: Column, histogram: Noisy, spread: Spread, bound: float, error: float) -> float:
    """A deviation, raised so that squares clipped to `bound` keep more of the column's tail.

    A long tail holds most of a column's variance. Keeping it multiplies the `error` of that variance, so
    the longer the tail looks, the more error is accepted.
    """
    variance = max(spread.variance + spread.variance_error / 4, TINY**2)
    squares = (column.middles - spread.mean) ** 2
    # One far bin may be a fluke, unless it is at the upper bound, where clamped values gather.
    far = np.maximum(np.sqrt(squares) - column.lengths / 2, 0) ** 2 / variance
    kurtosis = _firm(histogram) @ np.append(np.minimum(far[:-2], 40), far[-2:]) ** 2
    accepted = float(np.clip(0.02 * np.sqrt(kurtosis), 0.03, 0.2))
    return np.sqrt(max(variance, min(squares.max() / (0.7 * bound), variance * accepted / max(error, TINY))))


def blend(first: float, first_error: float, second: float, second_error: float) -> tuple[float, float]:
    weight = second_error**2 / (first_error**2 + second_error**2 + 1e-300)
    return weight * first + (1 - weight) * second, np.sqrt(weight) * first_error


def refine(rough: Spread, histogram: Noisy, scale: float, mean: Noisy, square: Noisy) -> Spread:
    """Joins what the histogram says with the sums taken around its mean, each weighed by its precision."""
    unit = scale / max(1 - shares(histogram)[-1], TINY)
    centre, centre_error = blend(
        rough.mean, rough.mean_error, rough.mean + unit * float(mean.value), unit * mean.error
    )
    centre = min(max(centre, 0), 1)
    measured = unit * scale * float(square.value) - (centre - rough.mean) ** 2
    variance, error = blend(rough.variance, rough.variance_error, measured, unit * scale * square.error)
    # No values between 0 and 1 with this mean can vary more.
    variance = min(max(variance, min(error / 2, rough.variance)), centre * (1 - centre))
    return Spread(centre, centre_error, variance, error)


def _sharpen(column: Column, found: Floats, spread: Spread) -> tuple[Column, Floats]:
    """Splits bins that loose bounds left wider than the values' whole spread, along a bell curve."""
    deviation = max(np.sqrt(spread.variance), TINY)
    if found @ column.inner_variances < 0.2 * deviation**2:
        return column, found
    cuts = column.scale.offsets(spread.mean + deviation * np.linspace(-3, 3, 13))
    cuts = cuts.clip(column.starts[0], column.starts[-1])
    finer = replace(
        column, starts=np.union1d(column.starts, cuts.round() if is_whole(column.field) else cuts)
    )
    parents = np.searchsorted(column.starts, finer.starts, side="right") - 1
    lengths = (finer.ends - finer.starts + is_whole(column.field)) / column.scale.extent[1]
    mass = lengths * np.exp(-(((finer.middles - spread.mean) / deviation) ** 2) / 2) + 1e-300
    return finer, found[parents] * (mass / np.bincount(parents, mass)[parents])


def _reconcile(column: Column, found: Floats, error: float, spread: Spread) -> Floats:
    """The shares of the bins nearest to `found` that have the mean and variance of `spread`."""
    deviation = max(np.sqrt(spread.variance), TINY)
    centred = (column.middles - spread.mean) / deviation
    squares = centred**2 + column.inner_variances / deviation**2
    # A bin that looks empty most likely is, so mass moves among the others first.
    slack = (error + 0.02 * np.sqrt(found) + 1e-6) * np.where(found > error, 1, 0.3)
    system = np.vstack([np.diag(1 / slack), np.full(len(found), 1e4), 100 * centred, 100 * squares])
    target = np.concatenate([found / slack, [1e4, 0, 100]])
    try:
        return _normalized(nnls(system, target, maxiter=100 * len(found))[0])
    except RuntimeError:
        return found


def margins(encoding: Encoding, histograms: list[Noisy], spreads: list[Spread]) -> Margins:
    mean, variance = np.zeros((2, encoding.size))
    columns, levels = [], []
    for column, histogram in zip(encoding.columns, histograms, strict=True):
        found = shares(histogram) if column.number is None else _bin_shares(histogram)
        missing = 0 if column.field.required else found[-1]
        present = _normalized(found[:-1])
        if (number := column.number) is not None:
            # Clipped sums know less of a long tail than its ladder does.
            spread = rough_spread(column, histogram) if column.is_long else spreads[number]
            if not column.is_long:
                column, present = _sharpen(column, present, spread)
                present = _reconcile(column, present, histogram.error / max(1 - found[-1], TINY), spread)
            mean[number], variance[number] = spread.mean, spread.variance * (1 - missing)
        found = present if column.field.required else np.append(present * (1 - missing), missing)
        raised = found[list(column.flagged)]
        mean[list(column.flags)], variance[list(column.flags)] = raised, raised * (1 - raised)
        columns.append(column)
        levels.append(found)
    return Margins(columns, levels, mean, np.sqrt(np.maximum(variance, TINY**2)))


def _shrink(observed: Floats, error: Floats) -> Floats:
    """Toward 0, as far as noise explains it. Most correlations are slight and a few are strong."""
    deviations = np.array([0.003, 0.01, 0.03, 0.1, 0.25, 0.6])[:, None]
    value, noise = observed.ravel(), error.ravel() ** 2
    total = deviations**2 + noise
    fit = -(value**2) / (2 * total) - np.log(total) / 2
    likelihood = np.exp(fit - fit.max(axis=0))
    # The mix of slight and strong is learned from these very entries, starting from one of each.
    prior = np.ones_like(deviations)
    for _ in range(30):
        posterior = prior * likelihood
        posterior /= posterior.sum(axis=0)
        prior = posterior.sum(axis=1, keepdims=True) + 1
    return np.clip(value * (posterior * deviations**2 / total).sum(axis=0), -1, 1).reshape(observed.shape)


def observe(
    encoding: Encoding, alone: Margins, numbers: Noisy | None, mixed: Noisy | None, flags: Noisy | None
) -> tuple[Floats, Floats]:
    """Noisy correlations and their errors, from the averages of each kind of pair that the table has."""
    first, rest = slice(encoding.numbers), slice(encoding.numbers, encoding.size)
    raised, deviation = alone.mean[rest], alone.deviation[rest]
    observed, error = np.zeros((2, encoding.size, encoding.size))
    if numbers:
        # Clipping shrank the squares as it did the products, so dividing by them undoes most of it.
        trust = 1 / (1 + (numbers.error / 0.15) ** 2)
        kept = np.sqrt(np.clip(trust * np.diag(numbers.value) + (1 - trust) * 0.85, 0.1, 1.5))
        observed[first, first] = numbers.value / np.outer(kept, kept)
        error[first, first] = numbers.error / np.outer(kept, kept)
    if mixed:
        observed[first, rest], error[first, rest] = mixed.value / deviation, mixed.error / deviation
    if flags:
        scale = np.outer(deviation, deviation)
        observed[rest, rest], error[rest, rest] = (
            (flags.value - np.outer(raised, raised)) / scale,
            flags.error / scale,
        )
    return observed, error


def plausible(alone: Margins, numbers: int) -> Floats:
    """The scale of each correlation. Noise alone could put all of a rare flag's rows far out in a tail."""
    scale = np.ones((len(alone.mean),) * 2)
    long = [column.features[0] for column in alone.columns if column.is_long]
    scale[long, numbers:] = np.minimum(4 * alone.deviation[numbers:], 1)
    return scale


def shrink_by_kind(observed: Floats, error: Floats, kinds: NDArray, measured: NDArray[np.bool_]) -> Floats:
    """The measured entries, each shrunk along with those of its own kind. The rest are 0."""
    correlation = np.zeros_like(observed)
    for kind in np.unique(kinds[measured]):
        entries = measured & (kinds == kind)
        correlation[entries] = _shrink(observed[entries], error[entries])
    return correlation


def assemble(encoding: Encoding, alone: Margins, observed: Floats, error: Floats) -> Model:
    owners = encoding.owners
    across = np.triu(owners[:, None] != owners)
    kinds = np.add.outer(*[(np.arange(encoding.size) >= encoding.numbers).astype(int)] * 2)
    scale = plausible(alone, encoding.numbers)
    correlation = scale * shrink_by_kind(observed / scale, error / scale, kinds, across)
    return complete(encoding, alone, correlation, np.where(across, error, 0))


def complete(encoding: Encoding, alone: Margins, correlation: Floats, error: Floats) -> Model:
    """The correlation of all features, from the entries across columns that lie above the diagonal."""
    owners = encoding.owners
    covariance = (correlation + correlation.T) * np.outer(alone.deviation, alone.deviation)
    for column in encoding.flagged:
        if column.number is None:
            _balance(covariance, column, alone.mean)
    correlation = covariance / np.outer(alone.deviation, alone.deviation)
    return Model(alone, _nearest_valid(correlation, owners[:, None] == owners), error + error.T)


def _balance(covariance: Floats, column: Column, mean: Floats) -> None:
    """A category's flags add up to 1, so their covariances with anything add up to 0."""
    own = slice(column.flags.start, column.flags.stop)
    covariance[own] -= np.outer(mean[own], covariance[own].sum(axis=0))
    covariance[:, own] -= np.outer(covariance[:, own].sum(axis=1), mean[own])
    covariance[own, own] = np.diag(mean[own]) - np.outer(mean[own], mean[own])


def _nearest_valid(correlation: Floats, within: NDArray[np.bool_]) -> Floats:
    """Alternates between having no negative variance and the entries known within each column."""
    np.fill_diagonal(correlation, 1)
    known = correlation[within]
    for _ in range(20):
        values, vectors = np.linalg.eigh(correlation)
        if values[0] > -1e-4:
            break
        correlation = (vectors * np.maximum(values, 0)) @ vectors.T
        correlation[within] = known
    return correlation


def principal_axes(encoding: Encoding, model: Model, components: int) -> Axes:
    values, vectors = np.linalg.eigh(model.covariance * np.outer(encoding.weights, encoding.weights))
    values, vectors = np.maximum(values[::-1], TINY**2), vectors[:, ::-1][:, :components]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(components)])
    return Axes(model.margins.mean, vectors, values[:components], values[:components] / values.sum(), vectors)
