"""One column of an answer with its intervals: lines where the rows run through time, and otherwise bars."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django import template

from release.exits.queries import headings
from release.tables import figures as digits

register = template.Library()
MOST_BARS, MOST_POINTS, MOST_TICKS = 40, 400, 8
COLOURS = ("#17529f", "#c96a00", "#16693f", "#b8232f", "#6b46a8", "#0b7c8c", "#7a5c3e", "#b0408f", "#556273")
LEFT, RIGHT, TOP, BOTTOM = 72, 712, 12, 232
_TIME = re.compile(r"(19|20)\d\d(-\d\d(-\d\d)?|-?Q[1-4]|年|0[1-9]|1[0-2])?")


@dataclass(frozen=True)
class Point:
    labels: tuple[Any, ...]
    value: float
    low: float
    high: float
    noisy: bool
    text: str


def is_time(column: Sequence[Any]) -> bool:
    told = {headings.label(cell) for cell in column if cell is not None}
    return bool(told) and all(map(_TIME.fullmatch, told))


def _points(answer: Mapping[str, Any], place: int, labels: Sequence[int]) -> list[Point]:
    cells = [[row[place] for row in answer[part]] for part in ("rows", "low", "high")]
    places = digits.places(zip(*cells, strict=True))
    return [
        Point(
            tuple(row[each] for each in labels),
            value,
            low if digits.is_number(low) else value,
            high if digits.is_number(high) else value,
            marks[place],
            digits.text(value, places),
        )
        for row, marks, value, low, high in zip(answer["rows"], answer["noisy"], *cells, strict=True)
        if digits.is_number(value)
    ]


def _span(points: Sequence[Point]) -> tuple[float, float]:
    """From zero. The interval of a figure that is mostly noise runs off the edge, or it would flatten all."""
    sound = [point for point in points if not point.noisy] or points
    ends = [0, *(each.value for each in points), *(end for each in sound for end in (each.low, each.high))]
    return min(ends), max(ends) if max(ends) > min(ends) else 1


def _bars(points: Sequence[Point]) -> dict[str, Any]:
    shown = points[:MOST_BARS]
    span = _span(shown)
    bars = [
        {
            "label": " · ".join(map(headings.label, point.labels)),
            "point": point,
            "bar": headings.bar(point.value, point.low, point.high, span),
        }
        for point in shown
    ]
    return {"bars": bars, "more": len(points) - len(shown)}


def _grid(least: float, most: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10((most - least) / 5))
    step = next(power * each for each in (1, 2, 5, 10) if 5 * power * each >= most - least)
    return [step * each for each in range(math.floor(least / step), math.ceil(most / step) + 1)]


def _lines(points: Sequence[Point], time: int) -> dict[str, Any] | None:
    series: dict[str, list[Point]] = {}
    for point in points:
        others = (label for place, label in enumerate(point.labels) if place != time)
        if point.labels[time] is not None:
            series.setdefault(" · ".join(map(headings.label, others)), []).append(point)
    drawn = [point for each in series.values() for point in each]
    moments = sorted({headings.label(point.labels[time]) for point in drawn})
    if len(moments) < 3 or len(series) > len(COLOURS) or len(drawn) > MOST_POINTS:
        return None
    grid, slot = _grid(*_span(drawn)), (RIGHT - LEFT) / len(moments)
    across = {moment: LEFT + slot * (place + 0.5) for place, moment in enumerate(moments)}

    def y(figure: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * min(max((figure - grid[0]) / (grid[-1] - grid[0]), 0), 1))

    def mark(point: Point, turn: int) -> dict[str, Any]:
        # Side by side, so that one interval does not hide another.
        x = across[headings.label(point.labels[time])] + min(4, slot / 12) * (turn - (len(series) - 1) / 2)
        return {
            "x": round(x),
            "y": y(point.value),
            "low": y(point.low),
            "high": y(point.high),
            "point": point,
        }

    places = max(0, -math.floor(math.log10(grid[1] - grid[0]) + 1e-9))
    return {
        "lines": [
            {
                "name": name,
                "colour": COLOURS[turn],
                "marks": sorted((mark(point, turn) for point in own), key=lambda each: each["x"]),
            }
            for turn, (name, own) in enumerate(series.items())
        ],
        "grid": [(digits.text(each, places), y(each)) for each in grid],
        "ticks": [(each, round(across[each])) for each in moments[:: math.ceil(len(moments) / MOST_TICKS)]],
    }


@register.inclusion_tag("queries/chart.html")
def chart(answer: Any, figures: Sequence[bool], place: int | None = None) -> dict[str, Any]:
    """Draws the column at `place`, or else the first of `figures`. The other columns are its labels."""
    parts = ("columns", "rows", "low", "high", "noisy")
    answer = answer if isinstance(answer, Mapping) else {part: getattr(answer, part) for part in parts}
    labels = [each for each, is_figure in enumerate(figures) if not is_figure]
    if not labels or not any(figures):
        return {}
    place = list(figures).index(True) if place is None else place
    points = _points(answer, place, labels)
    if len(points) < 2:
        return {}
    times = [at for at in range(len(labels)) if is_time([point.labels[at] for point in points])]
    is_series = len(times) == 1 and len({point.labels for point in points}) == len(points)
    drawing = (is_series and _lines(points, times[0])) or _bars(points)
    return drawing | {"title": answer["columns"][place]}
