"""Comparisons and other tests, from their syntax."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from sqlglot import exp

from release.privacy.sql import logic, texts
from release.privacy.sql.clauses import bare
from release.privacy.sql.refusals import only, refuse, unsupported
from release.privacy.sql.terms import Term, Type, constant

if TYPE_CHECKING:
    from release.privacy.sql.expressions import Scope

_SIGNS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}
_OPPOSITES = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def _row(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) and node.expressions else [node]


def _note_unknown(scope: "Scope", column: Term, values: Sequence[Term]) -> None:
    if column.field and column.field.categories and column.type is Type.TEXT:
        strangers = {each.value for each in values if isinstance(each.value, str)}
        strangers -= {*column.field.categories}
        scope.context.unknown += [(column.field.label, each[:100]) for each in sorted(strangers)]


def _compared(scope: "Scope", sign: str, first: exp.Expr, second: exp.Expr) -> Term:
    if len(_row(first)) > 1:
        if len(_row(first)) != len(_row(second)) or sign != "=":
            raise refuse("Lists of values can only be equal to lists of the same length.")
        pairs = zip(_row(first), _row(second), strict=True)
        return logic.connect("AND", [_compared(scope, sign, *pair) for pair in pairs])
    right = scope.value(second)
    left = scope.value(first) if right.type is Type.TEXT and not right.is_constant else scope.term(first)
    if sign in ("=", "<>"):
        _note_unknown(scope, left, [right])
    return logic.compare(sign, left, right)


def _any(scope: "Scope", sign: str, tested: exp.Expr, among: exp.Expr | list[exp.Expr]) -> Term:
    if not isinstance(among, list):
        return scope.subqueries(scope, among, sign, [scope.term(each) for each in _row(tested)])
    if sign != "=" or len(_row(tested)) > 1:
        return logic.connect("OR", [_compared(scope, sign, tested, each) for each in among])
    term, options = scope.term(tested), [scope.value(each) for each in among]
    _note_unknown(scope, term, options)
    return logic.among(term, options)


def _quantifier(node: exp.Expr) -> str:
    word = node.name.lower() if isinstance(node, exp.Anonymous) else node.key
    return word if word in ("any", "some", "all") else ""


def _quantified(node: exp.Expr) -> exp.Expr | list[exp.Expr]:
    """The query or the list after ANY or ALL."""
    among = bare(next(iter(node.expressions), node) if isinstance(node, exp.Anonymous) else node.this)
    is_list = isinstance(among, exp.Anonymous) and among.name.lower() == "array" and among.expressions
    return among.expressions if is_list else among


def _comparison(scope: "Scope", node: exp.Binary) -> Term:
    sign, other = _SIGNS[type(node)], node.expression
    if not (word := _quantifier(other)) or sign not in _OPPOSITES:
        return _compared(scope, sign, node.this, other)
    among = _quantified(other)
    if word == "all":
        return logic.negate(_any(scope, _OPPOSITES[sign], node.this, among))
    return _any(scope, sign, node.this, among)


def _in(scope: "Scope", node: exp.In) -> Term:
    only(node, "this", "expressions", "query")
    if not (among := node.args.get("query") or node.expressions):
        raise unsupported(node)
    return _any(scope, "=", node.this, among)


def _negated(node: exp.Expr, test: Term) -> Term:
    return logic.negate(test) if node.args.get("negate") else test


def _is(scope: "Scope", node: exp.Is) -> Term:
    tested, other = scope.term(node.this), node.expression
    if isinstance(other, exp.Null):
        return _negated(node, logic.is_null(tested))
    if not isinstance(other, exp.Boolean):
        raise unsupported(node)
    return _negated(node, logic.compare("IS NOT DISTINCT FROM", logic.truth(tested), constant(other.this)))


def _between(scope: "Scope", node: exp.Between) -> Term:
    only(node, "this", "low", "high")
    tested, low, high = scope.term(node.this), scope.value(node.args["low"]), scope.value(node.args["high"])
    return logic.connect("AND", [logic.compare(">=", tested, low), logic.compare("<=", tested, high)])


def _like(scope: "Scope", node: exp.Expr) -> Term:
    test, escape = (node.this, scope.term(node.expression)) if isinstance(node, exp.Escape) else (node, None)
    if not isinstance(test, exp.Like | exp.ILike):
        raise unsupported(node)
    word, text = _quantifier(test.expression), scope.term(test.this)
    if not isinstance(patterns := _quantified(test.expression) if word else [test.expression], list):
        raise unsupported(test.expression)
    found = [
        _negated(test, texts.like(text, scope.value(each), escape, any_case=isinstance(test, exp.ILike)))
        for each in patterns
    ]
    return logic.connect("AND" if word == "all" else "OR", found) if word else found[0]


def _matches(scope: "Scope", node: exp.Binary) -> Term:
    only(node, "this", "expression")
    any_case = isinstance(node, exp.RegexpILike)
    return texts.matches(scope.term(node.this), scope.value(node.expression), any_case=any_case)


def _connector(scope: "Scope", node: exp.Connector) -> Term:
    return logic.connect(node.key.upper(), [scope.term(each) for each in node.flatten(unnest=False)])


READERS: dict[type, Callable[..., Term]] = {
    **dict.fromkeys(_SIGNS, _comparison),
    exp.Not: lambda scope, node: logic.negate(scope.term(node.this)),
    exp.And: _connector,
    exp.Or: _connector,
    exp.Is: _is,
    exp.In: _in,
    exp.Between: _between,
    exp.Like: _like,
    exp.ILike: _like,
    exp.Escape: _like,
    exp.SimilarTo: lambda scope, node: texts.similar(scope.term(node.this), scope.value(node.expression)),
    exp.RegexpLike: _matches,
    exp.RegexpILike: _matches,
    exp.Exists: lambda scope, node: scope.subqueries(scope, node.this, "exists"),
}
