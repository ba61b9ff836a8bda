"""Every measurement is kept. Once delivered or published, it serves all whose grants cover it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

from cachetools import LRUCache
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Length

from gateway.errors import passes
from gateway.journal import writing as journal
from gateway.messages import Message
from release.exits.queries import uses
from release.exits.queries.bills import notes_on
from release.exits.queries.models import Measurement
from release.exits.queries.reading import Reading
from release.exits.queries.tables import Rights
from release.exits.queries.uses import Uses
from release.ledger.models import Charge
from release.privacy import sql

WITHDRAWN = "measurements_withdrawn"
# Of stored text. Parsed, it takes about as much.
CACHE_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Kept:
    id: str
    measurement: sql.Measurement
    uses: Uses
    notes: list[dict[str, Any]]
    # The division into cohorts that its rows were cut by, if any.
    division: str
    size: int


# A row's content never changes. Whether it serves is asked of the database each time.
_parsed: LRUCache[str, Kept] = LRUCache(CACHE_BYTES, getsizeof=lambda kept: kept.size)
_lock = Lock()


def keep(charge: Charge, read: Reading, fitted: Iterable[sql.Measurement], *, serves: bool = False) -> None:
    """Once for a charge, in the transaction that stores its result."""
    notes = [note.to_json() for note in notes_on((each.version for each in read.private), charge.spend.reach)]
    by_place = [read.uses([place]) for place in range(len(read.statements))]
    rows = []
    for each in fitted:
        used = {repr(use): use for place in each.statements for use in by_place[place]}
        about = {"subject": each.subject, "uses": list(used.values()), "notes": notes}
        rows.append(Measurement(charge=charge, serves=serves, body=each.to_json(), **about))
    Measurement.objects.bulk_create(rows, batch_size=100)


def publish(charge: Charge) -> None:
    Measurement.objects.filter(charge=charge).update(serves=True)


@transaction.atomic
def withdraw(charge: Charge) -> None:
    if Measurement.objects.filter(charge=charge, serves=True).update(serves=False):
        journal.note(WITHDRAWN, charge=charge.id)


def replay_withdrawal(noted: dict[str, Any]) -> int:
    return Measurement.objects.filter(charge=noted["charge"], serves=True).update(serves=False)


def _loaded(rows: QuerySet[Measurement]) -> list[Kept]:
    ids = sorted(map(str, rows.values_list("id", flat=True)))
    with _lock:
        found = {id: _parsed[id] for id in ids if id in _parsed}
    if missing := [id for id in ids if id not in found]:
        sized = Measurement.objects.annotate(size=Length("body"), reach=F("charge__reach"))
        for row in sized.in_bulk(missing).values():
            division = (row.reach or {}).get("division", "")
            measurement = sql.Measurement.from_json(row.body)
            found[str(row.id)] = kept = Kept(
                str(row.id), measurement, row.uses, row.notes, division, row.size
            )
            with _lock:
                if kept.size <= CACHE_BYTES:
                    _parsed[kept.id] = kept
    return [found[id] for id in ids if id in found]


def of(charge: Charge) -> list[sql.Measurement]:
    return [kept.measurement for kept in _loaded(Measurement.objects.filter(charge=charge))]


@dataclass(frozen=True)
class Derived:
    """A statement, and the measurements that it follows from."""

    statement: sql.Statement
    kept: Sequence[Kept]

    @property
    def ids(self) -> list[str]:
        return sorted(each.id for each in self.kept)

    @property
    def measurements(self) -> list[sql.Measurement]:
        return [each.measurement for each in self.kept]

    @cached_property
    def answer(self) -> sql.Answer:
        return sql.answer(self.statement, self.measurements)

    def is_within(self, margin: float) -> bool:
        """The rows that HAVING or LIMIT leave out count too, and so do figures that cannot be told at all."""
        answers = [self.answer]
        if self.statement.select and self.statement.select.inner.is_picked:
            answers.append(sql.answer(self.statement, self.measurements, picking=False))
        cells = (zip(row, self.statement.figures, strict=True) for each in answers for row in each.rows)
        is_told = all(cell is not None for row in cells for cell, is_figure in row if is_figure)
        return is_told and all(each.margin <= margin for each in answers)

    @property
    def notes(self) -> list[Message]:
        stored = {repr(note): note for each in self.kept for note in each.notes}
        return [*map(Message.from_json, stored.values())]


def _usable(rights: Rights, **terms: object) -> list[Kept]:
    serving = _loaded(Measurement.objects.filter(serves=True, **terms))
    return [kept for kept in serving if passes(uses.check, rights, kept.uses)]


def derivations(rights: Rights, statement: sql.Statement) -> list[Derived]:
    """Measurements of all rows come first. Those of rows that were cut by cohorts are never mixed in."""
    pools: dict[str, list[Kept]] = defaultdict(list)
    for kept in _usable(rights, subject__in=statement.subjects):
        pools[kept.division].append(kept)
    found = []
    for _, pool in sorted(pools.items()):
        if (serving := sql.serving(statement, [kept.measurement for kept in pool])) is not None:
            chosen = set(map(id, serving))
            found.append(Derived(statement, [kept for kept in pool if id(kept.measurement) in chosen]))
    return found


def again(rights: Rights, statement: sql.Statement, ids: Sequence[str]) -> Derived | None:
    """None if one of them no longer serves this asker."""
    kept = _usable(rights, id__in=ids)
    return Derived(statement, kept) if len(kept) == len(ids) else None
