"""The quote for a batch of JSON queries on one dataset. Unlike a statement, only its repeat is free."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gateway.errors import Invalid
from gateway.messages import Message
from gateway.prepared import Prepared
from release.access.grants.scope import Use
from release.data.datasets.cohorts import reach_of
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import ready_version
from release.exits.queries.bills import Bill
from release.exits.queries.models import Answer
from release.exits.queries.quotes import Quote, check_one_price, digest
from release.exits.queries.reading import Reading
from release.exits.queries.tables import Asker, Rights, sources
from release.privacy import queries
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.queries import batches


@dataclass(frozen=True, kw_only=True)
class BatchQuote(Quote):
    plan: batches.Plan
    order: list[int]

    @property
    def margins(self) -> list[tuple[Message, float | None]]:
        return [(self.plan.queries[place].title, self.plan.margins[place]) for place in self.order]

    def for_answer(self) -> dict[str, Any]:
        return {"specs": _specs(self.plan), "official_rows": self.read.tables[0].version.official_rows}

    def for_inquiry(self) -> dict[str, Any]:
        return {"order": self.order}

    def for_log(self) -> dict[str, Any]:
        return {"dataset": self.read.tables[0].name, "queries": _specs(self.plan)}


def _specs(plan: batches.Plan) -> list[dict[str, Any]]:
    return [query.to_json() for query in plan.queries]


def uses(batch: Sequence[queries.Query]) -> list[Use]:
    return [Use(query.columns, query.where) for query in batch]


def _canonical(asked: Sequence[queries.Query]) -> tuple[list[queries.Query], list[int]]:
    """Each query once, in one order, so that a batch is the same question however it is listed."""
    keys = [json.dumps(query.to_json(), sort_keys=True) for query in asked]
    by_key = dict(sorted(zip(keys, asked, strict=True), key=lambda pair: pair[0]))
    return list(by_key.values()), [list(by_key).index(key) for key in keys]


def _version(dataset: Dataset) -> Version:
    version = ready_version(dataset)
    version.dataset = dataset
    return version


def read_plan(
    dataset: Dataset,
    *,
    specs: Sequence[Mapping[str, Any]] = (),
    sql: str = "",
    max_rows: object = None,
    epsilon: object = None,
    delta: object = "0",
    within: float | None = None,
) -> tuple[batches.Plan, list[int]]:
    """`max_rows` goes with `sql`, which has no word for it."""
    if bool(specs) == bool(sql):
        raise Invalid("invalid_query", Message("Give either a statistic or SQL."), field="sql")
    check_one_price(epsilon, within)
    schema = dataset.schema
    asked = queries.parse_sql(schema, sql, dataset.slug) if sql else [queries.parse(schema, s) for s in specs]
    if max_rows is not None:
        asked = [queries.parse(schema, query.to_json() | {"max_rows": max_rows}) for query in asked]
    batch, order = _canonical(asked)
    cost = Cost.parse(epsilon if within is None else 1, delta)
    source = sources([_version(dataset)])[dataset.slug]
    if within is not None:
        cost = batches.epsilon_for(source, batch, within, cost.delta)
    return batches.plan(source, batch, cost), order


_unpinned = Prepared(
    Answer, lambda id: Answer.objects.filter(version=id, pins={}, tables__isnull=False), defer=["tables"]
)


def _of_earlier_release(version: Version, plan: batches.Plan, asked: Mapping[str, Any]) -> Answer | None:
    """It may have used δ otherwise, or turned `within` into another ε."""

    def respelled(answer: Answer) -> list[dict[str, Any]]:
        """Its `k` did not shrink to the groups that the filter leaves."""
        schema = version.dataset.schema
        return [queries.parse(schema, spec).to_json() if "k" in spec else spec for spec in answer.specs]

    delta = Cost.parse(1, asked.get("delta", "0")).delta
    terms: dict[str, Any] = {"epsilon": plan.cost.epsilon, "delta": delta, "within": asked.get("within")}
    same = _specs(plan), version.official_rows
    alike = (each for each in _unpinned(version.id) if (respelled(each), each.official_rows) == same)
    return next((each for each in alike if batches.serves(each.tables, each.payment.cost, **terms)), None)


def quote(*, actor: Asker, dataset: Dataset, **asked: Any) -> BatchQuote:
    """Takes the arguments of `read_plan`."""
    rights = Rights(actor)
    rights.grants(dataset)
    plan, order = read_plan(dataset, **asked)
    version, reach = _version(dataset), reach_of(dataset, (query.where for query in plan.queries))
    bill = Bill.of(actor, {version: uses(plan.queries)}, Spend(plan.cost, plan.engine.concentrated, reach))
    question = digest(str(version.id), _specs(plan), plan.cost.to_json(), version.official_rows)
    stored = Answer.objects.filter(question=question).first() or _of_earlier_release(version, plan, asked)
    if stored is None:
        plan.cost.check_chargeable()
    read = Reading(rights, plan.engine.statements, rights.private([version]))
    plan = replace(plan, notes=bill.notes)
    return BatchQuote(read=read, question=question, bill=bill, stored=stored, plan=plan, order=order)
