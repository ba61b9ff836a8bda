"""The quote for a regression. Its coefficients are the answer; the findings are each asker's own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from uuid import UUID

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.access.grants.scope import Use
from release.data.datasets import sizes
from release.data.datasets.cohorts import reach_of
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import ready_version
from release.exits.publications import downloads
from release.exits.publications.checking import can_be_explored
from release.exits.publications.models import Publication, State
from release.exits.publications.permissions import visible_publications
from release.exits.queries import pacing
from release.exits.queries.bills import Bill
from release.exits.queries.models import Answer
from release.exits.queries.quotes import Quote, digest
from release.exits.queries.reading import Reading
from release.exits.queries.tables import Asker, Rights
from release.privacy import regression
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.regression import findings, ordinary, planning
from release.privacy.regression.units import Units
from release.tables.schema import Kind


@dataclass(frozen=True, kw_only=True)
class RegressionQuote(Quote):
    plan: regression.Plan
    # As it was typed.
    formula: str
    own: findings.Findings
    explored: Publication | None

    @cached_property
    def findings(self) -> findings.Findings:
        """Fitting them takes a while, so `actions.admit` does it before any lock is held."""
        if self.explored is None:
            return self.own
        rows = downloads.rows(actor=self.read.actor, publication=self.explored, filters={}).table
        model = self.plan.model
        # A filtered release spells its categories as the narrowed schema does.
        rows = pl.DataFrame(
            cells.cast(pl.String) if field.kind is Kind.CATEGORY else cells.cast(field.dtype, strict=False)
            for field in model.schema.fields
            if (cells := rows.get_column(field.name, default=None)) is not None
        )
        model = replace(model, where=_further(model, self.explored))
        return findings.fitted(model, ordinary.fit(model, Units.of(model, rows)))

    @property
    def notes(self) -> list[Message]:
        return [*regression.notes(self.plan.model), *(self.bill.notes if self.bill else ())]

    def work_out(self) -> None:
        self.findings  # noqa: B018

    def for_answer(self) -> dict[str, Any]:
        use = {"dataset": str(self.read.tables[0].dataset.id), **vars(_use(self.plan.model))}
        return {"specs": [self.plan.options], "uses": [use], "notes": [each.to_json() for each in self.notes]}

    def for_inquiry(self) -> dict[str, Any]:
        explored = self.explored and str(self.explored.id)
        return {"regression": {"formula": self.formula, "publication": explored, "findings": self.findings}}

    def for_log(self) -> dict[str, Any]:
        spec = self.plan.options
        return {"dataset": self.read.tables[0].name, "formula": spec["formula"], "where": spec["where"]}


def _use(model: regression.Model) -> Use:
    return Use([field.name for field in model.fields], model.where)


def _further(model: regression.Model, explored: Publication) -> dict[str, Any]:
    """The conditions that the release's rows do not meet already."""
    met = explored.options.get("where", {})
    return {name: condition for name, condition in model.where.items() if condition != met.get(name)}


def explorable(actor: Asker, dataset: Dataset) -> list[Publication]:
    """The releases of rows that they can see, newest first."""
    published = visible_publications(actor).filter(version__dataset=dataset, state=State.PUBLISHED)
    return [each for each in published if can_be_explored(each)]


def _explored(actor: Asker, dataset: Dataset, id: UUID) -> Publication:
    found = visible_publications(actor).filter(id=id, version__dataset=dataset).first()
    if found is None or not can_be_explored(found):
        message = Message("Name a private release of this dataset's rows.")
        raise Invalid("unknown_publication", message, field="publication")
    downloads.released_draw(actor, found)
    return found


def _check_has_columns(explored: Publication, model: regression.Model) -> None:
    held = {name for use in explored.uses for name in use.columns}
    for name in (*_use(model).columns, *_further(model, explored)):
        if name not in held:
            message = Message("That release has no column “%(name)s”.", name=model.schema.label(name))
            raise Invalid("unknown_publication", message, field="publication")
    planning.check_size(model, explored.draw.row_count if explored.draw else 0)


def plan_of(answer: Answer) -> regression.Plan:
    (spec,), version = answer.specs, answer.sole_version
    model = regression.parse(version.schema, spec["formula"], spec["model"], spec["where"])
    return regression.plan(model, answer.payment.cost, sizes.covered_rows(version))


def quote(
    *,
    actor: Asker,
    dataset: Dataset,
    formula: str,
    epsilon: object,
    delta: object = "0",
    model: str | None = None,
    where: object = None,
    publication: UUID | None = None,
    coefficients: object = None,
) -> RegressionQuote:
    """Call it outside a transaction."""
    pacing.count_question(actor, free=True)
    rights = Rights(actor)
    rights.grants(dataset)
    version = ready_version(dataset)
    version.dataset = dataset
    if publication and coefficients:
        message = Message("Give either a release or your own coefficients.")
        raise Invalid("invalid_coefficients", message, field="coefficients")
    explored = _explored(actor, dataset, publication) if publication else None
    # A finding about some of the rows is checked on those rows.
    parsed = regression.parse(
        version.schema, formula, model, where, explored and explored.options.get("where")
    )
    if explored:
        _check_has_columns(explored, parsed)
    plan = regression.plan(parsed, Cost.parse(epsilon, delta), sizes.covered_rows(version))
    plan.cost.check_chargeable()
    spend = Spend(plan.cost, plan.price.concentrated, reach_of(dataset, [parsed.where]))
    question = digest("regression", str(version.id), plan.options, plan.cost.to_json())
    return RegressionQuote(
        read=Reading(rights, (), rights.private([version])),
        question=question,
        bill=Bill.of(actor, {version: [_use(parsed)]}, spend),
        stored=Answer.objects.filter(question=question).first(),
        plan=plan,
        formula=formula.strip(),
        own=findings.own(parsed, coefficients or {}),
        explored=explored,
    )
