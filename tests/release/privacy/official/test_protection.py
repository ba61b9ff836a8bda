"""The chooser and the audit, against tables worked by hand and against a slow, plain reader."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog

from gateway.errors import Conflict, Invalid
from release.privacy.official import audit as auditing
from release.privacy.official import choosing
from release.privacy.official.audit import audit
from release.privacy.official.choosing import choose
from release.privacy.official.problem import Alternative, Problem, Settings, Table
from tests.benchmarks.official import generated, margins

SAFE = [100, 100, 100, 100]


def grid(cells, tables=None, **options):
    """A cell lists its amounts. Each is a new unit's, unless it is given as (unit, amount)."""
    rows = []
    for (a, b), amounts in cells.items():
        for each in amounts:
            unit, value = each if isinstance(each, tuple) else (1000 + len(rows), each)
            rows.append({"unit": unit, "value": float(value), "a": a, "b": b})
    return Problem(pl.DataFrame(rows), tables or margins("ab"), **options)


def square(size=3, **cells):
    return {(a, b): cells.get(a + b, SAFE) for a in "pqr"[:size] for b in "xyz"[:size]}


def inner(*names):
    return [set(), set(), set(), {tuple(name) for name in names}]


def exposed(evidence):
    return {"".join(cell["key"]): cell["exposed_to"] for cell in evidence["sensitive"] if cell["exposed_to"]}


@pytest.mark.parametrize(
    ("amounts", "settings", "need"),
    [
        ([50, 50], Settings(), 5),
        ([(1, 30), (1, 30), (2, 40)], Settings(), 6),
        ([100, 50, 4], Settings(), 6),
        ([100, 50, 10], Settings(), None),
        ([100, 50, 10], Settings(percent=15), 5),
        (SAFE, Settings(min_units=5), 10),
        ([7, 0, 0, 0], Settings(), 0.7),
        ([0, 0], Settings(), 0),
        ([0, 0, 0], Settings(), None),
    ],
)
def test_the_rule(amounts, settings, need):
    problem = grid({("p", "x"): amounts}, [Table()], settings=settings)
    hidden, _ = choose(problem)
    evidence = audit(problem, hidden)
    assert [cell["need"] for cell in evidence["sensitive"]] == ([] if need is None else [pytest.approx(need)])
    assert hidden == [set() if need is None else {()}]
    assert evidence["passed"]


def test_one_cell_takes_three_more_and_its_range_is_exact():
    problem = grid(square(px=[50]))
    hidden, _ = choose(problem)
    assert [len(each) for each in hidden] == [0, 0, 0, 4]
    evidence = json.loads(json.dumps(audit(problem, hidden), allow_nan=False))
    (cell,) = evidence["sensitive"]
    assert (cell["key"], cell["low"], cell["high"]) == (["p", "x"], pytest.approx(0), pytest.approx(450))
    assert (evidence["passed"], evidence["cells"], evidence["hidden"]) == (True, 16, 4)


@pytest.mark.parametrize(
    ("cells", "hidden", "found"),
    [
        ({"px": [50]}, [], {"px": "anybody"}),
        ({"px": [50]}, ["px", "py", "qx"], {"px": "anybody"}),
        # Too little to give way by 10%.
        ({"px": [1000], "py": [30, 30, 30]}, ["px", "py", "qx", "qy"], {"px": "anybody"}),
        ({"px": [1000], "qy": [30, 30, 30]}, ["px", "py", "qx", "qy"], {"px": "anybody"}),
        # Zeros are known.
        ({"px": [50], "qy": [0, 0, 0]}, ["px", "py", "qx", "qy"], {"px": "anybody"}),
        # Each lone unit subtracts itself from the row.
        ({"px": [50], "py": [60]}, ["px", "py", "qx", "qy"], {"px": "insider", "py": "insider"}),
        # The largest of the neighbour knows that it cannot fall by 100.
        ({"px": [1000], "py": [200, 30, 30, 30]}, ["px", "py", "qx", "qy"], {"px": "insider"}),
        # The row gives the sum of one unit's two cells.
        ({"px": [(1, 50)], "py": [(1, 60)]}, ["px", "py", "qx", "qy"], {"px": "anybody", "py": "anybody"}),
    ],
)
def test_the_audit_fails_what_the_chooser_avoids(cells, hidden, found):
    problem = grid(square(**cells))
    evidence = audit(problem, inner(*hidden))
    assert (evidence["passed"], exposed(evidence)) == (False, found)
    assert audit(problem, choose(problem)[0])["passed"]


def test_two_hidden_counts_that_sum_to_two_are_both_known():
    cells = {key: [1] * 5 for key in square()} | {("p", "x"): [1], ("p", "y"): [1]}
    problem = grid(cells, counts=True)
    assert exposed(audit(problem, inner("px", "py", "qx", "qy"))) == {"px": "anybody", "py": "anybody"}
    assert audit(problem, choose(problem)[0])["passed"]


def test_the_audit_believes_no_alternative_unchecked(monkeypatch):
    monkeypatch.setattr(auditing, "UNAIDED", -1)
    problem = grid(square(px=[(1, 50)]))
    _, offered = choose(problem)
    assert not audit(problem, inner("px", "py", "qx"), offered)["passed"]
    forged = {(1, None, sign): [Alternative(np.array([0]), np.array([5.0 * sign]))] for sign in (1, -1)}
    assert not audit(problem, inner("px"), forged)["passed"]
    assert audit(problem, inner("px", "py", "qx", "qy"), forged)["passed"]


def test_earlier_cells_stay_published():
    *rest, table = margins("ab")
    known = frozenset({("p", "y"), ("q", "x")})
    problem = grid(square(px=[50]), [*rest, table, replace(table, shown=False, known=known)])
    hidden, _ = choose(problem)
    assert hidden[3] == {("p", "x"), ("p", "z"), ("r", "x"), ("r", "z")}
    assert not audit(problem, [*inner("px", "py", "qx", "qy"), set()])["passed"]


def test_a_cell_that_earlier_tables_give_away_is_refused():
    earlier = [
        Table(("a",), shown=False, known=frozenset({("p",)})),
        Table(("a", "b"), shown=False, known=frozenset({("p", "y"), ("p", "z")})),
    ]
    with pytest.raises(Conflict, match="published earlier"):
        choose(grid(square(px=[50]), margins("ab") + earlier))


@pytest.mark.parametrize("value", [-1, float("nan"), float("inf")])
def test_bad_amounts_are_refused(value):
    with pytest.raises(Invalid, match="zero or more"):
        grid(square(px=[value]))


def shortfalls(problem, hidden):
    """Each reader's range for each sensitive cell, with one unknown for each row."""
    rows = problem.rows.to_dicts()
    values, units = problem.rows["value"].to_numpy(), problem.rows["unit"].to_numpy()
    cells, published = [], []
    for table, withheld in zip(problem.tables, hidden, strict=True):
        keys = [tuple(row[name] for name in table.keys) for row in rows]
        for key in set(keys):
            cells.append(np.array([each == key for each in keys], float))
            published += [] if key in withheld else [cells[-1]]
    equations = np.array(published).reshape(-1, len(rows))
    for cell in cells:
        figures = np.bincount(units, cell * values)
        largest = figures.argmax()
        need = 0.1 * figures[largest] - np.sort(figures)[:-2].sum()
        for reader in set(units) - {largest} if need > 0 else ():
            bounds = [
                (0, 0) if unit == reader else (-value, 1e7) for unit, value in zip(units, values, strict=True)
            ]
            for sign in (1, -1):
                yield need + linprog(sign * cell, None, None, equations, equations[:, 0] * 0, bounds).fun


@pytest.mark.slow
@pytest.mark.parametrize(
    "problem",
    [generated((4, 4), 36), generated((3, 3, 2), 60, years=3), generated((3, 3, 3), 36, ["ab", "bc", "ac"])],
)
def test_no_unit_can_narrow_a_sensitive_cell(problem):
    hidden, _ = choose(problem)
    assert max(shortfalls(problem, hidden)) < 1e-6


@pytest.mark.parametrize("seed", range(6))
def test_searches_near_the_cell_pass_the_audit_with_or_without_help(seed, monkeypatch):
    for name, value in {"NEAR": 8, "WIDEST": 16, "NARROWEST": 12, "POLISH": 50_000}.items():
        monkeypatch.setattr(choosing, name, value)
    groupings = ["ab", "bc"] if seed == 5 else None
    problem = generated((4, 5, 3), 420, groupings, years=1 + seed % 2, counts=seed == 2, seed=seed)
    hidden, offered = choose(problem)
    assert choose(replace(problem, rows=problem.rows.reverse()))[0] == hidden
    monkeypatch.setattr(auditing, "UNAIDED", -1)
    assert audit(problem, hidden)["passed"]
    monkeypatch.setattr(auditing, "linprog", None)
    assert audit(problem, hidden, offered)["passed"]
