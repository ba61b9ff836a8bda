"""Tables and answers as the SQL page shows them."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext

from release.exits.queries import headings
from release.exits.queries.results import Result
from release.exits.queries.tables import Table
from release.exits.queries.templatetags.charts import is_time
from release.exits.questions import examples
from release.privacy.queries.writing import constant, quoted
from release.tables import figures
from release.tables.schema import Field

MOST_VALUES, MOST_CHARTS = 40, 4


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


def _cells(result: Result, place: int, is_figure: bool) -> list[dict[str, Any]]:
    parts = result.rows, result.low, result.high
    column = [
        tuple(part[row][place] for part in parts) for row in range(len(result.rows))[: headings.ROWS_SHOWN]
    ]
    if not is_figure:
        return [{"text": headings.label(value)} for value, _, _ in column]
    places, cells = figures.places(column), []
    for (value, low, high), marks in zip(column, result.noisy, strict=False):
        cell = {"is_figure": True, "text": figures.text(value, places), "noisy": marks[place]}
        if result.figures[place] and value is None:
            cell["interval"] = gettext("Too few to tell")
        elif result.figures[place]:
            cell["interval"] = f"{figures.text(low, places)} ~ {figures.text(high, places)}"
        cells.append(cell)
    return cells


def result(answer: Result) -> dict[str, Any]:
    marked = _figures(answer)
    columns = [_cells(answer, place, is_figure) for place, is_figure in enumerate(marked)]
    # A list of rows is no subject for a chart.
    is_summary = marked.count(False) <= 3
    return {
        "headings": list(zip(answer.columns, marked, strict=True)),
        "lines": list(zip(*columns, strict=True)),
        "more": max(0, len(answer.rows) - headings.ROWS_SHOWN),
        "has_noisy": any(map(any, answer.noisy)),
        "figures": marked,
        "charted": [place for place, is_figure in enumerate(marked) if is_figure and is_summary][
            :MOST_CHARTS
        ],
    }
