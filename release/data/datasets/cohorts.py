"""Who is in which cohort. The ledger prices a charge by its cohorts, and this holds it to their rows."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import polars as pl
from django.db import transaction

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.workflow import lock
from release.data import stored_tables
from release.data.datasets import members
from release.data.datasets.members import OWNER
from release.data.datasets.models import Dataset, Division, Version
from release.data.datasets.permissions import check_not_list, check_not_view, check_steward, ready_version
from release.privacy import cohorts
from release.privacy.accounting import Reach
from release.privacy.filters import Where
from release.tables import revising
from release.tables.schema import Schema

MOST_FILES = 16


def current(dataset: Dataset) -> Division | None:
    return dataset.divisions.filter(is_current=True).first()


def _names(division: Division, schema: Schema) -> list[str | None]:
    """Its cohorts in the order of that schema's codes. A range goes by its start, since its end may move."""
    group = cohorts.parse(schema, division.grouping)
    labels = group.labels[: group.present]
    return [*(labels if group.field.categories else (str(each).split(" ~ ")[0] for each in labels)), None]


def _numbers(division: Division, schema: Schema) -> dict[int, int]:
    """From that schema's codes to the numbers that its cohorts keep through revisions."""
    names = _names(division, schema)
    numbers = {name: number for number, name in enumerate(division.names or names)}
    return {code: numbers[name] for code, name in enumerate(names) if name in numbers}


def check_kept(dataset: Dataset, schema: Schema) -> None:
    if (division := current(dataset)) is None:
        return
    if division.group.field.name not in (field.name for field in schema.fields):
        raise revising.refuse(
            "“%(column)s” divides the rows into cohorts. End that division before you drop it.",
            column=division.group.field.label,
        )
    if set(_names(division, dataset.schema)) - set(_names(division, schema)):
        raise revising.refuse(
            "These bounds would cut “%(column)s” into other cohorts. End the division into cohorts first.",
            column=division.group.field.label,
        )


def follow_schema(dataset: Dataset, before: Schema) -> None:
    """Ended divisions too, since a charge that was made under one may not have read its rows yet."""
    for division in dataset.divisions.all():
        with suppress(Invalid):  # One that has ended may not fit the new bounds, and is never asked to.
            known = division.names or _names(division, before)
            division.names = list(dict.fromkeys([*known, *_names(division, dataset.schema)]))
            dataset.divisions.filter(id=division.id).update(names=division.names)


def _placed(division: Division, version: Version) -> list[pl.DataFrame]:
    """Each row's cohort by its unit and, since they may change units between versions, by its person."""
    schema = version.schema
    rows = members.with_bounded_units(members.counted_rows(version), schema)
    by_unit = cohorts.placed(rows, str(schema.unit), cohorts.parse(schema, division.grouping))
    by_unit = by_unit.with_columns(
        pl.col("cohort").replace_strict(_numbers(division, schema), default=None, return_dtype=pl.Int32)
    )
    return [by_unit, by_unit.with_columns(unit=rows[OWNER])] if OWNER in rows.columns else [by_unit]


def _members(division: Division, like: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([like.clear(), *map(stored_tables.get, division.members)])


def follow_version(dataset: Dataset, **_: object) -> None:
    """Uncharged, like an import. The caller holds the dataset's lock."""
    if division := current(dataset):
        rows, *people = _placed(division, ready_version(dataset))
        earlier = _members(division, rows)
        new = cohorts.admit(earlier, pl.concat([rows, *people]).drop_nulls("unit"), division.limit)
        everyone = pl.concat([earlier, new])
        # Daily versions would otherwise leave ever more files to read. Retention removes those replaced.
        kept, added = ([], everyone) if len(division.members) >= MOST_FILES else (division.members, new)
        division.members = [*kept, stored_tables.put(f"divisions/{division.id}", added)]
        division.left_out = cohorts.counted(rows, everyone, *people).null_count()
        division.save()


@transaction.atomic
def declare(*, actor: User, dataset: Dataset, column: str, part: str = "", limit: int = 1) -> None:
    """A blank column ends the division. What was charged under an earlier one stays spent."""
    check_steward(actor, dataset)
    check_not_view(dataset)
    check_not_list(dataset)
    lock(dataset)
    ready_version(dataset)
    grouping: Any = None
    if column:
        group = cohorts.parse(dataset.schema, {"column": column, "part": part})
        if limit >= group.present:
            message = Message(
                "There are %(count)s cohorts. This saves budget only if a unit counts in fewer.",
                count=group.present,
            )
            raise Invalid("invalid_cohorts", message, field="limit")
        grouping = group.to_json()
    # Declaring the same again would forget what each cohort has left.
    if (before := current(dataset)) and (before.grouping, before.limit) == (grouping, limit):
        return
    dataset.divisions.update(is_current=False)
    if grouping:
        Division.objects.create(dataset=dataset, grouping=grouping, limit=limit)
        follow_version(dataset)
    log.record(actor, "budget.cohorts_declared", dataset, grouping=grouping, limit=limit)


def reach_of(dataset: Dataset, filters: Iterable[Where]) -> Reach | None:
    return _reach(dataset, lambda division: (cohorts.reached(division.group, where) for where in filters))


def reach_of_scans(dataset: Dataset, allowed: Callable[[str], Iterable[pl.Series | None]]) -> Reach | None:
    """`allowed` gives, for each scan, the values that it leaves a column. None is any."""

    def reached(division: Division) -> Iterable[list[int] | None]:
        field = division.group.field
        for values in allowed(field.name):
            typed = values.cast(pl.String) if values is not None and values.dtype == pl.Boolean else values
            yield None if typed is None else division.group.codes(typed.cast(field.dtype)).tolist()

    return _reach(dataset, reached)


def _reach(dataset: Dataset, reached_in: Callable[[Division], Iterable[list[int] | None]]) -> Reach | None:
    """None unless each filter keeps to some cohorts, and all of them together leave some alone.

    Sparing only the blanks, as `COUNT(column)` does, would save nothing and lose rows to the limit.
    """
    if (division := current(dataset)) is None:
        return None
    reached: set[int] = set()
    for some in reached_in(division):
        if some is None:
            return None
        reached.update(some)
    if reached >= set(range(division.group.present)):
        return None
    numbers = _numbers(division, dataset.schema)
    return Reach(str(division.id), sorted(numbers[code] for code in reached), division.limit)


def paid_for(reach: Reach, version: Version) -> pl.Series:
    """For each row of the snapshot, whether a charge on these cohorts pays for it."""
    division = Division.objects.get(id=reach.division)
    rows, *people = _placed(division, version)
    return cohorts.counted(rows, _members(division, rows), *people).is_in(reach.cohorts).fill_null(False)
