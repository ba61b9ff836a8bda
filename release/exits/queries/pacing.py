"""The exit for whatever measures true rows while its caller waits. The time that it takes tells nothing.

Nothing is stored, logged or kept in memory until the deadline has passed, so no other request can tell when
the work was done. A repeat that comes sooner finds no answer, and waits for a deadline of its own.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import polars as pl
from django.conf import settings
from django.db.models import Count

from accounts.approvals.models import Approval
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import deadlines
from gateway.audit import log
from gateway.messages import Message
from gateway.web import rates
from release.access.subjects.models import Petition
from release.data.datasets import cache, members, sizes
from release.data.datasets.models import Version
from release.data.datasets.snapshots import read_linked, versions_of
from release.ledger.actions import check_committed
from release.ledger.models import Charge
from release.privacy import sql
from release.tables import persons

Tables = dict[str, pl.DataFrame]
Drawn = TypeVar("Drawn")

# The least to spare, for other threads; and, before a snapshot is in memory, for the file store.
PAUSE_SECONDS, FETCH_SECONDS = 0.02, 0.1
# A deadline allows this many times the estimate.
SAFETY = 2
# Nanoseconds for each row. `tests/benchmarks/timing.py` holds them to what is measured.
_LOADING_COLUMN, _LOADING_TOKEN, _FINDING_PERSON = 60, 1500, 8000
# For each question that may read rows, this many may be put that read none.
FREE_FOR_EACH = 50


def count_question(actor: User | Partner, *, free: bool = False) -> None:
    """Call it outside a transaction, which a refusal would roll back."""
    limit = settings.QUESTIONS_A_MINUTE * (FREE_FOR_EACH if free else 1)
    too_many = Message("You can ask %(limit)s questions a minute. Wait a little.", limit=limit)
    rates.take(
        f"{'statements' if free else 'questions'}:{actor.actor_id}:{log.end_department_of(actor)}",
        rates.Limit(limit, rates.MINUTE, "rate_limited", too_many),
        on_excess=lambda code: log.record(actor, "query.refused", code=code),
    )


def _deletions() -> int | None:
    """How many have been carried out, or None while one is under way.

    A deletion rewrites only the snapshots that held its subject. So after one, all are loaded afresh.
    """
    deletions = Petition.objects.filter(kind=Petition.Kind.DELETION)
    states = deletions.filter(state__in=[Petition.State.ACCEPTED, Petition.State.DONE]).values_list("state")
    counts = dict(states.order_by().annotate(Count("id")))
    return None if Petition.State.ACCEPTED in counts else counts.get(Petition.State.DONE, 0)


def _loading_seconds(version: Version) -> float:
    """To decrypt a snapshot and prepare it. Unless it is `by_person`, each row's person is found first."""
    schema = version.schema
    tokens = len({schema.unit, *members.key_tokens(schema)} - {None})
    each = _LOADING_COLUMN * len(schema.fields) + _LOADING_TOKEN * tokens
    if persons.beside_unit(schema) or schema.unit_link:
        each += _LOADING_TOKEN + (0 if version.by_person else _FINDING_PERSON)
    return sizes.covered_rows(version) * each / 1e9


def _allowed_to_load(versions: Sequence[Version], *, by_cohort: bool) -> float:
    """To find a cohort's rows, the snapshot is read a second time."""
    once = sum(FETCH_SECONDS + SAFETY * _loading_seconds(version) for version in versions)
    return (2 if by_cohort else 1) * once


def seconds(versions: Sequence[Version], plan: sql.Plan) -> float:
    """What a job allows for `prepared` and then `sql.measure`."""
    return _allowed_to_load(versions, by_cohort=True) + SAFETY * plan.seconds


def prepared(permit: Charge | Approval) -> Tables:
    """With no deadline, for a job that keeps its own."""
    return {
        version.dataset.slug: sql.prepare(rows, version.schema, units)
        for version, (rows, units) in read_linked(permit).items()
    }


@dataclass(frozen=True)
class _Paid:
    """The rows that a committed charge buys, as far as they are in memory."""

    charge: Charge
    versions: list[Version]
    deletions: int | None

    def _key(self, version: Version) -> cache.Key:
        """A table's units depend on the tables that it was bounded with."""
        together = sorted(each.snapshot for each in self.versions)
        return version.snapshot, json.dumps([self.charge.reach, together], sort_keys=True)

    def recall(self) -> Tables | None:
        held = {each.dataset.slug: cache.recall(self._key(each)) for each in self.versions}
        if self.deletions is None or not all(each and each[1] == self.deletions for each in held.values()):
            return None
        return {name: table for name, (table, _) in held.items()}

    def keep(self, tables: Tables) -> None:
        """Weighed by their public sizes, so that true sizes do not decide what stays in memory."""
        for version in self.versions:
            table = tables[version.dataset.slug]
            size = max(sizes.covered_rows(version), table.height) * sql.row_bytes(version.schema)
            cache.keep(self._key(version), (table, self.deletions), size)


def paced(charge: Charge, seconds: float, work: Callable[[Tables], Drawn]) -> Drawn:
    """Returns, or raises, at the deadline. `work` takes `seconds` at worst, on an idle machine."""
    check_committed(charge)
    paid = _Paid(charge, versions_of(charge), _deletions())
    held, allowed = paid.recall(), max(SAFETY * seconds, seconds + PAUSE_SECONDS)
    if held is None:
        allowed += _allowed_to_load(paid.versions, by_cohort=bool(charge.reach))
    with deadlines.kept_to(deadlines.allowed(allowed), "answer"):
        tables = held or prepared(charge)
        noisy = work(tables)
    if held is None:
        paid.keep(tables)
    return noisy


def measured(charge: Charge, plan: sql.Plan) -> list[sql.Noisy]:
    return paced(charge, plan.seconds, lambda tables: sql.measure(tables, plan, charge.spend))
