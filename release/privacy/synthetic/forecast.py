"""What a synthetic release will be good for, from public facts alone."""

import math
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
# How far a total may be off for each grade.
_FAIR_TOTAL, _GOOD_TOTAL = 0.4, 0.15
# In deviations of the noise on a count at the amount's whole part of the budget.
_TOTAL_MISS = 150
# An amount's sums claim at most as much of the budget as the relations of this many columns.
AMOUNT_CLAIM = 8
_NAMED = 3
_SMALL_GROUP = 10


def forecast(schema: Schema, cost: Cost, price: Price, lattices: Sequence[Lattice]) -> Forecast:
    varying = [lattice for lattice in lattices if not lattice.constant]
    deviation = price.part(Fraction(1, max(len(varying), 1))).deviation()
    # Categories are seldom equally common, so the error grows more slowly than their number.
    groups = [min(each.size, 12 if each.ordered else 4 * each.size**0.5) for each in varying] or [1]
    unit = deviation * float(np.mean(groups)) / (1 if len(varying) > 1 else 2)
    size = schema.approximate_rows
    amounts = [each for each in varying if each.wide]
    # The rows by which a total may miss, if it is as skewed as amounts commonly are.
    miss = _amounts_miss(schema, price, len(amounts), len(varying)) if amounts else 0
    fair, good = (
        max(round(rounded(max(grade * unit, miss / error), 2)), 1)
        for grade, error in ((_FAIR, _FAIR_TOTAL), (_GOOD, _GOOD_TOTAL))
    )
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
    sentences += _not_kept(schema, varying, amounts, miss)
    if not cost.delta and len(varying) >= _MANY_COLUMNS:
        sentences.append(Message("With this many columns, a small δ such as 1e-9 would give less noise."))
    if cost.delta and not price.concentrated:
        sentences.append(Message("This release is more accurate without δ, so none is charged."))
    return Forecast(quality, tuple(sentences))


def rivals(varying: int) -> float:
    """What the relations among so many columns claim of the budget, beside the amounts."""
    return (varying - 1) * max((varying - 1) / 6, 1)


def _amounts_miss(schema: Schema, price: Price, amounts: int, varying: int) -> float:
    """A unit's rows even out each other's amounts, so its sum is less skewed than they are."""
    share = Fraction(0.6 * AMOUNT_CLAIM / (AMOUNT_CLAIM * amounts + rivals(varying)))
    return _TOTAL_MISS * price.part(share).deviation() / schema.max_rows**0.5


def _not_kept(
    schema: Schema, varying: Sequence[Lattice], amounts: Sequence[Lattice], miss: float
) -> list[Message]:
    sentences = []
    names = ", ".join(each.field.label for each in amounts[:_NAMED]) + (", …" if amounts[_NAMED:] else "")
    if amounts and (size := schema.approximate_rows):
        sentences.append(
            Message(
                "If a few rows hold much of %(names)s, the total may be off by about %(percent)s%%, and by "
                "more if nearly all rows hold nothing.",
                names=names,
                percent=f"{math.ceil(rounded(min(100 * miss / size, 100), 2)):,}",
            )
        )
    if amounts:
        sentences.append(
            Message(
                "The few largest values of %(names)s will not be kept, nor sums and means in groups of fewer "
                "than about %(rows)s rows. Ask for those as questions.",
                names=names,
                rows=f"{max(round(rounded(miss, 2)), _SMALL_GROUP):,}",
            )
        )
    if len(varying) > 1:
        sentences.append(
            Message(
                "A weak relation may vanish or change its sign, so a regression on these rows proves nothing."
            )
        )
    if schema.unit and schema.max_rows > 1 and schema.max_units == 1:
        sentences.append(
            Message(
                "This forecast takes every “%(unit)s” to have %(limit)s rows. If most have fewer, the result "
                "will be better.",
                unit=schema.label(schema.unit),
                limit=f"{schema.max_rows:,}",
            )
        )
    return sentences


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
