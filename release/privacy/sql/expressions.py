"""From a syntax tree to terms. A node that is not named here is refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from sqlglot import exp

from gateway.crypto import sm3
from release.privacy.sql import aggregates, dates, functions, logic, numbers, texts, windows
from release.privacy.sql.aggregates import Aggregate
from release.privacy.sql.casts import cast, need
from release.privacy.sql.refusals import only, refuse, shown, unsupported
from release.privacy.sql.relations import Column, Context, Relation
from release.privacy.sql.terms import NULL, Term, Type, constant
from release.privacy.sql.text import folded

_COMPARISONS = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}
# Operators and calls with a syntax of their own: the function, and the node's arguments for it.
_CALLS: dict[type, tuple[str, ...]] = {
    exp.Mod: ("mod", "this", "expression"),
    exp.IntDiv: ("div", "this", "expression"),
    exp.Pow: ("power", "this", "expression"),
    exp.If: ("if", "this", "true", "false"),
    exp.Substring: ("substr", "this", "start", "length"),
    exp.StrPosition: ("strpos", "this", "substr"),
}
_BARE_UNITS = ("timestampdiff", "date_diff", "datediff")
_TODAY = ("now", "curdate", "today", "sysdate", "getdate")


class Subqueries(Protocol):
    def __call__(self, scope: "Scope", query: exp.Expr, use: str, tested: Term | None = None) -> Term: ...


class Grouping(Protocol):
    def aggregate(self, found: Aggregate) -> Term: ...
    def flags(self, keys: Sequence[Term]) -> Term: ...
    def is_key(self, term: Term) -> bool: ...
    def settled(self, term: Term) -> Term: ...


@dataclass(frozen=True)
class Scope:
    context: Context
    columns: Sequence[Column]
    subqueries: Subqueries
    # Whether its rows are people's.
    private: bool
    outer: "Scope | None" = None
    # The columns of outer scopes that it has named.
    borrowed: list[Term] = field(default_factory=list)
    # The SELECT list, by alias.
    aliases: Mapping[str, exp.Expr] = field(default_factory=dict)
    grouping: Grouping | None = None
    # In a grouped SELECT, outside its aggregates: whether the groups are still one unit's each.
    after: bool | None = None
    # Where windows may stand: the rows that they run over, and the windows that have names.
    frame: tuple[Relation, Mapping[str, exp.Expr]] | None = None
    # Whether all its rows are the unit's whose row an outer query is at.
    confined: bool = False

    def find(self, name: str, table: str = "") -> Column | None:
        """By name, else by title. Case and the width of punctuation matter only where they tell two apart."""
        among = [
            each for each in self.columns if (each.table == folded(table) if table else not each.shadowed)
        ]
        for fits in (
            lambda each: each.name == name,
            lambda each: folded(each.name) == folded(name),
            lambda each: folded(each.title) == folded(name),
        ):
            if len(found := list(filter(fits, among))) > 1:
                raise refuse(
                    "More than one column is called “%(name)s”. Put its table first.", name=name[:100]
                )
            if found:
                return found[0]
        return None

    def named(self, name: str, table: str) -> Term | None:
        column, alias = self.find(name, table), None if table else self.aliases.get(folded(name))
        if column and not (alias and self.grouping and not self.grouping.is_key(column.term())):
            return column.term()
        if alias:
            others = {each: node for each, node in self.aliases.items() if each != folded(name)}
            return replace(self, aliases=others).term(alias)
        if self.outer and (term := replace(self.outer, aliases={}).named(name, table)):
            self.borrowed.append(term := self.outer.grouping.settled(term) if self.outer.grouping else term)
            return term
        return None

    def term(self, node: exp.Expr) -> Term:
        self.context.step()
        if type(node) in _COMPARISONS:
            return _comparison(self, node)
        if type(node) in _CALLS:
            name, *keys = _CALLS[type(node)]
            only(node, *keys)
            return functions.apply(name, [self.term(node.args[key]) for key in keys if node.args.get(key)])
        if found := aggregates.read(node, replace(self, grouping=None, after=None, frame=None).term):
            if not self.grouping:
                raise refuse(
                    "“%(name)s” sums up rows, so it cannot stand here. Use HAVING, or a subquery.",
                    name=shown(node),
                )
            return self.grouping.aggregate(found)
        if type(node) not in _READERS:
            raise unsupported(node)
        return _READERS[type(node)](self, node)


def _column(scope: Scope, node: exp.Column) -> Term:
    only(node, "this", "table")
    if not isinstance(node.this, exp.Identifier):
        raise unsupported(node)
    if term := scope.named(node.name, node.table):
        return term
    raise refuse("There is no column “%(name)s”.", name=shown(node).replace('"', ""))


def _value(scope: Scope, node: exp.Expr) -> Term:
    """As in MySQL, what stands in double quotes is text, unless a column has that name."""
    if isinstance(node, exp.Column) and not node.table and node.this.args.get("quoted"):
        return scope.named(node.name, "") or constant(node.name)
    return scope.term(node)


def _literal(_: Scope, node: exp.Literal) -> Term:
    try:
        return constant(node.name if node.is_string else float(node.name))
    except ValueError:
        raise unsupported(node) from None


def _matched(key: Term, other: Term) -> Term:
    """A public column, hashed like the identifier whose foreign key names it."""
    if key.type is not Type.KEY or not key.origin or not other.origin or other.meaning:
        return other
    (scan, own), (public, column) = key.origin, other.origin
    links = (link for link in scan.source.schema.links if link.table == public.source.name)
    if not public.source.public_rows or not any(
        (own.name, column.name) in zip(link.columns, link.references, strict=True) for link in links
    ):
        return other
    theirs = other.sql.partition(".")[2]
    name = f"h{theirs}_{sm3.hex_digest(f'{scan.source.name} {own.name}')[:8]}"
    public.matched[name] = theirs, own
    return Term(f"{other.alias}.{name}", Type.KEY, origin=other.origin, alias=other.alias, name=other.name)


def _note_unknown(scope: Scope, column: Term, values: Sequence[Term]) -> None:
    if column.field and column.field.categories and column.type is Type.TEXT:
        strangers = {each.value for each in values if isinstance(each.value, str)} - {
            *column.field.categories
        }
        scope.context.unknown += [(column.field.label, each[:100]) for each in sorted(strangers)]


def _comparison(scope: Scope, node: exp.Expr) -> Term:
    sign, left = _COMPARISONS[type(node)], scope.term(node.this)
    if (type(node), type(node.expression)) in ((exp.EQ, exp.Any), (exp.NEQ, exp.All)):
        found = scope.subqueries(scope, node.expression.this, "in", left)
        return found if sign == "=" else logic.negate(found)
    right = _value(scope, node.expression)
    if sign in ("=", "<>"):
        left, right = _matched(right, left), _matched(left, right)
        _note_unknown(scope, left, [right])
    return logic.compare(sign, left, right)


def _connector(scope: Scope, node: exp.Connector) -> Term:
    return logic.connect(node.key.upper(), [scope.term(each) for each in node.flatten()])


def _is(scope: Scope, node: exp.Is) -> Term:
    tested = scope.term(node.this)
    if isinstance(node.expression, exp.Null):
        found = logic.is_null(tested)
    elif isinstance(node.expression, exp.Boolean):
        found = logic.compare(
            "IS NOT DISTINCT FROM", logic.truth(tested), constant(bool(node.expression.this))
        )
    else:
        raise unsupported(node)
    return logic.negate(found) if node.args.get("negate") else found


def _in(scope: Scope, node: exp.In) -> Term:
    only(node, "this", "expressions", "query")
    tested = scope.term(node.this)
    if query := node.args.get("query"):
        return scope.subqueries(scope, query, "in", tested)
    if not node.expressions:
        raise unsupported(node)
    options = [_value(scope, each) for each in node.expressions]
    _note_unknown(scope, tested, options)
    return logic.among(tested, options)


def _between(scope: Scope, node: exp.Between) -> Term:
    only(node, "this", "low", "high")
    tested, low, high = (scope.term(node.args[key]) for key in ("this", "low", "high"))
    return logic.connect("AND", [logic.compare(">=", tested, low), logic.compare("<=", tested, high)])


def _like(scope: Scope, node: exp.Expr) -> Term:
    test, escape = (node.this, scope.term(node.expression)) if isinstance(node, exp.Escape) else (node, None)
    if not isinstance(test, exp.Like | exp.ILike):
        raise unsupported(node)
    pattern, any_case = _value(scope, test.expression), isinstance(test, exp.ILike)
    found = texts.like(scope.term(test.this), pattern, escape, any_case=any_case)
    return logic.negate(found) if test.args.get("negate") else found


def _case(scope: Scope, node: exp.Case) -> Term:
    tested, otherwise, branches = node.this and scope.term(node.this), node.args.get("default"), []
    for each in node.args["ifs"]:
        test = logic.compare("=", tested, _value(scope, each.this)) if tested else scope.term(each.this)
        branches.append((test, _value(scope, each.args["true"])))
    return logic.case(branches, _value(scope, otherwise) if otherwise else NULL)


def _shift(scope: Scope, day: exp.Expr, by: exp.Expr, *, back: bool) -> Term:
    unit, amount = (by.text("unit") or "day", by.this) if isinstance(by, exp.Interval) else ("day", by)
    if amount is None:
        raise unsupported(by)
    count = need(scope.term(amount), Type.NUMBER)
    return dates.moved(scope.term(day), numbers.negate(count) if back else count, unit)


def _sum(scope: Scope, node: exp.Expr) -> Term:
    back = isinstance(node, exp.Sub)
    if isinstance(node.expression, exp.Interval):
        return _shift(scope, node.this, node.expression, back=back)
    left, right = scope.term(node.this), scope.term(node.expression)
    if back and Type.DATE in (left.type, right.type) and right.type is not Type.NUMBER:
        return dates.between("day", right, left, whole=False)
    if left.type is Type.DATE:
        return dates.moved(left, numbers.negate(right) if back else right)
    return (numbers.subtract if back else numbers.add)(left, right)


def _cast(scope: Scope, node: exp.Cast) -> Term:
    only(node, "this", "to", "safe")
    term, to, kinds = scope.term(node.this), node.to, exp.DataType
    if to.is_type(*kinds.INTEGER_TYPES):
        return numbers.to_whole(cast(term, Type.NUMBER))
    if to.is_type(*kinds.REAL_TYPES):
        sizes = [_literal(scope, each.this) for each in to.expressions if isinstance(each.this, exp.Literal)]
        number = cast(term, Type.NUMBER)
        return numbers.rounded(number, *sizes[1:2]) if sizes and to.is_type("decimal") else number
    for type, names in ((Type.TEXT, kinds.TEXT_TYPES), (Type.DATE, ("date", "timestamp", "datetime"))):
        if to.is_type(*names):
            return cast(term, type)
    if to.is_type("boolean"):
        return cast(term, Type.TRUTH)
    raise unsupported(node)


def _trim(scope: Scope, node: exp.Trim) -> Term:
    only(node, "this", "expression", "position")
    name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(str(node.args.get("position")).upper(), "trim")
    return functions.apply(name, [scope.term(each) for each in (node.this, node.expression) if each])


def _today(_: Scope, node: exp.Expr) -> Term:
    raise refuse("“%(name)s” changes by the day. Write the date, such as '2024-05-01'.", name=shown(node))


def _call(scope: Scope, node: exp.Anonymous) -> Term:
    name, args = node.name.lower(), node.expressions
    if name in _TODAY:
        return _today(scope, node)
    if name in ("date_add", "date_sub", "adddate", "subdate") and len(args) == 2:
        return _shift(scope, args[0], args[1], back="sub" in name)
    if name in ("grouping", "grouping_id") and scope.grouping and args:
        return scope.grouping.flags([replace(scope, grouping=None).term(each) for each in args])
    if name in _BARE_UNITS and len(args) == 3 and isinstance(args[0], exp.Column):
        args = [exp.Literal.string(args[0].name), *args[1:]]
    functions.check_known(name)
    return functions.apply(name, [scope.term(each) for each in args])


def _window(scope: Scope, node: exp.Window) -> Term:
    if scope.frame is None:
        raise refuse("A window may stand only in SELECT or ORDER BY. Put it in a subquery.")
    inside = replace(scope, frame=None).term
    return windows.read(node, inside, *scope.frame, context=scope.context, confined=scope.confined)


def _binary(function: Callable[[Term, Term], Term]) -> Callable[[Scope, exp.Expr], Term]:
    return lambda scope, node: function(scope.term(node.this), scope.term(node.expression))


_READERS: dict[type, Callable[..., Term]] = {
    exp.Column: _column,
    exp.Literal: _literal,
    exp.National: lambda _, node: constant(node.name),
    exp.Boolean: lambda _, node: constant(bool(node.this)),
    exp.Null: lambda *_: NULL,
    exp.Paren: lambda scope, node: scope.term(node.this),
    exp.Neg: lambda scope, node: numbers.negate(scope.term(node.this)),
    exp.Not: lambda scope, node: logic.negate(scope.term(node.this)),
    exp.And: _connector,
    exp.Or: _connector,
    exp.Is: _is,
    exp.In: _in,
    exp.Between: _between,
    exp.Like: _like,
    exp.ILike: _like,
    exp.Escape: _like,
    exp.Case: _case,
    exp.Add: _sum,
    exp.Sub: _sum,
    exp.Mul: _binary(numbers.multiply),
    exp.Div: _binary(numbers.divide),
    exp.DPipe: _binary(texts.joined),
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.Extract: lambda scope, node: dates.part(node.name, scope.term(node.expression)),
    exp.Trim: _trim,
    exp.CurrentDate: _today,
    exp.CurrentTimestamp: _today,
    exp.Anonymous: _call,
    exp.Window: _window,
    exp.Exists: lambda scope, node: scope.subqueries(scope, node.this, "exists"),
    exp.Subquery: lambda scope, node: scope.subqueries(scope, node, "value"),
}
