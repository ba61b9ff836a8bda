"""A regression's outcome and terms, and the numbers that a row gives them."""

import itertools
import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from release.privacy import domain, filters
from release.privacy.domain import Floats
from release.tables.schema import Field, Kind, Schema

INTERCEPT = "(Intercept)"
SIGNS = {">=": operator.ge, "<=": operator.le, "!=": operator.ne, "=": operator.eq}
SIGNS |= {">": operator.gt, "<": operator.lt}
# By column: its numbers, days or positions among the categories, and NaN for a blank.
Values = Mapping[str, Floats]


class Shape(StrEnum):
    POWER = "power"
    LOG = "log"
    # 1 where a comparison is true.
    TEST = "test"
    # One test for each level but the reference.
    LEVELS = "levels"


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark


@dataclass(frozen=True)
class Factor:
    field: Field
    shape: Shape = Shape.POWER
    # The power, what is added before the logarithm, what is compared with, or the reference.
    number: float = 1
    sign: str = "="
    # Of `LEVELS`: those that the filter leaves.
    levels: tuple[float, ...] = ()

    @property
    def expanded(self) -> list["Factor"]:
        if self.shape is not Shape.LEVELS:
            return [self]
        return [Factor(self.field, Shape.TEST, level) for level in self.levels if level != self.number]

    @property
    def constant(self) -> str:
        if self.field.kind is Kind.CATEGORY:
            return self.field.categories[int(self.number)]
        if self.field.kind is Kind.DATE and self.shape is Shape.TEST:
            return domain.show(self.field, self.number - domain.bounds(self.field)[0])
        return np.format_float_positional(self.number, trim="-")

    def _written(self, name: str, constant: str) -> str:
        match self.shape:
            case Shape.LOG:
                return f"log({name} + {constant})" if self.number else f"log({name})"
            case Shape.TEST:
                return f"{name}[{constant}]" if self.sign == "=" else f"({name} {self.sign} {constant})"
            case Shape.LEVELS:
                return f"C({name}, {constant})"
        return name if self.number == 1 else f"{name}^{constant}"

    def name(self, *, titled: bool = False) -> str:
        return self._written(self.field.label if titled else self.field.name, self.constant)

    @property
    def spelled(self) -> str:
        """As a formula that means the same whatever other columns are called."""
        is_text = self.shape in (Shape.TEST, Shape.LEVELS) and self.field.kind in (Kind.CATEGORY, Kind.DATE)
        return self._written(
            _quoted(self.field.name, "`"), _quoted(self.constant, "'") if is_text else self.constant
        )

    def of(self, values: Values) -> Floats:
        """Not finite where the row is of no use."""
        cells = values[self.field.name]
        with np.errstate(all="ignore"):
            if self.shape is Shape.LOG:
                return np.log(cells + self.number)
            if self.shape is Shape.TEST:
                return np.where(np.isnan(cells), np.nan, SIGNS[self.sign](cells, self.number))
            return cells ** int(self.number)


Term = tuple[Factor, ...]


def name_of(column: Iterable[Factor], *, titled: bool = False) -> str:
    return ":".join(factor.name(titled=titled) for factor in column) or INTERCEPT


def width(term: Term) -> int:
    return math.prod(len(factor.expanded) for factor in term)


@dataclass(frozen=True)
class Model:
    schema: Schema
    outcome: Factor
    # In one order, however they were typed.
    terms: tuple[Term, ...]
    is_logistic: bool
    where: filters.Where

    @cached_property
    def columns(self) -> list[Term]:
        """One for each coefficient. The first, with no factor, is the intercept."""
        spread = (itertools.product(*(factor.expanded for factor in term)) for term in self.terms)
        # A level that is also written out as a test is there once.
        return [(), *{frozenset(column): column for term in spread for column in term}.values()]

    @property
    def names(self) -> list[str]:
        return [name_of(column) for column in self.columns]

    @cached_property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys([self.outcome, *itertools.chain.from_iterable(self.terms)]))

    @property
    def fields(self) -> list[Field]:
        return list(dict.fromkeys(factor.field for factor in self.factors))

    @property
    def references(self) -> list[Factor]:
        return [replace(each, shape=Shape.TEST) for each in self.factors if each.shape is Shape.LEVELS]

    def to_json(self) -> dict[str, Any]:
        """Equal for the same regression, and `formula.parse` reads it."""
        terms = " + ".join(":".join(factor.spelled for factor in term) for term in self.terms)
        kind = "logistic" if self.is_logistic else "linear"
        return {"formula": f"{self.outcome.spelled} ~ {terms}", "model": kind, "where": self.where}

    def values(self, table: pl.DataFrame) -> dict[str, Floats]:
        found = {}
        for field in self.fields:
            if field.kind is Kind.CATEGORY:
                codes = domain.to_codes(table[field.name], field)
                found[field.name] = np.where(codes < len(field.categories), codes, np.nan)
            else:
                cells = table[field.name].to_physical().cast(pl.Float64).to_numpy()
                found[field.name] = cells.clip(*domain.bounds(field))
        return found

    def design(self, values: Values) -> tuple[Floats, Floats]:
        """A column for each coefficient, and the outcome."""
        outcome = self.outcome.of(values)
        matrix = np.ones((len(outcome), len(self.columns)))
        with np.errstate(all="ignore"):
            for place, column in enumerate(self.columns):
                for factor in column:
                    matrix[:, place] *= factor.of(values)
        return matrix, outcome

    def usable(self, values: Values) -> np.ndarray:
        """Which rows have no blank in any column of the model, and no logarithm of nothing."""
        logs = [factor.of(values) for factor in self.factors if factor.shape is Shape.LOG]
        return np.logical_and.reduce([np.isfinite(cells) for cells in (*values.values(), *logs)])
