"""An answer as people read it: columns by their titles, and headings in their language."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from release.privacy.queries import Query

PARTS = {
    "decade": _("Decade"),
    "year": _("Year"),
    "quarter": _("Quarter"),
    "month": _("Month"),
    "week": _("Week"),
    "day": _("Calendar day"),
    "quarter_of_year": _("Quarter of the year"),
    "month_of_year": _("Month of the year"),
    "weekday": _("Day of the week"),
}


def of_groups(query: Query) -> list[str]:
    titles = query.schema.headings()
    return [
        titles[group.field.name] + (f" · {PARTS[group.part]}" if group.part else "")
        for group in query.labelled
    ]


def table(query: Query, rows: Iterable[Sequence[Any]], figures: Sequence[str]) -> pl.DataFrame:
    """For a download. Each row has its groups, and then what `figures` are the headings of."""
    headings: list[str] = []
    for heading in (*of_groups(query), *figures):
        while heading in headings:
            heading += "′"
        headings.append(heading)
    groups, missing = len(query.labelled), gettext("(missing)")
    lines = [
        [*(missing if label is None else label for label in row[:groups]), *row[groups:]] for row in rows
    ]
    return pl.DataFrame(lines, headings, orient="row", infer_schema_length=None)
