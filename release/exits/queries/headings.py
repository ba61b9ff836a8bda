"""An answer as people read it: columns by their titles, and headings in their language."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from release.privacy.queries import Query

ROWS_SHOWN = 300
CHART_WIDTH = 1000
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


def label(cell: Any) -> str:
    """A cell that is no figure. A year has no thousands."""
    if cell is None:
        return gettext("(missing)")
    if isinstance(cell, bool):
        return gettext("Yes") if cell else gettext("No")
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def bar(value: float, low: float, high: float, span: tuple[float, float]) -> dict[str, int]:
    """From zero, with the interval across it."""
    least, most = span
    zero, end, left, right = (
        round(CHART_WIDTH * min(max((figure - least) / (most - least or 1), 0), 1))
        for figure in (0, value, low, high)
    )
    return {"x": min(zero, end), "width": abs(end - zero), "low": left, "high": right}


def chart(query: Query, rows: Sequence[Sequence[Any]], noisy: Sequence[bool] | None = None) -> dict[str, Any]:
    """Each row with its bar. Dates get figures alone."""
    lines = [
        {"groups": row[:-3], "value": row[-3], "low": row[-2], "high": row[-1], "noisy": noisy and noisy[at]}
        for at, row in enumerate(rows[:ROWS_SHOWN])
    ]
    told = [line for line in lines if line["value"] is not None]
    ends = [0, *(line[end] for line in told for end in ("low", "high"))]
    if all(isinstance(end, int | float) for end in ends):
        span = min(ends), max(ends)
        for line in told:
            line["bar"] = bar(line["value"], line["low"], line["high"], span)
    has_noisy = any(line["noisy"] for line in told)
    return {"groups": of_groups(query), "lines": lines, "more": len(rows) - len(lines), "noisy": has_noisy}
