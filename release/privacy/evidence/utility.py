"""What a release is good for, as figures with yardsticks."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import ordering
from release.privacy.evidence import (
    amounts,
    cells,
    conclusions,
    group_means,
    marginals,
    model,
    moments,
    orders,
)
from release.privacy.evidence.faults import Fault
from release.privacy.wording import figure, percent
from release.tables.schema import Field, Schema

# True rows, and released ones.
Pair = tuple[pl.DataFrame, pl.DataFrame]

_MAX_COLUMNS = 40
_LISTED = 12


@dataclass(frozen=True)
class Utility:
    figures: list[dict[str, Any]] = field(default_factory=list)
    # The report's tables, by name.
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def add(self, key: str, title: Message, value: str, yardstick: Message) -> None:
        self.figures.append(
            {"key": key, "title": title.to_json(), "value": value, "yardstick": yardstick.to_json()}
        )


def measure(
    whole: Pair,
    samples: Pair,
    fields: list[Field],
    schema: Schema,
    label: object,
    random: np.random.Generator,
) -> Utility:
    """Both pairs hold plain values. Only numbers are read from `whole`."""
    true, released = samples
    if true.is_empty() or released.is_empty() or not fields:
        return Utility()
    kept = sorted(fields, key=lambda column: column.name != label)[:_MAX_COLUMNS]
    paired = [column for column in fields if column in kept]
    columns = [marginals.group(true[column.name], released[column.name], column) for column in paired]
    distances = marginals.measure(columns)
    utility = Utility(tables={"groups": distances.groups})
    _add_distances(utility, distances)
    _add_amounts(utility, amounts.measure(*whole, fields))
    stretch = whole[0].height / true.height, whole[1].height / released.height
    _add_group_means(utility, group_means.measure(true, released, paired, stretch))
    utility.faults.extend(orders.faults(true, released, paired, ordering.pairs(schema, fields)))
    if concluded := conclusions.measure(true, released, paired):
        _add_conclusions(utility, concluded)
    if correlations := moments.correlations(true, released, paired):
        _add_correlations(utility, correlations)
    if spreads := moments.spreads(true, released, fields):
        _add_spreads(utility, spreads)
    if accuracy := model.measure(columns, label, cells.people(true, schema.unit), random):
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


def _add_amounts(utility: Utility, found: list[amounts.Amount]) -> None:
    utility.tables["amounts"] = [each.to_json() for each in found[:_LISTED]]
    utility.faults.extend(fault for each in found for fault in each.faults())


def _add_group_means(utility: Utility, relations: list[group_means.Relation]) -> None:
    utility.tables["group_means"] = [row for each in relations for row in each.to_json()][:_LISTED]
    # An amount that is off is off in many groupings, so only its worst is put in words.
    for worst in {each.amount: each for each in reversed(relations)}.values():
        utility.faults.extend(worst.faults())
    strongest = max(relations, key=lambda each: each.explained[0], default=None)
    if strongest and strongest.explained[0] >= 0.01:
        utility.add(
            "explained",
            Message(
                "Variation of “%(amount)s” that “%(by)s” explains in the release",
                amount=strongest.amount.label,
                by=strongest.by.label,
            ),
            percent(strongest.explained[1]),
            Message(
                "In the true data it is %(true)s, the most that any grouping explains of an amount.",
                true=percent(strongest.explained[0]),
            ),
        )


def _add_conclusions(utility: Utility, found: conclusions.Conclusions) -> None:
    utility.tables["conclusions"] = [effect.to_json() for effect in found.changed[:_LISTED]]
    utility.faults.extend(found.faults())
    utility.add(
        "conclusions",
        Message("Effects in regressions that come out otherwise"),
        percent(len(found.changed) / found.effects),
        Message(
            "Of %(effects)s: %(reversed)s reversed, %(false)s falsely significant and %(lost)s lost. Changes "
            "that a resample of the true rows could show are not counted.",
            effects=found.effects,
            **{kind: found.count(kind) for kind in ("reversed", "false", "lost")},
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
        sentence = Message(
            "The correlation of “%(first)s” and “%(second)s” is %(released)s in the release but "
            "%(true)s in the true data.",
            first=found.pair[0].label,
            second=found.pair[1].label,
            released=f"{found.released:z.2f}",
            true=f"{found.true:z.2f}",
        )
        utility.faults.append(Fault(sentence))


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
        sentence = Message(
            "The spread of “%(name)s” is %(ratio)s times the true one, so averages and totals of it may "
            "mislead.",
            name=name,
            ratio=figure(worst.ratio),
        )
        utility.faults.append(Fault(sentence))
    shifted = max(spreads, key=lambda spread: spread.shift)
    if shifted.is_shifted:
        sentence = Message(
            "The average of “%(name)s” is off by %(shift)s times the column's true spread.",
            name=shifted.field.label,
            shift=figure(shifted.shift),
        )
        utility.faults.append(Fault(sentence))
