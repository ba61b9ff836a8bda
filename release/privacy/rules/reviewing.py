"""A result beside the true supports. Not private: for the steward and approvers only."""

import heapq
from statistics import median
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy.comparison import report
from release.privacy.method import Quality
from release.privacy.rules.baskets import Baskets, Items, Itemset
from release.privacy.rules.planning import RulesPlan
from release.privacy.wording import percent

# Many equally common items could otherwise keep the exact search going for hours.
MAX_STEPS = 300_000


def commonest(baskets: Baskets, items: Items, sizes: range, top: int) -> dict[Itemset, int] | None:
    """The true top itemsets, commonest first, or None if finding them takes too long."""
    order = sorted(range(len(items)), key=lambda item: -baskets.count((item,)))
    alone = [baskets.count((item,)) for item in order]
    # An entry is places in `order`, under a bound on its count that is exact once it has been counted.
    waiting: list[tuple[int, bool, Itemset, int]] = [(-alone[0], True, (0,), baskets.size)]
    found: dict[Itemset, int] = {}
    for _ in range(MAX_STEPS):
        if len(found) == top or not waiting or not waiting[0][0]:
            return found
        bound, uncounted, places, parent = heapq.heappop(waiting)
        itemset, after = tuple(sorted(order[place] for place in places)), places[-1] + 1
        if uncounted:
            heapq.heappush(waiting, (-baskets.count(itemset), False, places, parent))
            stem = places[:-1]
        else:
            if len(itemset) in sizes:
                found[itemset] = -bound
            stem, parent = places, -bound
        if after < len(order) and len(stem) < sizes[-1]:
            heapq.heappush(waiting, (-min(parent, alone[after]), True, (*stem, after), parent))
    return None


def review(true: pl.DataFrame, document: dict[str, Any], plan: RulesPlan) -> dict[str, Any]:
    baskets = Baskets(true, plan.schema.unit, plan.items)
    places = {name: place for place, name in enumerate(plan.items.names)}
    released = {tuple(places[name] for name in each["items"]): each for each in document["itemsets"]}
    compared = [each | {"true": baskets.count(itemset)} for itemset, each in released.items()]
    best = commonest(baskets, plan.items, plan.sizes, plan.top)
    quality, sentences = _judge(compared, best)
    return report(quality, sentences, true.height) | {
        "true_baskets": baskets.size,
        "itemsets": compared,
        "missed": [
            {"items": plan.items.spell(itemset), "true": count}
            for itemset, count in (best or {}).items()
            if itemset not in released
        ],
    }


def _judge(compared: list[dict[str, Any]], best: dict[Itemset, int] | None) -> tuple[Quality, list[Message]]:
    if not compared:
        return Quality.POOR, [Message("No itemset stood out from the noise.")]
    error = median(abs(each["count"] - each["true"]) / max(each["true"], 1) for each in compared)
    sentences = [
        Message("A typical count is off by %(share)s.", share=f"{error:.1%}"),
        Message(
            "%(covered)s of the %(cells)s true counts lie within their stated margins.",
            covered=sum(each["low"] <= each["true"] <= each["high"] for each in compared),
            cells=len(compared),
        ),
    ]
    if best is None:
        return Quality.UNKNOWN, [
            Message("Too many itemsets are alike to find the true top ones."),
            *sentences,
        ]
    # A tie with the last of the true top is as good as that one.
    least = min(best.values(), default=1)
    share = min(sum(each["true"] >= least for each in compared) / max(len(best), 1), 1)
    found = Message(
        "The result has %(share)s of the %(top)s itemsets that are truly commonest.",
        share=percent(share),
        top=len(best),
    )
    good, fair = share >= 0.8 and error <= 0.15, share >= 0.5 and error <= 0.35
    return Quality.GOOD if good else Quality.FAIR if fair else Quality.POOR, [found, *sentences]
