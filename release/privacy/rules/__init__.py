"""Frequent itemsets and association rules. docs/privacy/itemsets.md has the argument.

Each unit is one basket. Every step is pure DP for adding or removing a basket, and depends on earlier steps
only through their noisy answers. However those fall, the steps' parts add up to at most the plan's ε.
"""

import math
from collections.abc import Sequence
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import rows
from release.privacy.accountant import Accountant
from release.privacy.method import Method, Result, Size
from release.privacy.rules import deriving, mining, searching
from release.privacy.rules.baskets import Baskets
from release.privacy.rules.planning import ITEMSET_COLUMNS, OPTIONS, RULE_COLUMNS, RulesPlan, plan
from release.privacy.rules.reviewing import review
from release.tables.progress import Progress
from release.tables.schema import Field, Schema

NAME = "rules"
TITLE = Message("Association rules")
SUMMARY = Message(
    "Finds the values that most often occur together, and rules of the form “if these, then that”, each with "
    "its support, confidence and lift. It releases no rows."
)


def _table(entries: list[dict[str, Any]], columns: Sequence[Field]) -> pl.DataFrame:
    def cell(value: Any) -> Any:
        return " & ".join(value) if isinstance(value, list) else value

    return pl.DataFrame(
        {field.name: [cell(entry[field.name]) for entry in entries] for field in columns},
        schema={field.name: field.dtype for field in columns},
    )


def draw(table: pl.DataFrame, plan: RulesPlan, accountant: Accountant, progress: Progress) -> Result:
    schema, items = plan.schema, plan.items
    per_unit = 1 if items.single_rows else schema.max_rows
    baskets = Baskets(rows.limit(table, schema.unit, per_unit), schema.unit, items)
    progress(0.2)
    noisy, facts = mining.mine(baskets, plan, accountant.at(plan.price), progress)
    supports = deriving.reconcile(noisy)
    eligible = [each for each, support in supports.items() if len(each) in plan.sizes and support.count]
    top = sorted(eligible, key=lambda each: -supports[each].count)[: plan.top]
    size, subsets = supports[()], [each for each in searching.with_subsets(top) if each not in top]
    document: dict[str, Any] = {
        "baskets": {"count": size.count, "low": size.low, "high": size.high},
        "itemsets": [deriving.describe(each, supports, items) for each in top],
        "subsets": [deriving.describe(each, supports, items) for each in subsets],
        "rules": deriving.rules(top, supports, items),
    }
    main = _table(document["rules" if plan.columns == RULE_COLUMNS else "itemsets"], plan.columns)
    extras = {name: _table(document[name], ITEMSET_COLUMNS) for name in ("itemsets", "subsets")}
    progress(1)
    counted = Size(round(size.count), math.ceil(size.high - size.count), of_units=True)
    return Result(main, extras, facts, _notes(schema), document, counted)


def _notes(schema: Schema) -> tuple[Message, ...]:
    basket = Message("Each row is one basket, and its values are the items.")
    if schema.unit is not None:
        basket = Message(
            "The rows of one “%(unit)s”, up to %(limit)s chosen at random, are one basket.",
            unit=schema.label(schema.unit),
            limit=schema.max_rows,
        )
    if schema.max_units > 1:
        basket = Message("A person who is in several sources counts as one basket in each.")
    return (
        basket,
        Message(
            "Support is the share of baskets with all of a rule's items. Confidence is the share with “then” "
            "among those with “if”. A lift above 1 means that they go together more often than by chance."
        ),
        Message(
            "An interval holds the true figure at least 19 times in 20, and allows for long baskets having "
            "been cut. Near the end of the list, itemsets may owe their place, and a high count, to noise."
        ),
        Message("A rule shows that values occur together, not that one causes the other."),
    )


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, across_units=True, document=NAME, review=review)
