"""What a private search for bounds and categories asks, and what it can find. From public facts alone."""

from collections.abc import Collection
from dataclasses import replace
from decimal import ROUND_UP, Context, Decimal
from typing import Any

from django.conf import settings

from gateway.errors import Invalid
from gateway.messages import Message
from release.data.drafts.models import Draft
from release.ledger import prices
from release.privacy import discovery
from release.privacy.accounting import Spend
from release.privacy.cost import Cost, plain
from release.privacy.discovery import DiscoveryPlan
from release.tables.amounts import unit_of
from release.tables.schema import Kind

_TWO_DIGITS = Context(prec=2, rounding=ROUND_UP)


def question(draft: Draft, names: Collection[str]) -> dict[str, Any]:
    """All that the answer depends on, so that asking the same again can be free."""
    columns = [column for column in draft.columns if column.is_attribute and column.name in names]
    if not columns:
        raise Invalid("no_columns", Message("Tick at least one column to take from the rows."))
    rarer = {
        "converted": {each.name: each.title for each in columns if each.measure != unit_of(each.name)},
        "beside_unit": draft.beside_unit,
    }
    uses = {column.name: column.use for column in columns}
    return {"columns": uses, "unit": draft.unit, "max_rows": draft.max_rows} | {
        key: value for key, value in rarer.items() if value
    }


def plan(asked: dict[str, Any], cost: Cost) -> DiscoveryPlan:
    requests = [discovery.Request(name, Kind(use)) for name, use in asked["columns"].items()]
    return discovery.plan(requests, cost=cost, unit=asked["unit"] or None, max_rows=asked["max_rows"])


def _enough_epsilon(search: DiscoveryPlan, rows: int) -> Decimal | None:
    """None if no price that a budget could bear will do."""
    epsilon = search.cost.epsilon
    while epsilon <= settings.EPSILON_CEILING:
        needed = replace(search, cost=replace(search.cost, epsilon=epsilon)).least_rows
        if needed <= rows:
            return epsilon
        epsilon = _TWO_DIGITS.plus(epsilon * needed / rows)
    return None


def check_promising(search: DiscoveryPlan, rows: int | None) -> None:
    """There is no refund, so a search that is likely to find nothing is not sold."""
    if rows is None:
        message = Message("Give the rough number of rows, which tells whether this search can find anything.")
        raise Invalid("size_needed", message, field="approximate_rows")
    if rows >= search.least_rows:
        return
    if enough := _enough_epsilon(search, rows):
        message = Message(
            "With about %(rows)s rows, this search would be likely to find nothing. It needs "
            "ε %(epsilon)s or more, under “More options”. Or tick fewer columns, or type their values.",
            rows=f"{rows:,}",
            epsilon=plain(enough),
        )
    else:
        message = Message(
            "About %(rows)s rows are too few to search privately. Type the values.", rows=f"{rows:,}"
        )
    raise Invalid("too_few_rows", message, field="epsilon")


def forecast(
    draft: Draft, names: Collection[str], epsilon: str, delta: str, rows: int | None
) -> list[Message]:
    """It ends with whatever `discover` would refuse."""
    said = []
    try:
        search = plan(question(draft, names), Cost.parse(epsilon, delta))
        if needed := search.rows_for_bounds:
            said.append(
                Message(
                    "Bounds are found if about %(rows)s rows have a value. "
                    "Values in a thin tail fall outside them.",
                    rows=f"{needed:,}",
                )
            )
        if needed := search.category_threshold:
            said.append(
                Message(
                    "A category is found if about %(people)s people or more have it. Rarer ones become 其他.",
                    people=f"{needed:,}",
                )
            )
        said.append(prices.as_share(draft.budgets, Spend(search.cost)))
        check_promising(search, rows)
    except Invalid as refusal:
        said.append(refusal.message)
    return said
