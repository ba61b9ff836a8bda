"""The plot of a run's progress, as coordinates for a template."""

import math
from typing import Any

from release.exits.federation.models import Run
from release.privacy.federated.terms import FEDAVG, NAMES

LEFT, RIGHT, TOP, BOTTOM = 46, 626, 12, 212


def plot(run: Run) -> dict[str, Any] | None:
    """A round scores the models that it began with, so a point stands at the rounds trained before it."""
    if not run.progress:
        return None
    scores = [score for entry in run.progress for score in entry["accuracy"].values()]
    low = min(math.floor(10 * min(score["low"] for score in scores)), 9)
    high = max(math.ceil(10 * max(score["high"] for score in scores)), low + 1)

    def x(trained: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * trained / run.terms.rounds)

    def y(share: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (10 * share - low) / (high - low))

    def points(algorithm: str, end: str) -> list[str]:
        return [f"{x(entry['round'] - 1)},{y(entry['accuracy'][algorithm][end])}" for entry in run.progress]

    lines = [
        {
            "name": NAMES[algorithm],
            "colour": "blue" if algorithm == FEDAVG else "amber",
            "dashes": "none" if algorithm == FEDAVG else "7 4",
            "points": " ".join(points(algorithm, "value")),
            "band": " ".join(points(algorithm, "low") + points(algorithm, "high")[::-1]),
            "latest": run.progress[-1]["accuracy"][algorithm],
        }
        for algorithm in run.terms.algorithms
    ]
    return {
        "lines": lines,
        "grid": [(10 * tenth, y(tenth / 10)) for tenth in range(low, high + 1)],
        "ticks": [(at, x(at)) for at in range(0, run.terms.rounds + 1, math.ceil(run.terms.rounds / 10))],
    }
