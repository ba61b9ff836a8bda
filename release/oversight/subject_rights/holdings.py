"""The datasets that hold a subject, and the privacy loss that they bear there."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from accounts.approvals.kinds import Facts
from gateway.messages import Message
from release.access.subjects.models import Petition
from release.access.subjects.permissions import Subject, credentials_of
from release.data.datasets import exposure, members
from release.data.datasets.models import Dataset, Version
from release.exits.bulletins import official
from release.exits.exact.models import Declaration
from release.exits.publications.models import Publication, State
from release.ledger.models import Population
from release.privacy.cost import Cost
from release.privacy.official.editions import Edition

# Beyond this, e^ε is too large to mean anything to a reader.
TELLING_EPSILON = 5


@dataclass(frozen=True)
class Holding:
    dataset: Dataset
    # The numbers of the versions that hold them. None is left after a deletion.
    versions: list[int]
    # False if they are only named in rows about others.
    own_rows: bool
    # Of the official tables that were made from those versions.
    official_periods: list[str]

    @property
    def in_current(self) -> bool:
        return bool(self.dataset.current and self.dataset.current.number in self.versions)

    @property
    def public_versions(self) -> list[int]:
        return [] if self.dataset.hides_versions else self.versions


@dataclass(frozen=True)
class Share:
    population: str
    epsilon: Decimal
    delta: Decimal
    limit: Decimal
    allowances: Decimal


@dataclass(frozen=True)
class Loss:
    """An upper bound. Populations are separate budgets, so their losses add up."""

    populations: list[Share]

    @classmethod
    def of(cls, borne: Mapping[Population, Cost]) -> "Loss":
        shares = (
            Share(each.slug, cost.epsilon, cost.delta, each.budget.epsilon, each.allowed)
            for each, cost in borne.items()
        )
        return cls(sorted(shares, key=lambda share: share.population))

    @property
    def epsilon(self) -> Decimal:
        return sum((share.epsilon for share in self.populations), Decimal(0))

    @property
    def delta(self) -> Decimal:
        return sum((share.delta for share in self.populations), Decimal(0))

    @property
    def meaning(self) -> Message:
        if not self.epsilon:
            return Message("No statistic or noised release has drawn on your rows so far.")
        if self.epsilon > TELLING_EPSILON:
            return Message(
                "So much has been drawn from these datasets that the mathematical bound no longer promises "
                "much. Each result was still noised, and nothing can be spent beyond the limits below."
            )
        return Message(
            "Someone who saw every statistic and noised release could reach a conclusion about you at most "
            "%(times)s times as often as if your rows had never been there.",
            times=f"{math.ceil(100 * math.exp(self.epsilon)) / 100:g}",
        )


@dataclass(frozen=True)
class Exposure:
    datasets: list[Holding]
    # Those with no column of ID numbers or credit codes, which may hold them or not.
    unsearchable: list[Dataset]
    loss: Loss
    # What they bear besides, at most, if all of those hold them.
    further_epsilon: Decimal

    @property
    def shares(self) -> list[tuple[list[str], Share]]:
        """Each with the titles of their datasets in that population, whose own name is one for programs."""
        own = [holding.dataset for holding in self.datasets if holding.own_rows]
        return [
            ([each.title for each in own if each.population.slug == share.population], share)
            for share in self.loss.populations
        ]


def _versions(subject: Subject) -> dict[Version, bool]:
    held = members.versions_holding(subject.token)
    ready = Version.objects.filter(id__in=held, state=Version.State.READY).defer("report", "problem")
    return {version: held[version.id] for version in ready.order_by("number")}


def _periods(editions: list[Edition], dataset: Dataset, versions: Collection[Version] | None) -> list[str]:
    """Of all that counted the dataset's rows or looked them up, unless in a version known to lack them.

    After a deletion the versions do not tell, and are None.
    """
    read = [each for each in editions if each.public.get(dataset.slug) is False]
    lacking = set()
    if read and versions is not None:
        others = dataset.versions.filter(state=Version.State.READY).exclude(id__in=[v.id for v in versions])
        lacking = set(map(str, others.values_list("id", flat=True)))
    return sorted({each.period for each in read if each.stamps.get(dataset.slug) not in lacking})


def standing(subject: Subject) -> Exposure:
    numbers: dict[object, list[int]] = {}
    petitioned = Petition.datasets.through.objects.filter(petition__subject=subject.token)
    own = set(deleted := set(petitioned.values_list("dataset", flat=True)))
    versions, editions = _versions(subject), official.published()
    for version, has_own_rows in versions.items():
        numbers.setdefault(version.dataset_id, []).append(version.number or 0)
        if has_own_rows:
            own.add(version.dataset_id)
    # A view is made of its sources' rows and charged to their budgets, so they stand for it.
    imported = Dataset.objects.exclude(current=None).exclude(budget=None)
    held, unsearchable = [], []
    for dataset in imported.select_related("current", "population__budget").defer("current__report"):
        if dataset.id in numbers or dataset.id in own:
            telling = None if dataset.id in deleted else versions
            periods = _periods(editions, dataset, telling) if dataset.id in own else []
            held.append(Holding(dataset, numbers.get(dataset.id, []), dataset.id in own, periods))
        elif not members.is_searchable(dataset.schema):
            unsearchable.append(dataset)
    borne = exposure.borne(subject.token, (holding.dataset for holding in held if holding.own_rows))
    others = {dataset.population for dataset in unsearchable} - set(borne)
    further = Loss.of({population: population.budget.bound for population in others})
    return Exposure(held, unsearchable, Loss.of(borne), further.epsilon)


def for_staff(subject: Subject, *, deleting: bool) -> Facts:
    """What a request would touch and, for a deletion, where it would show or not reach."""
    versions = Version.objects.filter(id__in=[version.id for version in _versions(subject)])

    def titles(among: Q) -> str:
        return ", ".join(sorted(set(versions.filter(among).values_list("dataset__title", flat=True))))

    kinds = sorted({str(row.credential_type) for row in credentials_of(subject)})
    facts: Facts = [(_("Registries"), ", ".join(kinds)), (_("Datasets"), titles(Q()))]
    if deleting:
        extracts = Publication.objects.filter(
            kind=Publication.Kind.EXTRACT, state__in=[State.COMPUTING, State.REVIEW, State.PUBLISHED]
        )
        counted = [stamp for edition in official.published() for stamp in edition.stamps.values()]
        facts += [
            (
                _("Shared exactly, so readers will see that rows went"),
                titles(Q(declarations__state=Declaration.State.ACTIVE)),
            ),
            (
                _("Has masked extracts, which stay unless you withdraw them"),
                titles(Q(publication__in=extracts)),
            ),
            (_("Has official tables, whose periods can then get no further ones"), titles(Q(id__in=counted))),
        ]
    return facts
