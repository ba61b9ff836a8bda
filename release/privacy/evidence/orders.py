"""Rows in which two columns stand the wrong way round, such as a project that ends before it starts."""

import itertools
from collections.abc import Iterator

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import domain
from release.privacy.evidence import amounts
from release.privacy.evidence.faults import Fault
from release.privacy.ordering import Pair
from release.privacy.wording import percent
from release.tables.schema import Field, Kind

# An order that nobody declared is taken for a rule if this many true rows keep it, but for typing errors.
_LEAST_ROWS = 200
_SLIPS = 0.001
_BAD_SHARE = 0.01
_GLANCE = 1000


def _alike(first: Field, second: Field) -> bool:
    """Two dates, two years, or two amounts on one scale."""
    if first.is_time and second.is_time:
        return (first.kind is Kind.DATE) == (second.kind is Kind.DATE)
    return not first.is_time and not second.is_time and domain.bounds(first) == domain.bounds(second)


def _broken(table: pl.DataFrame, lower: Field, upper: Field) -> tuple[float, int]:
    """The share of the rows with both values in which `lower` is the greater, and how many have both."""
    gaps = amounts.values(table[lower.name], lower) - amounts.values(table[upper.name], upper)
    both = int((~np.isnan(gaps)).sum())
    return int((gaps > 1e-9 * domain.width(lower)).sum()) / max(both, 1), both


def faults(
    true: pl.DataFrame, released: pl.DataFrame, fields: list[Field], declared: list[Pair]
) -> Iterator[Fault]:
    """`declared` pairs have the lower column first. Any pair of `fields` may show an order by itself."""
    numeric = [*filter(domain.is_numeric, fields)]
    glance = {field: amounts.values(true[field.name].head(_GLANCE), field) for field in numeric}
    seen = [
        (lower, upper)
        for lower, upper in itertools.permutations(numeric, 2)
        if (glance[lower] > glance[upper]).mean() <= 10 * _SLIPS and _alike(lower, upper)
    ]
    for lower, upper in dict.fromkeys([*declared, *seen]):
        (had, rows), (has, _) = _broken(true, lower, upper), _broken(released, lower, upper)
        if (lower, upper) in declared:
            bad = has > 2 * had + _SLIPS
        else:
            bad = rows >= _LEAST_ROWS and had <= _SLIPS * lower.is_time and has > _BAD_SHARE + 5 / rows
        if bad:
            sentence = Message(
                "“%(upper)s” is earlier or less than “%(lower)s” in %(released)s of the released rows, but "
                "in %(true)s of the true ones.",
                lower=lower.label,
                upper=upper.label,
                true=percent(had),
                released=percent(has),
            )
            yield Fault(sentence, 1 + has / (2 * _BAD_SHARE))
