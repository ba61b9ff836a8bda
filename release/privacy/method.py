"""What every method declares. The portal, the API and `shuzha trial` know nothing else about one."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any

import polars as pl

from gateway.errors import TooLarge
from gateway.messages import Message
from release.privacy.accountant import Accountant, Price
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.tables.progress import Progress, unreported
from release.tables.schema import Field, Schema


class Quality(StrEnum):
    GOOD = "good"
    FAIR = "fair"
    POOR = "poor"
    UNKNOWN = "unknown"

    @classmethod
    def of(cls, error: float, good: float, fair: float) -> "Quality":
        return cls.GOOD if error <= good else cls.FAIR if error <= fair else cls.POOR


class OptionKind(StrEnum):
    COLUMNS = "columns"  # A list of names, or `a,b`.
    WEIGHTS = "weights"  # A mapping of names to numbers, or `a:2,b:0.5`.
    INTEGER = "integer"
    COLUMN = "column"  # One name.
    CHOICE = "choice"  # One of the option's `choices`.
    FILTER = "filter"  # Conditions on columns, as `filters` reads them.
    TEXT = "text"  # The method reads it. Only for one that has its own form.


@dataclass(frozen=True)
class Option:
    name: str
    kind: OptionKind
    title: Message
    help: Message
    # For a choice: each value with its title.
    choices: tuple[tuple[str, Message], ...] = ()


@dataclass(frozen=True)
class Forecast:
    """What a release will be good for, from public facts alone."""

    quality: Quality
    sentences: tuple[Message, ...]

    @property
    def on_delta(self) -> list[Message]:
        """For those who set δ themselves. Pages put them beside the formal guarantee."""
        return [each for each in self.sentences if "δ" in each.template]

    @property
    def in_plain_words(self) -> list[Message]:
        return [each for each in self.sentences if each not in self.on_delta]

    def without_delta(self, asked: Cost) -> "Forecast":
        unused = Message("This method has no use for δ, so none is charged.")
        return Forecast(self.quality, (*self.sentences, unused)) if asked.delta else self


@dataclass(frozen=True)
class Plan:
    schema: Schema
    cost: Cost
    columns: tuple[Field, ...]
    # JSON, with defaults filled in and one spelling: equal options mean the same question.
    options: dict[str, Any]
    forecast: Forecast
    # The most rows that the machine has room and time for.
    most_rows: int | None = field(default=None, kw_only=True)

    @property
    def price(self) -> Price:
        return Price.of(self.cost, self.schema.max_rows)

    @property
    def narrowed(self) -> "Plan":
        """The plan that the method itself runs, on the schema that a filter leaves."""
        return self

    def check_room(self, size: float) -> None:
        """Takes a declared or a noisy size, so that whether a job fails does not follow from true rows."""
        if self.most_rows is not None and size > self.most_rows:
            message = Message(
                "With these columns and options, this server has room for about %(limit)s rows. Choose "
                "fewer columns, or ask the operator to raise the limits on jobs.",
                limit=f"{self.most_rows:,}",
            )
            raise TooLarge("release_too_large", message, field="options")


@dataclass(frozen=True)
class Size:
    """The noisy number of rows behind a result. 19 times in 20, the true one is within `margin` of it."""

    rows: int
    margin: int
    # Whether it counts each unit once, however many rows it has.
    of_units: bool = False


@dataclass(frozen=True)
class Result:
    """Everything here is private under the plan's cost, and all of it ships."""

    rows: pl.DataFrame
    # Further tables for the package, by file stem.
    extras: dict[str, pl.DataFrame] = field(default_factory=dict)
    # For the label: figures as JSON (split of ε, error bounds), and how to read the release.
    facts: dict[str, Any] = field(default_factory=dict)
    notes: tuple[Message, ...] = ()
    # For rules, models and estimates: the result itself, as JSON. `rows` is then its main table.
    document: dict[str, Any] | None = None
    # Every private method that the gateway runs gives one.
    size: Size | None = None


@dataclass(frozen=True)
class Method:
    name: str
    title: Message
    summary: Message
    options: tuple[Option, ...]
    # Raises `Invalid` for whatever can be refused.
    plan: Callable[[Schema, Cost, Mapping[str, Any]], Plan]
    # Takes the table, the plan, an `Accountant` and a `Progress`. No error or progress may follow from a row.
    draw: Callable[..., Result]
    _: KW_ONLY
    # It releases real rows, outside differential privacy.
    exact: bool = False
    # Any δ that it charges is that of converting zCDP.
    concentrated: bool = False
    # Its argument holds where one person may be several units, as `Schema.max_units` allows.
    across_units: bool = False
    # If its result is JSON, the name of the templates that show it.
    document: str = ""
    # If its result is not rows like the dataset's: from the true rows, the result and the plan, a report.
    review: Callable[[pl.DataFrame, Any, Any], dict[str, Any]] | None = None

    @property
    def aggregate(self) -> bool:
        return self.review is not None

    def run(
        self,
        table: pl.DataFrame,
        plan: Plan,
        progress: Progress = unreported,
        *,
        paid: Spend | None = None,
        **given: Any,
    ) -> Result:
        """`table` holds the schema's attributes and its unit. A rehearsal is held to the plan's cost."""
        accountant = Accountant.of(paid or Spend(plan.cost, self.concentrated))
        return self.draw(table, plan, accountant, progress, **given)
