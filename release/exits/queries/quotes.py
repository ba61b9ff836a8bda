"""What a batch of queries would cost and how close it would be, from public facts alone."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.crypto import sm3
from gateway.errors import Invalid
from gateway.messages import Message
from release.access.grants.models import Grant
from release.access.grants.permissions import authority_over, budgets_for
from release.access.grants.scope import Use, grant_for
from release.data.datasets import exposure
from release.data.datasets.cohorts import reach_of
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import ready_version
from release.exits.queries.models import Answer
from release.ledger import actions as ledger
from release.ledger import prices
from release.ledger.models import Budget
from release.privacy import cohorts, queries
from release.privacy.accounting import Spend
from release.privacy.cost import LEAST_CHARGE, Cost


@dataclass(frozen=True)
class Quote:
    dataset: Dataset
    version: Version
    grant: Grant | None
    plan: queries.Plan
    order: list[int]
    spend: Spend

    @property
    def budgets(self) -> list[Budget]:
        return budgets_for(self.dataset, self.grant)

    @property
    def specs(self) -> list[dict[str, Any]]:
        return [query.to_json() for query in self.plan.queries]

    @property
    def question(self) -> str:
        asked = [str(self.version.id), self.specs, self.plan.cost.to_json(), self.version.official_rows]
        return sm3.hex_digest(json.dumps(asked, sort_keys=True))

    @property
    def is_free(self) -> bool:
        return Answer.objects.filter(question=self.question).exists()

    def check_affordable(self) -> None:
        if not self.is_free:
            ledger.check_affordable(self.budgets, self.spend)

    @property
    def price(self) -> Message:
        return prices.FREE if self.is_free else prices.in_words(self.budgets, self.spend)

    @property
    def margins(self) -> list[tuple[Message, float | None]]:
        return [(self.plan.queries[place].title, self.plan.margins[place]) for place in self.order]


def _canonical(asked: Sequence[queries.Query]) -> tuple[list[queries.Query], list[int]]:
    """Each query once, in one order, so that a batch is the same question however it is listed."""
    keys = [json.dumps(query.to_json(), sort_keys=True) for query in asked]
    by_key = dict(sorted(zip(keys, asked, strict=True), key=lambda pair: pair[0]))
    return list(by_key.values()), [list(by_key).index(key) for key in keys]


def read_plan(
    dataset: Dataset,
    *,
    specs: Sequence[Mapping[str, Any]] = (),
    sql: str = "",
    max_rows: object = None,
    epsilon: object = None,
    delta: object = "0",
    within: float | None = None,
) -> tuple[queries.Plan, list[int]]:
    """`max_rows` goes with `sql`, which has no word for it."""
    if bool(specs) == bool(sql):
        raise Invalid("invalid_query", Message("Give either a statistic or SQL."), field="sql")
    if within is not None and epsilon not in (None, ""):
        raise Invalid(
            "invalid_query", Message("Give either ε or the accuracy that you want."), field="within"
        )
    schema = dataset.schema
    asked = queries.parse_sql(schema, sql, dataset.slug) if sql else [queries.parse(schema, s) for s in specs]
    if max_rows is not None:
        asked = [queries.parse(schema, query.to_json() | {"max_rows": max_rows}) for query in asked]
    batch, order = _canonical(asked)
    if within is None:
        cost = Cost.parse(epsilon, delta)
    else:
        cost = queries.epsilon_for(schema, batch, within, Cost.parse(Decimal(1), delta).delta)
    return queries.plan(schema, batch, cost, total=ready_version(dataset).official_rows), order


def quote(*, actor: User | Partner, dataset: Dataset, **asked: Any) -> Quote:
    """Takes the arguments of `read_plan`."""
    authority_over(actor, dataset)
    plan, order = read_plan(dataset, **asked)
    reach = reach_of(dataset, (query.where for query in plan.queries))
    version = ready_version(dataset)
    spend = version.priced(Spend(plan.cost, concentrated=plan.mechanism == "gaussian", reach=reach))
    grant = grant_for(actor, dataset, uses(plan), spend)
    notes = (*cohorts.notes(reach), *exposure.notes(version))
    quoted = Quote(dataset, version, grant, replace(plan, notes=notes), order, spend)
    if plan.cost.epsilon < LEAST_CHARGE and not quoted.is_free:
        plan.cost.check_chargeable()
    return quoted


def uses(plan: queries.Plan) -> list[Use]:
    return [Use(query.columns, query.where) for query in plan.queries]
