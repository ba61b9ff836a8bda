"""The few public groups of a column by which a publication counts it."""

import itertools
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from release.privacy import domain
from release.privacy.domain import Ints
from release.tables.schema import Field, Kind

_BINS = 12


@dataclass(frozen=True)
class Grouping:
    """A column's public groups. Missing, where allowed, is the last, and its label is None."""

    field: Field
    labels: tuple[str | None, ...]
    # Offsets at which the bins of a number or date start.
    starts: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        """How many codes there are."""
        return len(self.labels) + self.field.required

    def codes(self, table: pl.DataFrame) -> Ints:
        """A blank in a required column gets the position after the last group."""
        column = table[self.field.name]
        if self.starts:
            offsets = domain.to_offsets(column, self.field)
            bins = np.searchsorted(self.starts, offsets, side="right") - 1
            return np.where(np.isnan(offsets), len(self.starts), bins)
        # A filter that lists numbers or dates makes them categories, which true rows still hold as values.
        names = pl.Series(self.field.categories)
        if column.dtype == pl.Date:
            names = names.str.to_date()
        elif column.dtype.is_numeric():
            names = names.cast(column.dtype)
        else:
            column = column.cast(pl.String)
        codes = column.replace_strict(names, range(len(names)), default=len(names), return_dtype=pl.Int64)
        return codes.cast(pl.Int64).to_numpy()


def grouping(field: Field, bins: int = _BINS) -> Grouping:
    missing = () if field.required else (None,)
    if not domain.is_numeric(field):
        return Grouping(field, (*field.categories, *missing))
    width, whole = domain.width(field), domain.is_whole(field)
    if width == 0 or (whole and width < _BINS):
        starts = [float(start) for start in range(int(width) + 1)]
    elif field.kind is Kind.DATE and width > 31 * bins / 4:
        starts = _calendar_starts(field, bins)
    else:
        starts = domain.round_starts(field, width / bins).tolist()
    labels = [_span(field, start, after) for start, after in itertools.zip_longest(starts, starts[1:])]
    return Grouping(field, (*labels, *missing), tuple(starts))


def _calendar_starts(field: Field, bins: int) -> list[float]:
    """Whole months, quarters or years, which is how people ask about dates."""
    first = date.fromisoformat(domain.show(field, 0))
    last = first + timedelta(domain.width(field))
    low, high = (12 * day.year + day.month - 1 for day in (first, last))
    steps = (1, 3, 6, *(12 * factor * 10**power for power in range(5) for factor in (1, 2, 5)))
    step = next(step for step in steps if high // step - low // step < bins)
    months = range((low // step + 1) * step, high + 1, step)
    return [0.0, *(float((date(month // 12, month % 12 + 1, 1) - first).days) for month in months)]


def _span(field: Field, start: float, after: float | None) -> str:
    first = domain.show(field, start)
    if after is not None and not domain.is_whole(field):
        return f"{first} ~ <{domain.show(field, after)}"
    last = domain.show(field, domain.width(field) if after is None else after - 1)
    return first if first == last else f"{first} ~ {last}"
