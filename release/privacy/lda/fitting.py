"""The order of the private steps. Each centres, scales and whitens by the noisy results of earlier ones."""

import numpy as np

from release.privacy.domain import Floats
from release.privacy.lda import model as classwise
from release.privacy.lda.measure import ClassCurator
from release.privacy.pca import model, pipeline
from release.privacy.pca.encoding import Encoding
from release.privacy.pca.model import TINY, Margins, Model, Noisy


def private_model(curator: ClassCurator, encoding: Encoding, histograms: list[Noisy]) -> Model:
    """`encoding` is the curator's, and then the label."""
    label, numbers = encoding.columns[-1], slice(encoding.numbers)
    counts = curator.classes(label.missing + 1)
    spreads = pipeline.spreads(curator, histograms)
    alone = model.margins(encoding, [*histograms, counts], spreads)
    correlation = np.zeros((encoding.size, encoding.size))
    if encoding.numbers:
        classes, scatter = _class_moments(curator, alone, counts.error)
        total = scatter.value + classes.between
        variances = Noisy(np.diag(total), scatter.error)
        spreads = [
            classwise.revise(
                spread, alone.deviation[at], classes.centre[at], variances[at] if len(spreads) > 1 else None
            )
            for at, spread in enumerate(spreads)
        ]
        alone = model.margins(encoding, [*histograms, counts], spreads)
        deviation = np.sqrt(np.maximum(variances.value, TINY))
        correlation[numbers, numbers] = np.triu(total / np.outer(deviation, deviation), 1)
        with_label = (classes.means / deviation).T * classes.shares
        correlation[numbers, label.flags.start :] = with_label / alone.deviation[label.flags.start :]
    with_flags, error = _flag_correlations(curator, encoding, alone)
    return model.complete(encoding, alone, correlation + with_flags, error)


def _flag_correlations(curator: ClassCurator, encoding: Encoding, alone: Margins) -> tuple[Floats, Floats]:
    """Of the other columns' flags with numbers, with each other and with the label; and their errors."""
    label, steps, numbers = encoding.columns[-1], curator.budget, encoding.numbers
    centre, scale = alone.mean[:numbers], alone.deviation[:numbers]
    observed, error = model.observe(
        curator.encoding,
        alone,
        None,
        curator.mixed_pairs(centre, scale) if "mixed_pairs" in steps else None,
        curator.category_pairs() if "category_pairs" in steps else None,
    )
    observed, error = (np.pad(matrix, (0, len(label.flags))) for matrix in (observed, error))
    if "class_flags" in steps:
        flags, last = slice(numbers, label.flags.start), slice(label.flags.start, None)
        joint, unit = curator.class_flags(), np.outer(alone.deviation[flags], alone.deviation[last])
        observed[flags, last] = (joint.value - np.outer(alone.mean[flags], alone.mean[last])) / unit
        error[flags, last] = joint.error / unit

    # 0 for numbers, 1 for the other columns' flags, 2 for the label's.
    groups = np.searchsorted([numbers, label.flags.start], np.arange(encoding.size), side="right")
    owners = encoding.owners
    measured = np.triu(owners[:, None] != owners) & ((groups[:, None] == 1) | (groups == 1))
    kinds = np.add.outer(groups, groups)
    scale = model.plausible(alone, numbers)
    return scale * model.shrink_by_kind(observed / scale, error / scale, kinds, measured), np.where(
        measured, error, 0
    )


def _class_moments(
    curator: ClassCurator, alone: Margins, share_error: float
) -> tuple[classwise.Classes, Noisy]:
    """The class means of the numbers, and their scatter within classes."""
    numbers = curator.encoding.numbers
    centre, scale = alone.mean[:numbers], alone.deviation[:numbers]
    rough: Floats = np.eye(numbers)
    error = 0.0
    if numbers > 1:
        pairs = curator.number_pairs(centre, scale)
        observed, errors = model.observe(curator.encoding, alone, pairs, None, None)
        once = np.triu(np.ones((numbers, numbers), dtype=bool), 1)
        first = slice(numbers)
        half = model.shrink_by_kind(observed[first, first], errors[first, first], once.astype(int), once)
        rough, error = rough + half + half.T, pairs.error

    white = classwise.whitening(rough, error)
    totals = curator.class_means(centre, scale, white.forward)
    classes = classwise.class_means(alone.shares[-1], share_error, totals, white)
    expected = white.back @ white.back - classes.between
    if numbers == 1:
        return classes, Noisy(expected.clip(0), 0)

    white = classwise.whitening(expected, error)
    scatter = curator.scatter(centre, scale, classes.means + classes.centre.value, white.forward)
    return classes, Noisy(classwise.within(scatter, white, rough - classes.between), scatter.error)
