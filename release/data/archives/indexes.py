"""The growth and innovation indexes. A subject's index depends on its own records and the weights alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from django.db import transaction
from django.db.models import Count, Max, QuerySet, Sum

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Role, require_role
from release.data.archives import locks
from release.data.archives.models import Record, SectionWeight
from release.data.archives.sections import SECTIONS, Archive, Section

TREND_YEARS = 10
MAX_WEIGHT = 100


@dataclass
class Tally:
    """One subject's records, by section: how many, and each year's points."""

    counts: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    points: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def first_year(self) -> int | None:
        return min((year for years in self.points.values() for year in years), default=None)


@dataclass(frozen=True)
class Part:
    section: Section
    records: int
    points: float
    score: float
    weight: int
    contribution: float


def tallies(records: QuerySet[Record]) -> Iterator[tuple[str, Tally]]:
    """For each subject, in one query."""
    groups = records.values_list("subject", "section_name", "year").order_by("subject")
    rows = groups.annotate(n=Count("id"), total=Sum("points"), most=Max("points"))
    for subject, own in groupby(rows.iterator(), key=lambda row: row[0]):
        tally = Tally()
        for _, name, year, count, total, most in own:
            tally.counts[name] += count
            tally.points[name][year] = most if SECTIONS[name].annual else total
        yield subject, tally


def parts(archive: Archive, tally: Tally, weights: Mapping[str, int], year: int) -> list[Part]:
    since, whole = year - archive.window if archive.window else 0, sum(weights.values())
    found = []
    for section in archive.sections:
        name = section.name
        points = sum(earned for then, earned in tally.points[name].items() if since < then <= year)
        score = 100 * points / (points + section.half)
        weight = weights[name]
        found.append(Part(section, tally.counts[name], points, score, weight, score * weight / whole))
    return found


def index(archive: Archive, tally: Tally, weights: Mapping[str, int], year: int) -> float:
    return round(sum(part.contribution for part in parts(archive, tally, weights, year)), 1)


def trend(archive: Archive, tally: Tally, weights: Mapping[str, int], year: int) -> dict[int, float]:
    """Every year under today's weights, so that a change of weights does not look like growth."""
    if tally.first_year is None:
        return {}
    years = range(max(tally.first_year, year - TREND_YEARS + 1), year + 1)
    return {then: index(archive, tally, weights, then) for then in years}


def weights_of(archive: Archive) -> dict[str, int]:
    stored = dict(SectionWeight.objects.values_list("section_name", "weight"))
    return {section.name: stored.get(section.name, section.weight) for section in archive.sections}


@transaction.atomic
def set_weights(*, actor: User, archive: Archive, weights: Mapping[str, int]) -> None:
    require_role(actor, Role.STEWARD)
    names = [section.name for section in archive.sections]
    if set(weights) != set(names) or not all(0 <= weight <= MAX_WEIGHT for weight in weights.values()):
        message = Message("Give a weight from 0 to 100 to each of: %(names)s.", names=", ".join(names))
        raise Invalid("invalid_weights", message, field="weights")
    if not any(weights.values()):
        raise Invalid("invalid_weights", Message("At least one weight must be above 0."), field="weights")
    before = {row.section_name: row.weight for row in locks.lock(archive.sections)}
    if before != weights:
        SectionWeight.objects.bulk_update([SectionWeight(name, weights[name]) for name in names], ["weight"])
        log.record(actor, "archive.weights_set", archive=archive.name, before=before, after=dict(weights))
