"""EXISTS, IN and single values. A subquery of people's rows is held to the unit of the row that asks."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from sqlglot import exp

from release.privacy.sql import joins, logic
from release.privacy.sql.casts import alike
from release.privacy.sql.expressions import Scope
from release.privacy.sql.refusals import refuse
from release.privacy.sql.relations import Context, Level, Relation, Select, derived
from release.privacy.sql.terms import NULL, Term, Type, is_linked

# Nanoseconds for each row that asks.
_ASKING = 250


@dataclass
class Outer:
    """The query around a subquery, and what the subquery turns out to take from it."""

    scope: Scope
    borrowed: list[Term] = field(default_factory=list)
    confined: bool = False
    # The outer columns that only say whose rows to look at, and how many rows those can be.
    links: list[Term] = field(default_factory=list)
    rows: Relation | None = None

    def met(self, context: Context, rows: Relation, conditions: list[Term]) -> Relation:
        """Takes from `conditions` those that tie the subquery's rows to the outer row's unit."""
        self.rows = rows
        theirs = frozenset(each.alias for each in self.borrowed if each.alias in context.units)
        links = joins.linking(joins.equalities(conditions, rows.aliases, theirs)) if rows.is_private else {}
        if not links:
            return rows
        self.links = [other for _, other in links.values()]
        unit, kind = context.units[next(self.links[0].leaves()).alias]
        if kind != rows.kind:
            raise joins.other_kind()
        self.confined = True
        conditions[:] = [each for each in conditions if each not in links]
        return replace(rows, where=(*rows.where, f"{rows.unit} = {unit}", *(each.sql for each in links)))


def _unlinked() -> Exception:
    return refuse(
        "A subquery of people's rows must keep to the outer row's unit. Match the unit or a foreign key in its "
        "WHERE, as in EXISTS (SELECT 1 FROM b WHERE b.person = a.person), or write a.person IN (SELECT person …)."
    )


def _on_key(scope: Scope, select: Select, tested: Term) -> Term:
    """A key is in a list if it is among its own unit's rows there."""
    context, found = scope.context, select.terms[0]
    if not (tested.key and tested.key == found.key and is_linked([tested]) and tested.alias in context.units):
        raise _unlinked()
    (unit, kind), rows = context.units[tested.alias], derived(context, select)
    if kind != rows.kind:
        raise joins.other_kind()
    same = logic.compare("=", rows.columns[0].term(), tested)
    sql = f"EXISTS (SELECT 1 FROM {rows.sql} WHERE {rows.unit} = {unit} AND {same.sql})"
    return Term(sql, Type.TRUTH, nullable=False, effort=_ASKING)


def term(
    compile: Callable[[exp.Expr, Outer], Select],
    scope: Scope,
    query: exp.Expr,
    use: str,
    tested: Term | None = None,
) -> Term:
    """`use` is "exists", "value", or "in", which looks for `tested`."""
    outer, context = Outer(scope), scope.context
    before = context.work
    select = compile(query, outer)
    inner, private = select.inner, scope.private if scope.after is None else scope.after
    if use != "exists" and len(select.terms) != 1:
        raise refuse("This subquery must select one column.")
    if private and inner.level is Level.NOISY:
        raise joins.noisy_in_private()
    if outer.rows and outer.rows.is_private and not outer.confined and outer.borrowed:
        raise _unlinked()
    if inner.is_private and not (private and (outer.confined or tested)):
        raise _unlinked()
    if inner.is_private and tested and not outer.confined:
        return _on_key(scope, select, tested)

    effort = float(_ASKING)
    if outer.rows and len(outer.borrowed) > len(outer.links):
        # It is worked out anew for each outer row.
        outer.rows.cap_units()
        share = outer.rows.cap / max(outer.rows.rows, 1) if outer.confined else 1
        effort += (context.work - before) * share
    facts = {"figure": inner.level is Level.NOISY, "effort": effort}
    if use == "exists":
        return Term(f"EXISTS ({select.sql})", Type.TRUTH, nullable=False, **facts)  # type: ignore[arg-type]
    rows = derived(context, select)
    found = rows.columns[0].term()
    if tested:
        tested, found = alike([tested, found])
        listed = f"SELECT {found.sql} FROM {rows.sql}".replace("{", "{{").replace("}", "}}")
        facts["figure"] = facts["figure"] or tested.figure
        return Term(f"({{0}} IN ({listed}))", Type.TRUTH, (tested,), is_summary=True, **facts)  # type: ignore[arg-type]
    # A second row would raise an error, and so tell that it is there.
    if private and inner.rows > 1:
        raise refuse("A subquery that gives one value must be an aggregate, or end with LIMIT 1.")
    shape = {"low": found.low, "high": found.high, "step": found.step, "choices": (found, NULL)}
    return Term(f"(SELECT {found.sql} FROM {rows.sql})", found.type, name=found.name, **shape, **facts)  # type: ignore[arg-type]
