"""Runs the rest of a statement on noisy figures. Running it again on draws of their noise gives intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from gateway.errors import Conflict
from gateway.messages import Message
from release.privacy.accountant import RISK
from release.privacy.domain import Floats
from release.privacy.sql import database, deriving, public
from release.privacy.sql.cells import DTYPES
from release.privacy.sql.deriving import Figure
from release.privacy.sql.grouping import DRAW
from release.privacy.sql.measurements import Measurement
from release.privacy.sql.measures import Grid, Statistic
from release.privacy.sql.needs import Need
from release.privacy.sql.refusals import refuse
from release.privacy.sql.relations import Select
from release.privacy.sql.statement import MAX_ROWS, Statement
from release.privacy.sql.terms import Term, Type

_DRAWS, _FEWER_DRAWS, _MANY_CELLS = 200, 40, 2500
_MARK = 2**32


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: list[list[Any]]
    low: list[list[Any]]
    high: list[list[Any]]
    noisy: list[list[bool]]
    # The widest distance, in any figure that has one, from the middle of its interval to an end.
    margin: float = 0

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("columns", "rows", "low", "high", "noisy")}


def _frame(
    grid: Grid, sets: Sequence[Sequence[Need]], figures: Mapping[Need, Figure], count: int
) -> pl.DataFrame:
    """The estimate as draw 0, if `count` is 0. Otherwise that many draws."""
    blocks, start = [], 0
    for at, needs in enumerate(sets):
        size, labels, times = needs[0].cells.size, needs[0].labels, max(count, 1)
        cell = np.tile(np.arange(size), times)
        columns: dict[str, Any] = {"d": np.arange(times).repeat(size), "s": np.full(len(cell), float(at))}
        columns |= {"o": cell, "r": cell + start}
        for place, key in enumerate(grid.keys):
            blank = pl.Series([], dtype=DTYPES[key.type]).clear(size)
            columns[f"k{place}"] = labels.get_column(f"k{place}", default=blank).gather(cell)
        for place, need in enumerate(needs):
            figure = figures[need]
            value, raw = figure.value, figure.value if figure.raw is None else figure.raw
            if count and figure.draws is not None:
                value = figure.draws
                # A mean then runs to its bound, and does not change its sign.
                raw = value.clip(1e-9) if need.measure.statistic is Statistic.COUNT else value
            enough = figure.value > 0 if figure.enough is None else figure.enough
            for form, each in {"v": value, "w": raw, "e": enough}.items():
                flat = np.broadcast_to(each, (times, size)).ravel()
                columns[f"{form}{place}"] = pl.Series(flat, nan_to_null=True)
        blocks.append(pl.DataFrame(columns))
        start += size
    return pl.concat(blocks)


class _Runs:
    def __init__(self, statement: Statement, figures: Mapping[Need, Figure]) -> None:
        self.statement, self.figures = statement, figures
        self.count = max((len(each.draws) for each in figures.values() if each.draws is not None), default=0)

    def _frames(self, sql: str, count: int) -> dict[str, pl.DataFrame]:
        scans = (scan for scan in self.statement.scans if scan.source.public_rows and scan.alias in sql)
        grids = {grid.name: _frame(grid, sets, self.figures, count) for grid, sets in self.statement.grids}
        return {scan.alias: scan.frame({}) for scan in scans} | grids

    def estimate(self, sql: str) -> pl.DataFrame:
        ordered = f"SELECT * FROM ({sql.replace(DRAW, '0')}) ORDER BY o LIMIT {MAX_ROWS + 1}"
        found = database.on_open_rows(ordered, self._frames(sql, 0))
        if found.height > MAX_ROWS:
            raise refuse(
                "The answer has more than %(limit)s rows. Add a filter, or LIMIT.", limit=f"{MAX_ROWS:,}"
            )
        return found

    def draws(self, sql: str, rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        """Those of `rows`, each with its draw `d` and its `place` there."""
        frames = self._frames(sql, self.count)
        if sql.count("SELECT") == 2 and not any(word in sql for word in ("OVER", "JOIN")):
            # Each row follows from one cell alone, so all draws pass at once, each marked in its `r`.
            marked = {
                grid.name: frames[grid.name].with_columns(r=pl.col("d") * _MARK + pl.col("r"))
                for grid, _ in self.statement.grids
            }
            listed = ", ".join([f"r // {_MARK} AS d", f"r % {_MARK} AS r", *columns])
            found = database.on_open_rows(f"SELECT {listed} FROM ({sql.replace(DRAW, 'd')})", marked)
        else:
            listed, inner = ", ".join(["draw.d", "r", *columns]), sql.replace(DRAW, "draw.d")
            every = f"SELECT {listed} FROM RANGE({self.count}) AS draw(d), LATERAL ({inner})"
            # DuckDB's limit on memory does not cover the rows that it hands over.
            wanted = f"SELECT * FROM ({every}) WHERE r IN (FROM shown)"
            found = database.on_open_rows(wanted, frames | {"shown": rows.select("r")})
        return found.join(rows.select("r").with_row_index("place"), on="r", nulls_equal=True)


def _ends(draws: Floats) -> tuple[Floats, Floats]:
    """NaN if most draws have none."""
    ranked, count = np.sort(draws, axis=0), np.isfinite(draws).sum(axis=0)

    def at(chance: float) -> Floats:
        place = (chance * count - 0.5).clip(0, np.maximum(count - 1, 0))
        below, above = (
            np.take_along_axis(ranked, each(place).astype(int)[None], 0)[0] for each in (np.floor, np.ceil)
        )
        return np.where(2 * count > len(draws), below + (above - below) * (place % 1), np.nan)

    # Where the draws are skewed, the risk is better borne on their long side.
    lows, highs = (np.array([at(start + RISK * part) for part in (0.5, 0.2, 0.8)]) for start in (0, 1 - RISK))
    best = np.nan_to_num((highs - lows) * [[0.95], [1], [1]]).argmin(axis=0)[None]
    return np.take_along_axis(lows, best, 0)[0], np.take_along_axis(highs, best, 0)[0]


def _listed(term: Term, column: pl.Series) -> list[Any]:
    if term.type is Type.DATE:
        return column.cast(pl.Int32, strict=False).cast(pl.Date).cast(pl.String).to_list()
    if term.type is not Type.NUMBER:
        return column.to_list()
    values = [each if each is not None and math.isfinite(each) else None for each in column.cast(pl.Float64)]
    if term.is_whole:
        return [None if each is None else round(each) for each in values]
    places = math.ceil(-math.log10(term.step) - 1e-9) if term.step else 300
    return [None if each is None else round(each, places) + 0.0 for each in values]


@dataclass(frozen=True)
class _Column:
    values: list[Any]
    low: list[Any]
    high: list[Any]
    noisy: list[bool]
    margin: float = 0


def _measured(term: Term, column: pl.Series, draws: Floats, wider: Floats) -> _Column:
    value = column.to_physical().cast(pl.Float64).to_numpy()
    low, high = _ends(draws)
    middle, half = (low + high) / 2, (high - low) / 2 * wider
    # Noise may carry a whole interval past a bound. The truth is then near that bound, but need not be on it.
    low, high = (
        np.minimum(middle - half, term.high - half / 2),
        np.maximum(middle + half, term.low + half / 2),
    )
    is_known = np.isfinite(value)
    if term.is_whole:
        low, high, reach = np.rint(low), np.rint(high), np.rint(half)
    else:
        reach = half
    kept = is_known & np.isfinite(half)
    bounds = (term.low, term.high) if math.isfinite(term.magnitude) else (np.nan, np.nan)
    low, high = (
        np.where(kept, end.clip(term.low, term.high), bound)
        for end, bound in zip((low, high), bounds, strict=True)
    )
    low, high = np.where(low > value, value, low), np.where(high < value, value, high)
    is_spread = high - low > (term.high - term.low) / 2
    is_small = (reach >= np.abs(value)) & (term.type is Type.NUMBER)
    noisy = ~kept | ((is_small | is_spread) & (high > low))
    values, lows, highs = (_listed(term, pl.Series(each, nan_to_null=True)) for each in (value, low, high))
    return _Column(values, lows, highs, noisy.tolist(), float(reach[kept].max(initial=0)))


def _column(term: Term, column: pl.Series, drawn: pl.DataFrame | None, count: int, wider: Floats) -> _Column:
    if drawn is None or not term.figure:
        values = _listed(term, column)
        return _Column(values, values, values, [False] * len(values))
    places, own = drawn["place"].to_numpy(), drawn[column.name]
    if term.type not in (Type.NUMBER, Type.DATE):
        same = np.bincount(places, own.eq_missing(column.gather(places)).to_numpy(), len(column))
        values = column.to_list()
        return _Column(values, values, values, (same < (1 - RISK) * count).tolist())
    draws = np.full((count, len(column)), np.nan)
    draws[drawn["d"].to_numpy(), places] = own.to_physical().cast(pl.Float64).to_numpy()
    return _measured(term, column, np.where(np.isfinite(draws), draws, np.nan), wider)


def _wider(runs: _Runs, select: Select, rows: pl.DataFrame) -> Floats:
    """A row that noise may have let in is likely to be overstated. All candidates share its risk."""
    if not select.inner.is_picked:
        return np.ones(rows.height)
    times = np.bincount(runs.draws(select.sql, rows, [])["place"].to_numpy(), minlength=rows.height)
    candidates = max(need.cells.size for need in runs.statement.needs)
    factor = 1 + math.log(max(candidates / rows.height, 1)) / -math.log(RISK)
    return np.where(times < (1 - RISK / 2) * runs.count, factor, 1)


def tabulate(statement: Statement, figures: Mapping[Need, Figure], *, picking: bool = True) -> Answer:
    """Without `picking`, no HAVING or LIMIT at the end leaves a row out."""
    if (select := statement.select) is None:
        names, exact = public.answer(statement)
        return Answer(names, exact, exact, exact, [[False] * len(names) for _ in exact])
    runs = _Runs(statement, figures)
    rows = runs.estimate(select.sql if picking else f"SELECT *, r AS o FROM ({select.unpicked})")
    drawn, wider = None, np.ones(rows.height)
    if runs.count and rows.height and any(statement.figures):
        drawn = runs.draws(
            select.unpicked, rows, [f"c{at}" for at, each in enumerate(statement.figures) if each]
        )
        wider = _wider(runs, select, rows) if picking else wider
    with np.errstate(all="ignore"):
        columns = [
            _column(term, rows[f"c{at}"], drawn, runs.count, wider) for at, term in enumerate(select.terms)
        ]
    values, low, high, noisy = (
        [*map(list, zip(*(getattr(each, name) for each in columns), strict=True))]
        for name in ("values", "low", "high", "noisy")
    )
    return Answer([*select.names], values, low, high, noisy, max(each.margin for each in columns))


def _chosen(
    statement: Statement, measurements: Sequence[Measurement]
) -> dict[Need, list[deriving.Route]] | None:
    # Weighing one need's many routes is wasted if another has none.
    if not all(deriving.follows(need, measurements) for need in statement.needs):
        return None
    return {need: deriving.routes(need, measurements) for need in statement.needs}


def serving(statement: Statement, measurements: Sequence[Measurement]) -> list[Measurement] | None:
    """Those that its answer is made from. None if it does not follow from them."""
    if (chosen := _chosen(statement, measurements)) is None:
        return None
    return list(dict.fromkeys(route.measurement for found in chosen.values() for route in found))


def answer(statement: Statement, measurements: Sequence[Measurement] = (), *, picking: bool = True) -> Answer:
    if (chosen := _chosen(statement, measurements)) is None:
        raise Conflict(
            "not_measured", Message("That does not follow from what is already paid for. Give an ε.")
        )
    count = _DRAWS if deriving.cells_read(chosen) <= _MANY_CELLS else _FEWER_DRAWS
    # From what is public by now, so that asking again shows the same intervals.
    used = (route.measurement for found in chosen.values() for route in found)
    seed = [np.nan_to_num(next(iter(each.raw.values()))).sum().view(np.uint64) for each in used]
    return tabulate(statement, deriving.figures(chosen, count, np.random.default_rng(seed)), picking=picking)
