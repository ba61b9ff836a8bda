"""Comparisons and choices."""

import math
from collections.abc import Sequence

from release.privacy.sql.casts import alike, matched, mixed, need
from release.privacy.sql.terms import NULL, Term, Type, call, constant, either, placed

_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def _effort(terms: Sequence[Term]) -> float:
    return sum(12 + term.high / 4 if term.type is Type.TEXT else 2 for term in terms)


def _limit(sign: str, column: Term, other: Term) -> tuple[tuple[Term, float, float], ...]:
    if column.args or not other.is_constant or column.type not in (Type.NUMBER, Type.DATE):
        return ()
    low, high = (-math.inf if "<" in sign else other.low), (math.inf if ">" in sign else other.high)
    if column.is_whole:
        low = math.floor(low) + 1 if sign == ">" else math.ceil(low) if math.isfinite(low) else low
        high = math.ceil(high) - 1 if sign == "<" else math.floor(high) if math.isfinite(high) else high
    return ((column, low, high),)


def compare(sign: str, first: Term, second: Term) -> Term:
    if first.type is Type.DATE and sign in ("<=", ">") and isinstance(second.value, str):
        second = constant(second.value.removesuffix(" 23:59:59"))
    if sign in ("=", "<>"):
        first, second = matched(second, first), matched(first, second)
    # A foreign key may be a number on one side, and text on the other.
    scans = [each.origin[0] for each in (first, second) if each.origin]
    is_lookup = sign == "=" and [bool(scan.source.public_rows) for scan in scans] in ([0, 1], [1, 0])
    left, right = (mixed if is_lookup else alike)([first, second])
    facts: dict = {"sides": (left, right)} if sign == "=" else {}
    if sign in _MIRRORED:
        facts["limits"] = _limit(sign, left, right) + _limit(_MIRRORED[sign], right, left)
    if "DISTINCT" in sign:
        facts["nullable"] = False
    return call(f"({{0}} {sign} {{1}})", Type.TRUTH, left, right, effort=_effort([left]), **facts)


def truth(term: Term) -> Term:
    return need(term, Type.TRUTH)


def connect(word: str, terms: Sequence[Term]) -> Term:
    tests = list(map(truth, terms))
    limits = sum((test.limits for test in tests), ()) if word == "AND" else ()
    return call(
        f"({placed(len(tests), f' {word} ')})", Type.TRUTH, *tests, effort=2 * len(tests), limits=limits
    )


def negate(term: Term) -> Term:
    return call("(NOT {0})", Type.TRUTH, truth(term))


def is_null(term: Term) -> Term:
    return call("({0} IS NULL)", Type.TRUTH, term, nullable=False)


def among(term: Term, options: Sequence[Term]) -> Term:
    terms = alike([term, *options])
    listed = terms[1:] if all(each.value is not None for each in terms[1:]) else []
    ends = [*_limit(">=", terms[0], min(listed, key=lambda each: each.low))] if listed else []
    ends += _limit("<=", terms[0], max(listed, key=lambda each: each.high)) if listed else []
    template = f"({{0}} IN ({placed(len(options), ', ', 1)}))"
    effort = _effort(terms[:8] if listed else terms)
    return call(template, Type.TRUTH, *terms, effort=effort, limits=tuple(ends))


def _are_complements(first: Term, second: Term) -> bool:
    """As in x < 30 and x >= 30, which leave only a blank to ELSE."""
    same = [each.sql for each in first.args] == [each.sql for each in second.args]
    return same and (first.template, second.template) == ("({0} < {1})", "({0} >= {1})")


def case(branches: Sequence[tuple[Term, Term]], otherwise: Term = NULL) -> Term:
    results = mixed([*(result for _, result in branches), otherwise])
    args = [
        each for (test, _), result in zip(branches, results, strict=False) for each in (truth(test), result)
    ]
    whens = " ".join(f"WHEN {{{place}}} THEN {{{place + 1}}}" for place in range(0, len(args), 2))
    template = f"(CASE {whens} ELSE {{{len(args)}}} END)"
    facts = either(results)
    if len(args) > 2 and _are_complements(args[-4], args[-2]):
        facts["nullable"] = any(each.nullable for each in (*results[:-1], args[-2]))
    return call(template, results[0].type, *args, results[-1], effort=6 * len(results), **facts)


def coalesce(*options: Term) -> Term:
    terms = mixed(options)
    facts = either(terms) | {"nullable": all(term.nullable for term in terms)}
    return call(
        f"COALESCE({placed(len(terms), ', ')})", terms[0].type, *terms, effort=6 * len(terms), **facts
    )


def null_if(term: Term, other: Term) -> Term:
    return case([(compare("=", term, other), NULL)], term)


def extreme(name: str, *options: Term) -> Term:
    """Nulls are passed over, as in PostgreSQL."""
    terms = alike(options)
    facts = either(terms) | {"nullable": all(term.nullable for term in terms)}
    if terms[0].type in (Type.NUMBER, Type.DATE):
        # Only a constant is sure to be there.
        if name == "LEAST":
            facts["high"] = min(
                (term.high for term in terms if term.value is not None), default=facts["high"]
            )
        else:
            facts["low"] = max((term.low for term in terms if term.value is not None), default=facts["low"])
        facts["choices"] = ()
    return call(f"{name}({placed(len(terms), ', ')})", terms[0].type, *terms, effort=_effort(terms), **facts)
