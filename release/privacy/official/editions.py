"""Earlier official tables: whether they still follow from today's rows, and so count as known.

Their statements are run again. No row is kept for that, only digests.
"""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from release.privacy import domain, sql
from release.privacy.official import cuts, pieces
from release.privacy.official.cuts import Cut, column_of
from release.privacy.official.problem import Flags, Key, Settings
from release.tables.schema import Field, Kind

Hashes = NDArray[np.uint64]
_SAMPLE = 64
# Of an edition's marks: so many recur only in the same rows.
_RECURRING = 0.25
# Ways of choosing which columns of dates still tell its rows from later ones.
_MAX_WAYS = 64
_YEARS = (1800, 2200)


@dataclass(frozen=True)
class Edition:
    """What later tables must know of one set of official tables. Its fields are plain JSON."""

    period: str
    min_units: int
    percent: float
    statements: list[str]
    # The stamp of each table whose rows it counted; and whether each table that it named was public.
    stamps: dict[str, str]
    public: dict[str, bool]
    # For each table counted: the last value in each column of years or dates. Later rows were not in it.
    reach: dict[str, dict[str, float]]
    # For each piece, the labels of its hidden cells.
    hidden: list[list[list[str]]]
    # Of every unit's figures; and the least of their `_marks`.
    digest: int
    sample: list[int]

    @property
    def settings(self) -> Settings:
        return Settings(self.min_units, self.percent)

    def check_rule(self, settings: Settings) -> None:
        """A looser rule would publish what it hid, and a stricter one cannot take back what it showed."""
        if settings != self.settings:
            message = Message(
                "The official tables of “%(period)s” count the same rows, so these must keep to their rule: "
                "at least %(units)s units in a cell, and %(percent)s%%.",
                period=self.period,
                units=self.min_units,
                percent=f"{self.percent:g}",
            )
            raise Conflict("other_rule", message)


def _is_time(field: Field) -> bool:
    if field.kind is Kind.CATEGORY:
        return all(each.isdecimal() and _YEARS[0] <= int(each) <= _YEARS[1] for each in field.categories)
    if field.kind is Kind.INTEGER:
        return _YEARS[0] <= domain.bounds(field)[0] and domain.bounds(field)[1] <= _YEARS[1]
    return field.kind is Kind.DATE


def _times(source: sql.Source, table: pl.DataFrame) -> dict[str, pl.Series]:
    names = {
        field.name: column_of(source, field.name) for field in source.schema.attributes if _is_time(field)
    }
    found = {name: table[column] for name, column in names.items() if column in table.columns}
    return {
        name: (cells.to_physical() if cells.dtype == pl.Date else cells.cast(pl.String)).cast(pl.Float64)
        for name, cells in found.items()
    }


def _not_later(edition: Edition, catalogue: sql.Catalogue, tables: sql.Tables) -> list[tuple[str, Flags]]:
    """For each column of years or dates that has later values now: its table, and the other rows."""
    found = [
        (name, (cells <= last[column]).fill_null(True).to_numpy())
        for name, last in edition.reach.items()
        if name in catalogue and name in tables
        for column, cells in _times(catalogue[name], tables[name]).items()
        if column in last
    ]
    return [(name, rows) for name, rows in found if not rows.all()]


def _within(name: str, rows: Flags, limits: Iterable[tuple[str, Flags]]) -> Flags:
    return np.logical_and.reduce([rows, *(flags for table, flags in limits if table == name)])


def _mixed(numbers: Hashes) -> Hashes:
    """SplitMix64's last steps. Polars' own hash changes from one release to the next."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return numbers ^ (numbers >> np.uint64(31))


def _by_unit(found: Sequence[Cut]) -> Hashes:
    """A digest of each unit's rows, by their cells and amounts."""
    digests: dict[str, Hashes] = {}
    for place, cut in enumerate(found):
        labels = np.array([zlib.crc32(json.dumps([place, each]).encode()) for each in cut.labels], np.uint64)
        entries = _mixed(_mixed(labels)[cut.cells] ^ (cut.values[cut.inside] + 0.0).view(np.uint64))
        units = digests.setdefault(cut.piece.amount.table, np.zeros(len(cut.units) + 1, np.uint64))
        np.add.at(units, cut.units[cut.inside], entries)
    every = np.concatenate([np.zeros(0, np.uint64), *digests.values()])
    return _mixed(every[every > 0])


def _marks(found: Sequence[Cut]) -> Hashes:
    """What another period would hardly repeat: units whose amounts no other has or, with none, counts."""
    sums = [replace(cut, inside=cut.inside & (cut.values > 0)) for cut in found if cut.piece.amount.column]
    digests, times = np.unique(_by_unit(sums or found), return_counts=True)
    return digests[times == 1] if sums else np.sort(_mixed(digests + times.astype(np.uint64)))


def of(
    statements: Sequence[sql.Statement],
    found: Sequence[Cut],
    hidden: Mapping[Cut, set[Key]],
    tables: sql.Tables,
    period: str,
    settings: Settings,
) -> Edition:
    roots = {pieces.root(cut.piece.need).source for cut in found}
    reach = {
        source.name: {
            name: float(cells.drop_nulls().to_numpy().max(initial=-1e9))
            for name, cells in _times(source, tables[source.name]).items()
        }
        for source in roots
    }
    return Edition(
        period=period,
        min_units=settings.min_units,
        percent=settings.percent,
        statements=[statement.text for statement in statements if not statement.is_public],
        stamps={source.name: source.stamp for source in roots},
        public={each.name: bool(each.public_rows) for statement in statements for each in statement.sources},
        reach=reach,
        hidden=[sorted(map(list, hidden.get(cut, ()))) for cut in found],
        digest=int(_by_unit(found).sum()),
        sample=_marks(found)[:_SAMPLE].tolist(),
    )


def _recurring(edition: Edition, found: Sequence[Cut]) -> float:
    kept = np.isin(np.array(edition.sample, np.uint64), _marks(found))
    return float(kept.mean()) if kept.size else 0


def _is_same(edition: Edition, found: Sequence[Cut]) -> bool:
    return int(_by_unit(found).sum()) == edition.digest


def _is_revised(edition: Edition, found: Sequence[Cut]) -> bool:
    """Whether today's rows are those that it counted, a little changed, and not another period's.

    They are if it is the same version, if it went by their dates, or if a quarter of its marks recur.
    """
    for root in (pieces.root(cut.piece.need) for cut in found):
        name = root.source.name
        if root.source.stamp == edition.stamps[name] or root.used & edition.reach[name].keys():
            return True
    return _recurring(edition, found) >= _RECURRING


def _as_it_was(edition: Edition, found: Sequence[Cut], limits: Sequence[tuple[str, Flags]]) -> list[Cut]:
    """Without later rows. A date of filing moves on in the very same rows, so it must not leave them out."""
    ways = (way for size in range(len(limits), -1, -1) for way in combinations(limits, size))
    best: list[Cut] = []
    most = 0.0
    for way in islice(ways, _MAX_WAYS):
        tried = [replace(cut, inside=_within(cut.piece.amount.table, cut.inside, way)) for cut in found]
        if _is_same(edition, tried):
            return tried
        share = _recurring(edition, tried)
        if not best or (share > most and share >= _RECURRING):
            best, most = tried, share
    return best


def _again(edition: Edition, catalogue: sql.Catalogue, tables: sql.Tables) -> list[Cut]:
    limits = _not_later(edition, catalogue, tables)
    if not (names := edition.reach.keys() & catalogue.keys() & tables.keys()):
        return []
    try:
        found = pieces.of([sql.read(text, catalogue) for text in edition.statements])
    except Invalid as refusal:
        if not any(_within(name, (tables[name]["u"] != 0).to_numpy(), limits).any() for name in names):
            return []
        message = Message(
            "The official tables of “%(period)s” can no longer be worked out from these datasets, so new "
            "ones cannot be audited beside them.",
            period=edition.period,
        )
        raise Conflict("cannot_protect", message, details=[refusal.message]) from None
    return _as_it_was(edition, cuts.of(found, tables), limits)


def _rows(found: Iterable[Cut]) -> dict[str, Flags]:
    rows: dict[str, Flags] = {}
    for cut in found:
        rows[cut.piece.amount.table] = cut.inside | rows.get(cut.piece.amount.table, False)
    return rows


def _overlap(first: Iterable[Cut], second: Iterable[Cut]) -> bool:
    theirs = _rows(second)
    return any((rows & theirs.get(name, False)).any() for name, rows in _rows(first).items())


def known(
    new: Sequence[Cut], period: str, earlier: Sequence[Edition], catalogue: sql.Catalogue, tables: sql.Tables
) -> dict[int, dict[Cut, set[Key]]]:
    """By its place, each edition that shares rows with the new tables or with another that does.

    For each of its cuts, the cells that it hid.
    """
    waiting = {place: _again(each, catalogue, tables) for place, each in enumerate(earlier)}
    linked, counted = list(new), {}
    while (place := next((at for at, each in waiting.items() if _overlap(each, linked)), None)) is not None:
        edition, found = earlier[place], waiting.pop(place)
        if _is_same(edition, found):
            counted[place] = {
                cut: set(map(tuple, each)) for cut, each in zip(found, edition.hidden, strict=True)
            }
            linked += found
        elif edition.period == period or _is_revised(edition, found):
            message = Message(
                "Rows that the official tables of “%(period)s” counted have since been changed, added or "
                "deleted, and the difference between two totals would expose them. Keep these tables to "
                "later rows, with no comparison to that period.",
                period=edition.period,
            )
            raise Conflict("period_revised", message)
    return counted
