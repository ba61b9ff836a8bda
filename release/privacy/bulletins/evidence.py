"""How far a bulletin's tables are from the true ones. For the steward and approvers only."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from gateway.messages import Message
from release.privacy.method import Quality

Json = dict[str, Any]
# Of a table's error, or of the margin that is forecast for it.
GOOD, FAIR = 0.1, 0.3


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def _pairs(table: Json, true: Json, place: int) -> Iterator[tuple[int, float]]:
    """Each row that has a figure in this column, and the true one. A HAVING may keep other rows."""

    def group(of: Json, at: int) -> str:
        labels = [cell for cell, figure in zip(of["rows"][at], of["figures"], strict=True) if not figure]
        return repr([labels, of["totals"] and of["totals"][at]])

    waiting: dict[str, list[Any]] = {}
    for at, row in enumerate(true["rows"]):
        waiting.setdefault(group(true, at), []).append(row[place])
    for at, row in enumerate(table["rows"]):
        cell = (waiting.get(group(table, at)) or [None]).pop(0)
        if _is_number(cell) and _is_number(row[place]):
            yield at, cell


def _holds(low: float | None, true: float, high: float | None) -> bool:
    slack = 1e-9 * abs(true)
    return (low is None or low <= true + slack) and (high is None or true - slack <= high)


def _compared(table: Json, true: Json) -> Json:
    """Its error is that of its first column of figures, less its totals where those are known."""
    places = [place for place, figure in enumerate(table["figures"]) if figure]
    pairs = {place: list(_pairs(table, true, place)) for place in places}
    first = [(at, cell) for at, cell in pairs[places[0]] if not (table["totals"] and table["totals"][at])]
    misses = [abs(table["rows"][at][places[0]] - cell) for at, cell in first]
    size = sum(abs(cell) for _, cell in first)
    held = [
        _holds(table["low"][at][place], cell, table["high"][at][place])
        for place in places
        for at, cell in pairs[place]
    ]
    return {
        "title": table["title"],
        "error": sum(misses) / size if size else None,
        "largest": max(misses, default=None),
        "covered": sum(held) / len(held) if held else None,
        "cells": len(table["rows"]) * len(places),
        "noisy": sum(map(sum, table["noisy"])),
    }


def compare(released: Sequence[Json], true: Sequence[Json]) -> Json:
    """Takes the tables of two documents."""
    tables = [_compared(*pair) for pair in zip(released, true, strict=True)]
    measured = [each for each in tables if each["error"] is not None]
    if not measured:
        nothing = Message("No true row falls in any table, so every figure is noise. Check the year.")
        return {"quality": Quality.POOR, "sentences": [nothing.to_json()], "tables": tables}
    usual, worst = median(each["error"] for each in measured), max(measured, key=lambda each: each["error"])
    sentences = [
        Message(
            "The middle table is %(usual)s off the true one. The furthest, “%(title)s”, is %(worst)s off.",
            usual=f"{usual:.1%}",
            title=worst["title"],
            worst=f"{worst['error']:.1%}",
        ),
        Message(
            "%(noisy)s of the %(cells)s figures are marked as mostly noise.",
            **{key: f"{sum(each[key] for each in tables):,}" for key in ("noisy", "cells")},
        ),
    ]
    if empty := len(tables) - len(measured):
        sentences.append(Message("In %(count)s of the tables, no true figure is above 0.", count=empty))
    quality = Quality.of(usual, GOOD, FAIR)
    return {"quality": quality, "sentences": [each.to_json() for each in sentences], "tables": tables}
