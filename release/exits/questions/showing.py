"""Tables and answers as the SQL page shows them."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext

from release.exits.queries import headings
from release.exits.queries.results import Result
from release.exits.queries.tables import Table
from release.exits.queries.templatetags.charts import is_time
from release.exits.questions import examples
from release.privacy import sql
from release.privacy.queries.writing import constant, quoted
from release.tables import figures
from release.tables.schema import Field

MOST_VALUES, MOST_CHARTS = 40, 4
_TOTALLING = {"rollup", "cube", "grouping"}


def _column(field: Field, name: str) -> dict[str, Any]:
    bounds = (headings.label(end) for end in (field.minimum, field.maximum) if end is not None)
    return {
        "label": field.label,
        "sql": quoted(name),
        "bounds": " ~ ".join(bounds),
        "values": [(value, constant(value)) for value in field.categories[:MOST_VALUES]],
        "count": len(field.categories),
    }


def table(own: Table, tables: Sequence[Table]) -> dict[str, Any]:
    """Each part has the text that a click on it inserts."""
    names, joins = own.source.schema.headings(), []
    for link, parent in examples.parents(own, tables):
        theirs = parent.source.schema.headings()
        keys = " AND ".join(
            f"{own.name}.{quoted(names[column])} = {parent.name}.{quoted(theirs[other])}"
            for column, other in zip(link.columns, link.references, strict=True)
        )
        joins.append((parent.dataset.title, f"JOIN {parent.name} ON {keys}"))
    return {
        "table": own,
        "columns": [_column(field, names[field.name]) for field in own.schema.fields],
        "joins": joins,
        "regions": [grant.regions for grant in own.grants]
        if all(g.region_column for g in own.grants)
        else [],
    }


def _figures(result: Result) -> list[bool]:
    """In an exact answer, the numbers after its first label or year."""
    if any(result.figures) or not result.rows:
        return list(result.figures)
    numeric = [
        all(cell is None or figures.is_number(cell) for cell in column) and not is_time(column)
        for column in zip(*result.rows, strict=True)
    ]
    return [len(numeric) == 1 and numeric[0], *numeric[1:]]


def _cells(result: Result, place: int, is_figure: bool, blank: str) -> list[dict[str, Any]]:
    parts = (part[: headings.ROWS_SHOWN] for part in (result.rows, result.low, result.high))
    column = [(value[place], low[place], high[place]) for value, low, high in zip(*parts, strict=True)]
    if not is_figure:
        return [{"text": blank if value is None else headings.label(value)} for value, _, _ in column]
    places, cells = figures.places(column), []
    for (value, low, high), marks in zip(column, result.noisy, strict=False):
        cell = {"is_figure": True, "text": figures.text(value, places)}
        if value is None:
            cell["interval"] = gettext("Too few to tell") if marks[place] else ""
        elif result.figures[place]:
            cell["noisy"] = marks[place]
            if figures.is_number(value) or low != high:
                cell["interval"] = f"{figures.text(low, places)} ~ {figures.text(high, places)}"
        cells.append(cell)
    return cells


def _groups_alone(result: Result, marked: Sequence[bool]) -> dict[str, Any]:
    """Without the subtotals, which would dwarf them in a chart."""
    kept = [
        at
        for at, row in enumerate(result.rows)
        if all(is_figure or cell is not None for cell, is_figure in zip(row, marked, strict=True))
    ]
    parts = {part: [getattr(result, part)[at] for at in kept] for part in ("rows", "low", "high", "noisy")}
    return parts | {"columns": result.columns}


def result(answer: Result) -> dict[str, Any]:
    marked, has_totals = _figures(answer), not _TOTALLING.isdisjoint(sql.words(answer.sql))
    blank = gettext("(total, or missing)") if has_totals else headings.label(None)
    columns = [_cells(answer, place, is_figure, blank) for place, is_figure in enumerate(marked)]
    # A list of rows is no subject for a chart.
    charted = [place for place, is_figure in enumerate(marked) if is_figure and marked.count(False) <= 3]
    return {
        "headings": list(zip(answer.columns, marked, strict=True)),
        "lines": list(zip(*columns, strict=True)),
        "more": max(0, len(answer.rows) - headings.ROWS_SHOWN),
        "has_noisy": any(cell.get("noisy") for column in columns for cell in column),
        "figures": marked,
        "drawn": _groups_alone(answer, marked) if has_totals else answer,
        "charted": charted[:MOST_CHARTS],
    }
