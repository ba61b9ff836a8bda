"""The one pass over true rows, which gives each unit's contributions to public cells."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from release.privacy.domain import Floats, Ints
from release.privacy.sql import aggregates, database
from release.privacy.sql.grouping import GROUPING
from release.privacy.sql.measures import Measure, Statistic
from release.privacy.sql.needs import Dimension, Rows
from release.privacy.sql.sources import Scan

Tables = Mapping[str, pl.DataFrame]
# Nanoseconds for each row: to tally it among few others, look up its cell, sort it, and hand it over.
_TALLYING, _LOOKING_UP, _SORTING, _HANDING = 6, 40, 120, 15
_FEW = 50_000


@dataclass(frozen=True)
class Contributions:
    """An entry for each unit and cell or, for a quantile, each row. A unit's entries lie together."""

    cells: Ints
    # By the measure's key. Finite, except that a quantile's is NaN where the row does not count.
    values: dict[str, Floats]
    # Where each unit's entries start. None if each entry is a unit of its own.
    starts: Ints | None
    # For how many units an entry stands, or for how many of its unit's rows.
    units: Ints | None = None
    rows: Floats | None = None

    def norms(self, values: Floats) -> Floats:
        """For each unit."""
        if self.starts is None or not len(values):
            return np.abs(values)
        return np.add.reduceat(np.abs(values), self.starts)

    def scaled(self, values: Floats, norms: Floats, radius: float) -> Floats:
        """Those of a unit whose norm passes the radius are scaled down to it."""
        factors = radius / np.maximum(norms, radius)
        if self.starts is not None:
            factors = factors.repeat(np.diff(self.starts, append=len(self.cells)))
        return values * factors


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

    @cached_property
    def _kinds(self) -> float:
        """How many different entries there can be, if each row is a unit."""
        ranges: dict[str, float] = {}
        for each in self.measures:
            columns = list(each.term.leaves()) if each.statistic is Statistic.SUM or self._by_row else []
            ranges |= {leaf.sql: leaf.high - leaf.low + 2 if leaf.is_whole else math.inf for leaf in columns}
            ranges |= {each.key: 2} if each.term.nullable and each.statistic is not Statistic.SUM else {}
        return math.prod(self.shape) * math.prod(ranges.values()) if self.rows.relation.alone else math.inf

    @property
    def entries(self) -> float:
        """At most."""
        return min(self.rows.relation.rows, self._kinds if self._kinds <= _FEW else math.inf)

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

    def _aggregate(self, measure: Measure, name: str) -> str:
        if self._by_row:
            return name
        if measure.statistic is Statistic.SUM:
            if self.rows.relation.alone:
                return f"CASE WHEN ISFINITE({name}) THEN {name} ELSE 0 END"
            return (
                f"COALESCE({aggregates.exact_sum(measure.term, 18, degree=measure.degree).format(name)}, 0)"
            )
        if self.rows.relation.alone:
            return f"{name} IS NOT NULL"
        return f"COUNT({'DISTINCT ' * (measure.statistic is Statistic.DISTINCT)}{name})"

    @cached_property
    def sql(self) -> str:
        inner = [f"{self.rows.spell(self.rows.relation.unit)} AS u"]
        inner += [f"{each.term.sql} AS x{at}" for at, each in enumerate(self.measures)]
        cell, lookups, whole = "0", "", "INT" if math.prod(self.shape) < 2**30 else "BIGINT"
        for at, dimension in enumerate(self.dimensions):
            if dimension.code:
                inner.append(f"{dimension.code} AS g{at}")
            else:
                inner += [f"{key} AS k{at}_{place}" for place, key in enumerate(dimension.keys)]
                names = enumerate(dimension.labels.columns)
                same = " AND ".join(
                    f"q.k{at}_{place} IS NOT DISTINCT FROM a{at}.{name}" for place, name in names
                )
                lookups += f" LEFT JOIN a{at} ON {same}"
            cell = f"({cell}) * {dimension.size} + CAST(g{at} AS {whole})"
        outer = [f"CASE WHEN u <> 0 THEN {cell} END AS cell"]
        outer += [f"{self._aggregate(each, f'x{at}')} AS v{at}" for at, each in enumerate(self.measures)]
        ending = ""
        if self._kinds <= _FEW:
            outer, ending = [*outer, "COUNT(*) AS units"], " GROUP BY ALL"
        elif not (self.rows.relation.alone or self._by_row):
            outer, ending = outer + ["COUNT(*) AS n"] * bool(self.rows.limit), " GROUP BY u, cell"
        if self._is_sorted:
            outer, ending = [*outer, "u"], f"{ending} ORDER BY u, cell"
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
        schemas = [scan.source.schema for scan in self.scans.values() if not scan.source.public_rows]
        return max(each.max_units if each.unit else max(each.max_rows, each.max_units) for each in schemas)

    @property
    def work(self) -> float:
        """In nanoseconds, at worst."""
        looked_up = sum(not each.code for each in self.dimensions) + self._body.count(" LEFT JOIN ") * bool(
            self.others
        )
        each_row = sum(each.term.cost + 1 for each in self.measures) + _LOOKING_UP * looked_up
        if self._kinds <= _FEW:
            each_row += _TALLYING
        elif not (self.rows.relation.alone or self._by_row):
            each_row += GROUPING * (1 + 2 * (self.measures[0].statistic is Statistic.DISTINCT))
        each_entry = _SORTING * self._is_sorted + _HANDING * (1 + len(self.measures))
        return self.rows.work + self.rows.relation.rows * each_row + self.entries * each_entry

    def run(self, tables: Tables) -> Contributions:
        """True figures. `tables` holds each private table as `prepare` makes it."""
        frames = {name: scan.frame(tables) for name, scan in self.scans.items()}
        for at, dimension in enumerate(self.dimensions):
            if not dimension.code:
                frames[f"a{at}"] = dimension.labels.with_row_index(f"g{at}")
        found = database.on_true_rows(self.sql, frames)
        found = found.filter(pl.col("cell").is_between(0, math.prod(self.shape) - 1))
        return Contributions(
            found["cell"].cast(pl.Int64).to_numpy(),
            {each.key: found[f"v{at}"].cast(pl.Float64).to_numpy() for at, each in enumerate(self.measures)},
            np.flatnonzero(np.diff(found["u"].to_numpy(), prepend=np.uint64(0))) if self._is_sorted else None,
            found["units"].to_numpy() if "units" in found.columns else None,
            found["n"].cast(pl.Float64).to_numpy() if "n" in found.columns else None,
        )
