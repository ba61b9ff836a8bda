"""From statements to official tables. `check` uses public facts, and only `protect` sees true rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gateway.errors import Conflict
from gateway.messages import Message
from release.privacy import sql
from release.privacy.official import cuts, deriving, editions, evidence, pieces
from release.privacy.official.audit import audit
from release.privacy.official.choosing import choose
from release.privacy.official.cuts import Cut, Gathered
from release.privacy.official.differences import with_differences
from release.privacy.official.editions import Edition
from release.privacy.official.layout import distinct
from release.privacy.official.pieces import refuse
from release.privacy.official.problem import Floats, Key, Settings
from release.privacy.sql.measures import Statistic

MAX_CELLS, MAX_PIECES = 60_000, 400
# Columns are related if a mix of them leaves no more than this share of their size.
_RELATED = 1e-3


@dataclass(frozen=True)
class Protected:
    answers: list[sql.Answer]
    # For each answer, in the shape of its rows.
    hidden: list[list[list[bool]]]
    evidence: dict[str, Any]
    edition: Edition


def check(statement: sql.Statement) -> None:
    """Refuses a statement that the audit cannot cover."""
    check_beside(statement, [statement])
    size([statement])
    deriving.check(statement)


def check_beside(statement: sql.Statement, others: Sequence[sql.Statement]) -> None:
    """The same for one of several, each of which has passed alone."""
    pieces.check_apart(pieces.of([statement]), pieces.of(others))


def size(statements: Sequence[sql.Statement]) -> int:
    """The cells to protect, empty ones included. Refuses too many."""
    found = pieces.of(statements)
    cells = sum(piece.need.cells.size for piece in found)
    if cells > MAX_CELLS or len(found) > MAX_PIECES:
        raise refuse(
            "Official tables may have %(cells)s cells in all, in at most %(tables)s tables and margins. Ask "
            "for fewer, or coarser ones.",
            cells=f"{MAX_CELLS:,}",
            tables=MAX_PIECES,
        )
    return cells


def _check_unrelated(found: Sequence[Cut]) -> None:
    """Each column has its own hidden cells, so a total would give away a hidden part."""
    amounts = cuts.by_amount(found)
    for table in {amount.table for amount in amounts}:
        summed = [alike for amount, alike in amounts.items() if amount.table == table and amount.column]
        if len(summed) < 2:
            continue
        counted = np.logical_or.reduce([cut.inside for alike in summed for cut in alike])
        values = np.nan_to_num(np.column_stack([alike[0].values[counted] for alike in summed]))
        values = values[values.any(axis=1)]
        if len(values) < 3 * len(summed):
            continue
        # So that neither a large unit nor a column's scale decides.
        values = values / np.abs(values).max(axis=0).clip(1e-300)
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        used = np.flatnonzero(sizes := np.linalg.norm(values, axis=0))
        _, strengths, mixes = np.linalg.svd(values[:, used] / sizes[used], full_matrices=False)
        if strengths[-1] < _RELATED:
            raise refuse(
                "One of “%(names)s” follows from the others, so it would give their hidden cells away. Sum "
                "only the parts, and write their total as SUM(a) + SUM(b).",
                names=", ".join(
                    str(pieces.title(summed[at][0].piece)) for at in used[np.abs(mixes[-1]) > _RELATED]
                ),
            )


def _public_sizes(found: Sequence[Cut], tables: sql.Tables) -> Iterator[Cut]:
    """A number of rows that was declared public is a cell that every reader knows."""
    for amount, (cut, *_) in cuts.by_amount(found).items():
        if amount.column is None and pieces.root(cut.piece.need).source.official_rows is not None:
            yield replace(cut, inside=(tables[amount.table]["u"] != 0).to_numpy(), keys=())


def _hidden(gathered: Gathered, settings: Settings) -> tuple[dict[Cut, set[Key]], dict[str, Any]]:
    """The labels of each cut's hidden cells, once the audit has passed, and its evidence."""
    problem = with_differences(gathered.problem(settings))
    hidden, alternatives = choose(problem)
    if not (audited := audit(problem, hidden, alternatives))["passed"]:
        raise Conflict("audit_failed", Message("The audit found that these tables would expose a unit."))
    return {
        cut: {
            label
            for name, label in zip(gathered.names(cut), cut.labels, strict=True)
            if name in hidden[place]
        }
        for cut, place in gathered.places.items()
    }, audited


def _published(cut: Cut, hidden: set[Key]) -> Floats:
    """For each cell that the statement lists. No hidden figure gets past this."""
    need, cells, values = cut.piece.need, cut.cells, cut.values[cut.inside]
    if need.measure.statistic is Statistic.DISTINCT:
        firsts = distinct(np.column_stack([cells, cut.units[cut.inside]]))[0]
        cells, values = cells[firsts], values[firsts]
    # Exactly, so that the last digits tell nothing of the single amounts.
    parts = np.split(values[np.argsort(cells)], np.bincount(cells).cumsum()[:-1])
    totals = dict(zip(cut.labels, map(math.fsum, parts), strict=False)) | dict.fromkeys(hidden, math.nan)
    labels = zip(*(cuts.spelled(need.labels[f"k{place}"]) for place in need.keys), strict=True)
    return cut.piece.factor * np.array([totals.get(label, 0.0) for label in (labels if need.keys else [()])])


def protect(
    statements: Sequence[sql.Statement],
    tables: sql.Tables,
    settings: Settings,
    period: str = "",
    earlier: Sequence[Edition] = (),
    catalogue: sql.Catalogue | None = None,
) -> Protected:
    """Each statement has passed `check`. `catalogue` has the tables that `earlier` name."""
    size(statements)
    new = cuts.of(pieces.of(statements), tables)
    counted = editions.known(new, period, earlier, catalogue or {}, tables)
    for place in counted:
        earlier[place].check_rule(settings)
    known = {cut: hidden for each in counted.values() for cut, hidden in each.items()}
    known |= {cut: set() for cut in _public_sizes(new, tables)}
    every = [*new, *known]
    asked = [cut.piece for cut in every]
    pieces.check_apart(asked, asked)
    _check_unrelated(every)

    places = {need: place for place, statement in enumerate(statements) for need in statement.needs}
    hidden: dict[Cut, set[Key]] = {}
    amounts = []
    for alike in cuts.by_amount(every).values():
        if any(cut.inside.any() for cut in alike if cut not in known):
            withheld, found = _hidden(gathered := Gathered(alike, known), settings)
            hidden |= withheld
            amounts.append(evidence.of_amount(gathered, found, places))
    figures = {need: np.zeros(need.cells.size) for need in places}
    for cut in new:
        figures[cut.piece.need] += _published(cut, hidden.get(cut, set()))
    answers = [deriving.answer(statement, figures) for statement in statements]
    edition = editions.of(statements, new, hidden, tables, period, settings)
    report = evidence.report(amounts, edition, len(counted))
    return Protected([each for each, _ in answers], [each for _, each in answers], report, edition)
