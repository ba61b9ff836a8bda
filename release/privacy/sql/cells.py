"""The groups of an answer: every value that its keys can take, from public facts alone.

A key is cut into atoms whose values can be listed, such as a category, a whole number or a test. DuckDB then
works the key out for each combination that the filter allows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np
import polars as pl

from gateway.errors import Invalid
from release.privacy.sql import database
from release.privacy.sql.casts import identifying
from release.privacy.sql.refusals import refuse
from release.privacy.sql.sources import Scan
from release.privacy.sql.terms import Term, Type, constant

MAX_CELLS = 200_000
# An equality lets DuckDB skip most combinations.
_MAX_EQUATED = 20 * MAX_CELLS
DTYPES = {Type.NUMBER: pl.Float64, Type.TEXT: pl.String, Type.DATE: pl.Date, Type.TRUTH: pl.Boolean}
_Found = TypeVar("_Found")


def too_many() -> Invalid:
    return refuse(
        "The answer would have more than %(limit)s cells. Group by fewer columns, or into wider bins.",
        limit=f"{MAX_CELLS:,}",
    )


def _public_scan(term: Term) -> Scan | None:
    return term.origin[0] if term.origin and term.is_scanned and term.origin[0].source.public_rows else None


def _name(atom: Term) -> str:
    """The columns of a public table are one atom, whose values are its rows."""
    return scan.alias if (scan := _public_scan(atom)) else atom.sql


def _steps(term: Term) -> range | None:
    if not term.step or term.type is Type.TEXT or not term.magnitude < 2**53 * min(term.step, 1):
        return None
    return range(math.ceil(term.low / term.step - 1e-9), math.floor(term.high / term.step + 1e-9) + 1)


def _once(function: Callable[[Term], _Found]) -> Callable[[Term], _Found]:
    def kept(term: Term) -> _Found:
        if function.__name__ not in term.listing:
            term.listing[function.__name__] = function(term)
        return term.listing[function.__name__]

    return kept


def _size(atom: Term) -> float:
    if scan := _public_scan(atom):
        return scan.source.rows
    if atom.type is Type.TRUTH:
        return 2 + atom.nullable
    if atom.is_scanned and atom.field and atom.type is Type.TEXT:
        return len(atom.field.categories) + atom.nullable
    steps = _steps(atom)
    return min(len(steps) + atom.nullable if steps is not None else math.inf, _chosen_size(atom))


@_once
def _chosen_size(atom: Term) -> float:
    return sum(min(_combinations(_atoms(each.expanded)), 1e18) for each in atom.choices) or math.inf


def _combinations(atoms: dict[str, Term]) -> float:
    return math.prod(float(_size(each)) for each in atoms.values())


@_once
def _atoms(term: Term) -> dict[str, Term]:
    if term.is_constant:
        return {}
    if term.args and not term.is_summary:
        inner = {name: atom for arg in term.args for name, atom in _atoms(arg).items()}
        if _combinations(inner) <= MAX_CELLS:
            return inner
    return {_name(term): term}


@_once
def _values(atom: Term) -> pl.Series:
    dtype, steps = DTYPES[atom.type], _steps(atom)
    if atom.type is Type.TRUTH:
        values = pl.Series([False, True])
    elif atom.is_scanned and atom.field and atom.type is Type.TEXT:
        values = pl.Series(atom.field.categories, dtype=dtype)
    elif steps is not None and len(steps) <= _chosen_size(atom):
        counted = np.arange(steps.start, steps.stop, dtype=np.float64)
        values = pl.Series(counted * atom.step if atom.step >= 1 else counted / round(1 / atom.step))
        values = values.cast(pl.Int32).cast(dtype) if atom.type is Type.DATE else values
    else:
        listed = (
            pl.Series([each.value], dtype=dtype)
            if each.is_constant
            else _labels([each.expanded], []).to_series()
            for each in atom.choices
        )
        values = pl.concat(listed).drop_nulls().unique(maintain_order=True)
    return values.extend_constant(None, int(atom.nullable))


def _labels(keys: Sequence[Term], conditions: Sequence[Term]) -> pl.DataFrame:
    """Text in the order of the schema, and the rest by value. Null is last."""
    atoms = {name: atom for term in keys for name, atom in _atoms(term).items()}
    if len(keys) == 1 and not conditions and keys[0].sql in atoms:
        values = _values(keys[0])
        return (values if keys[0].type is Type.TEXT else values.sort(nulls_last=True)).to_frame("k0")
    frames, stand_ins = {"one": pl.DataFrame({"r": [0]})}, {}
    for name, atom in atoms.items():
        if scan := _public_scan(atom):
            frames[name] = scan.frame({})
        else:
            stand_ins[name] = Term(f"a{len(frames)}.v", atom.type)
            frames[f"a{len(frames)}"] = _values(atom).to_frame("v").with_row_index("r")

    def sql(term: Term) -> str:
        return term.rewritten(lambda each: stand_ins.get(each.sql)).sql

    order = []
    for place, key in enumerate(keys):
        first = next(iter(_atoms(key)), "")
        table = stand_ins[first].sql[:-2] if first in stand_ins else first or "one"
        if key.type is Type.TEXT:
            order += [f"k{place} IS NULL", f"MIN(MIN({table}.r)) OVER (PARTITION BY k{place})"]
        order.append(f"k{place} NULLS LAST")
    listed = ", ".join(f"{sql(key)} AS k{place}" for place, key in enumerate(keys))
    where = " AND ".join(map(sql, conditions)) or "TRUE"
    groups = ", ".join(str(place + 1) for place in range(len(keys)))
    query = f"SELECT {listed} FROM {', '.join(frames)} WHERE {where} GROUP BY {groups}"
    found = database.on_open_rows(f"{query} ORDER BY {', '.join(order)}", frames)
    return found.cast({f"k{place}": DTYPES[key.type] for place, key in enumerate(keys)})


@dataclass(frozen=True)
class Axis:
    """Keys that depend on each other, and the values that they take together, in columns k0 and so on."""

    keys: dict[int, Term]
    labels: pl.DataFrame

    @cached_property
    def code(self) -> str | None:
        """SQL for a row's place among the labels, where that needs no lookup."""
        (key, *others), labels = self.keys.values(), self.labels.to_series()
        if others:
            return None
        if key.is_scanned and key.field and key.type is Type.TEXT and not _public_scan(key):
            code, count = key.sql.replace(".c", ".k"), len(key.field.categories)
            if labels.len() == count + key.nullable:
                return f"COALESCE({code}, {count})" if key.nullable else code
        elif key.type is Type.NUMBER and key.is_whole and not key.args and not labels.has_nulls():
            first, last = labels[0], labels[-1]
            if last - first + 1 == labels.len():
                low, high = constant(first).sql, constant(last).sql
                return f"CASE WHEN {key.sql} BETWEEN {low} AND {high} THEN CAST({key.sql} - {low} AS INT) END"
        return None


@dataclass(frozen=True)
class Cells:
    axes: tuple[Axis, ...]

    @property
    def size(self) -> int:
        return math.prod(axis.labels.height for axis in self.axes)

    @cached_property
    def labels(self) -> pl.DataFrame:
        """A row for each cell, in order."""
        frames = [axis.labels for axis in self.axes] or [pl.DataFrame()]
        return reduce(lambda left, right: left.join(right, how="cross", maintain_order="left_right"), frames)


def _checked(key: Term) -> dict[str, Term]:
    if key.type is Type.KEY:
        raise identifying(key)
    if _combinations(atoms := _atoms(key.expanded)) > MAX_CELLS:
        raise refuse(
            "“%(name)s” has too many values to list as groups. Put them in bins, such as FLOOR(x / 100) * "
            "100, LEAST(x, 10) or a CASE.",
            name=next((leaf.name for leaf in key.leaves() if leaf.name), "GROUP BY"),
        )
    return dict(atoms)


def of(keys: dict[int, Term], conditions: Sequence[Term]) -> Cells:
    """Without those that the conditions rule out."""
    groups = [({place: key}, _checked(key)) for place, key in keys.items()]
    tests = [(each, {*_atoms(each)}) for each in (condition.expanded for condition in conditions if keys)]
    everything = {name for _, atoms in groups for name in atoms}
    ties = [({name}, MAX_CELLS) for name in sorted(everything)]
    for condition in conditions if len(keys) > 1 else ():
        names = {_name(leaf) for leaf in condition.expanded.leaves()}
        if names <= everything and not condition.expanded.has_summary:
            ties.append((names, _MAX_EQUATED if condition.sides else MAX_CELLS))
            tests.append((condition.expanded, names))
    for names, most in ties:
        tied = [group for group in groups if names & group[1].keys()]
        atoms = {name: atom for _, each in tied for name, atom in each.items()}
        if len(tied) > 1 and _combinations(atoms) <= most:
            tied[0][0].update(item for each, _ in tied for item in each.items())
            tied[0][1].update(atoms)
            groups = [group for group in groups if all(group is not other for other in tied[1:])]
    axes = []
    for own, atoms in groups:
        applying = {each.sql: each for each, names in tests if names and names <= atoms.keys()}
        labels = _labels([key.expanded for key in own.values()], list(applying.values()))
        axes.append(Axis(own, labels.rename({f"k{at}": f"k{place}" for at, place in enumerate(own)})))
    cells = Cells(tuple(axes))
    if cells.size > MAX_CELLS:
        raise too_many()
    if not cells.size:
        raise refuse("No row can pass the filter, so there is no group to answer for. Widen its conditions.")
    return cells


def allowed(scan: Scan, column: str) -> pl.Series | None:
    """The values that the column has in the rows that count, blank included. None if it may have any."""
    name = f"{scan.alias}.c{scan.source.schema.fields.index(scan.source.schema.field(column))}"
    tests = [each.expanded for each in scan.conditions]
    tests = [
        each for each in tests if {leaf.sql for leaf in each.leaves()} == {name} and not each.has_summary
    ]
    if not tests:
        return None
    # Afresh: the statement's own term has narrowed bounds, and trusts that a required column is filled.
    fresh = Scan(scan.source, scan.alias).term(scan.source.schema.field(column), {})
    if (scan.source.public_rows is None and _size(fresh) > MAX_CELLS) or fresh.type is Type.KEY:
        return None
    values = scan.source.public[name.partition(".")[2]].unique() if _public_scan(fresh) else _values(fresh)
    frame = values.drop_nulls().extend_constant(None, 1).to_frame(name.partition(".")[2])
    where = " AND ".join(each.sql for each in tests)
    found = database.on_open_rows(f"SELECT * FROM {scan.alias} WHERE {where}", {scan.alias: frame})
    return found.to_series().cast(DTYPES[fresh.type])
