"""What is to be protected: one measure, the tables that show it, and the rule."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gateway.errors import Invalid
from gateway.messages import Message

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Key = tuple[Any, ...]

UNIT, VALUE = "unit", "value"
# Amounts that agree to so many digits are equal, in whatever order their rows were added.
DIGITS = 12


@dataclass(frozen=True)
class Settings:
    """A cell is sensitive with fewer than `min_units` units, or if one can tell another within `percent`."""

    min_units: int = 3
    percent: float = 10

    def __post_init__(self) -> None:
        if not (isinstance(self.min_units, int) and 1 <= self.min_units <= 100 and 1 <= self.percent <= 100):
            raise Invalid(
                "invalid_rule",
                Message("The fewest units in a cell and the percentage must each be from 1 to 100."),
            )

    def need(self, figure: float, rest: float, units: int) -> float:
        """How far a cell must be free to move, to hide `figure` beside a `rest` that the reader lacks."""
        full = figure * self.percent / 100
        short = full - rest
        if short > full * 1e-9:
            # A need near zero would be lost in the solver's tolerance.
            return max(short, full / 100)
        return full if units < self.min_units else 0.0


@dataclass(frozen=True)
class Table:
    """The measure by `keys`, over the rows whose column `where` is true. A margin is a table of its own."""

    keys: tuple[str, ...] = ()
    where: str | None = None
    # If false, its sensitive cells are protected but nothing of it is published now.
    shown: bool = True
    # The cells that were published earlier.
    known: frozenset[Key] = frozenset()
    # Its columns follow from those of the other tables.
    implied: bool = False


@dataclass(frozen=True, eq=False)
class Problem:
    """`rows` has an integer `unit`, a float `value` that is not negative, and the tables' columns."""

    rows: pl.DataFrame
    tables: list[Table]
    settings: Settings = Settings()
    # The measure is a count, so a cell that is not empty holds at least 1.
    counts: bool = False

    def __post_init__(self) -> None:
        values = self.rows[VALUE]
        if values.has_nulls() or not (values.is_finite() & (values >= 0)).all():
            raise Invalid("not_auditable", Message("Official tables take only amounts of zero or more."))

    @property
    def columns(self) -> list[str]:
        tables = (table for table in self.tables if not table.implied)
        names = (name for table in tables for name in (*table.keys, table.where) if name)
        return list(dict.fromkeys(names))

    @property
    def whole(self) -> bool:
        """Whether a reader can round a range to whole numbers."""
        return bool((self.rows[VALUE] % 1 == 0).all())


def whole_step(need: float) -> float:
    return float(math.ceil(need * (1 - 1e-9)))


@dataclass(frozen=True, eq=False)
class Alternative:
    """Other figures that give the same published cells: each row named changes by its move."""

    rows: Ints
    moves: Floats


# By the unit protected, the one reader meant (or None for all), and the direction: 1 up, -1 down.
Alternatives = dict[tuple[int, int | None, int], list[Alternative]]
