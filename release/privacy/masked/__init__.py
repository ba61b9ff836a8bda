"""A masked extract: real rows, generalized to k-anonymity and l-diversity. Not differential privacy.

A class is the rows that agree in every generalized column. Each holds at least k people and l distinct
values of each sensitive column. Both survive a union, so classes that come out with the same text are safe.
"""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import choosing, domain, noise
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.masked import fragments, generalizing, people
from release.privacy.masked.partition import Demand, partition
from release.privacy.method import Forecast, Method, Option, OptionKind, Plan, Quality, Result
from release.tables.progress import Progress
from release.tables.schema import Field, Kind, Role, Schema

NAME = "masked"
TITLE = Message("Masked extract")
SUMMARY = Message(
    "Real rows, with names and phones masked and telling columns made coarser. This is not differential "
    "privacy: the rows are de-identified, not anonymous. Use it only where real rows must go."
)
OPTIONS: tuple[Option, ...] = (
    replace(
        choosing.COLUMNS,
        help=Message(
            "The columns to release. By default: all attributes, the pseudonym, and masked names, phones "
            "and email addresses. With fewer columns, each stays more exact."
        ),
    ),
    Option(
        "k",
        OptionKind.INTEGER,
        Message("People who look alike (k)"),
        Message("Each person looks the same as others, in a class of at least this many. The default is 5."),
    ),
    Option(
        "l",
        OptionKind.INTEGER,
        Message("Different sensitive values (l)"),
        Message("Each class holds at least this many values of each sensitive column. The default is 2."),
    ),
)

_MAX_K = 10_000
_NOT_PRIVATE = Message(
    "This is not differential privacy. The rows are real, and de-identified, not anonymous: they are still "
    "personal information. Someone who knows a sensitive value of a person, or holds another extract, may "
    "recognize them."
)


@dataclass(frozen=True)
class MaskedPlan(Plan):
    k: int
    diversity: int
    # As the schema has them. Where it marks no quasi-identifier, an attribute is in both.
    quasi: tuple[Field, ...]
    sensitive: tuple[Field, ...]

    @property
    def has_pseudonym(self) -> bool:
        return any(field.name == self.schema.unit for field in self.columns)


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> MaskedPlan:
    if cost != Cost(Decimal(0)):
        message = Message("A masked extract adds no noise and takes no ε or δ. Leave them out.")
        raise Invalid("invalid_epsilon", message, field="epsilon")
    asked = choosing.given(options, OPTIONS)
    k = choosing.integer("k", asked.get("k", 5), low=2, high=_MAX_K)
    diversity = choosing.integer("l", asked.get("l", 2), low=1, high=_MAX_K)
    chosen = _columns(schema, asked.get("columns"))
    unmarked = all(field.role is not Role.QUASI for field in schema.fields)
    quasi = tuple(
        field for field in chosen if field.name != schema.unit and (unmarked or field.role != Role.SENSITIVE)
    )
    sensitive = tuple(field for field in chosen if field.role is Role.SENSITIVE)
    for field in sensitive:
        _check_diversity(field, diversity)
    generalized = {field.name for field in quasi}
    draft = MaskedPlan(
        schema=schema,
        cost=cost,
        columns=tuple(_output(field, generalized=field.name in generalized) for field in chosen),
        options={"columns": [field.name for field in chosen], "k": k, "l": diversity},
        forecast=Forecast(Quality.UNKNOWN, ()),
        k=k,
        diversity=diversity,
        quasi=quasi,
        sensitive=sensitive,
    )
    return replace(draft, forecast=_forecast(draft))


def _columns(schema: Schema, value: Any) -> tuple[Field, ...]:
    offered = [
        field.name for field in schema.identifiers if field.name == schema.unit or fragments.kind(field)
    ]
    if value is None:
        value = [*offered, *(field.name for field in schema.attributes)]
    names = [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value
    if not isinstance(names, list | tuple):
        return choosing.columns(schema, names)
    for field in schema.identifiers:
        if field.name in names and field.name not in offered:
            raise choosing.refuse(
                "Column “%(name)s” identifies people and cannot be masked. Leave it out or, if it holds "
                "names, phones or email addresses, give it the format “name”, “phone” or “email”.",
                name=field.label,
            )
    others = [name for name in names if name not in offered]
    if names and not others:
        raise choosing.refuse("Choose at least one column that is not an identifier.")
    choosing.columns(schema, others)
    return tuple(field for field in schema.fields if field.name in names)


def _check_diversity(field: Field, diversity: int) -> None:
    if field.kind is Kind.CATEGORY:
        possible = float(len(field.categories))
    else:
        possible = domain.width(field) + 1 if domain.is_whole(field) or not domain.width(field) else np.inf
    if possible < diversity:
        raise choosing.refuse(
            "The sensitive column “%(name)s” cannot hold %(l)s different values, so no row could be "
            "released. Lower “l”, or choose the columns without it.",
            name=field.label,
            l=diversity,
        )


def _output(field: Field, *, generalized: bool) -> Field:
    if generalized or field.role is Role.IDENTIFIER:
        role = Role.QUASI if generalized else Role.IDENTIFIER
        return Field(field.name, Kind.TEXT, role, required=field.required, title=field.title)
    return field


def fresh_pseudonyms(units: list[str]) -> list[str]:
    """As under a random key that is then thrown away. The letter keeps a spreadsheet from seeing numbers."""
    digits = secrets.token_hex(10 * len(units))
    return [f"P{digits[start : start + 20]}" for start in range(0, len(digits), 20)]


def draw(
    table: pl.DataFrame,
    plan: MaskedPlan,
    accountant: Accountant,
    progress: Progress,
    *,
    pseudonyms: Callable[[list[str]], list[str]] = fresh_pseudonyms,
) -> Result:
    """`table` holds the true identifiers. `pseudonyms` is called once, with each released unit once."""
    # An exact value cannot be made up, so a row that lacks a required one stays behind.
    generalized = {field.name for field in plan.quasi}
    exact = [field.name for field in plan.sensitive if field.required and field.name not in generalized]
    table = table.drop_nulls(exact) if exact else table
    table = table[noise.permutation(table.height)]
    groups = _starting_groups(table, plan)
    table, groups = table.filter(pl.Series(groups > 0)), groups[groups > 0]
    progress(0.1)

    shown = []
    if table.height:
        demands = _demands(table, plan)
        person = demands[0].codes if plan.has_pseudonym else None
        axes = [axis for field in plan.quasi for axis in generalizing.axes(table[field.name], field, person)]
        classes = generalizing.codes(pl.Series(partition(groups, axes, demands, plan.k)))
        shown = [generalizing.generalize(table[field.name], field, classes) for field in plan.quasi]
    progress(0.9)
    if plan.has_pseudonym and table.height:
        units = table[str(plan.schema.unit)]
        distinct = units.unique()
        shown.append(units.replace_strict(distinct, pseudonyms(distinct.to_list()), return_dtype=pl.String))
    rows = table.with_columns(shown).select(pl.col(field.name).cast(field.dtype) for field in plan.columns)
    progress(1)
    # Again, since trimming keeps a person's earliest rows, and would put those with many rows on top.
    return Result(rows=rows[noise.permutation(rows.height)], facts=_facts(plan), notes=_notes(plan))


def _demands(table: pl.DataFrame, plan: MaskedPlan) -> list[Demand]:
    """The first is for people."""
    unit = plan.schema.unit
    person = generalizing.codes(table[unit]) if unit else np.arange(table.height)
    varied = plan.sensitive if plan.diversity > 1 else ()
    return [
        Demand(person, plan.k),
        *(Demand(generalizing.codes(table[field.name]), plan.diversity) for field in varied),
    ]


def _starting_groups(table: pl.DataFrame, plan: MaskedPlan) -> domain.Ints:
    """Groups that meet the demands, numbered above 0; and 0 for a row that is suppressed."""
    demands = _demands(table, plan)
    if plan.has_pseudonym:
        return people.by_row_count(demands[0].codes, demands)
    return np.full(table.height, int(all(demand.met_by(np.arange(table.height)) for demand in demands)))


def _unmarked(plan: MaskedPlan) -> list[Message]:
    if not set(plan.quasi) & set(plan.sensitive):
        return []
    return [
        Message(
            "The schema marks no column as a quasi-identifier, so every column is treated as one and as "
            "sensitive too: each cell stands for at least %(l)s of the values in its class.",
            l=plan.diversity,
        )
    ]


def _forecast(plan: MaskedPlan) -> Forecast:
    sentences = [_NOT_PRIVATE, _promise(plan), *_unmarked(plan)]
    size = plan.schema.approximate_rows
    # How many ranges or sets each generalized column can be cut into, if classes hold about 2k people.
    detail = ((size or 0) / plan.schema.max_rows / (2 * plan.k)) ** (1 / max(len(plan.quasi), 1))
    if _unmarked(plan):
        quality = Quality.POOR if plan.diversity > 1 else Quality.FAIR
        sentences.append(
            Message(
                "For a more exact extract, give the role “quasi” to the columns that others could know "
                "about a person, such as age, sex and district."
            )
        )
    elif not size:
        quality = Quality.UNKNOWN
        sentences.append(
            Message("The number of rows is not known. The fewer the people, the wider the ranges will be.")
        )
    elif detail >= 3:
        quality = Quality.GOOD
    else:
        quality = Quality.FAIR if detail >= 1.5 else Quality.POOR
        sentences.append(
            Message(
                "With about %(rows)s rows, many cells will be wide ranges or “*”. Choose fewer "
                "quasi-identifiers, names and phones to keep the rest more exact.",
                rows=f"{size:,}",
            )
        )
    if plan.sensitive and plan.diversity > 1:
        sentences.append(
            Message(
                "The extract will be empty if a sensitive column has fewer than %(l)s different values in "
                "the chosen rows, as when a filter fixes it. Leave such a column out.",
                l=plan.diversity,
            )
        )
    return Forecast(quality, tuple(sentences))


def _promise(plan: MaskedPlan) -> Message:
    return Message(
        "Rows that look alike in the generalized columns belong to at least %(k)s people, and hold at least "
        "%(l)s different values of each sensitive column.",
        k=plan.k,
        l=plan.diversity,
    )


def _facts(plan: MaskedPlan) -> dict[str, Any]:
    return {
        "differential_privacy": False,
        "k": plan.k,
        "l": plan.diversity,
        "quasi_identifiers": [field.name for field in plan.quasi],
        "sensitive": [field.name for field in plan.sensitive],
        "masked": [field.name for field in plan.quasi if field.role is Role.IDENTIFIER],
        "pseudonym": plan.schema.unit if plan.has_pseudonym else None,
    }


def _notes(plan: MaskedPlan) -> tuple[Message, ...]:
    notes = [
        _NOT_PRIVATE,
        _promise(plan),
        *_unmarked(plan),
        Message("In a cell, “~” marks a range, “|” means “or”, “∅” is a blank and “*” hides a value."),
        Message("The rows are shuffled, and some may have been left out, so totals can fall short."),
    ]
    if plan.has_pseudonym:
        notes.append(
            Message(
                "Column “%(name)s” holds pseudonyms. All the rows of one pseudonym show the same generalized "
                "values, which cover all of them.",
                name=plan.schema.label(str(plan.schema.unit)),
            )
        )
    return tuple(notes)


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, exact=True)
