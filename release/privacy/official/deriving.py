"""The rest of a statement, run on published figures alone. A hidden cell enters it as null."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from release.privacy.official.pieces import refuse
from release.privacy.official.problem import DIGITS, Flags, Floats
from release.privacy.sql import Answer, Statement
from release.privacy.sql.answers import tabulate
from release.privacy.sql.deriving import Figure
from release.privacy.sql.needs import Need

# A figure for each cell of each need, and NaN where it is hidden.
Figures = Mapping[Need, Floats]
_TRIALS = 4


def _answer(statement: Statement, figure: Callable[[Need], Floats]) -> Answer:
    return tabulate(statement, {need: Figure(figure(need)) for need in statement.needs})


def _made_up(statement: Statement) -> dict[Need, Floats]:
    random = np.random.default_rng(0)
    return {need: random.integers(100, 10**6, need.cells.size).astype(float) for need in statement.needs}


def _labels(statement: Statement, row: list[Any]) -> tuple[Any, ...]:
    return tuple(value for value, is_figure in zip(row, statement.figures, strict=True) if not is_figure)


def _values(statement: Statement, answer: Answer) -> dict[tuple[tuple[Any, ...], int], set[Any]]:
    """By a row's labels and a column, since hidden cells may change the order of the rows."""
    found = defaultdict(set)
    for row in answer.rows:
        labels = _labels(statement, row)
        for place, value in enumerate(row):
            found[labels, place].add(value)
    return found


def check(statement: Statement) -> None:
    """On made-up figures, tries whether hiding cells leaves every result either as it was or null.

    It keeps out what is wrong, such as a total that skips hidden cells. Secrecy does not rest on it.
    """
    if statement.select is None or statement.is_public:
        return
    if statement.select.inner.is_picked:
        raise refuse(
            "HAVING, WHERE or LIMIT cannot pick the rows of an official table by figures, which may be "
            "hidden. List every group: an empty one shows 0, and ORDER BY puts the hidden ones last."
        )
    figures, random = _made_up(statement), np.random.default_rng(0)
    whole = _values(statement, _answer(statement, figures.__getitem__))
    trials: list[dict[Need, Flags]] = [{need: np.ones(need.cells.size, bool) for need in figures}]
    for _ in range(_TRIALS):
        trials.append({need: random.random(need.cells.size) < 0.5 for need in figures})
        trials.append({need: ~hidden for need, hidden in trials[-1].items()})
    for trial in trials:
        left = {need: np.where(hidden, np.nan, figures[need]) for need, hidden in trial.items()}
        for (labels, place), values in _values(statement, _answer(statement, left.__getitem__)).items():
            allowed = set() if trial is trials[0] else whole[labels, place]
            if statement.figures[place] and values - allowed - {None}:
                raise refuse(
                    "“%(name)s” would be wrong wherever a cell is hidden. Do not rank figures, add them up "
                    "again or replace a null one. Take a total from ROLLUP or a subquery, as in SUM(x) / "
                    "(SELECT SUM(x) FROM t).",
                    name=statement.columns[place],
                )


def answer(statement: Statement, figures: Figures) -> tuple[Answer, list[list[bool]]]:
    """With the places that are null because of a hidden cell, and not because there is nothing to divide."""
    # The last digits of a sum depend on the order of its rows.
    rounded = {
        need: np.array([float(f"{x:.{DIGITS + 3}g}") for x in figures[need]]) for need in statement.needs
    }
    shown = _answer(statement, rounded.__getitem__)
    if not any(np.isnan(each).any() for each in rounded.values()):
        return shown, [[False] * len(row) for row in shown.rows]
    stand_ins = _made_up(statement)
    filled = _values(
        statement,
        _answer(statement, lambda need: np.where(np.isnan(rounded[need]), stand_ins[need], rounded[need])),
    )
    return shown, [
        [
            value is None and bool(filled[_labels(statement, row), place] - {None})
            for place, value in enumerate(row)
        ]
        for row in shown.rows
    ]
