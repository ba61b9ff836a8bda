"""The geometry of the review page's drawings."""

from dataclasses import dataclass
from typing import Any

from gateway.messages import Message
from gateway.translation import say
from release.tables.schema import Schema

BARS_SHOWN = 14
ROW_HEIGHT, SPINE = 30, 170


@dataclass(frozen=True)
class Bar:
    label: str
    true: float
    released: float


def chart(column: dict[str, Any]) -> dict[str, Any]:
    """A column's bins in schema order, with the smallest gathered into one if there are many."""
    bars = [
        Bar(say(Message("(missing)")) if bin["label"] is None else bin["label"], bin["true"], bin["released"])
        for bin in column["bins"]
    ]
    if len(bars) > BARS_SHOWN:
        by_size = sorted(bars, key=lambda bar: max(bar.true, bar.released), reverse=True)
        kept, rest = set(by_size[: BARS_SHOWN - 1]), by_size[BARS_SHOWN - 1 :]
        label = say(Message("(%(count)s others)", count=len(rest)))
        gathered = Bar(label, sum(bar.true for bar in rest), sum(bar.released for bar in rest))
        bars = [*(bar for bar in bars if bar in kept), gathered]
    longest = max(max(bar.true, bar.released) for bar in bars)
    return {
        "title": column["title"] or column["name"],
        "distance": column["distance"],
        "bars": bars,
        "max": longest or 1,
    }


def network(nodes: list[dict[str, Any]], schema: Schema) -> dict[str, Any]:
    """Columns down a spine in the order drawn, with an arc from each parent to its child."""
    level = {node["column"]: ROW_HEIGHT * place + ROW_HEIGHT // 2 for place, node in enumerate(nodes)}
    arcs = []
    for node in nodes:
        for start, end in ((level[parent], level[node["column"]]) for parent in node["parents"]):
            bulge = SPINE - 20 - round((SPINE + 20) * (end - start) / (ROW_HEIGHT * len(nodes)))
            arcs.append(f"M{SPINE} {start}C{bulge} {start} {bulge} {end} {SPINE - 7} {end}")
    placed = [
        {
            "column": schema.label(node["column"]),
            "parents": [*map(schema.label, node["parents"])],
            "y": level[node["column"]],
        }
        for node in nodes
    ]
    return {"nodes": placed, "arcs": arcs, "spine": SPINE, "height": ROW_HEIGHT * len(nodes)}
