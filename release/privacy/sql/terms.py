"""A compiled expression: its SQL, and what is public about its values.

The SQL is put together from templates and quoted constants alone, so none of a user's text runs. Bounds
guide accuracy and cost. Privacy does not rest on them, since each unit is clipped whatever it holds.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from release.privacy.sql.refusals import refuse, too_complex
from release.tables.schema import Field

if TYPE_CHECKING:
    from release.privacy.sql.sources import Scan

EPOCH = date(1970, 1, 1).toordinal()
MAX_TEXT = 40_000
_MAX_SIZE = 30_000
_PASSED_ON = ("low", "high", "step", "nullable", "figure", "key", "origin", "name")


class Type(StrEnum):
    NUMBER = "number"
    TEXT = "text"
    DATE = "date"
    TRUTH = "boolean"
    # A hashed identifier, which can only be compared with another.
    KEY = "identifier"
    NULL = "null"


SQL_TYPES = {
    Type.NUMBER: "DOUBLE",
    Type.TEXT: "VARCHAR",
    Type.DATE: "DATE",
    Type.TRUTH: "BOOLEAN",
    Type.KEY: "UBIGINT",
    Type.NULL: "INTEGER",
}


class Key(NamedTuple):
    """One of the `width` columns of a key, all of whose rows are one unit's. The unit's has no `table`."""

    table: str
    column: str
    width: int = 1


@dataclass(frozen=True, eq=False)
class Term:
    # With `{0}` and so on for `args`. One that has none is taken as it stands.
    template: str
    type: Type
    args: tuple["Term", ...] = ()
    # Dates count in days, and text in characters.
    low: float = -math.inf
    high: float = math.inf
    # Its values are multiples of this, unless it is 0.
    step: float = 0
    nullable: bool = True
    # Whether it carries noise.
    figure: bool = False
    # Nanoseconds for each row, without its arguments.
    effort: float = 0
    # Whether it sums up or looks at other rows, so that its arguments alone do not give it.
    is_summary: bool = False
    # A constant's value.
    value: Any = None
    # The table's column whose values it has.
    origin: tuple["Scan", Field] | None = None
    # A subquery's column is this term of the same row.
    meaning: "Term | None" = None
    # Its value is that of one of these, though perhaps in another row.
    choices: tuple["Term", ...] = ()
    key: Key | None = None
    # A column's table in FROM. `name` is what messages call it.
    alias: str = ""
    name: str = ""
    # The two sides of an equality; and the ranges to which a true comparison holds its columns.
    sides: tuple["Term", ...] = ()
    limits: tuple[tuple["Term", float, float], ...] = ()
    # How many nodes DuckDB sees, and their nanoseconds for each row.
    size: int = field(init=False, default=1)
    cost: float = field(init=False, default=0)
    # Kept by `cells`, since terms share their parts and a walk could take exponential time.
    listing: dict[str, Any] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        uses = [self.template.count(f"{{{place}}}") for place in range(min(len(self.args), 8))]
        used = list(zip(self.args, uses + [1] * len(self.args), strict=False))
        object.__setattr__(self, "size", 1 + sum(arg.size * times for arg, times in used))
        object.__setattr__(self, "cost", self.effort + sum(arg.cost * times for arg, times in used))
        if self.size > _MAX_SIZE:
            raise too_complex()
        if self.type is Type.TEXT and MAX_TEXT < self.high < math.inf:
            raise refuse("A text could grow past %(limit)s characters. Shorten it.", limit=f"{MAX_TEXT:,}")

    @cached_property
    def sql(self) -> str:
        return self.template.format(*(arg.sql for arg in self.args)) if self.args else self.template

    @property
    def is_whole(self) -> bool:
        return self.step >= 1 and self.step % 1 == 0

    @property
    def magnitude(self) -> float:
        return max(abs(self.low), abs(self.high))

    @property
    def is_constant(self) -> bool:
        return self.value is not None or self.is_null

    @property
    def is_null(self) -> bool:
        return self.template.startswith(("NULL", "CAST(NULL"))

    @property
    def is_scanned(self) -> bool:
        """Whether it is read straight from its table."""
        return bool(self.origin) and not (self.meaning or self.choices or self.args)

    @property
    def field(self) -> Field | None:
        return self.origin[1] if self.origin else None

    @cached_property
    def expanded(self) -> "Term":
        """In the columns of the tables themselves, as far as subqueries only pass those on."""

        def change(term: Term) -> Term | None:
            if not term.meaning:
                return None
            meant = term.meaning.expanded
            # A filter on the outside may have narrowed it.
            return meant if meant.is_constant else replace(meant, low=term.low, high=term.high)

        return self.rewritten(change)

    @cached_property
    def has_summary(self) -> bool:
        return self.is_summary or any(arg.has_summary for arg in self.args)

    def leaves(self) -> Iterator["Term"]:
        if not self.args and not self.is_constant:
            yield self
        for arg in self.args:
            yield from arg.leaves()

    def rewritten(self, change: Callable[["Term"], "Term | None"]) -> "Term":
        """From the top down. Where `change` gives None, it looks further in."""
        if changed := change(self):
            return changed
        args = tuple(arg.rewritten(change) for arg in self.args)
        return self if args == self.args else replace(self, args=args, sides=(), limits=())

    def column(self, alias: str, name: str, /, **changes: Any) -> "Term":
        """As a subquery's column."""
        if self.type is Type.NULL:
            return NULL
        facts: dict[str, Any] = {kept: getattr(self, kept) for kept in _PASSED_ON} | {"meaning": self}
        return Term(f"{alias}.{name}", self.type, alias=alias, **facts | changes)

    def or_null(self) -> "Term":
        """A column that an outer join or a subtotal may leave blank."""
        return replace(self, meaning=None, choices=(self, NULL), nullable=True)


NULL = Term("NULL", Type.NULL)


def call(template: str, type: Type, *args: Term, **facts: Any) -> Term:
    """By default, null only where an argument is."""
    usual: dict[str, Any] = {"nullable": any(arg.nullable for arg in args)}
    usual["effort"] = 80 if type is Type.TEXT else 3
    if any(map(math.isnan, (facts.get("low", 0), facts.get("high", 0)))):
        facts |= {"low": -math.inf, "high": math.inf}
    return Term(template, type, args, figure=any(arg.figure for arg in args), **(usual | facts))


def constant(value: str | float | date | bool) -> Term:
    known: dict[str, Any] = {"value": value, "nullable": False}
    if isinstance(value, bool):
        return Term(str(value).upper(), Type.TRUTH, **known)
    if isinstance(value, str):
        return Term("'" + value.replace("'", "''") + "'", Type.TEXT, low=0, high=len(value), **known)
    if isinstance(value, date):
        days = value.toordinal() - EPOCH
        return Term(f"DATE '{value.isoformat()}'", Type.DATE, low=days, high=days, step=1, **known)
    if not math.isfinite(number := float(value)):
        raise refuse("A number in the SQL is too large.")
    known["value"] = number
    # With an exponent DuckDB reads a double, and not a decimal that could overflow.
    spelled = repr(number) if "e" in repr(number) else f"{number!r}e0"
    return Term(f"({spelled})", Type.NUMBER, low=number, high=number, step=int(number % 1 == 0), **known)


def either(terms: Sequence[Term]) -> dict[str, Any]:
    """The facts of a term that is any one of these."""
    filled = [term for term in terms if not term.is_null]
    steps = {term.step for term in filled}
    return {
        "low": min((term.low for term in filled), default=0),
        "high": max((term.high for term in filled), default=0),
        "step": steps.pop() if len(steps) == 1 else int(all(term.is_whole for term in filled)),
        "nullable": any(term.nullable for term in terms),
        "choices": tuple(terms),
    }


def typed_null(type: Type) -> Term:
    return Term(f"CAST(NULL AS {SQL_TYPES[type]})", type, low=0, high=0, step=1)


def placed(count: int, between: str, start: int = 0) -> str:
    return between.join(f"{{{place}}}" for place in range(start, start + count))


def is_linked(terms: Sequence[Term]) -> bool:
    """Whether rows that agree in all these are one unit's."""
    keys = {term.key for term in terms if term.key}
    return any(sum(other.table == key.table for other in keys) >= key.width for key in keys)
