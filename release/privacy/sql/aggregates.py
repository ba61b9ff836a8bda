"""Aggregates: how they are spelled, how moments make them, and their exact form."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from sqlglot import exp

from release.privacy.sql import dates, logic, numbers
from release.privacy.sql.casts import identifying, need
from release.privacy.sql.refusals import only, refuse, unsupported
from release.privacy.sql.terms import NULL, Key, Term, Type, call, constant, is_linked, placed

Q_PLACES = 4
# What is taken for the size of a value that has no bounds, such as a ratio.
_UNBOUNDED = 1e9
# Any row's value, divided by any radius that follows from this, is finite.
_LEAST_BOUND = 1e-40
_SPELLINGS = {
    "mean": "avg",
    "variance": "var_samp",
    "stddev": "stddev_samp",
    "std": "stddev_pop",
    "every": "bool_and",
    "countif": "count_if",
    "percentile_cont": "quantile_cont",
    "percentile": "quantile_cont",
    "quantile": "quantile_cont",
    "percentile_disc": "quantile_disc",
}
SPREADS = ("var_samp", "var_pop", "stddev_samp", "stddev_pop")
PAIRED = ("covar_samp", "covar_pop", "corr", "regr_slope", "regr_intercept", "regr_r2")
QUANTILES = ("quantile_cont", "quantile_disc")
# Of a column that is the same all through a group, these are that column.
ANY_ONE = ("min", "max", "any_value")
_PICKS = (*ANY_ONE, "mode", "bool_or", "bool_and")
_ARITY = dict.fromkeys(("count", "count_if", "sum", "avg", "median", *SPREADS, *_PICKS), 1)
_ARITY |= dict.fromkeys((*PAIRED, *QUANTILES), 2)


@dataclass(frozen=True)
class Aggregate:
    """Its arguments are null in the rows that do not count."""

    name: str
    args: tuple[Term, ...]
    distinct: bool = False
    q: Fraction = Fraction(1, 2)


def _called(node: exp.Expr) -> tuple[str, exp.Anonymous] | None:
    while isinstance(node, exp.Filter | exp.WithinGroup):
        node = node.this
    name = _SPELLINGS.get(node.name.lower(), node.name.lower()) if isinstance(node, exp.Anonymous) else ""
    return (name, node) if name in _ARITY else None  # type: ignore[return-value]


def is_in(node: exp.Expr) -> bool:
    """Whether the expression sums up the rows of its own SELECT."""
    if isinstance(node, exp.Query):
        return False
    if isinstance(node, exp.Window):
        called = _called(node.this)
        inside = [*(called[1].expressions if called else [node.this])]
        return any(
            map(is_in, [*inside, *(each for each in node.iter_expressions() if each is not node.this)])
        )
    return bool(_called(node)) or any(map(is_in, node.iter_expressions()))


def columns_outside(node: exp.Expr) -> Iterator[exp.Column]:
    """Those that the expression names outside its subqueries, and the aggregates that add them up."""

    def is_apart(each: exp.Expr) -> bool:
        called = _called(each)
        return called[0] not in ANY_ONE if called else isinstance(each, exp.Query)

    for each in node.walk(prune=is_apart):
        if isinstance(each, exp.Column):
            yield each


def _together(terms: Sequence[Term], *, filled: bool) -> Term:
    """Several values as one, for COUNT(DISTINCT a, b)."""
    key = Key("several", "") if is_linked(terms) else None
    found = call(f"HASH({placed(len(terms), ', ')})", Type.KEY, *terms, nullable=False, key=key, effort=50)
    blank = logic.connect("OR", [logic.is_null(each) for each in terms])
    return only_if(logic.negate(blank), found) if filled else found


def only_if(test: Term, term: Term) -> Term:
    return replace(logic.case([(test, term)]), key=term.key, name=term.name)


def read(node: exp.Expr, term: Callable[[exp.Expr], Term]) -> Aggregate | None:
    if not (called := _called(node)):
        return None
    (name, inner), test, descending = called, None, False
    listed = inner.expressions
    if isinstance(node, exp.Filter):
        node, test = node.this, term(node.expression.this)
    if isinstance(node, exp.WithinGroup):
        ordered = node.expression.expressions if node.expression else []
        if len(ordered) != 1 or name not in (*QUANTILES, "mode") or node.this is not inner:
            raise unsupported(node)
        listed, descending = [ordered[0].this, *listed], bool(ordered[0].args.get("desc"))
    elif node is not inner:
        raise unsupported(node)
    if distinct := len(listed) == 1 and isinstance(listed[0], exp.Distinct):
        only(listed[0], "expressions")
        listed = listed[0].expressions
    if name == "count" and all(isinstance(each, exp.Star) and not any(each.args.values()) for each in listed):
        listed = [exp.Literal.number(1)]
    row = listed[0].expressions if len(listed) == 1 and isinstance(listed[0], exp.Tuple) else listed
    if distinct and name == "count" and len(row) > 1:
        args: tuple[Term, ...] = (_together([*map(term, row)], filled=row is listed),)
    elif len(listed) != _ARITY[name] or (distinct and name not in ("count", "sum", "avg", "min", "max")):
        raise unsupported(inner)
    else:
        args = tuple(map(term, listed))
    found = _plain(Aggregate(name, args, distinct and name not in _PICKS), descending)
    return replace(found, args=tuple(only_if(test, arg) for arg in found.args)) if test else found


def _plain(found: Aggregate, descending: bool) -> Aggregate:
    name, first = found.name, found.args[0]
    if first.type is Type.KEY and name != "count":
        raise identifying(first)
    if name == "count_if":
        return Aggregate("count", (only_if(first, constant(1)),))
    if name in ("count", *_PICKS):
        return replace(found, args=(logic.truth(first),)) if name.startswith("bool") else found
    dated = first.type is Type.DATE and name in ("avg", "median", *QUANTILES)
    args = tuple(arg if dated and arg is first else need(arg, Type.NUMBER) for arg in found.args)
    if name == "median":
        return Aggregate("quantile_cont", args)
    if name not in QUANTILES:
        return replace(found, args=args)
    q = Fraction(repr(args[1].value or 0.0))
    if not 0 < q < 1 or 10**Q_PLACES % q.denominator:
        raise refuse(
            "“q” must lie between 0 and 1, such as 0.9, with at most %(places)s places.", places=Q_PLACES
        )
    return Aggregate(name, args[:1], q=1 - q if descending else q)


def bound(term: Term, degree: int = 1) -> float:
    return max(term.magnitude or 1.0, _LEAST_BOUND) if term.magnitude < 1e40 else _UNBOUNDED**degree


def exact_sum(term: Term, digits: int, over: str = "", degree: int = 1) -> str:
    """A template that adds `{0}` in whole steps, since a sum of doubles depends on their order."""
    places = digits - math.ceil(math.log10(bound(term, degree)))
    scale = f"1e{min(places, 0 if term.is_whole else 200)}"
    return f"(CAST(SUM(TRY_CAST({{0}} * {scale} AS BIGINT)){over} AS DOUBLE) / {scale})"


def clamped(term: Term, low: float, high: float) -> Term:
    if not term.figure:
        # Only rounding can take it outside, and each mention of it multiplies the SQL.
        return call("ABS({0})" if low == 0 else "{0}", Type.NUMBER, term, low=low, high=high)
    template = "(CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END)"
    ends = (constant(min(max(end, -1e300), 1e300)) for end in (low, high))
    return call(template, Type.NUMBER, term, *ends, low=low, high=high)


Total = Callable[[Term, tuple[Term, ...]], Term]


def _is_far(term: Term) -> bool:
    return term.low > term.high / 8 > 0


def from_moments(found: Aggregate, count: Callable[[Term], Term], total: Total) -> Term:
    """`total` adds up a term, and is told its factors. `count` is null where there are too few rows."""
    args = [dates.in_days(arg) if arg.type is Type.DATE else arg for arg in found.args]
    if len(args) == 2:
        both = logic.negate(logic.connect("OR", [logic.is_null(arg) for arg in args]))
        args = [only_if(both, arg) for arg in args]
    size = count(args[0])
    # From the lower bound, so that a narrow range far from 0, such as years, takes little noise.
    shifted = [numbers.subtract(arg, constant(arg.low)) if _is_far(arg) else arg for arg in args]
    means = [numbers.divide(total(each, (each,)), size) for each in shifted]

    def mean(place: int) -> Term:
        arg = args[place]
        return clamped(numbers.add(means[place], constant(arg.low if _is_far(arg) else 0)), arg.low, arg.high)

    def spread(first: int, second: int) -> Term:
        factors = shifted[first], shifted[second]
        about_zero = numbers.divide(total(numbers.multiply(*factors), factors), size)
        moment = numbers.subtract(about_zero, numbers.multiply(means[first], means[second]))
        most = math.prod(args[each].high - args[each].low for each in (first, second)) / 4
        most = most if math.isfinite(most) else math.inf
        return clamped(moment, 0 if first == second else -most, most)

    name = found.name
    if name == "avg":
        return dates.from_days(mean(0)) if found.args[0].type is Type.DATE else mean(0)
    moment = spread(0, len(args) - 1)
    if name.endswith("_samp"):
        several = only_if(logic.compare(">", size, constant(1.5)), size)
        unbiased = numbers.multiply(moment, numbers.divide(several, numbers.subtract(size, constant(1))))
        moment = replace(unbiased, low=2 * moment.low, high=2 * moment.high)
    if name.startswith(("var", "covar", "stddev")):
        return numbers.root(moment) if name.startswith("stddev") else moment
    slope = numbers.divide(moment, spread(1, 1))
    if name in ("regr_slope", "regr_intercept"):
        return slope if name == "regr_slope" else numbers.subtract(mean(0), numbers.multiply(slope, mean(1)))
    correlation = clamped(
        numbers.divide(moment, numbers.root(numbers.multiply(spread(0, 0), spread(1, 1)))), -1, 1
    )
    return correlation if name == "corr" else numbers.multiply(correlation, correlation)


def exact(found: Aggregate, most: float, *, private: bool, over: Term | None = None) -> Term:
    """With no noise, over at most `most` rows: one unit's, or public or noisy ones."""
    name, first, window = found.name, found.args[0], [over] if over else []

    def made(template: str, type: Type, *args: Term, **facts: object) -> Term:
        template = template.replace("@", f" {{{len(args)}}}" if over else "")
        return call(
            template, type, *args, *window, **({"effort": 30, "nullable": True, "is_summary": True} | facts)
        )

    def count(term: Term) -> Term:
        template = f"CAST(COUNT({'DISTINCT ' * found.distinct}{{0}})@ AS DOUBLE)"
        facts = {"low": 0, "high": most, "step": 1, "nullable": False, "effort": 30 + 200 * found.distinct}
        return made(template, Type.NUMBER, term, **facts)

    def total(term: Term, factors: tuple[Term, ...]) -> Term:
        on_grid = private or (not term.figure and math.isfinite(term.magnitude))
        digits = 15 if len(factors) == 1 else 18
        template = exact_sum(term, digits, "@", len(factors)) if on_grid else "SUM({0})@"
        template = template.replace("SUM(", "SUM(" + "DISTINCT " * found.distinct)
        low, high = min(term.low, term.low * most), max(term.high, term.high * most)
        facts = {"low": low, "high": high, "step": int(term.is_whole), "effort": 30 + 200 * found.distinct}
        return made(template, Type.NUMBER, term, **facts)

    if name in ("count", "sum"):
        return count(first) if name == "count" else total(first, (first,))
    within = {"low": first.low, "high": first.high}
    if name in QUANTILES:
        template = f"{name.upper()}({{0}}, {float(found.q)})@"
        template = f"CAST({template} AS DATE)" if first.type is Type.DATE else template
        return made(template, first.type, first, effort=300, **within)
    if name == "mode":
        # Its ties would fall by the order of the rows.
        raise unsupported("MODE")
    if name in _PICKS:
        template = f"{'MIN' if name == 'any_value' else name.upper()}({{0}})@"
        picked = {"step": first.step, "choices": (first, NULL), "origin": first.origin}
        return made(template, first.type, first, **within, **picked)
    if private or name == "avg":
        return from_moments(found, count, total)
    # DuckDB raises an error if these overflow.
    arguments = ", ".join(f"IF(ABS({{{at}}}) < 1e70, {{{at}}}, NULL)" for at in range(len(found.args)))
    return made(
        f"{name.upper()}({arguments})@", Type.NUMBER, *found.args, low=0 if name in SPREADS else -math.inf
    )
