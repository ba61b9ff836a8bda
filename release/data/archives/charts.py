"""Where the marks of a trend chart go."""

from dataclasses import dataclass

LEFT, RIGHT, TOP, BOTTOM = 64, 492, 22, 190


@dataclass(frozen=True)
class Mark:
    x: int
    y: int
    year: int
    value: float


@dataclass(frozen=True)
class Chart:
    marks: list[Mark]
    # Each grid line's value and height.
    grid: list[tuple[int, int]]

    @property
    def line(self) -> str:
        return " ".join(f"{mark.x},{mark.y}" for mark in self.marks)


def trend_chart(trend: dict[int, float]) -> Chart:
    """The scale starts at 0, so that a small change looks small."""
    top = next(top for top in (20, 40, 60, 80, 100) if top >= max(trend.values(), default=0))

    def height(value: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * value / top)

    def across(place: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * (place / (len(trend) - 1) if len(trend) > 1 else 0.5))

    marks = [Mark(across(n), height(value), year, value) for n, (year, value) in enumerate(trend.items())]
    return Chart(marks, [(value, height(value)) for value in range(0, top + 1, top // 4)])
