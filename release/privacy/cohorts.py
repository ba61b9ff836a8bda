"""Cohorts: public, disjoint groups of a table's rows, such as projects by year of award."""

from typing import Any

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import filters
from release.privacy.accounting import Reach
from release.privacy.queries import groups
from release.privacy.queries.groups import Group
from release.tables.schema import Schema


def parse(schema: Schema, asked: Any) -> Group:
    """`asked` is one entry of a query's `group_by`."""
    if schema.unit is None:
        message = Message(
            "Cohorts need a schema that names its unit, to follow each from version to version."
        )
        raise Invalid("invalid_cohorts", message, field="column")
    return groups.parse(schema, asked, "column")


def reached(group: Group, where: filters.Where) -> list[int] | None:
    """The cohorts that a row passing the filter can be in. None if that is any of them."""
    field = group.field
    if field.name not in where:
        return None
    condition = where[field.name]
    if isinstance(condition, dict):
        # Only cyclic parts of a date are out of order, and none is offered.
        first, last = group.codes(pl.Series(filters.between(field, condition), dtype=field.dtype))
        return list(range(first, last + 1))
    return sorted(set(group.codes(pl.Series(filters.listed(field, condition), dtype=field.dtype)).tolist()))


def placed(table: pl.DataFrame, unit: str, group: Group) -> pl.DataFrame:
    """Each row's `unit` and `cohort`."""
    cohort = pl.Series(group.codes(table[group.field.name]), dtype=pl.Int32)
    return pl.DataFrame({"unit": table[unit], "cohort": cohort})


def admit(members: pl.DataFrame, rows: pl.DataFrame, limit: int) -> pl.DataFrame:
    """The further members: a unit joins its earliest cohorts until it is in `limit`, and never leaves one.

    Both tables are as `placed` makes them. What a unit joins depends on its own rows alone.
    """
    new = rows.unique().join(members, on=["unit", "cohort"], how="anti").sort("cohort")
    joined = new.join(members.group_by("unit").len(), on="unit", how="left", maintain_order="left")
    turn = pl.int_range(pl.len()).over("unit") + pl.col("len").fill_null(0)
    return joined.filter(turn < limit).drop("len")


def counted(rows: pl.DataFrame, members: pl.DataFrame, people: pl.DataFrame | None = None) -> pl.Series:
    """Each row's cohort, or null where its unit, or its person if they have joined any, is not in that."""
    marked = members.with_columns(counted=pl.col("cohort"))
    found = rows.join(marked, on=["unit", "cohort"], how="left", maintain_order="left")["counted"]
    if people is None:
        return found
    enrolled = people["unit"].is_in(members["unit"].implode()).fill_null(False)
    return found.set(enrolled & counted(people, members).is_null(), None)


def notes(reach: Reach | None) -> tuple[Message, ...]:
    if reach is None:
        return ()
    return (
        Message(
            "This is charged to its cohorts alone. So each person or organization counts only in the first "
            "%(limit)s of the cohorts that they were ever in.",
            limit=reach.limit,
        ),
    )
