"""Training across parties that keep their rows. As a method, it rehearses every party in one process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import choosing, domain, rows
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.federated import outcome
from release.privacy.federated import terms as agreeing
from release.privacy.federated.coordinator import Coordinator, accuracy
from release.privacy.federated.party import Party
from release.privacy.federated.terms import MAX_PARTIES, Terms, agree, category_named
from release.privacy.method import Forecast, Method, Option, OptionKind, Plan, Quality, Result
from release.privacy.wording import rounded
from release.tables.progress import Progress, unreported
from release.tables.schema import Field, Schema

NAME = "federated"
TITLE = Message("Federated training")
SUMMARY = Message("Parties keep their rows and train one model together, sending only noisy updates.")
PARTIES = Option(
    "parties", OptionKind.COLUMN, Message("Parties"), Message("Each category of this column is one party.")
)
OPTIONS: tuple[Option, ...] = (*agreeing.OPTIONS, PARTIES)


@dataclass(frozen=True)
class Rehearsal(Plan):
    terms: Terms
    parties: Field


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> Rehearsal:
    asked = choosing.by_name(schema, choosing.given(options, OPTIONS), [PARTIES])
    named = asked.pop("parties", None)
    # `draw` truncates before it splits, so a unit spread over several parties costs no more than at one.
    terms, parties = agree(schema, cost, asked, overlap=1), category_named(schema, PARTIES, named)
    if len(parties.categories) > MAX_PARTIES:
        raise choosing.refuse("A run has from 2 to %(most)s parties.", most=MAX_PARTIES)
    forecast = Forecast(Quality.UNKNOWN, (Message("The result gives each algorithm's measured accuracy."),))
    chosen = terms.options | {"parties": parties.name}
    return Rehearsal(schema, cost, terms.columns, chosen, forecast, terms, parties)


def train(terms: Terms, tables: Sequence[pl.DataFrame], progress: Progress = unreported) -> dict[str, Any]:
    parties = [Party(terms, table) for table in tables]
    introductions = [party.introduce() for party in parties]
    coordinator, history = Coordinator.begin(terms, introductions), []
    for number in range(1, terms.last_round + 1):
        answers = [
            (introduction, party.work(number, coordinator.task(number, introduction)))
            for party, introduction in zip(parties, introductions, strict=True)
        ]
        history.append(
            {"round": number, "parties": len(answers), "accuracy": accuracy(terms, number, answers)}
        )
        if number != terms.last_round:
            coordinator = coordinator.after(number, answers)
        progress(number / terms.last_round)
    return outcome.document(coordinator, history)


def draw(table: pl.DataFrame, plan: Rehearsal, accountant: Accountant, progress: Progress) -> Result:
    # Each party has an accountant of its own, and no row is at two.
    accountant.spend(plan.price)
    kept = rows.limit(table, plan.schema.unit, plan.schema.max_rows)
    codes = domain.to_codes(kept[plan.parties.name], plan.parties)
    tables = [kept.filter(codes == code) for code in range(domain.choices(plan.parties))]
    document = train(plan.terms, tables, progress)
    told = document["federation"]
    scores = {name: each["accuracy"] for name, each in told["algorithms"].items()}
    facts = {"algorithm": told["algorithm"], "accuracy": scores, "parties": len(tables)}
    return Result(
        pl.DataFrame([{"algorithm": name} | score for name, score in scores.items()]),
        facts=facts | {"rho": rounded(plan.terms.rho)},
        notes=outcome.NOTES,
        document=document,
    )


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, concentrated=True)
