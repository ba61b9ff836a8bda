"""What `pca` says: the forecast before any spending, and the notes and tables that ship."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import domain, noise
from release.privacy.method import Forecast, Quality
from release.privacy.pca.budget import ASSUMED_ROWS, MAX_COMPONENTS, Shape, record_radius
from release.privacy.pca.encoding import Encoding, bin_starts, feature_count
from release.privacy.pca.model import Axes
from release.privacy.wording import figure, percent, rounded
from release.tables.schema import Field, Schema

# Noise stays within this many of its deviations 19 times in 20.
MARGIN = float(np.log(20) / np.sqrt(2))
# The most that may be misplaced in a column, and the largest error of a correlation, for each grade.
_GOOD = (0.05, 0.06)
_FAIR = (0.15, np.inf)


def errors(columns: Sequence[Field], budget: dict[str, Fraction], size: float) -> tuple[float, float]:
    """The share of rows that an average column misplaces, and the deviation of a typical correlation."""
    shape = Shape.of(columns)
    bins = shape.bins(budget["histograms"], size)
    levels = [
        min(len(bin_starts(field, bins)), 16) if domain.is_numeric(field) else domain.choices(field)
        for field in columns
    ]
    misplaced = 0.3 * shape.error("histograms", budget["histograms"], size) * np.array(levels)
    return float((misplaced / (1 + misplaced)).mean()), shape.correlation_error(budget, size)


def _grade(columns: Sequence[Field], budget: dict[str, Fraction], size: float) -> Quality:
    misplaced, correlation = errors(columns, budget, size)
    for quality, limits in ((Quality.GOOD, _GOOD), (Quality.FAIR, _FAIR)):
        if misplaced <= limits[0] and correlation <= limits[1]:
            return quality
    return Quality.POOR


def rows_needed(grade: Callable[[float], Quality], *grades: Quality) -> str:
    sizes = (digit * 10**power for power in range(2, 20) for digit in (1, 2, 5))
    return f"{next((size for size in sizes if grade(size) in grades), 10**20):,}"


def _coordinate_noise(budget: dict[str, Fraction], components: int) -> float:
    """The variance of a coordinate's noise over that of its signal, if the axes are equally strong."""
    return 8 * (components * record_radius(budget["records"], components) / budget["records"]) ** 2


def loses_variation(columns: Sequence[Field], budget: dict[str, Fraction], components: int) -> bool:
    """Whether numbers would be rebuilt from the axes alone, and from too few."""
    too_few = components < min(sum(map(feature_count, columns)), MAX_COMPONENTS)
    return too_few and _coordinate_noise(budget, components) < 0.05 and Shape.of(columns).numbers > 0


def forecast(
    schema: Schema, columns: Sequence[Field], budget: dict[str, Fraction], components: int
) -> Forecast:
    """`budget` is for one row."""
    grade = partial(_grade, columns, budget)
    if loses_variation(columns, budget, components):
        quality = Quality.FAIR
        sentences = [
            Message(
                "With so little noise, numbers are rebuilt from the axes alone, and whatever varies off "
                "them is lost. Choose more axes to keep it."
            )
        ]
    elif schema.approximate_rows:
        quality = grade(schema.approximate_rows)
        sentences = [_verdict(quality)]
    else:
        quality = Quality.UNKNOWN
        sentences = [
            Message(
                "The quality depends on the number of rows, which is not known. Single columns need "
                "about %(fair)s rows to come out usable, and relations between columns about %(good)s to "
                "come out well.",
                fair=rows_needed(grade, Quality.FAIR, Quality.GOOD),
                good=rows_needed(grade, Quality.GOOD),
            )
        ]
    size = schema.approximate_rows or ASSUMED_ROWS
    sentences += expectations(columns, budget, size, components, errors(columns, budget, size)[1])
    return Forecast(quality, tuple(sentences))


def expectations(
    columns: Sequence[Field], budget: dict[str, Fraction], size: int, components: int, correlation: float
) -> list[Message]:
    """What follows a forecast's verdict. `correlation` is the error of a typical one."""
    sentences = [
        Message(
            "With %(rows)s rows, noise would put about %(share)s of a column's values in the wrong group.",
            rows=f"{size:,}",
            share=percent(errors(columns, budget, size)[0]),
        )
    ]
    if correlation:
        sentences.append(_correlation_sentence(correlation))
    sentences += _about_amounts(Shape.of(columns), budget)
    if _coordinate_noise(budget, components) > 1:
        sentences.append(
            Message(
                "At this ε a record's own coordinates are mostly noise, so rows will come mostly from a "
                "model of the whole table."
            )
        )
    else:
        sentences.append(
            Message(
                "At this ε rows will follow the true records along %(count)s main axes, which gives the "
                "people in them little protection.",
                count=components,
            )
        )
    return [*sentences, _limits()]


def _unseen(columns: int, budget: dict[str, Fraction]) -> str:
    """About how many of an amount's largest values lie where noise hides their counts."""
    return f"{rounded(math.ceil(4 * noise.laplace_deviation(columns, budget['tails'])), 1):,.0f}"


def _about_amounts(shape: Shape, budget: dict[str, Fraction]) -> Iterator[Message]:
    if shape.amounts:
        yield Message(
            "If an amount has a long tail, up to about %(count)s of its largest values are estimated, not "
            "counted. Its total is not kept as far as it rests on them.",
            count=_unseen(shape.amounts, budget),
        )
    if shape.amounts and "mixed_pairs" in budget:
        # Where noise is a quarter of the amount's deviation.
        least = math.ceil(4 * shape.error("mixed_pairs", budget["mixed_pairs"], 1))
        yield Message(
            "An amount's average and total are not kept for categories of fewer than about %(count)s rows.",
            count=f"{rounded(least, 1):,.0f}",
        )


def tail_notes(encoding: Encoding, budget: dict[str, Fraction]) -> Iterator[Message]:
    if long := [column.field.label for column in encoding.columns if column.is_long]:
        yield Message(
            "The values of %(names)s follow a private count on a logarithmic scale. About the %(count)s "
            "largest are estimated from how the others thin out.",
            names=", ".join(long),
            count=_unseen(len(long), budget),
        )


def limit_notes(schema: Schema, limit: int) -> Iterator[Message]:
    if limit < schema.max_rows:
        yield Message(
            "To lessen noise, the model counts at most %(limit)s rows for each “%(unit)s”. Those with more "
            "rows weigh less in its shares and averages than in the true data.",
            limit=limit,
            unit=schema.label(schema.unit or ""),
        )


def _verdict(quality: Quality) -> Message:
    if quality is Quality.GOOD:
        return Message("Expect rows that are good for shares, averages and correlations.")
    if quality is Quality.FAIR:
        return Message(
            "Expect rows that are usable for the shares and averages of single columns. Only strong "
            "relations between columns will show. Fewer columns would do better."
        )
    return Message(
        "The dataset is too small for this many columns at this ε: expect mostly noise. Choose fewer columns "
        "or a larger ε."
    )


def _correlation_sentence(error: float) -> Message:
    if MARGIN * error >= 1:
        return Message("Noise hides most relations between columns, so the rows understate them.")
    return Message(
        "Noise moves a typical correlation by less than %(margin)s, 19 times in 20. Those of rare categories "
        "move more.",
        margin=figure(max(MARGIN * error, 0.001)),
    )


def _limits() -> Message:
    return Message(
        "Do not use the rows to study individuals, small groups, or patterns that involve three or more "
        "columns at once."
    )


def axes_note(axes: Axes) -> Message:
    return Message(
        "The %(count)s axes hold about %(share)s of the table's variation. The table “axes” defines "
        "them, and “coordinates” has each row's noised place on them.",
        count=len(axes.variances),
        share=percent(axes.explained.sum()),
    )


def notes(
    record_share: float, about_axes: Message, share_error: float, correlation_error: float
) -> list[Message]:
    if record_share > 0.5:
        source = Message(
            "Rows come mostly from the records: about %(share)s of their variation is from each record's "
            "noised coordinates, and the rest from a private model of the whole table.",
            share=percent(record_share),
        )
    else:
        source = Message(
            "Rows come mostly from a private model of the whole table: %(share)s of their variation is "
            "from each record's noised coordinates. No row stands for a real record.",
            share=percent(record_share),
        )
    return [
        source,
        about_axes,
        Message(
            "Noise moves the share of a category or a range of values by less than %(margin)s of all rows, "
            "19 times in 20. Drawing the rows adds the error of an ordinary sample.",
            margin=percent(max(MARGIN * share_error, 0.001)),
        ),
        *([_correlation_sentence(correlation_error)] if correlation_error else []),
        Message(
            "Rare extreme values are limited, so a column with a long tail may vary less than it really does."
        ),
        _limits(),
    ]


def axis_names(axes: Axes) -> list[str]:
    return [f"axis_{number}" for number in range(1, len(axes.variances) + 1)]


def axes_table(encoding: Encoding, axes: Axes) -> pl.DataFrame:
    """A coordinate is the sum over these rows of loading · (feature - centre) / scale.

    The feature of a long-tailed amount is asinh((value - origin) / knee).
    """
    records = []
    weights = encoding.weights
    for column in encoding.columns:
        field = column.field
        bend: tuple[float, float] = 0, 0
        described: list[tuple[str, str | None, float, float]] = [
            ("category", name, 0, 1) for name in field.categories
        ]
        if column.number is not None:
            first, length = column.scale.extent
            described = [("value", None, domain.bounds(field)[0] + first, length)]
            if column.is_long:
                described = [("asinh", None, first, length)]
                bend = domain.bounds(field)[0] + column.scale.zero, column.scale.knee or 0
        described.append(("missing", None, 0, 1))
        for feature, (kind, category, low, span) in zip(column.features, described, strict=False):
            centre, scale = low + span * axes.mean[feature], span / weights[feature]
            loadings = [rounded(loading, 9) for loading in axes.vectors[feature]]
            records.append(
                (
                    field.name,
                    kind,
                    category,
                    float(centre),
                    float(scale),
                    *loadings,
                    *(bend if kind == "asinh" else (0, 0)),
                )
            )
    schema = pl.Schema(
        dict.fromkeys(("column", "feature", "category"), pl.String())
        | dict.fromkeys(("centre", "scale", *axis_names(axes), "origin", "knee"), pl.Float64())
    )
    return pl.DataFrame(records, schema=schema, orient="row")
