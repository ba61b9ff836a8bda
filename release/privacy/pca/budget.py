"""How `pca` divides ε and bounds a row's part in each sum. Public facts only."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Self

from release.privacy import domain, noise, rows
from release.privacy.pca.encoding import MAX_BINS, MIN_BINS, pivot
from release.tables.schema import Field, Schema

# Stands in for the size when the schema declares none.
ASSUMED_ROWS = 10_000
# Each costs one draw of noise for every row.
MAX_COMPONENTS = 50
PAIR_STEPS = ("number_pairs", "mixed_pairs", "category_pairs")
TAILS_WEIGHT = 0.25
# From this `max_rows` on, the model may count fewer rows of each unit, which two small steps decide.
_LOOSE_LIMIT = 4
_LIMIT_SHARE = Fraction(3, 100)


@dataclass(frozen=True)
class Shape:
    columns: int
    numbers: int
    # Columns that raise a flag: categories, and numbers that may be missing.
    flagged: int
    # Numbers that may turn out to have a long tail.
    amounts: int
    _: KW_ONLY
    # How many deviations out such a tail was found to hold much of its total.
    reach: float = 0

    @classmethod
    def of(cls, fields: Sequence[Field]) -> Self:
        flagged = sum(not domain.is_numeric(field) or not field.required for field in fields)
        return cls(
            len(fields),
            sum(map(domain.is_numeric, fields)),
            flagged,
            sum(pivot(field) is not None for field in fields),
        )

    @property
    def with_tail(self) -> float:
        """The sum of the sizes of a row's numbers, if one is far out in its tail."""
        return 0.8 * (self.numbers - 1) + self.reach

    @property
    def bounds(self) -> dict[str, float]:
        """The most that a row may add to each step, with numbers in standard deviations.

        A standardized number is near 1, so these leave all but unusual rows whole.
        """
        numbers, flagged = self.numbers, self.flagged
        return {
            "histograms": self.columns,
            "tails": self.amounts,
            "means": 1.5 * numbers + 3,
            "variances": 2.5 * numbers + 8,
            "number_pairs": 0.45 * numbers**2 + 1.5 * numbers + 3,
            "mixed_pairs": flagged * max(1.1 * numbers + 1.5, self.with_tail),
            "category_pairs": math.comb(flagged, 2),
        }

    @property
    def weights(self) -> dict[str, float]:
        """Each step's claim on the model's ε. A pair with a category has more cells to fill."""
        pairs = {
            "number_pairs": math.comb(self.numbers, 2),
            "mixed_pairs": 2 * self.numbers * self.flagged * (self.columns > 1),
            "category_pairs": 3 * math.comb(self.flagged, 2),
        }
        numeric = self.numbers / self.columns
        weights = {"histograms": 0.3, "means": 0.04 * numeric, "variances": 0.12 * numeric}
        weights["tails"] = TAILS_WEIGHT * (self.amounts > 0)
        weights |= {step: 0.54 * count / sum(pairs.values()) for step, count in pairs.items() if count}
        return {step: weight for step, weight in weights.items() if weight}

    def error(self, step: str, epsilon: Fraction | float, size: float) -> float:
        """The deviation of the noise on one of a step's averages, at `epsilon` for each row."""
        return math.sqrt(2) * self.bounds[step] / (float(epsilon) * max(size, 1))

    def correlation_error(self, budget: dict[str, Fraction], size: float) -> float:
        """Of a typical correlation. A typical flag has a deviation of a third."""
        stretch = dict(zip(PAIR_STEPS, (1, 3, 9), strict=True))
        steps = [step for step in PAIR_STEPS if step in budget]
        errors = [stretch[step] * self.error(step, budget[step], size) for step in steps]
        return max(errors, default=0.0)

    def model_error(self, budget: dict[str, Fraction], size: float) -> float:
        """The worst of the model's errors, on the scale of a correlation."""
        return max(
            self.correlation_error(budget, size), 10 * self.error("histograms", budget["histograms"], size)
        )

    def bins(self, epsilon: Fraction, size: float) -> int:
        """As many as leave an average bin ten times its noise."""
        return int(min(max(0.1 / self.error("histograms", epsilon, size), MIN_BINS), MAX_BINS))


def default_components(schema: Schema, epsilon: Fraction) -> int:
    """A coordinate says little below an ε of about 8, so more axes come only with a large ε."""
    return min(max(int(epsilon / schema.max_rows / 8), 2), MAX_COMPONENTS)


def divide(
    schema: Schema, shape: Shape, epsilon: Fraction, components: int, *, least: Fraction = Fraction(1, 25)
) -> dict[str, Fraction]:
    """Parts that add up to `epsilon`.

    The model pools every row, so it is served first. Once it is accurate, the records get most of what is
    left, provided that this is enough for a coordinate to say anything. Otherwise they get the share `least`.
    """
    count = rows.count_epsilon(schema, epsilon)
    # The limit is chosen from each unit's rows, so a person must be one unit.
    loose = schema.unit is not None and schema.max_rows >= _LOOSE_LIMIT and schema.max_units == 1
    limit = dict.fromkeys(("row_limit", "limited_count"), epsilon * _LIMIT_SHARE) if loose else {}
    rest = epsilon - count - sum(limit.values())
    size = (schema.approximate_rows or ASSUMED_ROWS) / schema.max_rows
    error = shape.model_error(noise.split(Fraction(1), shape.weights), size)
    enough = Fraction(min(error / 0.02, 8 * schema.max_rows))
    records = (rest - enough) * Fraction(4, 5)
    if records < components * schema.max_rows:
        records = Fraction(0)
    records = max(records, rest * least)
    return {"count": count, **limit, **noise.split(rest - records, shape.weights), "records": records}


def hand_on(split: dict[str, Fraction], steps: Sequence[str], to: Sequence[str]) -> dict[str, Fraction]:
    """`split` without `steps`, which noisy results have made needless. Those named in `to` share their ε."""
    spare = sum(split.get(step, 0) for step in steps)
    if not (heirs := [step for step in to if step in split]):
        return split
    growth = 1 + Fraction(spare) / sum(split[step] for step in heirs)
    return {
        step: part * (growth if step in heirs else 1) for step, part in split.items() if step not in steps
    }


def record_radius(epsilon: Fraction, components: int) -> float:
    """How far coordinates may reach, in sums of the axes' deviations. Less noise affords less clipping."""
    return max(float(epsilon / components), 1.0) ** 0.25
