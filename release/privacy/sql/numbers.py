"""Arithmetic, and the bounds of its results. All is in doubles, so nothing overflows or raises."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from release.privacy.sql.casts import need
from release.privacy.sql.refusals import refuse
from release.privacy.sql.terms import Term, Type, call, constant

_MAX_PLACES = 15


def _number(template: str, *args: Term, **facts: Any) -> Term:
    return call(template, Type.NUMBER, *(need(arg, Type.NUMBER) for arg in args), **facts)


def _over(function: Callable[..., Any], *ranges: tuple[float, float]) -> dict[str, float]:
    """The bounds of a function that is monotone in each argument."""
    with np.errstate(all="ignore"):
        ends = np.array([function(*map(np.float64, corner)) for corner in itertools.product(*ranges)])
    ends = np.nan_to_num(ends, nan=0, posinf=math.inf, neginf=-math.inf)
    return {"low": float(ends.min()), "high": float(ends.max())}


def _range(term: Term) -> tuple[float, float]:
    number = need(term, Type.NUMBER)
    return number.low, number.high


def _whole(*terms: Term) -> int:
    return int(all(need(term, Type.NUMBER).is_whole for term in terms))


def _operator(sign: str, function: Callable[..., Any], left: Term, right: Term, **facts: Any) -> Term:
    bounds = _over(function, _range(left), _range(right))
    if isinstance(left.value, float) and isinstance(right.value, float) and math.isfinite(bounds["low"]):
        return constant(bounds["low"])
    return _number(f"({{0}} {sign} {{1}})", left, right, **(bounds | facts))


def add(left: Term, right: Term) -> Term:
    return _operator("+", np.add, left, right, step=_whole(left, right))


def subtract(left: Term, right: Term) -> Term:
    return _operator("-", np.subtract, left, right, step=_whole(left, right))


def multiply(left: Term, right: Term) -> Term:
    squared = {"low": 0.0} if left.sql == right.sql and left.low < 0 < left.high else {}
    return _operator("*", np.multiply, left, right, step=_whole(left, right), **squared)


def divide(left: Term, right: Term) -> Term:
    """Never rounded, as in MySQL. Null where it would divide by 0."""
    low, high = _range(right)
    if isinstance(right.value, float) and right.value:
        return _operator("/", np.divide, left, right)
    least = need(right, Type.NUMBER).step * (not right.figure) or 0.0
    bounds = _over(np.divide, _range(left), (max(low, least), high)) if low >= 0 else {}
    nullable = left.nullable or right.nullable or low <= 0 <= high
    return _number("({0} / (CASE WHEN {1} <> 0 THEN {1} END))", left, right, nullable=nullable, **bounds)


def remainder(left: Term, right: Term) -> Term:
    (low, high), most = _range(left), max(map(abs, _range(right))) - _whole(left, right)
    bounds = {"low": max(min(low, 0), -most), "high": min(max(high, 0), most), "step": _whole(left, right)}
    nullable = left.nullable or right.nullable or right.low <= 0 <= right.high
    template = "({0} % (CASE WHEN {1} <> 0 THEN {1} END))"
    # It takes a step for each bit of the quotient.
    effort = 100 if left.magnitude < 2**53 and (right.is_whole or right.low > 1e-9) else 6000
    return _number(template, left, right, nullable=nullable, effort=effort, **bounds)


def negate(term: Term) -> Term:
    return subtract(constant(0), term)


def absolute(term: Term) -> Term:
    low, high = _range(term)
    return _number("ABS({0})", term, low=max(low, -high, 0), high=max(high, -low), step=_whole(term))


def stepped(name: str, function: Callable[..., Any]) -> Callable[[Term], Term]:
    return lambda term: _number(f"{name}({{0}})", term, step=1, effort=8, **_over(function, _range(term)))


def to_whole(term: Term) -> Term:
    template = "CAST(TRY_CAST({0} AS BIGINT) AS DOUBLE)"
    may_fail = max(map(abs, _range(term))) > 2**62
    facts = {"nullable": term.nullable or may_fail, "effort": 400 if may_fail else 20}
    return _number(template, term, step=1, **facts, **_over(np.rint, _range(term)))


def rounded(term: Term, places: Term | None = None, *, name: str = "ROUND") -> Term:
    digits = 0.0 if places is None else places.value
    if not isinstance(digits, float) or digits % 1 or abs(digits) > _MAX_PLACES:
        raise refuse("Round to a whole number of places, of at most %(limit)s.", limit=_MAX_PLACES)
    scale = 10.0**digits

    def function(value: float) -> float:
        return np.trunc(value * scale + np.sign(value) * 0.5 * (name == "ROUND")) / scale

    step = max(10.0**-digits, _whole(term))
    return _number(
        f"{name}({{0}}, {digits:.0f})", term, step=step, effort=40, **_over(function, _range(term))
    )


def truncated(term: Term, places: Term | None = None) -> Term:
    return rounded(term, places, name="TRUNC")


def _partial(name: str, test: str, function: Callable[..., Any], term: Term) -> Term:
    low, high = _range(term)
    least = max(low, need(term, Type.NUMBER).step * (test == ">"))
    bounds = _over(function, (least, max(high, least)))
    template = f"{name}(CASE WHEN {{0}} {test} 0 THEN {{0}} END)"
    return _number(template, term, nullable=term.nullable or low < 0 or least > low, effort=30, **bounds)


def root(term: Term) -> Term:
    return _partial("SQRT", ">=", np.sqrt, term)


def logarithm(name: str, function: Callable[..., Any]) -> Callable[[Term], Term]:
    return lambda term: _partial(name, ">", function, term)


def log(first: Term, second: Term | None = None) -> Term:
    """Alone it is to base 10, as in PostgreSQL."""
    if second is None:
        return _partial("LOG10", ">", np.log10, first)
    return divide(_partial("LN", ">", np.log, second), _partial("LN", ">", np.log, first))


def exponential(term: Term) -> Term:
    return _number("EXP({0})", term, effort=30, **_over(np.exp, _range(term)))


def power(base: Term, exponent: Term) -> Term:
    if exponent.value == 2:
        return multiply(base, base)
    bounds = _over(np.power, _range(base), _range(exponent)) if _range(base)[0] >= 0 else {}
    template = "(CASE WHEN ISFINITE(POW({0}, {1})) THEN POW({0}, {1}) END)"
    return _number(template, base, exponent, nullable=True, effort=120, **bounds)


def width_bucket(term: Term, low: Term, high: Term, count: Term) -> Term:
    place = divide(multiply(subtract(term, low), count), subtract(high, low))
    above = add(count, constant(1))
    template = "(CASE WHEN {0} < 0 THEN 0 WHEN {0} >= {1} THEN {2} ELSE FLOOR({0}) + 1 END)"
    return _number(template, place, count, above, low=0, high=above.high, step=1, effort=20)
