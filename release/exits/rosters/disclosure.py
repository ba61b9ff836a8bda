"""Naming the people who consented. Everyone else's rows are dropped before anything is asked of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl
from django.db import transaction

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Forbidden, Invalid
from gateway.messages import Message
from gateway.translation import say
from gateway.web import rates
from release.access.subjects.consents import consenting
from release.data.datasets.snapshots import read_rows
from release.exits.exact import columns, files
from release.exits.exact.permissions import in_region
from release.exits.publications.downloads import check_format
from release.exits.rosters.models import Roster
from release.exits.rosters.permissions import check_may_read
from release.privacy import filters
from release.privacy.queries import conditions

# Each person in a file gets a row in the log while the caller waits.
MAX_PEOPLE_IN_FILE = 5000
DISCLOSED = "roster.disclosed"


def notes(roster: Roster) -> list[str]:
    """From public facts alone: whether import changed a value could tell of someone who did not consent."""
    sentences = [
        Message("These are real rows about people. They carry no noise and are not differential privacy."),
        Message(
            "Only people who consented are listed, for this purpose alone: %(purpose)s. "
            "Each of them can see that you received their row.",
            purpose=roster.grant.purpose,
        ),
        Message(
            "A value at a column's bound may stand for one beyond it, "
            "and one outside its categories is blank or “other”."
        ),
    ]
    return [*map(say, sentences)]


@dataclass(frozen=True)
class Matches:
    """A sequence of rows that logs, for each person, every slice that is taken of it."""

    reader: User | Partner
    roster: Roster
    _table: pl.DataFrame
    _subjects: pl.Series

    def __len__(self) -> int:
        return self._table.height

    def __getitem__(self, span: slice) -> list[dict[str, Any]]:
        return self._disclose(span, pl.DataFrame.to_dicts)

    @transaction.atomic
    def _disclose(self, span: slice, prepare: Callable[[pl.DataFrame], Any]) -> Any:
        prepared, grant = prepare(self._table[span]), self.roster.grant
        for subject in self._subjects[span].unique():
            log.record(
                self.reader,
                DISCLOSED,
                grant,
                subject=subject,
                dataset=self.roster.dataset.title,
                purpose=grant.purpose,
                columns=self._table.columns,
                differential_privacy=False,
            )
        return prepared

    def file(self, format: str, *, titled: bool = False) -> tuple[bytes, str]:
        check_format(format, files.FORMATS)
        if self._subjects.n_unique() > MAX_PEOPLE_IN_FILE:
            message = Message(
                "A file names at most %(limit)s people. Narrow the filter.", limit=f"{MAX_PEOPLE_IN_FILE:,}"
            )
            raise Invalid("too_many_people", message, field="where")
        dataset = self.roster.dataset
        headings = dataset.schema.headings() if titled else {}
        write = partial(files.write, format=format, stem=f"{dataset.slug}-roster", notes=notes(self.roster))
        return self._disclose(slice(None), lambda table: write(table.rename(headings, strict=False)))


def _count_against(actor: User | Partner, roster: Roster) -> None:
    grant = roster.grant
    take = partial(
        rates.take,
        str(grant.id),
        on_excess=lambda code: log.record(actor, "roster.refused", grant, code=code),
    )
    too_fast = Message("This roster can be read %(limit)s times a minute.", limit=grant.per_minute)
    take(rates.Limit(grant.per_minute, rates.MINUTE, "rate_limited", too_fast))
    too_many = Message("This roster can be read %(limit)s times a day.", limit=grant.per_day)
    take(rates.Limit(grant.per_day, rates.DAY, "quota_exceeded", too_many))


def search(*, actor: User | Partner, roster: Roster, where: Any = None) -> Matches:
    check_may_read(actor, roster)
    schema = roster.dataset.schema
    names = columns.chosen(schema, [field.name for field in roster.fields], phones=False)
    # Any column may be blank in real rows, so a filter may ask for that.
    schema = replace(schema, fields=tuple(replace(field, required=False) for field in schema.fields))
    asked = conditions.parse(schema, where)
    if outside := [name for name in asked if name not in names]:
        message = Message(
            "Column “%(name)s” is not in this roster, so no filter may use it.", name=schema.label(outside[0])
        )
        raise Forbidden("outside_grant", message, field="where")
    _count_against(actor, roster)

    table, unit = read_rows(roster.approval, warm=True, columns=names), str(schema.unit)  # type: ignore[arg-type]
    table = table.filter(
        table[unit].is_in(pl.Series(list(consenting(roster.grant)), dtype=pl.String).implode())
    )
    table = table.filter(in_region(table, roster.grant))
    table = filters.apply(table, schema, asked)
    shown = columns.shown(table, names, phones=False)
    order = columns.order(shown)
    log.record(actor, "roster.searched", roster.grant, where=asked, rows=table.height)
    return Matches(actor, roster, shown[order], table[unit][order])
