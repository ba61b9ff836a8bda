"""Public groups of a column: its categories, bins or date parts. They come from the schema and the query."""

import bisect
import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gateway.errors import Invalid
from release.privacy import domain, filters
from release.privacy.domain import Ints
from release.privacy.filters import Where
from release.privacy.queries import reading
from release.tables.schema import Field, Kind, Schema

MAX_BINS = 2000
_MONTHS = {"decade": 120, "year": 12, "quarter": 3, "month": 1}
_CYCLES = {"quarter_of_year": 4, "month_of_year": 12, "weekday": 7}
PARTS = (*_MONTHS, "week", "day", *_CYCLES)
_SINGLE_VALUES = 50
_BINS = 20
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Group:
    field: Field
    # The values at which the second and later bins start. Dates count in days.
    cuts: tuple[float, ...] = ()
    part: str | None = None
    # The positions of the groups that a query's filter leaves, if it rules out any.
    only: tuple[int, ...] = dataclasses.field(default=(), compare=False)

    @property
    def present(self) -> int:
        """How many groups there are besides the missing."""
        if not domain.is_numeric(self.field):
            return len(self.field.categories)
        return _CYCLES.get(self.part or "", len(self.cuts) + 1)

    @property
    def size(self) -> int:
        return len(self.only) or self.present + (not self.field.required)

    @cached_property
    def labels(self) -> tuple[str | None, ...]:
        every = self._every_label()
        return tuple(every[place] for place in self.only) if self.only else every

    def _every_label(self) -> tuple[str | None, ...]:
        missing = () if self.field.required else (None,)
        if not domain.is_numeric(self.field):
            return (*self.field.categories, *missing)
        if self.part in _CYCLES:
            return (*(str(turn + 1) for turn in range(self.present)), *missing)
        starts = (domain.bounds(self.field)[0], *self.cuts)
        return (*itertools.starmap(self._label, itertools.zip_longest(starts, self.cuts)), *missing)

    def _label(self, start: float, after: float | None) -> str:
        first = _text(self.field, start)
        if self.part == "quarter":
            return f"{first[:4]}-Q{(int(first[5:7]) + 2) // 3}"
        if self.part in ("year", "month"):
            return first[: 4 if self.part == "year" else 7]
        if after is not None and not domain.is_whole(self.field):
            return f"{first} ~ <{_text(self.field, after)}"
        last = _text(self.field, domain.bounds(self.field)[1] if after is None else after - 1)
        return first if first == last else f"{first} ~ {last}"

    def label_of(self, value: float | date) -> str:
        """Of the bin that a value lies in."""
        place = bisect.bisect_right(
            self.cuts, value.toordinal() - _EPOCH if isinstance(value, date) else value
        )
        start = self.cuts[place - 1] if place else domain.bounds(self.field)[0]
        return self._label(start, self.cuts[place] if place < len(self.cuts) else None)

    def under(self, where: Where) -> Self:
        """Without the groups in which no row can pass the filter."""
        if self.field.name not in where:
            return self
        condition = where[self.field.name]
        named = (filters.between if isinstance(condition, dict) else filters.listed)(self.field, condition)
        values = _encoded(pl.Series(named, dtype=self.field.dtype, strict=False), self.field)
        if not isinstance(condition, dict):
            places = self._codes(values)
        elif self.part in _CYCLES:
            places = self._codes(np.arange(values[0], min(values[1], values[0] + 366) + 1))
        else:
            first, last = self._codes(values)
            places = np.arange(first, last + 1)
        return replace(self, only=tuple(np.unique(places).tolist()))

    def codes(self, column: pl.Series) -> Ints:
        """Each row's position among the labels, or `size` where it has none."""
        found = self._codes(_encoded(column, self.field))
        if not self.only:
            return found
        places = np.full(self.present + 1, self.size)
        places[list(self.only)] = np.arange(self.size)
        return places.take(found)

    def _codes(self, values: NDArray) -> Ints:
        """Among all the groups. A blank gets `present`."""
        if not domain.is_numeric(self.field):
            return values
        low, high = domain.bounds(self.field)
        return np.where(np.isnan(values), self.present, self._place(np.fmax(values, low).clip(max=high)))

    def _place(self, values: domain.Floats) -> Ints:
        if self.part not in _CYCLES:
            return np.searchsorted(self.cuts, values, side="right")
        days = values.astype(np.int64)
        if self.part == "weekday":
            return (days + _EPOCH - 1) % 7
        months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
        return months // (12 // self.present)

    def to_json(self) -> Any:
        field = self.field
        if self.part:
            return {"column": field.name, "part": self.part}
        if self == _default(field):
            return field.name
        low, high = domain.bounds(field)
        if domain.is_whole(field) and len(self.cuts) == high - low:
            return {"column": field.name, "width": 1}
        edges = (low, *self.cuts, high + (high in self.cuts or high == low))
        return {"column": field.name, "bins": [spelled(field, edge) for edge in edges]}


def _encoded(column: pl.Series, field: Field) -> NDArray:
    """A category's position, and one past the last where blank. Otherwise floats, and NaN where blank."""
    if domain.is_numeric(field):
        return column.to_physical().cast(pl.Float64).to_numpy()
    return domain.to_codes(column, field)


def spelled(field: Field, value: float) -> Any:
    if field.kind is Kind.DATE:
        return date.fromordinal(min(_EPOCH + int(value), date.max.toordinal())).isoformat()
    return int(value) if value % 1 == 0 else value


def _text(field: Field, value: float) -> str:
    if field.kind is Kind.DATE:
        return str(spelled(field, value))
    return np.format_float_positional(value + 0.0, trim="-")


def parse(schema: Schema, asked: Any, key: str) -> Group:
    if not isinstance(asked, Mapping):
        return _default(reading.column(schema, asked, key))
    field = reading.column(schema, asked.get("column"), key)
    ways = {name: value for name, value in asked.items() if name != "column" and value not in (None, "")}
    if not ways:
        return _default(field)
    readers = {"bins": _by_edges, "width": _by_width, "part": _by_part}
    if len(ways) > 1 or not ways.keys() <= readers.keys():
        raise reading.refuse_field(key, "A group takes “column” and one of “bins”, “width” and “part”.")
    if not domain.is_numeric(field):
        raise reading.refuse_field(
            key, "Column “%(name)s” holds categories. Group by its name alone.", name=field.label
        )
    ((way, value),) = ways.items()
    with reading.about(key):
        return readers[way](field, value)


def ordered(schema: Schema, groups: Iterable[Group]) -> tuple[Group, ...]:
    """Each once, in schema order."""
    parts = (None, *PARTS)
    return tuple(
        sorted(
            set(groups), key=lambda each: (schema.fields.index(each.field), parts.index(each.part), each.cuts)
        )
    )


def _default(field: Field) -> Group:
    if not domain.is_numeric(field):
        return Group(field)
    width = domain.width(field)
    if field.kind is Kind.DATE:
        spans = {"day": 31, "month": 2 * 366, "year": _SINGLE_VALUES * 366, "decade": math.inf}
        return _by_part(field, next(part for part, days in spans.items() if width < days))
    if width == 0 or (domain.is_whole(field) and width < _SINGLE_VALUES):
        return _stepped(field, Decimal(1))
    least = Decimal(repr(width)) / _BINS
    lengths = (Decimal(factor).scaleb(least.adjusted()) for factor in (1, 2, 5, 10))
    cuts = _stepped(field, next(length for length in lengths if length >= least)).cuts
    return Group(field, tuple(cut for cut in cuts if cut < domain.bounds(field)[1]))


def _refuse(template: str, /, **values: object) -> Invalid:
    return reading.refuse_field("group_by", template, **values)


def _check_count(field: Field, bins: int) -> None:
    if bins > MAX_BINS:
        raise _refuse(
            "That would cut “%(name)s” into more than %(limit)s groups. Make them wider.",
            name=field.label,
            limit=f"{MAX_BINS:,}",
        )


def _cut(field: Field, edges: list[float], part: str | None = None) -> Group:
    low, high = domain.bounds(field)
    if domain.is_whole(field):
        inside = {float(math.ceil(edge)) for edge in edges if low < edge <= high}
    else:
        inside = {edge for edge in edges if low < edge < high}
    _check_count(field, len(inside) + 1)
    return Group(field, tuple(sorted(inside)), part)


def _edge(field: Field, value: Any) -> float | None:
    if field.kind is not Kind.DATE:
        number = value if isinstance(value, float) and math.isfinite(value) else reading.decimal(value)
        return None if number is None else float(number)
    try:
        return date.fromisoformat(reading.shown(value)).toordinal() - _EPOCH
    except ValueError:
        return None


def _by_edges(field: Field, asked: Any) -> Group:
    """Values outside the edges get groups of their own. A last edge at the maximum closes the last bin."""
    listed = asked if isinstance(asked, list | tuple) else []
    _check_count(field, len(listed) - 1)
    edges = [edge for value in listed if (edge := _edge(field, value)) is not None]
    if not edges or len(edges) < len(listed) or edges != sorted(set(edges)):
        raise _refuse(
            "“bins” must list values of “%(name)s” in rising order, such as [%(low)s, %(high)s].",
            name=field.label,
            low=str(field.minimum),
            high=str(field.maximum),
        )
    return _cut(field, edges[:-1] if edges[-1] == domain.bounds(field)[1] else edges)


def _by_width(field: Field, asked: Any) -> Group:
    width = reading.decimal(asked)
    if width is None or width <= 0 or (domain.is_whole(field) and width != width.to_integral_value()):
        raise _refuse("“width” must be above 0, and whole for whole numbers and dates.")
    return _stepped(field, width)


def _stepped(field: Field, width: Decimal) -> Group:
    """Bins that start at multiples of `width`. In decimals, so that one starts at 0.3 and not just above."""
    first, last = (math.floor(Decimal(repr(bound)) / width) for bound in domain.bounds(field))
    _check_count(field, last - first)
    return _cut(field, [float(turn * width) for turn in range(first + 1, last + 1)])


def _by_part(field: Field, asked: Any) -> Group:
    part = reading.shown(asked).lower()
    if field.kind is not Kind.DATE:
        raise _refuse("Column “%(name)s” holds no dates. Use “bins” or “width”.", name=field.label)
    if part not in PARTS:
        raise _refuse("“part” must be one of: %(known)s.", known=", ".join(PARTS))
    if part in _CYCLES:
        return Group(field, part=part)
    first, last = (date.fromordinal(_EPOCH + int(bound)) for bound in domain.bounds(field))
    if part in _MONTHS:
        step = _MONTHS[part]
        low, high = (12 * day.year + day.month - 1 for day in (first, last))
        months = range((low // step + 1) * step, high + 1, step)
        _check_count(field, len(months))
        days = [date(month // 12, month % 12 + 1, 1).toordinal() for month in months]
    else:
        span = range(first.toordinal() - first.weekday(), last.toordinal() + 1, 7 if part == "week" else 1)
        _check_count(field, len(span) - 7)
        days = list(span)
    return _cut(field, [day - _EPOCH for day in days], part)
