"""From a syntax tree to terms. A node that is not named here is refused."""

import difflib
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from sqlglot import exp

from gateway.errors import Invalid
from release.privacy.sql import aggregates, dates, functions, logic, numbers, predicates, texts, windows
from release.privacy.sql.casts import cast, need
from release.privacy.sql.clauses import bare
from release.privacy.sql.grouping import Grouping
from release.privacy.sql.refusals import only, refuse, shown, unsupported
from release.privacy.sql.relations import Column, Context, Relation
from release.privacy.sql.terms import NULL, Term, Type, constant
from release.privacy.sql.text import folded

# Operators and calls with a syntax of their own: the function, and the node's arguments for it.
_CALLS: dict[type, tuple[str, ...]] = {
    exp.Mod: ("mod", "this", "expression"),
    exp.IntDiv: ("div", "this", "expression"),
    exp.Pow: ("power", "this", "expression"),
    exp.If: ("if", "this", "true", "false"),
    exp.Substring: ("substr", "this", "start", "length"),
    exp.StrPosition: ("strpos", "this", "substr"),
}
# An alias is compiled anew at each mention, and counts as so many steps.
_ALIASING = 30
_BARE_UNITS = ("timestampdiff", "date_diff", "datediff")
_TODAY = ("now", "curdate", "today", "sysdate", "getdate")


class Subqueries(Protocol):
    def __call__(self, scope: "Scope", query: exp.Expr, use: str, tested: Sequence[Term] = ()) -> Term: ...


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
    # In a grouped SELECT, the subqueries of its rows so far, so that the list finds those of GROUP BY.
    asked: dict[object, Term] | None = None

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
            self.context.step(_ALIASING)
            others = {each: node for each, node in self.aliases.items() if each != folded(name)}
            return replace(self, aliases=others).term(alias)
        if self.outer and (term := replace(self.outer, aliases={}).named(name, table)):
            self.borrowed.append(term := self.outer.grouping.settled(term) if self.outer.grouping else term)
            return term
        return None

    def missing(self, name: str) -> Invalid:
        known = {folded(word): word for each in self.columns for word in (each.title, each.name) if word}
        typed = folded(name.rpartition(".")[2][:100])
        begun = [each for each in known if each.startswith(typed) and len(typed) > 1]
        if typed in known or not (near := begun or difflib.get_close_matches(typed, known, 1, 0.7)):
            return refuse("There is no column “%(name)s”.", name=name[:100])
        return refuse(
            "There is no column “%(name)s”. Is it “%(near)s”?", name=name[:100], near=known[near[0]]
        )

    def value(self, node: exp.Expr) -> Term:
        """As in MySQL, what stands in double quotes is text, unless a column has that name."""
        if isinstance(node, exp.Column) and not node.table and node.this.args.get("quoted"):
            return self.named(node.name, "") or constant(node.name)
        return self.term(node)

    def term(self, node: exp.Expr) -> Term:
        self.context.step()
        if type(node) in _CALLS:
            name, *keys = _CALLS[type(node)]
            only(node, *keys)
            return _applied(self, name, [node.args[key] for key in keys if node.args.get(key)])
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
    raise scope.missing(shown(node).replace('"', ""))


def _applied(scope: Scope, name: str, args: Sequence[exp.Expr]) -> Term:
    return functions.apply(name, [*map(scope.term, args[:1]), *map(scope.value, args[1:])])


def _literal(_: Scope, node: exp.Literal) -> Term:
    try:
        return constant(node.name if node.is_string else float(node.name))
    except ValueError:
        raise unsupported(node) from None


def _case(scope: Scope, node: exp.Case) -> Term:
    tested, otherwise, branches = node.this and scope.term(node.this), node.args.get("default"), []
    for each in node.args["ifs"]:
        test = logic.compare("=", tested, scope.value(each.this)) if tested else scope.term(each.this)
        branches.append((test, scope.value(each.args["true"])))
    return logic.case(branches, scope.value(otherwise) if otherwise else NULL)


def _interval(scope: Scope, node: exp.Expr) -> tuple[Term, str] | None:
    """How many, and of what."""
    if isinstance(node := bare(node), exp.Interval) and node.this:
        return need(scope.term(node.this), Type.NUMBER), node.text("unit") or "day"
    for one, other in itertools.permutations(node.iter_expressions()) if isinstance(node, exp.Mul) else ():
        if isinstance(one, exp.Interval) and (found := _interval(scope, one)):
            return numbers.multiply(found[0], scope.term(other)), found[1]
    return None


def _days(scope: Scope, node: exp.Interval) -> Term:
    """To compare with the difference of two dates."""
    if not (found := _interval(scope, node)) or found[1].lower() not in ("day", "days"):
        raise unsupported(node)
    return found[0]


def _shift(scope: Scope, day: exp.Expr, by: tuple[Term, str], *, back: bool) -> Term:
    return dates.moved(scope.term(day), numbers.negate(by[0]) if back else by[0], by[1])


def _sum(scope: Scope, node: exp.Expr) -> Term:
    back = isinstance(node, exp.Sub)
    if by := _interval(scope, node.expression):
        return _shift(scope, node.this, by, back=back)
    if not back and (by := _interval(scope, node.this)):
        return _shift(scope, node.expression, by, back=False)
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
    return _applied(scope, name, [each for each in (node.this, node.expression) if each])


def _today(_: Scope, node: exp.Expr) -> Term:
    raise refuse("“%(name)s” changes by the day. Write the date, such as '2024-05-01'.", name=shown(node))


def _call(scope: Scope, node: exp.Anonymous) -> Term:
    name, args = node.name.lower(), node.expressions
    if name in _TODAY:
        return _today(scope, node)
    if name in ("date_add", "date_sub", "adddate", "subdate") and len(args) == 2:
        return _shift(
            scope, args[0], _interval(scope, args[1]) or (scope.term(args[1]), "day"), back="sub" in name
        )
    if name in ("grouping", "grouping_id") and scope.grouping and args:
        return scope.grouping.flags([replace(scope, grouping=None).term(each) for each in args])
    if name in _BARE_UNITS and len(args) == 3 and isinstance(args[0], exp.Column):
        args = [exp.Literal.string(args[0].name), *args[1:]]
    if name == "date_part" and len(args) == 2:
        return _part(scope, scope.value(args[0]).value, args[1])
    functions.check_known(name)
    return _applied(scope, name, args)


def _part(scope: Scope, unit: object, day: exp.Expr) -> Term:
    is_age = isinstance(day, exp.Anonymous) and day.name.lower() == "age"
    if is_age and len(day.expressions) == 1:
        return _today(scope, day)
    if is_age and len(day.expressions) == 2 and str(unit).lower() in ("year", "years"):
        return dates.between("year", *map(scope.term, reversed(day.expressions)), whole=True)
    term = scope.term(day)
    # PostgreSQL's way to the days between two dates.
    is_span = isinstance(bare(day), exp.Sub) and term.type is Type.NUMBER and str(unit).lower() == "day"
    return term if is_span else dates.part(unit, term)


def _window(scope: Scope, node: exp.Window) -> Term:
    if scope.frame is None:
        raise refuse("A window may stand only in SELECT or ORDER BY. Put it in a subquery.")
    inside = replace(scope, frame=None).term
    return windows.read(node, inside, *scope.frame, scope.context)


def _binary(function: Callable[[Term, Term], Term]) -> Callable[[Scope, exp.Expr], Term]:
    return lambda scope, node: function(scope.term(node.this), scope.term(node.expression))


_READERS: dict[type, Callable[..., Term]] = {
    **predicates.READERS,
    exp.Column: _column,
    exp.Literal: _literal,
    exp.National: lambda _, node: constant(node.name),
    exp.Boolean: lambda _, node: constant(bool(node.this)),
    exp.Null: lambda *_: NULL,
    exp.Paren: lambda scope, node: scope.term(node.this),
    exp.Neg: lambda scope, node: numbers.negate(scope.term(node.this)),
    exp.Case: _case,
    exp.Add: _sum,
    exp.Sub: _sum,
    exp.Mul: _binary(numbers.multiply),
    exp.Div: _binary(numbers.divide),
    exp.DPipe: _binary(texts.joined),
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.Extract: lambda scope, node: _part(scope, node.name, node.expression),
    exp.Interval: _days,
    exp.Trim: _trim,
    exp.CurrentDate: _today,
    exp.CurrentTimestamp: _today,
    exp.Anonymous: _call,
    exp.Window: _window,
    exp.Subquery: lambda scope, node: scope.subqueries(scope, node, "value"),
}
