"""What a grouped SELECT over people's rows asks for."""

from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from release.privacy.sql import aggregates
from release.privacy.sql.cells import Cells
from release.privacy.sql.relations import Relation
from release.privacy.sql.terms import Term


class Statistic(StrEnum):
    COUNT = "count"
    SUM = "sum"
    DISTINCT = "distinct"
    QUANTILE = "quantile"

    @property
    def adds_up(self) -> bool:
        """Whether cells add up to the figure of their union."""
        return self in (Statistic.COUNT, Statistic.SUM)


@dataclass(frozen=True)
class Measure:
    statistic: Statistic
    # Null in the rows that do not count. For a count it is 1 in the others.
    term: Term
    # 2 for a product of two values.
    degree: int = 1
    # A measure that is never less in any row, once both are divided by their bounds.
    under: "Measure | None" = None
    q: Fraction = Fraction(1, 2)
    # It equals `plain` over the rows that pass `tests`.
    plain: "Measure | None" = None
    tests: tuple[Term, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.statistic} {self.q} {self.term.sql}"

    @property
    def bound(self) -> float:
        """The most that one row adds."""
        return aggregates.bound(self.term, self.degree) if self.statistic is Statistic.SUM else 1

    @property
    def is_signed(self) -> bool:
        return self.statistic is Statistic.SUM and self.term.low < 0

    @property
    def is_whole(self) -> bool:
        return self.statistic is Statistic.DISTINCT or self.term.is_whole


@dataclass
class Grid:
    """The noisy table that stands for a grouped SELECT, with a block of rows for each grouping set."""

    name: str
    rows: Relation
    keys: list[Term]
    sets: list[tuple[int, ...]]
    cells: list[Cells]
    measures: list[Measure] = field(default_factory=list)
    # The nanoseconds that it takes at worst to make `rows`.
    work: float = 0
