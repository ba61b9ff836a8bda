"""What `lda` says: the forecast before any spending, and the notes that ship."""

from collections.abc import Sequence
from fractions import Fraction

from gateway.messages import Message
from release.privacy import noise
from release.privacy.lda.budget import ClassShape
from release.privacy.method import Forecast, Quality
from release.privacy.pca import label as shared
from release.privacy.pca.budget import ASSUMED_ROWS
from release.privacy.pca.model import Axes
from release.privacy.wording import figure, percent
from release.tables.schema import Field, Schema

# The most that may be misplaced in a column, and the largest error of a class's mean, for each grade.
_LIMITS = {Quality.GOOD: (0.06, 0.12), Quality.FAIR: (0.2, 0.6)}


def forecast(
    schema: Schema, others: Sequence[Field], shape: ClassShape, budget: dict[str, Fraction], components: int
) -> Forecast:
    """`budget` is for one row."""

    def grade(size: float) -> Quality:
        misplaced, error = shared.errors(others, budget, size)[0], shape.class_error(budget, size)
        met = (
            quality for quality, limits in _LIMITS.items() if misplaced <= limits[0] and error <= limits[1]
        )
        return next(met, Quality.POOR)

    size = schema.approximate_rows or ASSUMED_ROWS
    if shared.loses_variation(others, budget, components):
        quality = Quality.FAIR
        verdict = Message(
            "With so little noise, numbers are rebuilt from the axes that part the classes, and whatever "
            "varies off them is lost. A label has at most one axis fewer than classes; “pca” can keep more."
        )
    elif schema.approximate_rows:
        quality = grade(size)
        verdict = _verdict(quality)
    else:
        quality = Quality.UNKNOWN
        verdict = Message(
            "The quality depends on the number of rows, which is not known. Large differences between "
            "classes need about %(fair)s rows to show, and a good classifier about %(good)s.",
            fair=shared.rows_needed(grade, Quality.FAIR, Quality.GOOD),
            good=shared.rows_needed(grade, Quality.GOOD),
        )
    sentences = (
        verdict,
        class_sentence(shape.class_error(budget, size), size),
        label_sentence(shape, budget),
        *shared.expectations(others, budget, size, components, shape.correlation_error(budget, size)),
    )
    return Forecast(quality, sentences)


def _verdict(quality: Quality) -> Message:
    if quality is Quality.GOOD:
        return Message(
            "Expect rows that are good for comparing the classes, and for training a linear classifier."
        )
    if quality is Quality.FAIR:
        return Message(
            "Expect rows that show the large differences between classes. A classifier trained on them will "
            "be weaker than one trained on the true rows. Fewer columns or classes would do better."
        )
    return Message(
        "The dataset is too small for this many columns and classes at this ε: expect mostly noise. Choose "
        "fewer columns, a label with fewer classes, or a larger ε."
    )


def class_sentence(error: float, size: int) -> Message:
    if shared.MARGIN * error >= 2:
        return Message("With %(rows)s rows, noise hides most differences between classes.", rows=f"{size:,}")
    return Message(
        "With %(rows)s rows, noise moves a column's average in a class of average size by less than "
        "%(margin)s standard deviations, 19 times in 20. Those of rare classes move more.",
        rows=f"{size:,}",
        margin=figure(max(shared.MARGIN * error, 0.001)),
    )


def change_probability(shape: ClassShape, epsilon: Fraction) -> float:
    """How often randomized response reports another class."""
    return float(1 - noise.truth_probability(shape.classes, epsilon)) * (1 - 1 / shape.classes)


def label_sentence(shape: ClassShape, budget: dict[str, Fraction]) -> Message:
    if "label" not in budget:
        return Message("Labels are drawn from noisy counts of the classes, and not taken from the records.")
    return Message(
        "Labels follow the records' own, after %(share)s of those are swapped at random.",
        share=percent(change_probability(shape, budget["label"])),
    )


def axes_note(axes: Axes) -> Message:
    return Message(
        "The %(count)s axes hold about %(share)s of what sets the classes apart. The table “axes” defines "
        "them, and “coordinates” has each row's noised place on them.",
        count=len(axes.variances),
        share=percent(axes.explained.sum()),
    )
