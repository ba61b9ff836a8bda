"""What a release is good for, as figures with yardsticks."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy.evidence import cells, marginals, model, moments
from release.privacy.method import Plan
from release.privacy.wording import figure, percent
from release.tables.schema import Field

_MAX_COLUMNS = 40


@dataclass(frozen=True)
class Utility:
    figures: list[dict[str, Any]] = field(default_factory=list)
    groups: list[dict[str, Any]] = field(default_factory=list)
    # What is badly off.
    faults: list[Message] = field(default_factory=list)

    def add(self, key: str, title: Message, value: str, yardstick: Message) -> None:
        self.figures.append(
            {"key": key, "title": title.to_json(), "value": value, "yardstick": yardstick.to_json()}
        )


def measure(
    true: pl.DataFrame, released: pl.DataFrame, fields: list[Field], plan: Plan, random: np.random.Generator
) -> Utility:
    """Both tables hold plain values."""
    if true.is_empty() or released.is_empty() or not fields:
        return Utility()
    label = plan.options.get("label")
    kept = sorted(fields, key=lambda column: column.name != label)[:_MAX_COLUMNS]
    paired = [column for column in fields if column in kept]
    columns = [marginals.group(true[column.name], released[column.name], column) for column in paired]
    distances = marginals.measure(columns)
    utility = Utility(groups=distances.groups)
    _add_distances(utility, distances)
    if correlations := moments.correlations(true, released, paired):
        _add_correlations(utility, correlations)
    if spreads := moments.spreads(true, released, fields):
        _add_spreads(utility, spreads)
    if accuracy := model.measure(columns, label, cells.people(true, plan.schema.unit), random):
        utility.add(
            "model",
            Message(
                "True rows where a model trained on the release predicts “%(name)s” correctly",
                name=accuracy.target.label,
            ),
            percent(accuracy.from_release),
            Message(
                "Trained on true rows, it gets %(true)s. Always guessing the commonest value gets "
                "%(majority)s.",
                true=percent(accuracy.from_truth),
                majority=percent(accuracy.majority),
            ),
        )
    return utility


def _add_distances(utility: Utility, distances: marginals.Distances) -> None:
    utility.add(
        "one_column",
        Message("Rows in the wrong group, one column at a time"),
        percent(distances.single),
        Message(
            "A fresh sample of the same population would have about %(share)s.",
            share=percent(distances.single_by_chance),
        ),
    )
    if distances.pairs is not None:
        utility.add(
            "two_columns",
            Message("Rows in the wrong group, two columns at a time"),
            percent(distances.pairs),
            Message(
                "Exact columns with no relation between them would have %(share)s.",
                share=percent(distances.pairs_if_independent),
            ),
        )


def _add_correlations(utility: Utility, found: moments.Correlations) -> None:
    utility.add(
        "correlations",
        Message("Average error of a correlation"),
        f"{found.error:.3f}",
        Message(
            "Columns with no relation between them would have %(error)s.",
            error=f"{found.error_if_independent:.3f}",
        ),
    )
    if found.is_bad:
        utility.faults.append(
            Message(
                "The correlation of “%(first)s” and “%(second)s” is %(released)s in the release but "
                "%(true)s in the true data.",
                first=found.pair[0].label,
                second=found.pair[1].label,
                released=f"{found.released:z.2f}",
                true=f"{found.true:z.2f}",
            )
        )


def _add_spreads(utility: Utility, spreads: list[moments.Spread]) -> None:
    worst = max(spreads, key=lambda spread: (spread.is_bad, spread.factor))
    name = worst.field.label
    utility.add(
        "spread",
        Message("Spread of “%(name)s”, the furthest off, as a multiple of the true spread", name=name),
        f"{worst.ratio:.2f}",
        Message("1 is exact. Below a half or above 2 misleads, unless a few extreme true values are why."),
    )
    if worst.is_bad:
        utility.faults.append(
            Message(
                "The spread of “%(name)s” is %(ratio)s times the true one, so averages and totals of it may "
                "mislead.",
                name=name,
                ratio=figure(worst.ratio),
            )
        )
    shifted = max(spreads, key=lambda spread: spread.shift)
    if shifted.is_shifted:
        utility.faults.append(
            Message(
                "The average of “%(name)s” is off by %(shift)s times the column's true spread.",
                name=shifted.field.label,
                shift=figure(shifted.shift),
            )
        )
