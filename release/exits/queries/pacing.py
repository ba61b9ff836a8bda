"""The exit for whatever measures true rows while its caller waits. The time that it takes tells nothing.

Nothing is stored, logged or kept in memory until the deadline has passed, so no other request can tell when
the work was done. A repeat that comes sooner finds no answer, and waits for a deadline of its own.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from django.conf import settings
from django.db.models import Count

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import deadlines
from gateway.audit import log
from gateway.messages import Message
from gateway.web import rates
from release.access.subjects.models import Petition
from release.data.datasets import cache, sizes
from release.data.datasets.models import Version
from release.data.datasets.snapshots import read_rows
from release.ledger.actions import check_committed
from release.ledger.models import Charge
from release.privacy import queries
from release.privacy.queries import effort

Result = TypeVar("Result")

# For other threads and the garbage collector; and, before a snapshot is in memory, for the file store.
PAUSE_SECONDS, FETCH_SECONDS = 0.04, 0.1


def count_question(actor: User | Partner) -> None:
    """Call it outside a transaction, which a refusal would roll back."""
    limit = settings.QUESTIONS_A_MINUTE
    too_many = Message("You can ask %(limit)s questions a minute. Wait a little.", limit=limit)
    rates.take(
        f"questions:{actor.actor_id}:{log.end_department_of(actor)}",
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


@dataclass(frozen=True)
class _Paid:
    """The rows that a committed charge buys."""

    charge: Charge
    version: Version
    deletions: int | None
    public_rows: int

    @classmethod
    def by(cls, charge: Charge) -> "_Paid":
        check_committed(charge)
        versions = Version.objects.select_related("dataset").defer("report", "problem", "overlaps")
        version = versions.get(id=charge.version_id)
        return cls(charge, version, _deletions(), sizes.covered_rows(version))

    @property
    def _key(self) -> cache.Key:
        return self.version.snapshot, json.dumps(self.charge.reach, sort_keys=True)

    def recall(self) -> queries.Table | None:
        table, deletions = cache.recall(self._key) or (None, None)
        return table if self.deletions is not None and deletions == self.deletions else None

    def load(self) -> queries.Table:
        return queries.prepare(read_rows(self.charge), self.version.dataset.schema)

    def keep(self, table: queries.Table) -> None:
        """Weighed by its public size, so that true sizes do not decide what stays in memory."""
        size = max(self.public_rows, table.height) * queries.row_bytes(self.version.dataset.schema)
        cache.keep(self._key, (table, self.deletions), size or 1)


def measured(
    charge: Charge, measure: Callable[[queries.Table], Result], seconds: Callable[[int], float]
) -> Result:
    """Returns, or raises, at the deadline. `seconds` is the most that `measure` takes on that many rows."""
    paid = _Paid.by(charge)
    held, rows = paid.recall(), paid.public_rows
    allowed = PAUSE_SECONDS + effort.SAFETY * seconds(rows)
    if held is None:
        loading = effort.loading_seconds(paid.version.dataset.schema, rows, by_person=paid.version.by_person)
        # To find a cohort's rows, the snapshot is read a second time.
        allowed += (2 if charge.reach else 1) * (FETCH_SECONDS + effort.SAFETY * loading)
    with deadlines.kept_to(deadlines.allowed(allowed), "answer"):
        table = held or paid.load()
        result = measure(table)
    if held is None:
        paid.keep(table)
    return result


def for_steward(charge: Charge) -> queries.Table:
    """With no deadline, for those who may see the true rows."""
    paid = _Paid.by(charge)
    return paid.recall() or paid.load()
