from collections.abc import Mapping
from typing import Any

from django import template
from django.core.paginator import Paginator

from release.exits.bulletins import layout, workbook
from release.exits.queries.templatetags import charts

register = template.Library()
register.filter("warning", workbook.warning)

# A page holds the first tables, and the first cells of each. Any table can be opened by itself.
MOST_TABLES, MOST_CELLS, MOST_CELLS_ALONE = 30, 500, 5000


def _drawn(stored: Mapping[str, Any]) -> dict[str, Any] | None:
    """The table's parts as an answer to draw, if they make a chart. Totals would dwarf them."""
    found = layout.subtotals_in(stored)
    if found.over is None:
        return None
    places = [place for place in range(len(stored["columns"])) if place not in found.flags]
    labels = [place for place in places if not stored["figures"][place]]
    parts = [
        at
        for at, row in enumerate(stored["rows"])
        if not found.over[at] and (all(row[place] is not None for place in labels))
    ]
    answer = {name: [stored[name][place] for place in places] for name in ("columns", "figures")}
    for name in ("rows", "low", "high", "noisy"):
        answer[name] = [[stored[name][at][place] for place in places] for at in parts]
    by_time = any(charts.is_time([stored["rows"][at][place] for at in parts]) for place in labels)
    return answer if len(labels) == 1 or (len(labels) == 2 and by_time) else None


@register.simple_tag(takes_context=True)
def reading(context: Any, document: Mapping[str, Any]) -> dict[str, Any]:
    """The contents, and the tables that this page shows."""
    asked = context["request"].GET
    numbered = dict(enumerate(document["tables"], 1))
    alone = next((number for number in numbered if str(number) == asked.get("table")), None)
    shown, tables = [alone] if alone else list(numbered)[:MOST_TABLES], []
    for number in shown:
        table = layout.lay_out(numbered[number], number)
        lines = (MOST_CELLS_ALONE if alone else MOST_CELLS) // max(1, len(table.paths))
        page = Paginator(table.lines, lines).get_page(asked.get("page") if alone else 1)
        tables.append({"table": table, "page": page, "drawn": _drawn(numbered[number])})
    contents = [(number, layout.title_of(stored), number in shown) for number, stored in numbered.items()]
    return {"contents": contents, "tables": tables, "alone": alone}
