"""EXISTS, IN and single values. A subquery of people's rows is held to the unit of the row that asks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from release.privacy.sql import joins, logic, projections
from release.privacy.sql.expressions import Scope
from release.privacy.sql.refusals import refuse
from release.privacy.sql.relations import Context, Level, Relation, Select
from release.privacy.sql.terms import NULL, Term, Type, is_linked

# Nanoseconds for each row that asks, and for each that it is compared with.
_ASKING, _COMPARING = 250.0, 10


@dataclass
class Outer:
    """The query around a subquery, and what the subquery turns out to take from it."""

    scope: Scope
    borrowed: list[Term] = field(default_factory=list)
    # The outer columns that only say whose rows to look at, and how many rows those can be.
    links: list[Term] = field(default_factory=list)
    rows: Relation | None = None
    # Whether it looks a row up by its key.
    finds_one: bool = False

    def met(self, context: Context, rows: Relation, conditions: list[Term]) -> Relation:
        """Takes from `conditions` those that tie the subquery's rows to the outer row's unit."""
        self.rows = rows
        pairs = joins.equalities(conditions, rows.aliases, frozenset(each.alias for each in self.borrowed))
        own = [each for each, _ in pairs.values()]
        self.finds_one = rows.is_unique(own) or (rows.level is Level.PUBLIC and joins.fan_out(rows, own) <= 1)
        links = joins.linking({each: pair for each, pair in pairs.items() if pair[1].alias in context.units})
        if not (rows.is_private and links):
            return rows
        self.links = [other for _, other in links.values()]
        same = _same_unit(context, rows, self.links[0])
        conditions[:] = [each for each in conditions if each not in links]
        return replace(rows, where=(*rows.where, same, *(each.sql for each in links)), confined=True)


def _same_unit(context: Context, rows: Relation, key: Term) -> str:
    unit, kind = context.units[key.alias]
    if kind != rows.kind:
        raise joins.other_kind()
    return f"{rows.unit} = {unit}"


def _unlinked() -> Exception:
    return refuse(
        "A subquery of people's rows must keep to the outer row's unit. Match the unit or a foreign key in "
        "its WHERE, as in EXISTS (SELECT 1 FROM b WHERE b.person = a.person), or write a.person IN (SELECT "
        "person …)."
    )


def _listed(
    context: Context, select: Select, sign: str, tested: Sequence[Term], facts: dict[str, Any]
) -> Term:
    """Whether some row of the list compares so. A key is looked for only among its own unit's rows."""
    rows, found = projections.opened(context, select)
    tests = [logic.compare(sign, *pair) for pair in zip(tested, found, strict=True)]
    where = [test.sql for test in tests]
    if rows.is_private and not rows.confined:
        keys = [a for a, b in zip(tested, found, strict=True) if a.key == b.key and a.alias in context.units]
        if sign != "=" or not is_linked(keys):
            raise _unlinked()
        where.append(_same_unit(context, rows, next(each for each in keys if each.key)))
    if sign != "=":
        rows.cap_units()
        facts["effort"] += (rows.cap if rows.is_private else rows.rows) * (_COMPARING + tests[0].effort)
    facts["figure"] |= any(each.figure for each in tested)
    context.spend(rows, [test.args[1] for test in tests])
    if len(where) == 1:
        listed = f"SELECT {tests[0].args[1].sql} FROM {rows.sql}".replace("{", "{{").replace("}", "}}")
        return Term(f"({{0}} {sign} ANY ({listed}))", Type.TRUTH, tests[0].args[:1], is_summary=True, **facts)
    facts["effort"] += sum(test.cost for test in tests)
    sql = f"EXISTS (SELECT 1 FROM {rows.sql} WHERE {' AND '.join(where)})"
    exists = Term(sql, Type.TRUTH, nullable=False, **facts)
    blank = logic.connect("OR", [logic.is_null(each) for each in tested])
    return logic.case([(blank, NULL)], exists) if any(each.nullable for each in tested) else exists


def _value(context: Context, select: Select, facts: dict[str, Any], *, is_single: bool) -> Term:
    rows, (found,) = projections.opened(context, select)
    # With no error even if a key is repeated, since that would tell on the row that met it.
    value = f"CASE WHEN COUNT(*) = 1 THEN MIN({found.sql}) END" if is_single else found.sql
    facts |= {"low": found.low, "high": found.high, "step": found.step, "choices": (found, NULL)}
    term = Term(f"(SELECT {value} FROM {rows.sql})", found.type, name=found.name, **facts)
    context.raising += [term.sql] * (not is_single)
    return term


def _compiled(
    compile: Callable[[exp.Expr, Outer], Select],
    scope: Scope,
    query: exp.Expr,
    use: str,
    tested: Sequence[Term],
) -> Term:
    outer, context = Outer(scope), scope.context
    before = context.work
    select = compile(query, outer)
    inner, private = select.inner, scope.private if scope.after is None else scope.after
    if use != "exists" and len(select.terms) != max(len(tested), 1):
        raise refuse("This subquery must select one column for each value that it stands for.")
    if private and inner.level is Level.NOISY:
        raise joins.noisy_in_private()
    if outer.rows and outer.rows.is_private and outer.borrowed and not outer.links:
        raise _unlinked()
    if inner.is_private and not (private and (inner.confined or tested)):
        raise _unlinked()

    facts: dict[str, Any] = {"figure": inner.level is Level.NOISY, "effort": _ASKING}
    if outer.rows and len(outer.borrowed) > len(outer.links):
        # It is worked out anew for each outer row.
        outer.rows.cap_units()
        share = outer.rows.cap / max(outer.rows.rows, 1) if inner.confined else 1
        facts["effort"] += (context.work - before) * share
    if use == "exists":
        return Term(f"EXISTS ({select.sql})", Type.TRUTH, nullable=False, **facts)
    if tested:
        return _listed(context, select, use, tested, facts)
    return _value(context, select, facts, is_single=select.is_single or outer.finds_one or inner.rows <= 1)


def term(
    compile: Callable[[exp.Expr, Outer], Select],
    scope: Scope,
    query: exp.Expr,
    use: str,
    tested: Sequence[Term] = (),
) -> Term:
    """`use` is "exists", "value", or the sign by which `tested` is compared with any of the rows."""
    name = query, use, tuple(each.sql for each in tested)
    if found := scope.asked and scope.asked.get(name):
        if not scope.grouping:
            return found
        if any(found.sql in key.sql for key in scope.grouping.keys):
            # It is of the rows before they are grouped, as their columns are.
            return replace(found, alias=min(scope.grouping.rows.aliases))
    found = _compiled(compile, scope, query, use, tested)
    if scope.asked is not None and scope.after is None:
        scope.asked[name] = found
    return found
