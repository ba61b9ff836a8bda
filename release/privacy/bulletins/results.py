"""A bulletin's result as it is stored and shipped: a document, and one long table of all its figures."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import filters
from release.privacy.bulletins.axes import years_of
from release.privacy.bulletins.lookups import Lookups, Schemas
from release.privacy.bulletins.pivots import Pivot
from release.privacy.bulletins.proposals import Json, Say, measured, period_among, without_unit
from release.privacy.bulletins.spec import Bulletin, Table, dated

FORMAT = 1
_SHAPED = ("rows", "low", "high", "noisy", "hidden")
LONG = {
    "table": pl.Int64,
    "title": pl.String,
    "group": pl.String,
    "figure": pl.String,
    "value": pl.Float64,
    "low": pl.Float64,
    "high": pl.Float64,
    "mark": pl.String,
}


def _headings(pivot: Pivot, unit: str, lookups: Lookups, say: Say) -> list[str]:
    name = without_unit(lookups.field(pivot.of))[0] if pivot.of else ""
    value = measured(pivot.measure, name)
    figures = {
        "value": Message("%(name)s (%(unit)s)", name=value, unit=unit) if unit else value,
        "share": Message("%(name)s (%(unit)s)", name=Message("Share of the total"), unit="%"),
        "growth": Message("%(name)s (%(unit)s)", name=Message("Growth on the year before"), unit="%"),
    }
    labels = [lookups.field(axis.column).label for axis in pivot.axes]
    return [*labels, *(say(figures[each]) for each in pivot.figures)]


def _label(value: Any, say: Say) -> Any:
    if isinstance(value, bool):
        return say(Message("Yes") if value else Message("No"))
    return int(value) if isinstance(value, float) else value


def _pivoted(pivot: Pivot, unit: str, answer: Json, lookups: Lookups, say: Say) -> Json:
    """In the schema's order, with each total after what it adds up, and GROUPING's bits read."""
    count, rows = len(pivot.axes), answer["rows"]
    bits = list(enumerate(reversed(pivot.summed_over)))
    totals = [sorted(place for bit, place in bits if int(row[count]) >> bit & 1) for row in rows]
    ranks = [{label: at for at, label in enumerate(axis.labels(lookups))} for axis in pivot.axes]

    def turn(at: int) -> list[tuple[Any, ...]]:
        return [
            (
                place in totals[at],
                label is None,
                ranks[place].get(label, 0) if isinstance(label, str) else label or 0,
            )
            for place, label in enumerate(rows[at][:count])
        ]

    order = sorted(range(len(rows)), key=turn)
    labels = [[_label(value, say) for value in row[:count]] for row in rows]
    shaped = {
        key: [
            (answer[key][at][:count] if key in ("noisy", "hidden") else labels[at])
            + answer[key][at][count + 1 :]
            for at in order
        ]
        for key in _SHAPED
        if answer[key] is not None
    }
    headings = _headings(pivot, unit, lookups, say)
    return shaped | {
        "columns": headings,
        "across": headings[len(pivot.rows) : count],
        "figures": [False] * count + [True] * len(pivot.figures),
        "roles": ["label"] * count + pivot.figures,
        "totals": [totals[at] for at in order],
    }


def _scope(pivot: Pivot, lookups: Lookups, year: int | None) -> Iterator[Message]:
    """What a reader could not tell from the headings."""
    period = year and period_among(lookups.schemas[pivot.dataset].attributes, year)
    if period and not pivot.period and period.name not in pivot.names:
        yield Message("It covers all years, and not only the reference year.")
    if pivot.where:
        yield Message("It covers only: %(rows)s.", rows=filters.describe(lookups.schema, pivot.where))
    for axis in pivot.axes:
        for label, members in axis.merge.items():
            yield Message("“%(name)s” takes in %(members)s.", name=label, members="、".join(members))


def _table(bulletin: Bulletin, table: Table, answer: Json, schemas: Schemas, say: Say) -> Json:
    found = {
        "title": dated(table.title, bulletin.year),
        "notes": dated(table.notes, bulletin.year),
        "unit": table.unit,
        "across": [table.across] if table.across else [],
        **{key: answer[key] for key in ("sql", "columns", "figures", *_SHAPED)},
        "roles": None,
        "totals": None,
        "years": None,
    }
    if pivot := table.pivot:
        lookups = Lookups(pivot.dataset, schemas)
        found |= _pivoted(pivot, table.unit, answer, lookups, say)
        found["notes"] = "\n".join([*map(say, _scope(pivot, lookups, bulletin.year)), found["notes"]]).strip()
        if pivot.period and bulletin.year:
            first = max(bulletin.year - pivot.years + 1, years_of(lookups.field(pivot.period))[0])
            found["years"] = [first, bulletin.year]
    return found


def document(bulletin: Bulletin, answers: Sequence[Json], schemas: Schemas, say: Say = str) -> Json:
    """Each answer is the engine's JSON, with its statement's `sql` and `figures`, and `hidden` or None."""
    pairs = zip(bulletin.tables, answers, strict=True)
    return {
        "format": FORMAT,
        "title": dated(bulletin.title, bulletin.year),
        "year": bulletin.year,
        "notes": dated(bulletin.notes, bulletin.year),
        "official": any(answer["hidden"] is not None for answer in answers),
        "tables": [_table(bulletin, table, answer, schemas, say) for table, answer in pairs],
    }


def _figures(table: Json, say: Say) -> Iterator[tuple[Any, ...]]:
    total, missing = say(Message("Total")), say(Message("(missing)"))
    for at, row in enumerate(table["rows"]):
        summed = table["totals"][at] if table["totals"] else ()
        # SQL's null may be a subtotal as well as a missing value.
        blank = missing if table["totals"] else ""
        group = " / ".join(
            total if place in summed else blank if cell is None else str(cell)
            for place, cell in enumerate(row)
            if not table["figures"][place]
        )
        for place, heading in enumerate(table["columns"]):
            if table["figures"][place]:
                hidden = table["hidden"] and table["hidden"][at][place]
                mark = "hidden" if hidden else "noisy" if table["noisy"][at][place] else None
                cells = [table[key][at][place] for key in ("rows", "low", "high")]
                # Such as a median date, or a CASE over a count.
                words = f"{heading} = {cells[0]}" if isinstance(cells[0], str) else heading
                yield (
                    group,
                    words,
                    *(None if isinstance(cell, str | None) else float(cell) for cell in cells),
                    mark,
                )


def long_table(result: Json, say: Say = str) -> pl.DataFrame:
    rows = [
        (number, table["title"], *figure)
        for number, table in enumerate(result["tables"], 1)
        for figure in _figures(table, say)
    ]
    return pl.DataFrame(rows, schema=LONG, orient="row")
