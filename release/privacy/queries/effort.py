"""The most time that a batch of queries takes on an idle reference machine, from public facts alone.

`tests/benchmarks/timing.py` holds these figures to what is measured.
"""

from release.privacy import domain
from release.privacy.queries import choices
from release.privacy.queries.answering import families
from release.privacy.queries.planning import Plan
from release.privacy.queries.query import Query
from release.tables import persons
from release.tables.schema import Schema

# A deadline allows this many times the estimate.
SAFETY = 2
# Nanoseconds for each row.
_LOADING_COLUMN, _LOADING_TOKEN, _FINDING_PERSON = 60, 1500, 8000
_LIMITING, _LOOKING_UP, _SEARCHING = 6, 3, 110
_STATISTICS = {"count": 3, "top": 3, "sum": 8, "mean": 10, "variance": 15, "people": 45}
_SORTING = 30
# Nanoseconds for a query, a call for a choice, a noisy figure, and one candidate of a choice.
_QUERY, _CHOICE, _FIGURE, _CANDIDATE = 1_000_000, 300_000, 15_000, 12_000
# And for each value that a filter or a group spells out, or that a table of bins holds.
_VALUE, _PLACE = 1500, 100


def loading_seconds(schema: Schema, rows: int, *, by_person: bool) -> float:
    """To decrypt a snapshot and prepare it. Unless it is `by_person`, each row's person is found first."""
    each = _LOADING_COLUMN * len(schema.fields) + _LOADING_TOKEN * (schema.unit is not None)
    if persons.beside_unit(schema):
        each += _LOADING_TOKEN + (0 if by_person else _FINDING_PERSON)
    return rows * each / 1e9


def measuring_seconds(plan: Plan, rows: int) -> float:
    nanoseconds = 0.0
    for family in families(plan):
        batch = [query for query, _ in family]
        nanoseconds += _filtering(batch[0], rows) + sum(_grouping(query, rows) for query in batch)
        nanoseconds += sum(_STATISTICS.get(query.statistic, _SORTING) * rows for query in batch)
        nanoseconds += sum(_QUERY + _drawing(query) for query in batch)
    return nanoseconds / 1e9


def _filtering(query: Query, rows: int) -> float:
    nanoseconds = _LIMITING * rows * (query.schema.unit is not None)
    for name, condition in query.where.items():
        field, listed = query.schema.field(name), len(condition) if isinstance(condition, list) else 1
        searched = domain.is_numeric(field) and not isinstance(condition, dict)
        nanoseconds += rows * (_SEARCHING if searched else _LOOKING_UP)
        nanoseconds += _VALUE * (listed + len(field.categories))
    return nanoseconds


def _grouping(query: Query, rows: int) -> float:
    nanoseconds = 0.0
    for group in query.labelled:
        nanoseconds += rows * (_SEARCHING if group.is_searched else _LOOKING_UP) + _VALUE * group.present
        if domain.is_numeric(group.field) and not group.is_searched:
            nanoseconds += _PLACE * domain.width(group.field)
    return nanoseconds


def _drawing(query: Query) -> float:
    """A choice is timed as if it had to try every candidate."""
    if query.ranked:
        return query.cells * query.k * (_CHOICE + _CANDIDATE * query.ranked.size + _FIGURE)
    if query.statistic in ("median", "quantile"):
        candidates = choices.Candidates.of(query.measured)
        rounds = len(candidates.strides)
        choosing = rounds * (_CHOICE + _CANDIDATE * candidates.size ** (1 / rounds))
        return query.cells * (choosing + _FIGURE * (len(candidates.rungs) + 1))
    return query.cells * _FIGURE * {"mean": 2, "variance": 3}.get(query.statistic, 1)
