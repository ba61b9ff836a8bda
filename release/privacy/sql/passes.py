"""The one pass over true rows, which gives each unit's contributions to public cells."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from release.privacy.domain import Floats, Ints
from release.privacy.sql import aggregates, database, logic
from release.privacy.sql.grouping import GROUPING
from release.privacy.sql.measures import Measure, Statistic
from release.privacy.sql.needs import Dimension, Rows
from release.privacy.sql.sources import Scan
from release.privacy.sql.terms import Term

Tables = Mapping[str, pl.DataFrame]
# Nanoseconds for each row: to look up its cell, to sort it, and to hand over one of its columns.
_LOOKING_UP, _SORTING, _HANDING = 40, 120, 1.2
# So many entries stay in the processor's cache.
PIECE = 2**16
# Far above any bound, and small enough that a unit's norm stays finite.
_LARGEST = 1e150


@dataclass(frozen=True)
class Contributions:
    """Of some units: an entry for each unit and cell or, for a quantile, each row."""

    cells: Ints
    # By the measure's key. 0 in an entry that does not count, or NaN for a quantile.
    values: dict[str, Floats]
    # Where each unit's entries start. None if each entry is a unit of its own.
    starts: Ints | None
    # Under a limit, how many of its unit's rows an entry stands for.
    rows: Floats | None = None
    # For how many units an entry stands, in steps, if not for one.
    weights: Ints | None = None

    def norms(self, values: Floats) -> Floats:
        """For each unit."""
        return np.abs(values) if self.starts is None else np.add.reduceat(np.abs(values), self.starts)

    def spread(self, by_unit: Floats) -> Floats:
        return (
            by_unit if self.starts is None else by_unit.repeat(np.diff(self.starts, append=len(self.cells)))
        )


@dataclass(frozen=True, eq=False)
class Pass:
    """`measures` are spelled as needs spell them. `others` may look up more tables than `rows` does."""

    rows: Rows
    others: Sequence[Rows]
    dimensions: Sequence[Dimension]
    measures: Sequence[Measure]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(each.size for each in self.dimensions)

    @property
    def _by_row(self) -> bool:
        return self.measures[0].statistic is Statistic.QUANTILE

    @property
    def _is_sorted(self) -> bool:
        return not self.rows.relation.alone and (self._by_row or math.prod(self.shape) > 1)

    @property
    def _is_grouped(self) -> bool:
        return not (self.rows.relation.alone or self._by_row)

    @property
    def entries(self) -> float:
        """At most."""
        return self.rows.relation.rows

    @cached_property
    def _body(self) -> str:
        relation = self.rows.relation
        joined: dict[str, str] = {}
        for rows in (self.rows, *self.others):
            for each in rows.relation.lookups if rows.relation.root else ():
                name = rows.names[each.parent.alias]
                joined.setdefault(
                    name, f" LEFT JOIN {name} ON {rows.spell(each.on)}" * (rows is not self.rows)
                )
        where = f" WHERE {' AND '.join(relation.where)}" if relation.where else ""
        return f"FROM {self.rows.spell(relation.sql)}{''.join(joined.values())}{self.rows.spell(where)}"

    def _is_one(self, measure: Measure) -> bool:
        return not self._is_grouped and measure.statistic is Statistic.COUNT and measure.term.is_constant

    def _of_a_row(self, measure: Measure) -> Term:
        """A lone row's count is its test."""
        if self._is_grouped or measure.statistic in (Statistic.SUM, Statistic.QUANTILE):
            return measure.term
        is_tested = measure.term.args and measure.statistic is Statistic.COUNT
        return measure.term.args[0] if is_tested else logic.negate(logic.is_null(measure.term))

    def _of_an_entry(self, measure: Measure, name: str) -> str:
        if not self._is_grouped:
            return name
        if measure.statistic is Statistic.SUM:
            return aggregates.exact_sum(measure.term, 18, degree=measure.degree).format(name)
        return f"COUNT({'DISTINCT ' * (measure.statistic is Statistic.DISTINCT)}{name})"

    @cached_property
    def sql(self) -> str:
        inner, lookups = [f"{self.rows.spell(self.rows.relation.unit)} AS u"], ""
        for at, dimension in enumerate(self.dimensions):
            if dimension.code:
                inner.append(f"{dimension.code} AS g{at}")
                continue
            inner += [f"{key} AS k{at}_{place}" for place, key in enumerate(dimension.keys)]
            names = enumerate(dimension.labels.columns)
            same = " AND ".join(f"q.k{at}_{place} IS NOT DISTINCT FROM a{at}.{name}" for place, name in names)
            # By DuckDB's own equality, so that no row can ever meet two labels.
            once = (
                f"SELECT {', '.join(dimension.labels.columns)}, MIN(g{at}) AS g{at} FROM a{at} GROUP BY ALL"
            )
            lookups += f" LEFT JOIN ({once}) AS a{at} ON {same}"
        codes = [f"g{at}" for at in range(len(self.dimensions))]
        outer, keys = ["u <> 0 AS real", *codes, *["u"] * self._is_sorted], ", ".join(["u", *codes])
        for at, measure in enumerate(self.measures):
            if not self._is_one(measure):
                inner.append(f"{self._of_a_row(measure).sql} AS x{at}")
                outer.append(f"{self._of_an_entry(measure, f'x{at}')} AS v{at}")
        outer += ["COUNT(*) AS n"] * (self._is_grouped and bool(self.rows.limit))
        ending = f" GROUP BY {keys}" * self._is_grouped + f" ORDER BY {keys}" * self._is_sorted
        return (
            f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} {self._body}) AS q{lookups}{ending}"
        )

    @cached_property
    def scans(self) -> dict[str, Scan]:
        named = set(re.findall(r"\bn[0-9a-f]{16}\b", self.sql))
        found: dict[str, Scan] = {}
        for rows in (self.rows, *self.others):
            for name in named & rows.scans.keys():
                first = found.setdefault(name, replace(rows.scans[name], matched={}))
                first.matched |= rows.scans[name].matched
        return found

    @property
    def group(self) -> int:
        """How many units one person may be. With no unit named, each row is one."""
        sources = [scan.source for scan in self.scans.values() if not scan.source.public_rows]
        schemas = [each.schema for each in sources]
        most = max(each.max_units if each.unit else max(each.max_rows, each.max_units) for each in schemas)
        # One who leaves a unit that holds another's rows too changes it, which is a removal and an addition.
        return most * min(len({each.numbering for each in sources}), 2)

    @property
    def work(self) -> float:
        """In nanoseconds, at worst."""
        looked_up = sum(not each.code for each in self.dimensions) + self._body.count(" LEFT JOIN ") * bool(
            self.others
        )
        # A test for a blank is part of handing its column over.
        terms = [term for term in map(self._of_a_row, self.measures) if term.size > 3]
        each_row = sum(term.cost for term in terms) + _LOOKING_UP * looked_up
        if self._is_grouped:
            each_row += GROUPING * (1 + 2 * (self.measures[0].statistic is Statistic.DISTINCT))
        each_row += _SORTING * self._is_sorted + _HANDING * (1 + len(self.measures) + len(self.dimensions))
        return self.rows.work + self.entries * each_row

    def fetch(self, tables: Tables) -> pl.DataFrame:
        """True figures. `tables` holds each private table as `prepare` makes it."""
        # DuckDB takes time over each column and category that it is handed, whether it reads it or not.
        named, frames = {"u", "r", *re.findall(r"\w+", self.sql)}, {}
        for name, scan in self.scans.items():
            whole = scan.frame(tables)
            frames[name] = pl.DataFrame([whole[column] for column in whole.columns if column in named])
        for at, dimension in enumerate(self.dimensions):
            if not dimension.code:
                frames[f"a{at}"] = dimension.labels.with_row_index(f"g{at}")
        return database.on_true_rows(self.sql, frames)

    def column(self, rows: pl.DataFrame, measure: Measure) -> pl.Series:
        place = [each.key for each in self.measures].index(measure.key)
        return rows["real" if self._is_one(measure) else f"v{place}"]

    def cells(self, rows: pl.DataFrame) -> Ints:
        """Counted from 1. The decoy has 0, as has a row with a blank where none is declared."""
        counts = rows["real"].to_numpy()
        cells = np.zeros(rows.height, dtype=np.uint16 if math.prod(self.shape) < 2**16 else np.int64)
        for at, length in enumerate(self.shape):
            column = rows[f"g{at}"]
            codes = (column.fill_null(length) if column.has_nulls() else column).to_numpy()
            counts = counts & (codes < length)
            cells = cells * length + codes.astype(cells.dtype)
        return ((cells + 1) * counts).astype(np.int64)

    def _piece(self, rows: pl.DataFrame, starts: Ints | None) -> Contributions:
        cells = self.cells(rows)
        counts = cells > 0

        def values(column: pl.Series) -> Floats:
            found = column.cast(pl.Float64).to_numpy()
            return np.where(counts & (np.abs(found) < _LARGEST), found, np.nan if self._by_row else 0)

        found = {each.key: values(self.column(rows, each)) for each in self.measures}
        return Contributions(
            cells - counts, found, starts, values(rows["n"]) if "n" in rows.columns else None
        )

    def pieces(self, rows: pl.DataFrame) -> list[Contributions]:
        """Of what was fetched, with no unit in two of them."""
        if not self._is_sorted or not rows.height:
            return [self._piece(each, None) for each in [*rows.iter_slices(PIECE)] or [rows]]
        units = rows["u"].to_numpy()
        starts = np.flatnonzero(np.diff(units, prepend=~units[:1]))
        parts = np.split(starts, range(PIECE, len(starts), PIECE))
        ends = [*(part[0] for part in parts[1:]), rows.height]
        return [
            self._piece(rows[part[0] : end], part - part[0]) for part, end in zip(parts, ends, strict=True)
        ]
