"""How `lda` divides ε and bounds a row's part in each sum. Public facts only."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from release.privacy import domain, noise
from release.privacy.pca import budget
from release.privacy.pca.budget import Shape
from release.tables.schema import Field, Schema

# Past this ε for a row, randomized response all but never changes a label.
_AMPLE_FOR_A_LABEL = 40
# From an average to standard deviations. A typical flag has a deviation of a third.
_BY_CLASS = {"class_means": 1, "class_flags": 3}


@dataclass(frozen=True)
class ClassShape(Shape):
    """The columns other than the label, and how many classes the label has."""

    classes: int

    @property
    def bounds(self) -> dict[str, float]:
        """Whitened numbers vary independently, so a row's total strays less and its bound can be closer."""
        numbers = self.numbers
        return super().bounds | {
            "classes": 1,
            "class_means": max(0.85 * numbers + 2, self.with_tail),
            "class_flags": self.flagged,
            "scatter": 0.2 * numbers**2 + numbers + 3,
        }

    @property
    def weights(self) -> dict[str, float]:
        """Relations with the label come first; `pca`'s own weights divide what the other relations get."""
        numeric = self.numbers / self.columns
        pairs = {step: weight / 0.54 for step, weight in super().weights.items() if step in budget.PAIR_STEPS}
        among_numbers = pairs.get("number_pairs", 0)
        weights = {
            "classes": 0.05,
            "histograms": 0.14,
            "tails": 0.6 * budget.TAILS_WEIGHT * (self.amounts > 0),
            "means": 0.015 * numeric,
            "variances": 0.035 * numeric,
            "class_means": 0.42 * self.numbers / (self.numbers + 2 * self.flagged),
            "class_flags": 0.42 * 2 * self.flagged / (self.numbers + 2 * self.flagged),
            **{step: 0.34 * share for step, share in pairs.items()},
            "number_pairs": 0.16 * among_numbers,
            "scatter": 0.18 * among_numbers,
        }
        return {step: weight for step, weight in weights.items() if weight}

    def error(self, step: str, epsilon: Fraction | float, size: float) -> float:
        """A class's average rests on its own rows alone. This is for a class of average size."""
        return super().error(step, epsilon, size) * (self.classes if step in _BY_CLASS else 1)

    def correlation_error(self, budget: dict[str, Fraction], size: float) -> float:
        """Relations among numbers rest on `scatter`; `number_pairs` only prepares for it."""
        others = {step: epsilon for step, epsilon in budget.items() if step != "number_pairs"}
        scatter = self.error("scatter", budget["scatter"], size) if "scatter" in budget else 0
        return max(super().correlation_error(others, size), scatter)

    def class_error(self, budget: dict[str, Fraction], size: float) -> float:
        """Of a typical feature's mean in a class of average size, in standard deviations."""
        steps = [step for step in _BY_CLASS if step in budget]
        return max(_BY_CLASS[step] * self.error(step, budget[step], size) for step in steps)

    def model_error(self, budget: dict[str, Fraction], size: float) -> float:
        return max(super().model_error(budget, size), self.class_error(budget, size))


def shape_of(others: Sequence[Field], label: Field) -> ClassShape:
    shape = Shape.of(others)
    return ClassShape(shape.columns, shape.numbers, shape.flagged, shape.amounts, domain.choices(label))


def divide(schema: Schema, shape: ClassShape, epsilon: Fraction, components: int) -> dict[str, Fraction]:
    """As `pca`, and a third of the records' part for their labels if most labels would then be true."""
    split = budget.divide(schema, shape, epsilon, components, least=Fraction(1, 100))
    label = min(split["records"] / 3, Fraction(_AMPLE_FOR_A_LABEL * schema.max_rows))
    if noise.truth_probability(shape.classes, label / schema.max_rows) < Fraction(1, 2):
        return split
    return split | {"records": split["records"] - label, "label": label}
