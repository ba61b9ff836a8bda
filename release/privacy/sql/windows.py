"""Window functions: over noisy or public rows, or within one unit's."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from release.privacy.sql import aggregates
from release.privacy.sql.casts import alike, need, numerals
from release.privacy.sql.refusals import only, refuse, unsupported
from release.privacy.sql.relations import Context, Relation
from release.privacy.sql.terms import NULL, Term, Type, call, either, is_linked
from release.privacy.sql.text import folded

_RANKS = ("row_number", "rank", "dense_rank", "ntile")
_SHARES = ("percent_rank", "cume_dist")
_OFFSETS = ("lag", "lead")
_VALUES = ("first_value", "last_value", "nth_value")
_MAX_OFFSET = 10_000
# A window counts as so many steps, since each holds all its rows.
_STEPS = 300
# Nanoseconds for each row that is sorted.
SORTING = 700


def sort_key(term: Term, node: exp.Expr) -> tuple[Term, str]:
    """Nulls come last unless they are asked for first. Categories that are numbers sort as numbers."""
    only(node, "this", "desc", "nulls_first")
    way, nulls = (
        "DESC" if node.args.get("desc") else "ASC",
        "FIRST" if node.args.get("nulls_first") else "LAST",
    )
    return need(term, Type.NUMBER) if term.type is Type.TEXT and numerals(
        term
    ) else term, f"{way} NULLS {nulls}"


def _count(node: exp.Expr, least: int = 0) -> int:
    if not (isinstance(node, exp.Literal) and node.is_int and least <= int(node.name) <= _MAX_OFFSET):
        raise unsupported(node)
    return int(node.name)


def _frame(spec: exp.Expr, order: Sequence[Term]) -> str:
    only(spec, "kind", "start", "start_side", "end", "end_side")
    kind, ends, places = str(spec.args.get("kind")).upper(), [], []
    for key in ("start", "end"):
        end, side = spec.args.get(key) or "CURRENT ROW", str(spec.args.get(f"{key}_side")).upper()
        is_counted = isinstance(end, exp.Expr)
        if end != "CURRENT ROW" and side not in ("PRECEDING", "FOLLOWING"):
            raise unsupported(spec)
        if is_counted and kind == "RANGE" and [term.type for term in order] != [Type.NUMBER]:
            raise unsupported(spec)
        size = _count(end) if isinstance(end, exp.Expr) else 0 if end == "CURRENT ROW" else math.inf
        places.append(-size if side == "PRECEDING" else size)
        ends.append(f"{size if is_counted else 'UNBOUNDED'} {side}" if size else "CURRENT ROW")
    if kind not in ("ROWS", "RANGE") or not -math.inf < places[1] >= places[0] < math.inf:
        raise unsupported(spec)
    return f" {'ROWS' if kind == 'ROWS' else 'RANGE'} BETWEEN {ends[0]} AND {ends[1]}"


def _terms(node: exp.Expr, named: Mapping[str, exp.Expr]) -> dict:
    only(node, "this", "partition_by", "order", "spec", "alias", "over")
    own = {key: value for key, value in node.args.items() if value}
    if "alias" not in own:
        return own
    if (name := folded(own["alias"].name)) not in named:
        raise refuse("There is no window “%(name)s”.", name=name[:100])
    return _terms(named[name], {each: other for each, other in named.items() if each != name}) | own


def read(
    node: exp.Window,
    term: Callable[[exp.Expr], Term],
    rows: Relation,
    named: Mapping[str, exp.Expr],
    context: Context,
) -> Term:
    given, found = _terms(node, named), aggregates.read(node.this, term)
    name = node.this.name.lower() if isinstance(node.this, exp.Anonymous) else ""
    parts = [term(each) for each in given.get("partition_by", [])]
    order = [
        sort_key(term(each.this), each) for each in (given["order"].expressions if "order" in given else [])
    ]
    if rows.is_private and not (rows.confined or is_linked(parts)):
        raise refuse(
            "A window over people's rows must be partitioned by their unit. To rank or accumulate groups, "
            "put it over an aggregate, such as RANK() OVER (ORDER BY COUNT(*))."
        )
    keys = [each for each, _ in order]
    if any(" OVER (" in each.sql and "SELECT " in each.sql for each in (*parts, *keys)):
        raise refuse("A window cannot go by that subquery. Select it in a query below, and use its name.")
    frame = _frame(given["spec"], keys) if "spec" in given and (found or name in _VALUES) else ""
    if name in _VALUES and "ROWS" not in frame:
        if re.search(r"\d", frame):
            raise unsupported(node)
        frame = frame if order else " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
    partition = [f"{{{place}}}" for place in range(len(parts))] + [rows.unit] * rows.is_private
    sorting = [f"{{{len(parts) + place}}} {way}" for place, (_, way) in enumerate(order)]
    # Ties must not fall by the order in which rows arrive, which other units could change.
    if name in ("row_number", "ntile", *_OFFSETS, *_VALUES) or "ROWS" in frame:
        sorting += [rows.row] if rows.is_private else [*rows.order, rows.row]
    clauses = [
        f"{word} BY {', '.join(each)}"
        for word, each in (("PARTITION", partition), ("ORDER", sorting))
        if each
    ]
    # With an argument, so that it is never taken for a column.
    over = call(f"OVER ({' '.join(clauses)}{frame})", Type.NULL, *parts, *keys, NULL)
    most = rows.cap if rows.is_private else rows.rows
    context.step(_STEPS)
    context.spend(rows, [*parts, *keys, *(found.args if found else ())], SORTING)
    if found:
        if found.distinct or found.name in aggregates.QUANTILES:
            rows.cap_units()
            context.work += rows.rows * most * 30
        return aggregates.exact(found, most, private=rows.is_private, over=over)
    return (
        _ranked(node, name, over, most) if name in (*_RANKS, *_SHARES) else _shifted(node, name, over, term)
    )


def _ranked(node: exp.Window, name: str, over: Term, most: float) -> Term:
    args = node.this.expressions
    if len(args) != (name == "ntile"):
        raise unsupported(node.this)
    tiles = _count(args[0], 1) if args else None
    facts = {"low": 1, "high": tiles or most, "step": 1} if name in _RANKS else {"low": 0, "high": 1}
    return call(
        f"CAST({name.upper()}({tiles or ''}) {{0}} AS DOUBLE)",
        Type.NUMBER,
        over,
        nullable=False,
        is_summary=True,
        **facts,
    )


def _shifted(node: exp.Window, name: str, over: Term, term: Callable[[exp.Expr], Term]) -> Term:
    args = node.this.expressions
    counts = (1, 2, 3) if name in _OFFSETS else (1 + (name == "nth_value"),) if name in _VALUES else ()
    if len(args) not in counts:
        raise unsupported(node.this)
    values = alike([term(args[0]), term(args[2]) if args[2:] else NULL])
    further = f", {_count(args[1]) if args[1:] else 1}" * (counts != (1,)) + ", {1}" * (name in _OFFSETS)
    found = call(
        f"{name.upper()}({{0}}{further}) {{2}}", values[0].type, *values, over, **either([*values, NULL])
    )
    return replace(found, name=values[0].name, is_summary=True)
