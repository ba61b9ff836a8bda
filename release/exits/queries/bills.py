"""One price for some statements, and all the budgets that bear it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from gateway.messages import Message
from gateway.prepared import Prepared
from gateway.roles import Actor
from release.access.grants import scope
from release.access.grants.models import Grant
from release.access.grants.permissions import budgets_for
from release.data.datasets import exposure
from release.data.datasets.cohorts import reach_of_scans
from release.data.datasets.models import Dataset, Version
from release.exits.queries import uses
from release.exits.queries.reading import Reading
from release.exits.queries.tables import Asker
from release.ledger import actions as ledger
from release.ledger import prices
from release.ledger.models import Budget, Charge
from release.privacy import cohorts, sql
from release.privacy.accounting import Reach, Spend

_with_budgets = Prepared(
    Dataset, lambda id: Dataset.objects.filter(id=id), related=["budget", "population__budget"]
)


def _priced(versions: Iterable[Version], spend: Spend) -> Spend:
    """One public size among them doubles the whole."""
    for version in versions:
        spend = version.priced(spend)
    return spend


def notes_on(versions: Iterable[Version], reach: Reach | None) -> tuple[Message, ...]:
    """Of the rows that a charge buys."""
    said = (*cohorts.notes(reach), *(note for version in versions for note in exposure.notes(version)))
    return tuple({str(note): note for note in said}.values())


def budgets_of(grants: Mapping[Dataset, Grant | None]) -> list[Budget]:
    """One that datasets share is there once."""
    return list({budget: None for dataset, grant in grants.items() for budget in budgets_for(dataset, grant)})


@dataclass(frozen=True)
class Bill:
    requester: Asker
    versions: list[Version]
    grants: dict[Dataset, Grant | None]
    spend: Spend

    @classmethod
    def of(cls, requester: Asker, read: Mapping[Version, list[scope.Use]], spend: Spend) -> "Bill":
        spend = _priced(read, spend)
        grants = {each.dataset: scope.grant_for(requester, each.dataset, read[each], spend) for each in read}
        return cls(requester, list(read), grants, spend)

    @property
    def budgets(self) -> list[Budget]:
        return budgets_of(self.grants)

    @property
    def notes(self) -> tuple[Message, ...]:
        return notes_on(self.versions, self.spend.reach)

    @property
    def price(self) -> Message:
        return prices.in_words(self.budgets, self.spend)

    def check_affordable(self) -> None:
        ledger.check_affordable(self.budgets, self.spend)

    def locked(self) -> "Bill":
        """Read afresh: a dataset may have moved to another population since the quote."""
        datasets = Dataset.objects.select_for_update(no_key=True).filter(id__in=[d.id for d in self.grants])
        fresh = {id: _with_budgets(id)[0] for id in datasets.order_by("id").values_list("id", flat=True)}
        return replace(self, grants={fresh[dataset.id]: grant for dataset, grant in self.grants.items()})

    def take(self, *, actor: Actor | None) -> Charge:
        """Of a bill that is `locked`."""
        first, *further = (version.id for version in self.versions)
        return ledger.charge(
            actor=actor,
            requester=self.requester,
            budgets=self.budgets,
            spend=_priced(self.versions, self.spend),
            version_id=first,
            further=further,
        )

    def charge(self, *, actor: Actor | None) -> Charge:
        """Takes it from every budget or from none, in the caller's transaction."""
        return self.locked().take(actor=actor)


def _reach(read: Reading) -> Reach | None:
    """Cohorts divide the rows of one dataset, so there are none where another is read too."""
    if len(read.private) > 1:
        return None
    scans = [scan for table, _, scan in read.scans() if not table.is_public]
    return reach_of_scans(read.private[0].dataset, lambda name: (sql.allowed(scan, name) for scan in scans))


def of(read: Reading, plan: sql.Plan, *, standing: bool = False) -> Bill:
    used = uses.private(read.granted_uses())
    spend = Spend(plan.cost, plan.concentrated, _reach(read), standing)
    return Bill.of(read.actor, {each.version: used[str(each.dataset.id)] for each in read.private}, spend)
