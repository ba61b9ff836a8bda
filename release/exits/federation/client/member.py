"""Taking part. The party works out the noise and the price itself, and takes neither from the gateway."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from django.utils import timezone

from gateway import deadlines
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from release.exits.federation.client.journal import Journal
from release.exits.federation.client.link import Link, Refused
from release.privacy.cost import Cost
from release.privacy.federated.descent import Task, blank
from release.privacy.federated.party import Party, Update
from release.privacy.federated.terms import FEDAVG, Terms, agree
from release.tables.descriptor import parse_schema
from release.tables.schema import Schema

UNDER_WAY = ("submitted", "training")


@contextmanager
def _understanding() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError):
        message = Message("The gateway's answer is not what this version of the program expects.")
        raise Invalid("unexpected_answer", message) from None


def _domains(terms: Terms) -> dict[str, Any]:
    """All that the two schemas must agree on. How a file spells its values is the party's own affair."""
    return {
        "columns": [
            [field.name, field.kind, field.required, str(field.minimum), str(field.maximum), field.categories]
            for field in (*terms.columns, terms.label)
        ],
        "unit": [terms.schema.unit is None, terms.schema.max_rows],
    }


def _check_task(terms: Terms, number: int, task: Task) -> None:
    for algorithm in terms.algorithms:
        model, expected = (
            task.models[algorithm],
            blank(terms, FEDAVG if number == terms.last_round else algorithm),
        )
        if {name: part.shape for name, part in model.items()} != {n: p.shape for n, p in expected.items()}:
            raise ValueError
    fits = task.centre.shape == task.offset.shape == (terms.width,)
    if not (fits and task.size >= 1 and (np.abs(task.centre) <= 1).all()):
        raise ValueError


def path_of(run: object) -> str:
    return f"federation/runs/{run}"


def offered_schema(link: Link, run: object) -> Schema:
    offer = link.call(path_of(run))
    with _understanding():
        return parse_schema(offer["schema"])


class Member:
    def __init__(
        self,
        link: Link,
        journal: Journal,
        run: str,
        schema: Schema,
        table: pl.DataFrame,
        tell: Callable[[Message], None],
    ) -> None:
        self._link, self._journal, self._run, self._table, self._tell = link, journal, run, table, tell
        self._path, self.rounds_trained = path_of(run), 0
        offer = link.call(self._path)
        with _understanding():
            cost, options, overlap = (
                Cost.parse(offer["epsilon"], offer["delta"]),
                offer["options"],
                offer["overlap"],
            )
            theirs = agree(parse_schema(offer["schema"]), cost, options, overlap=overlap)
        self.terms = agree(schema, cost, options, overlap=overlap)
        if _domains(self.terms) != _domains(theirs):
            message = Message(
                "Your schema differs from the run's in its unit, its maxRows, or the order, bounds or "
                "categories of its columns."
            )
            raise Conflict("schema_differs", message)
        journal.reserve(run, link.client_id)

    @cached_property
    def _party(self) -> Party:
        """The only way to the rows, and it pays first."""
        self._journal.pay(self._run, self.terms.options | _domains(self.terms), self.terms.rho)
        return Party(self.terms, self._table)

    def _deliver(self, number: int, update: Update) -> None:
        try:
            receipt = self._link.call(f"{self._path}/updates/{number}", update)
        except Refused as refusal:
            if refusal.code in ("malformed_update", "second_update", "round_not_open"):
                self._journal.mark_delivered(self._run, number)
            raise
        self._journal.mark_delivered(self._run, number)
        if receipt.get("late"):
            self._tell(Message("Round %(number)s had closed before the update arrived.", number=number))
        else:
            self._tell(
                Message("Round %(number)s of %(last)s sent.", number=number, last=self.terms.last_round)
            )

    def _draw(self, number: int, task: Task | None) -> Update:
        """Returns at a deadline that the noisy size sets, so that the time taken tells nothing."""
        start, party = timezone.now(), self._party
        update = introduction = self._journal.update(self._run, 0, party.introduce)
        if task:
            update = self._journal.update(self._run, number, lambda: party.work(number, task))
        deadline = deadlines.allowed(self.terms.seconds(number, introduction["counts"][0]))
        due = deadlines.due(start, deadline)
        if due > start + deadline:
            overrun = Message(
                "Round %(number)s overran its deadline, which can hint at the size of your file. "
                "Raise SHUZHA_DEADLINE_PERCENT on this machine.",
                number=number,
            )
            self._tell(overrun)
        deadlines.wait_until(due)
        return update

    def step(self) -> tuple[str, bool]:
        """Sends what is due. Returns the run's state, and whether anything was."""
        for stored in self._journal.undelivered(self._run):
            self._deliver(*stored)
        assignment = self._link.call(f"{self._path}/task")
        with _understanding():
            state, number = assignment["state"], assignment["round"]
            self.rounds_trained = int(assignment["rounds_trained"])
            if number is None:
                return state, False
            # Any other round would be a draw that was not paid for.
            if type(number) is not int or not 0 <= number <= self.terms.last_round:
                raise ValueError
            task = Task.from_json(assignment["task"]) if number else None
            if task:
                _check_task(self.terms, number, task)
        self._deliver(number, self._draw(number, task))
        return state, True
