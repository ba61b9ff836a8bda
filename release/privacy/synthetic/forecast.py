"""What a synthetic release will be good for, from public facts alone."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from gateway.messages import Message
from release.privacy.accountant import Price
from release.privacy.cost import Cost
from release.privacy.method import Forecast, Quality
from release.privacy.synthetic.lattice import Lattice
from release.privacy.wording import rounded
from release.tables.schema import Schema

# Rows needed for each grade, in deviations of the noise on a count, for each group of a typical column.
_FAIR = 5.0
_GOOD = 16.0
_RARE = 8.0
_MANY_COLUMNS = 8


def forecast(schema: Schema, cost: Cost, price: Price, lattices: Sequence[Lattice]) -> Forecast:
    varying = [lattice for lattice in lattices if not lattice.constant]
    deviation = price.part(Fraction(1, max(len(varying), 1))).deviation()
    # Categories are seldom equally common, so the error grows more slowly than their number.
    groups = [min(each.size, 12 if each.ordered else 4 * each.size**0.5) for each in varying] or [1]
    unit = deviation * float(np.mean(groups)) / (1 if len(varying) > 1 else 2)
    fair, good = (max(round(rounded(grade * unit, 2)), 1) for grade in (_FAIR, _GOOD))
    size = schema.approximate_rows
    if not size:
        quality = Quality.UNKNOWN
        sentences = [Message("The number of rows is not known, so the result cannot be graded.")]
    else:
        quality = Quality.GOOD if size >= good else Quality.FAIR if size >= fair else Quality.POOR
        sentences = [_verdict(quality, f"{size:,}", related=len(varying) > 1)]
    if quality is not Quality.GOOD:
        sentences.append(
            Message(
                "At this cost, a fair result takes about %(fair)s rows and a good one about %(good)s. Fewer "
                "columns need fewer rows.",
                fair=f"{fair:,}",
                good=f"{good:,}",
            )
        )
    sentences += _rare_values(varying, size, deviation)
    if not cost.delta and len(varying) >= _MANY_COLUMNS:
        sentences.append(Message("With this many columns, a small δ such as 1e-9 would give less noise."))
    if cost.delta and not price.concentrated:
        sentences.append(Message("This release is more accurate without δ, so none is charged."))
    return Forecast(quality, tuple(sentences))


def _verdict(quality: Quality, size: str, *, related: bool) -> Message:
    if not related:
        return {
            Quality.GOOD: Message(
                "With about %(rows)s rows, the shares will be close to the truth.", rows=size
            ),
            Quality.FAIR: Message(
                "With about %(rows)s rows, only the larger shares will be right.", rows=size
            ),
            Quality.POOR: Message("With about %(rows)s rows, noise will swamp the shares.", rows=size),
        }[quality]
    if quality is Quality.GOOD:
        return Message(
            "With about %(rows)s rows, each column's shares and the main relations between columns will be "
            "close to the truth. Small groups will be less exact.",
            rows=size,
        )
    if quality is Quality.FAIR:
        return Message(
            "With about %(rows)s rows, each column's broad shape will show, and so will the strongest "
            "relations. Weaker relations and small groups will be lost.",
            rows=size,
        )
    return Message(
        "With about %(rows)s rows, expect a result no better than columns drawn independently of each other, "
        "and rough shares even in those. Choose fewer columns or more budget, or ask for a few noisy tables.",
        rows=size,
    )


def _rare_values(varying: Sequence[Lattice], size: int | None, deviation: float) -> list[Message]:
    # Histograms get a part of the budget, and a count must stand well clear of their noise.
    least = max(round(rounded(_RARE * deviation, 2)), 1)
    sentences = []
    if varying and least > 1:
        sentences.append(
            Message("A value that fewer than about %(rows)s rows hold may be lost.", rows=f"{least:,}")
        )
    widest = max((each for each in varying if not each.ordered), key=lambda each: each.size, default=None)
    if widest and size and widest.size > max(size / least, 20):
        sentences.append(
            Message(
                "“%(name)s” has %(count)s categories. Only its common ones will have the right shares.",
                name=widest.field.label,
                count=f"{widest.size:,}",
            )
        )
    return sentences
