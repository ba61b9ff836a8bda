"""Frequent itemsets and association rules. docs/privacy/itemsets.md has the argument.

Each unit is one basket. Every step is pure DP for adding or removing a basket, and depends on earlier steps
only through their noisy answers. However those fall, the steps' parts add up to at most the plan's ε.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import rows
from release.privacy.accountant import Accountant, Mechanism
from release.privacy.method import Method, Result, Size
from release.privacy.rules import counting, deriving, searching
from release.privacy.rules.baskets import Baskets, Itemset
from release.privacy.rules.counting import Support
from release.privacy.rules.planning import (
    ITEMSET_COLUMNS,
    OPTIONS,
    RULE_COLUMNS,
    SEARCH_SHARE,
    RulesPlan,
    plan,
)
from release.privacy.rules.reviewing import review
from release.privacy.wording import rounded
from release.tables.progress import Progress
from release.tables.schema import Field, Schema

NAME = "rules"
TITLE = Message("Association rules")
SUMMARY = Message(
    "Finds the values that most often occur together, and rules of the form “if these, then that”, each with "
    "its support, confidence and lift. It releases no rows."
)

_SIZE_SHARE = Fraction(2, 100)
_ITEMS_SHARE = Fraction(25, 100)
_CUTTING_SHARE = Fraction(25, 1000)
# For each itemset asked for, how many are counted because their items are common.
_LIKELY = 3


def _shortlist(
    baskets: Baskets, plan: RulesPlan, whole: Mechanism, supports: dict[Itemset, Support]
) -> tuple[list[Itemset], Fraction]:
    """The itemsets of several items to count, and the ε that finding them took."""
    size = supports[()].count
    by_support = sorted(range(len(plan.items)), key=lambda item: -supports[item,].count)
    shares = {item: min(supports[item,].count / size, 1) for item in by_support[: searching.MAX_ITEMS]}
    likely = searching.likeliest(shares, plan.items, plan.sizes, _LIKELY * plan.top)
    threshold = min([*likely.values()][: plan.top], default=0)
    known = searching.with_subsets(likely)
    found, spent = searching.discover(
        baskets,
        plan.items,
        frequent=[item for item, share in shares.items() if share >= threshold],
        known=known,
        sizes=range(max(plan.sizes.start, 2), plan.sizes.stop),
        threshold=threshold * size,
        rounds=plan.top,
        mechanism=whole.part(SEARCH_SHARE / plan.top),
    )
    return [each for each in searching.with_subsets([*known, *found]) if len(each) > 1], spent


def _mine(
    baskets: Baskets, plan: RulesPlan, whole: Mechanism, progress: Progress
) -> tuple[dict[Itemset, Support], dict[str, Any]]:
    """Noisy supports, and the facts for the label."""
    epsilon, items = whole.per_row, plan.items
    parts = {"size": epsilon * _SIZE_SHARE}
    parts["items"] = epsilon * _ITEMS_SHARE if plan.sizes[-1] > 1 else epsilon - parts["size"]
    size = counting.count_baskets(baskets, whole.part(_SIZE_SHARE))
    singles = counting.count(
        baskets,
        [(item,) for item in range(len(items))],
        whole,
        longest=items.longest,
        size=size.count,
        epsilon=parts["items"],
        # A single row is never much shorter than its number of columns.
        cutting=Fraction(0) if items.single_rows else epsilon * _CUTTING_SHARE,
    )
    supports, lengths = {(): size, **singles.supports}, {"items": singles.length}
    progress(0.4)
    listed: list[Itemset] = []
    if plan.sizes[-1] > 1:
        listed, parts["search"] = _shortlist(baskets, plan, whole, supports)
    progress(0.7)
    if listed:
        parts["itemsets"] = epsilon - sum(parts.values())
        counted = counting.count(
            baskets,
            listed,
            whole,
            longest=len(listed),
            size=size.count,
            epsilon=parts["itemsets"],
            cutting=epsilon * _CUTTING_SHARE,
        )
        supports, lengths["itemsets"] = supports | counted.supports, counted.length
    facts = {
        "epsilon": {name: rounded(part * plan.schema.max_units) for name, part in parts.items()},
        "basket_length": lengths,
        "itemsets_counted": len(listed),
    }
    return supports, facts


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
    noisy, facts = _mine(baskets, plan, accountant.at(plan.price), progress)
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
