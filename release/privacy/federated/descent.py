"""A party's local steps. They see rows only through noisy gradients, so the coordinator can replay them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from release.privacy.domain import Floats, Ints
from release.privacy.federated.terms import FEDAVGR, GRID, Terms

# A model is `weights`, intercept last, on centred features. FedAvgR's first pass through its `map`.
Model = dict[str, Floats]
# Given folded weights, the noisy sum of the rows' clipped gradients, on the grid.
Oracle = Callable[[Floats], Ints]

# FedAvgR's penalties, and how much more slowly its map learns than its weights.
WEIGHT_PENALTY, MAP_PENALTY, DISTANCE_PENALTY = 1e-4, 1e-3, 0.1
MAP_PACE = 0.05


def to_lists(model: Model) -> dict[str, Any]:
    return {name: part.tolist() for name, part in model.items()}


def from_lists(stored: dict[str, Any]) -> Model:
    return {name: np.array(part, dtype=np.float64) for name, part in stored.items()}


def blank(terms: Terms, algorithm: str) -> Model:
    return {"weights": np.zeros(terms.shape)} | ({"map": np.eye(terms.width)} if algorithm == FEDAVGR else {})


def fold(model: Model) -> Floats:
    """The same scores from the features themselves."""
    weights = model["weights"]
    return np.hstack([weights[:, :-1] @ model["map"], weights[:, -1:]]) if "map" in model else weights


@dataclass(frozen=True)
class Task:
    """What the coordinator gives one party for one round. All of it comes from noisy updates."""

    centre: Floats
    # The party's own noisy size, and how far its noisy mean lies from the centre.
    size: float
    offset: Floats
    rate: float
    models: dict[str, Model]

    def to_json(self) -> dict[str, Any]:
        return {
            "centre": self.centre.tolist(),
            "size": self.size,
            "offset": self.offset.tolist(),
            "rate": self.rate,
            "models": {algorithm: to_lists(model) for algorithm, model in self.models.items()},
        }

    @classmethod
    def from_json(cls, sent: dict[str, Any]) -> Self:
        centre, offset = (np.array(sent[name], dtype=np.float64) for name in ("centre", "offset"))
        models = {algorithm: from_lists(model) for algorithm, model in sent["models"].items()}
        return cls(centre, float(sent["size"]), offset, float(sent["rate"]), models)


def slopes(model: Model, gradient: Floats, offset: Floats) -> Model:
    """The objective's gradient, by the chain rule from that of the loss in the folded weights.

    FedAvgR adds half of each penalty times ‖weights‖², ‖map‖² and ‖map·offset‖². The last is the squared
    maximum mean discrepancy, under a linear kernel, between the party's mapped features and everyone's.
    """
    if "map" not in model:
        return {"weights": gradient}
    weights, mapping, by_feature = model["weights"][:, :-1], model["map"], gradient[:, :-1]
    return {
        "weights": np.hstack([by_feature @ mapping.T + WEIGHT_PENALTY * weights, gradient[:, -1:]]),
        "map": weights.T @ by_feature
        + MAP_PENALTY * mapping
        + DISTANCE_PENALTY * np.outer(mapping @ offset, offset),
    }


def descend(terms: Terms, task: Task, algorithm: str, oracle: Oracle) -> Model:
    model = task.models[algorithm]
    for _ in range(terms.local_steps):
        gradient: Floats = oracle(fold(model)).astype(np.float64) * (
            terms.radius * terms.residual_bound / GRID**2 / task.size
        )
        step = slopes(model, gradient, task.offset)
        paces = {"weights": 1.0}
        if "map" in model:
            # Larger weights make the loss steeper in the map, so it slows down as they grow.
            paces["map"] = MAP_PACE / (1 + MAP_PACE * np.square(model["weights"]).sum(axis=1).max())
        model = {name: part - task.rate * paces[name] * step[name] for name, part in model.items()}
    return model
