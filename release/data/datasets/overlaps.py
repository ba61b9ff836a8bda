"""How many of a version's subjects are in each other population. True figures: for steward and approvers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import polars as pl
from django.db.models import Exists, OuterRef, Q

from gateway.crypto import sm3
from release.data import stored_tables
from release.data.datasets.models import Dataset, Separation, Shard, Version
from release.ledger.actions import known_populations
from release.ledger.models import Charge, Population, reads
from release.tables.words import fold

LARGE = 0.25
# Without it a handful of people, being a quarter of a tiny population, would bind a large dataset.
FEWEST = 10
_COUNTER = r"^\d{1,6}$"


@dataclass(frozen=True)
class Overlap:
    dataset: Dataset
    population: Population
    shared: int
    own: int
    theirs: int
    # False where the units' own serial numbers were compared, for want of ID numbers and credit codes.
    by_number: bool
    # Whether those only count 1, 2, 3, as they may in a file about other people.
    counters: bool = False

    @property
    def is_certain(self) -> bool:
        same = self.shared == self.own == self.theirs
        return self.by_number or (self.shared >= FEWEST and (same or not self.counters))

    @property
    def share(self) -> float:
        return self.shared / self.own

    @property
    def their_share(self) -> float:
        return self.shared / self.theirs

    @property
    def is_joined(self) -> bool:
        return self.population in self.dataset.populations

    @property
    def separation(self) -> Separation | None:
        ours = self.dataset.populations
        between = Q(population__in=ours, other=self.population) | Q(
            population=self.population, other__in=ours
        )
        # The approver saw no dataset that came later, and it may share other people.
        separations = Separation.objects.filter(between, created_at__gte=self.dataset.created_at)
        return None if self.is_joined else separations.first()

    @property
    def must_join(self) -> bool:
        """A separation covers the overlap that its approver saw, and not one that has grown large again."""
        if self.is_joined or not self.is_certain:
            return False
        new = self.shared - (separation.shared if (separation := self.separation) else 0)
        return new >= LARGE * self.own or new >= max(LARGE * self.theirs, FEWEST)


def _others(dataset: Dataset) -> dict[Version, int]:
    """The versions whose people bear a budget, each with its population: one of `dataset`'s if it can."""
    used = (
        Q(id__in=Dataset.objects.exclude(current=None).values("current"))
        | Q(Exists(Charge.objects.filter(reads(OuterRef("id")))))
        | Q(Exists(Dataset.objects.filter(sources=OuterRef("dataset"))))
    )
    versions = (
        Version.objects.filter(used, state=Version.State.READY, dataset__budget__isnull=False)
        .exclude(dataset=dataset)
        .defer("report", "problem", "overlaps")
        .prefetch_related("dataset__population", "dataset__also_in")
    )
    ours = dataset.populations
    return {
        version: next(
            (each for each in ours if each in version.dataset.populations), version.dataset.population
        ).id
        for version in versions
    }


def _by_number(ours: list[Shard], others: dict[Version, int]) -> Iterator[tuple[int, int, int, int]]:
    """Shard by shard, so that memory holds few of the others' tokens at a time."""
    populations = {other.id: population for other, population in others.items()}
    own = {shard.prefix: shard.tails for shard in ours}
    shared, theirs = Counter[int](), Counter[int]()
    shards = Shard.objects.filter(own=True, version__in=list(populations)).order_by("prefix")
    rows = shards.values_list("prefix", "version", "tails").iterator(500)
    for prefix, alike in groupby(rows, key=lambda row: row[0]):
        tails: dict[int, set[str]] = defaultdict(set)
        for _, version_id, some in alike:
            tails[populations[version_id]].update(some.split())
        for population, found in tails.items():
            shared[population] += len(found.intersection(own.get(prefix, "").split()))
            theirs[population] += len(found)
    size = sum(len(some.split()) for some in own.values())
    return ((population, count, size, theirs[population]) for population, count in shared.items() if count)


def _unit_headings(dataset: Dataset) -> set[str]:
    unit = dataset.schema.unit
    return {fold(unit), fold(dataset.schema.label(unit))} if unit else set()


def _units(version: Version) -> pl.Series:
    return stored_tables.get(version.snapshot)[str(version.schema.unit)].unique()


def _by_serial(version: Version, others: dict[Version, int]) -> Iterator[tuple[int, int, int, int]]:
    """With the current versions whose unit has the same heading."""
    alike: dict[int, list[Version]] = defaultdict(list)
    headings = _unit_headings(version.dataset)
    for other, population in others.items():
        if other.id == other.dataset.current_id and _unit_headings(other.dataset) & headings:
            alike[population].append(other)
    ours = _units(version) if alike else pl.Series()
    for population, versions in alike.items():
        theirs = pl.concat(map(_units, versions)).unique()
        if shared := int(ours.is_in(theirs.implode()).sum()):
            yield population, shared, len(ours), len(theirs)


def _are_counters(version: Version) -> bool:
    units = stored_tables.get(version.identities)[str(version.schema.unit)]
    return bool(units.str.contains(_COUNTER).all())


def _stamp(version: Version, others: dict[Version, int]) -> str:
    compared = sorted(f"{other.snapshot} {population}" for other, population in others.items())
    return sm3.hex_digest("\n".join([version.snapshot, *compared]))


def _compare(version: Version, shards: Iterable[Shard], others: dict[Version, int]) -> dict[str, Any]:
    ours = [shard for shard in shards if shard.own] if others else []
    found = _by_number(ours, others) if ours else _by_serial(version, others)
    return {
        "stamp": _stamp(version, others),
        "found": [[*figures, bool(ours), not ours and _are_counters(version)] for figures in found],
    }


def compare_unsaved(version: Version, shards: list[Shard]) -> None:
    """If another file changes meanwhile, `find` compares again."""
    with suppress(FileNotFoundError):
        version.overlaps = _compare(version, shards, _others(version.dataset))


def last_found(version: Version, dataset: Dataset) -> list[Overlap]:
    """Largest first."""
    found = version.overlaps["found"] if version.overlaps else []
    populations = Population.objects.select_related("budget").in_bulk([row[0] for row in found])
    overlaps = [Overlap(dataset, populations[id], *figures) for id, *figures in found if id in populations]
    return sorted(overlaps, key=lambda overlap: (-overlap.shared, overlap.population.id))


def find(version: Version, dataset: Dataset) -> list[Overlap]:
    """Compares again only if a file on either side has changed. `dataset` is the version's, as it stands."""
    if dataset.is_view or not version.snapshot:
        return []
    others = _others(dataset)
    if not version.overlaps or version.overlaps["stamp"] != _stamp(version, others):
        version.overlaps = _compare(version, version.shards.all(), others)
        Version.objects.filter(id=version.id).update(overlaps=version.overlaps)
    return last_found(version, dataset)


@dataclass(frozen=True)
class Comparison:
    dataset: Dataset
    overlaps: list[Overlap]
    # Those that may hold the same people though no figure shows it, since one side has no ID numbers.
    not_compared: list[Population]

    @property
    def is_news(self) -> bool:
        """Whether it overlaps any population but the one that its steward chose."""
        chosen = self.dataset.named_population_id or self.dataset.population_id
        return any(overlap.population.id != chosen for overlap in self.overlaps)


def comparison(dataset: Dataset, version: Version | None = None) -> Comparison:
    version = version or dataset.current
    overlaps = find(version, dataset) if version else []
    rest = known_populations().exclude(
        id__in=[each.id for each in (*dataset.populations, *(overlap.population for overlap in overlaps))]
    )
    if version and version.shards.filter(own=True).exists():
        numbered = Shard.objects.filter(own=True, version=OuterRef("current"))
        rest = rest.exclude(id__in=Dataset.objects.filter(Exists(numbered)).values("population"))
    return Comparison(dataset, overlaps, list(rest))
