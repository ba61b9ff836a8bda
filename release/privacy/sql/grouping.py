"""GROUP BY. Within a unit, or over public or noisy rows, it is exact. Across units it is a measurement."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gateway.errors import Invalid
from release.privacy.sql import aggregates, cells, database, dates, logic
from release.privacy.sql.aggregates import Aggregate
from release.privacy.sql.measures import Grid, Measure, Statistic
from release.privacy.sql.refusals import refuse, several_values, too_complex, unsupported
from release.privacy.sql.relations import Context, Level, Relation
from release.privacy.sql.terms import Term, Type, constant, is_linked, typed_null

# Stands where a query picks the estimate, or one draw of the noise. No user's text holds it.
DRAW = "\0"
MAX_MEASURES, MAX_KEYS = 100, 12
# Nanoseconds for each row that is grouped.
GROUPING = 70
# And before any row: for each character of the SQL, and for each further table or subquery in it.
_READING, _JOINING = 5e3, 3e6
# Past this, the time that DuckDB takes to plan grows with their square.
_MAX_JOINS = 400
_ONE = constant(1)


def unmatched() -> Invalid:
    return refuse(
        "A public row that nobody matches would tell on everybody. Count or add up a column of the people's "
        "table, or use a plain JOIN: the answer lists empty groups anyway."
    )


def _passes_over_blanks(context: Context, found: Aggregate) -> bool:
    """Whether a row that is blank in all private columns adds nothing."""
    term = found.args[0].rewritten(
        lambda each: typed_null(each.type) if each.alias in context.units else None
    )
    if any(term.leaves()):
        return False
    value = database.on_open_rows(f"SELECT {term.sql}", {}).item()
    return value is None or (found.name == "sum" and not value)


class Grouping:
    """Gathers the aggregates of one SELECT. `finished` then gives the relation that its terms read."""

    def __init__(
        self, context: Context, rows: Relation, keys: list[Term], sets: list[tuple[int, ...]]
    ) -> None:
        self.context, self.rows, self.keys, self.sets = context, rows, keys, sets
        self.alias = context.alias()
        self.outputs = [key.column(self.alias, f"k{place}") for place, key in enumerate(keys)]
        for place, output in enumerate(self.outputs):
            if not all(place in each for each in sets):
                # It could not be told from the same constant in the list, which no subtotal blanks.
                if keys[place].is_constant:
                    raise unsupported(f"ROLLUP ({keys[place].value})")
                self.outputs[place] = output.or_null()
        self._by_sql = {key.sql: output for key, output in zip(keys, self.outputs, strict=True)}

    def is_key(self, term: Term) -> bool:
        return term.sql in self._by_sql

    def settled(self, term: Term) -> Term:
        """In the grouped relation's columns."""

        def change(each: Term) -> Term | None:
            if each.is_constant or each.sql in self._by_sql:
                return each if each.is_constant else self._by_sql[each.sql]
            if each.alias in self.rows.aliases:
                raise refuse("“%(name)s” is selected, so it must be in GROUP BY.", name=each.name)
            return None

        return term.rewritten(change)

    def flags(self, keys: Sequence[Term]) -> Term:
        """GROUPING(…): a bit for each key that a row is a subtotal over."""
        if not all(map(self.is_key, keys)):
            raise refuse("GROUPING takes only what is in GROUP BY.")
        places = [[each.sql for each in self.keys].index(key.sql) for key in reversed(keys)]
        which = Term(f"{self.alias}.s", Type.NUMBER, low=0, high=len(self.sets), step=1, alias=self.alias)
        bits = [sum(2**bit for bit, place in enumerate(places) if place not in each) for each in self.sets]
        return logic.case(
            [(logic.compare("=", which, constant(at)), constant(each)) for at, each in enumerate(bits)]
        )

    def relation(self, sql: str = "") -> Relation:
        """Without `sql`, all that a window needs to know."""
        alias, single = self.alias, len(self.sets) == 1
        return replace(
            self.rows,
            sql=f"({sql}) AS {alias}",
            columns=(),
            row=f"{alias}.r",
            order=(f"{alias}.s", f"{alias}.o"),
            rows=sum(self.rows.rows if each else 1 for each in self.sets),
            where=(),
            aliases=frozenset([alias]),
            uniques=(frozenset(each.sql for each in self.outputs),) if single else (),
            open=(),
            alone=False,
            is_picked=self.rows.is_picked or any(key.figure for key in self.keys),
        )

    def aggregate(self, found: Aggregate) -> Term:
        raise NotImplementedError

    def finished(self) -> Relation:
        raise NotImplementedError


class Exact(Grouping):
    def __init__(
        self, context: Context, rows: Relation, keys: list[Term], sets: list[tuple[int, ...]]
    ) -> None:
        super().__init__(context, rows, keys, sets)
        self._found: dict[str, tuple[Term, Term]] = {}
        if rows.is_private:
            context.units[self.alias] = f"{self.alias}.u", rows.kind

    def aggregate(self, found: Aggregate) -> Term:
        rows = self.rows
        named = {leaf.alias for arg in found.args for leaf in arg.leaves() if leaf.alias}
        # Standard SQL would have it sum up the outer query's rows.
        if named and named.isdisjoint(rows.aliases):
            raise refuse("An aggregate in a subquery must name a column of that subquery.")
        term = aggregates.exact(found, rows.cap if rows.is_private else rows.rows, private=rows.is_private)
        if found.name == "count" and found.args[0].value is not None and all(self.sets):
            term = replace(term, low=1)
        if term.sql not in self._found:
            # Which noisy rows are there may itself be a matter of noise.
            figure = term.figure or self.relation().is_picked
            facts = {"meaning": None, "choices": term.choices, "figure": figure, "name": found.name.upper()}
            self._found[term.sql] = term, term.column(self.alias, f"a{len(self._found)}", **facts)
        return self._found[term.sql][1]

    def relation(self, sql: str = "") -> Relation:
        relation = super().relation(sql)
        if not self.rows.is_private:
            return relation
        by_unit = len(self.sets) == 1 and all(key.key and not key.key.table for key in self.keys)
        sizes = {"declared": 1, "cap": 1} if by_unit else {"cap": self.rows.cap * len(self.sets)}
        return replace(relation, unit=f"{self.alias}.u", **sizes)

    def finished(self) -> Relation:
        rows, blocks = self.rows, []
        terms = [term for term, _ in self._found.values()]
        for at, places in enumerate(self.sets):
            keys = [key if place in places else typed_null(key.type) for place, key in enumerate(self.keys)]
            listed = [f"{key.sql} AS k{place}" for place, key in enumerate(keys)]
            listed += [f"{term.sql} AS a{place}" for place, term in enumerate(terms)]
            listed += [f"{at} AS s", f"MIN({rows.order[0]}) AS o", f"MIN({rows.row}) AS least"]
            by = [str(place + 1) for place in places]
            if rows.is_private:
                # With no key it is a subquery on one unit, which gives a row even if the unit has none.
                listed.append(f"{rows.unit if by else f'MIN({rows.unit})'} AS u")
                by += [rows.unit] * bool(by)
            blocks.append(f"SELECT {', '.join(listed)} {rows.body}" + f" GROUP BY {', '.join(by)}" * bool(by))
            self.context.spend(rows, [*keys, *terms], GROUPING)
            self.context.checked(*blocks)
        # A noisy group is known by its keys in every draw. But keys can be made to collide, and so to tie.
        noisy = any(DRAW in each for each in blocks)
        row = ", ".join(["s", *([f"k{place}" for place in range(len(self.keys))] if noisy else ["least"])])
        return self.relation(f"SELECT *, HASH({row}) AS r FROM ({' UNION ALL '.join(blocks)})")


class Measured(Grouping):
    def __init__(
        self, context: Context, rows: Relation, keys: list[Term], sets: list[tuple[int, ...]], since: float
    ) -> None:
        """`since` is how much work the context had when this SELECT began."""
        super().__init__(context, rows, keys, sets)
        self.since = since
        if len(keys) > MAX_KEYS:
            raise refuse("That makes too many cells. Group by at most %(limit)s columns.", limit=MAX_KEYS)
        self.grid, self._size = Grid(f"m{self.alias}", rows, keys, sets, []), 0
        for each in sets:
            context.step()
            self.grid.cells.append(cells.of({place: keys[place] for place in each}, rows.conditions))
            self._size += self.grid.cells[-1].size
            if self._size > 1.2 * cells.MAX_CELLS:
                raise cells.too_many()

    def _column(self, measure: Measure, form: str, type: Type = Type.NUMBER, /, **facts: Any) -> Term:
        """`form` is v for the figure to show, w for the one to divide, and e for whether there are enough."""
        known = [each.key for each in self.grid.measures]
        if measure.key not in known:
            if len(known) >= MAX_MEASURES:
                raise refuse("One SELECT may measure at most %(limit)s figures.", limit=MAX_MEASURES)
            self.grid.measures.append(measure)
        place = [*known, measure.key].index(measure.key)
        return Term(f"{self.alias}.{form}{place}", type, figure=True, alias=self.alias, **facts)

    def _counting(self, term: Term) -> Measure:
        if term.value is not None:
            return Measure(Statistic.COUNT, _ONE)
        # A number that was shifted is null where it was before.
        while term.template in ("({0} - {1})", "({0} + {1})") and term.args[1].value is not None:
            term = term.args[0]
        filled, rows = aggregates.only_if(logic.negate(logic.is_null(term)), _ONE), self._counting(_ONE)
        tests, inner = _peeled(term)
        plain = self._counting(inner) if tests else None if term.nullable else rows
        return Measure(Statistic.COUNT, filled, under=rows, plain=plain, tests=tests)

    def _summing(self, term: Term, factors: tuple[Term, ...]) -> Measure:
        first, under = factors[0], None
        if term.low >= 0:
            squared = len(factors) == 2 and first.sql == factors[1].sql and first.low >= 0
            under = self._summing(first, (first,)) if squared else self._counting(first)
        tests, inner = _peeled(term, 0)
        plain = (
            None
            if not tests
            else self._counting(inner)
            if inner.value == 1
            else self._summing(inner, (inner,))
        )
        return Measure(Statistic.SUM, term, len(factors), under, plain=plain, tests=tests)

    def _size_of(self, term: Term) -> Term:
        measure = self._counting(term)
        return aggregates.only_if(self._column(measure, "e", Type.TRUTH), self._column(measure, "w", low=0))

    def aggregate(self, found: Aggregate) -> Term:
        name, first = found.name, found.args[0]
        whole = {"low": 0, "step": 1, "nullable": False}
        if name in aggregates.ANY_ONE and self.is_key(first) and len(self.sets) == 1:
            return self._by_sql[first.sql]
        if self.rows.lacks_unmatched and not _passes_over_blanks(self.context, found):
            raise unmatched()
        if found.distinct:
            counted = _peeled(first)[1]
            if name != "count" or not is_linked([counted]):
                raise refuse(
                    "%(function)s(DISTINCT “%(name)s”) would change with a single person. Count the unit or "
                    "a key, or count the groups of a subquery that has HAVING COUNT(*) >= 20.",
                    function=name.upper(),
                    name=counted.name or next((leaf.name for leaf in counted.leaves()), ""),
                )
            return self._column(Measure(Statistic.DISTINCT, replace(first, key=counted.key)), "v", **whole)
        if name == "count":
            return self._column(self._counting(first), "v", **whole)
        if name == "sum":
            signs = {"low": 0 if first.low >= 0 else -math.inf, "high": 0 if first.high <= 0 else math.inf}
            return self._column(self._summing(first, (first,)), "v", step=int(first.is_whole), **signs)
        if name in aggregates.QUANTILES:
            number = dates.in_days(first) if first.type is Type.DATE else first
            value = self._column(
                Measure(Statistic.QUANTILE, number, q=found.q), "v", low=first.low, high=first.high
            )
            return dates.from_days(value) if first.type is Type.DATE else value
        if name in ("avg", *aggregates.SPREADS, *aggregates.PAIRED):
            return aggregates.from_moments(
                found, self._size_of, lambda *each: self._column(self._summing(*each), "w")
            )
        if name == "mode":
            raise refuse("For MODE, write GROUP BY the column, with ORDER BY COUNT(*) DESC LIMIT 1.")
        raise refuse(
            "%(name)s is one person's value. Ask for a quantile, such as PERCENTILE_CONT(0.95) WITHIN GROUP "
            "(ORDER BY x), or count the rows past a threshold.",
            name=name.upper(),
        )

    def relation(self, sql: str = "") -> Relation:
        found = replace(super().relation(sql), level=Level.NOISY, rows=self._size)
        return replace(found, scans=(), conditions=(), unit="", kind="", lacks_unmatched=False)

    def finished(self) -> Relation:
        if not self.grid.measures:
            raise refuse(
                "Which groups have anybody in them is not released. Select an aggregate as well, such as "
                "COUNT(*)."
            )
        self.context.spend(self.rows, self.keys)
        terms = [*self.keys, *(each.term for each in self.grid.measures)]
        sql = self.context.checked(self.rows.body, *(each.sql for each in terms))
        if any(each in sql for each in self.context.raising):
            raise several_values()
        if (joins := len(re.findall(" (?:FROM|JOIN) ", sql))) > _MAX_JOINS:
            raise too_complex()
        preparing = _READING * len(sql) + _JOINING * joins
        self.grid.work = self.context.work - self.since + preparing
        self.context.grids.append(self.grid)
        return self.relation(f"SELECT * FROM {self.grid.name} WHERE d = {DRAW}")


def _peeled(term: Term, nothing: float | None = None) -> tuple[tuple[Term, ...], Term]:
    """The tests of a FILTER, or of a CASE that otherwise gives `nothing`, and the term inside."""
    tests: tuple[Term, ...] = ()
    while term.template == "(CASE WHEN {0} THEN {1} ELSE {2} END)" and not term.args[1].is_null:
        if not (term.args[2].is_null or (nothing is not None and term.args[2].value == nothing)):
            break
        tests, term = (*tests, term.args[0]), term.args[1]
    return tests, term
