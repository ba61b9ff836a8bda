"""Figures as people read them. A column is rounded as one, so that its digits line up."""

import math
from collections.abc import Iterable
from statistics import median
from typing import Any, TypeGuard

MOST_PLACES = 6


def is_number(value: Any) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _places_for(size: float, digits: int) -> int:
    return min(MOST_PLACES, max(0, digits - 1 - math.floor(math.log10(size))))


def places(column: Iterable[tuple[Any, Any, Any]]) -> int:
    """The decimal places for a column of (value, low, high).

    Noisy figures stop at the second digit of their usual margin. Exact ones keep two places, or four digits.
    """
    told = [each for each in column if is_number(each[0])]
    if all(value % 1 == 0 for value, _, _ in told):
        return 0
    margins = [(high - low) / 2 for _, low, high in told if is_number(low) and is_number(high) and high > low]
    most = max(2, _places_for(median(abs(value) for value, _, _ in told if value), 4))
    if margins:
        most = min(most, _places_for(median(margins), 2))
    return next(
        (n for n in range(most) if all(round(each[0], n) == round(each[0], most) for each in told)), most
    )


def text(value: Any, places: int) -> str:
    """With thousands set apart, and never as -0. What is no number stands as it is."""
    if value is None:
        return "—"
    return f"{value:z,.{places}f}" if is_number(value) else str(value)
