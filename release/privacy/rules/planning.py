"""The options of `rules`, and what can be said of its result from public facts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from gateway.messages import Message
from release.privacy import choosing, domain
from release.privacy.accountant import Price
from release.privacy.cost import Cost
from release.privacy.method import Forecast, Option, OptionKind, Plan, Quality
from release.privacy.rules.baskets import Items
from release.privacy.wording import percent
from release.tables.schema import Field, Kind, Schema

MAX_TOP, MAX_SIZE, MAX_ITEMS = 200, 5, 50_000
# The most of ε that the search for itemsets may take.
SEARCH_SHARE = Fraction(45, 100)
# The share of all baskets that an itemset may need in order to be found.
_GOOD, _FAIR = 0.05, 0.2

OPTIONS: tuple[Option, ...] = (
    replace(
        choosing.COLUMNS,
        help=Message("Their values are the items; all columns by default. Numbers and dates go in ranges."),
    ),
    Option(
        "top",
        OptionKind.INTEGER,
        Message("Number of itemsets"),
        Message("25 by default, and up to 200. Fewer are found and counted more accurately."),
    ),
    Option("min_size", OptionKind.INTEGER, Message("Fewest items in an itemset"), Message("2 by default.")),
    Option(
        "max_size",
        OptionKind.INTEGER,
        Message("Most items in an itemset"),
        Message("3 by default, and up to 5."),
    ),
)

ITEMSET_COLUMNS = (
    Field("items", Kind.TEXT, required=True),
    *(
        Field(name, Kind.INTEGER, required=True, minimum=0, maximum=domain.MAX_BOUND)
        for name in ("count", "low", "high")
    ),
)
RULE_COLUMNS = (
    Field("if", Kind.TEXT, required=True),
    Field("then", Kind.TEXT, required=True),
    *(
        Field(name + end, Kind.NUMBER, required=True, minimum=0, maximum=most)
        for name, most in (("support", 1), ("confidence", 1), ("lift", domain.MAX_BOUND))
        for end in ("", "_low", "_high")
    ),
)


@dataclass(frozen=True)
class RulesPlan(Plan):
    items: Items
    top: int
    sizes: range

    @property
    def price(self) -> Price:
        """Its rows are baskets: one for each unit that a person may be."""
        return Price.of(self.cost, self.schema.max_units)


def _sizes(asked: Mapping[str, Any], items: Items) -> range:
    given = {
        name: choosing.integer(name, asked[name], low=1, high=MAX_SIZE)
        for name in ("min_size", "max_size")
        if name in asked
    }
    least = given.get("min_size", min(2, given.get("max_size", 2), items.longest))
    most = given.get("max_size", max(3, least))
    if least > most:
        raise choosing.refuse("“min_size” must not be above “max_size”.")
    if least > items.longest:
        raise choosing.refuse(
            "With these columns a basket holds at most %(most)s items. Lower “min_size”, or add columns.",
            most=items.longest,
        )
    return range(least, min(most, items.longest) + 1)


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> RulesPlan:
    asked = choosing.given(options, OPTIONS)
    chosen = choosing.columns(schema, asked.get("columns"))
    items = Items(chosen, schema)
    if len(items) > MAX_ITEMS:
        raise choosing.refuse(
            "These columns make %(items)s items, and the limit is %(limit)s. Choose fewer columns.",
            items=f"{len(items):,}",
            limit=f"{MAX_ITEMS:,}",
        )
    top = choosing.integer("top", asked.get("top", 25), low=1, high=MAX_TOP)
    sizes, epsilon = _sizes(asked, items), Fraction(cost.epsilon) / schema.max_units
    return RulesPlan(
        schema=schema,
        cost=Cost(cost.epsilon),
        columns=RULE_COLUMNS if sizes[-1] > 1 else ITEMSET_COLUMNS,
        options={
            "columns": [field.name for field in chosen],
            "top": top,
            "min_size": sizes[0],
            "max_size": sizes[-1],
        },
        forecast=_forecast(schema, items, top, epsilon),
        items=items,
        top=top,
        sizes=sizes,
    )


def _forecast(schema: Schema, items: Items, top: int, epsilon: Fraction) -> Forecast:
    # Where a count outweighs the search's luck, and the noise on its items.
    needed = math.ceil(math.log(1 + len(items)) * max(top / float(SEARCH_SHARE), 30) / float(epsilon))
    sentences = [
        Message(
            "There are %(items)s possible items. An itemset stands out from the noise once about %(needed)s "
            "baskets hold it.",
            items=f"{len(items):,}",
            needed=f"{needed:,}",
        )
    ]
    quality, rows = Quality.UNKNOWN, schema.approximate_rows
    if rows:
        fewest = rows if items.single_rows else rows / schema.max_rows
        best, worst = (Quality.of(needed / baskets, _GOOD, _FAIR) for baskets in (rows, fewest))
        quality = best if best is worst else quality
        sentences.append(
            Message(
                "That is %(share)s of the %(size)s rows declared.",
                share=percent(needed / rows),
                size=f"{rows:,}",
            )
        )
    if quality is not Quality.GOOD:
        sentences.append(Message("Fewer itemsets or a larger ε would let rarer ones show."))
    return Forecast(quality, tuple(sentences))
