"""The global models, and how noisy updates move them. It never sees a row, and draws nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.domain import Floats
from release.privacy.federated.descent import Model, Task, blank, descend, fold, from_lists, to_lists
from release.privacy.federated.party import Update
from release.privacy.federated.terms import BOUNDS, GRID, Terms
from release.privacy.rows import MAX_RELEASED_ROWS

MOMENTUM = 0.75
# The rate of a local step, unless noise would then carry a weight further than `MAX_DRIFT`.
RATE, MAX_DRIFT = 1.5, 0.4
# Honest noise goes this many deviations out less than once in 10²² draws.
FAR = 10
# A party's introduction, and its update for the present round.
Answer = tuple[Update, Update]


def check_update(terms: Terms, number: int, update: Update, introduction: Update | None) -> None:
    """Refuses what no table of the party's stated size could have given.

    `introduction` states that size. It is None once training is over, when any size is possible.
    """
    kinds = terms.draws(number)
    lengths = [sum(map(terms.length, group)) for group in kinds]
    if [len(update["counts"]), len(update["sums"])] != lengths:
        message = Message(
            "An update for this round holds %(counts)s counts and %(sums)s sums.",
            counts=lengths[0],
            sums=lengths[1],
        )
        raise Invalid("malformed_update", message)
    stating = introduction if number else update
    stated = min(stating["counts"][0], MAX_RELEASED_ROWS) if stating else MAX_RELEASED_ROWS
    most_rows = max(stated, 0) + FAR * terms.deviation("size")
    for group, numbers in zip(kinds, (update["counts"], update["sums"]), strict=True):
        for kind, drawn in zip(group, np.split(np.array(numbers, float), len(group) or 1), strict=False):
            signal = most_rows * BOUNDS.get(kind, 1)
            if np.linalg.norm(drawn) > signal + (math.sqrt(len(drawn)) + FAR) * terms.deviation(kind) + 1:
                message = Message("The update is larger than clipped rows and their noise could make it.")
                raise Invalid("malformed_update", message)


def size_of(terms: Terms, introduction: Update) -> float:
    """No less than the noise in a gradient, or a tiny party's local steps would fly off."""
    floor = terms.deviation("gradients") / GRID**2 * math.sqrt(terms.length("gradients"))
    return float(max(introduction["counts"][0], floor, 1))


def _mean(terms: Terms, introductions: Sequence[Update], prior: Floats) -> Floats:
    """Drawn towards `prior` as far as the noise outweighs the rows."""
    unit = terms.encoding.reach / GRID
    total = np.sum([each["sums"] for each in introductions], axis=0, dtype=np.float64) * unit
    size = max(sum(each["counts"][0] for each in introductions), 1)
    variance = len(introductions) * terms.width * (terms.deviation("mean") * unit / size) ** 2
    mean: Floats = prior + (np.clip(total / size, -1, 1) - prior) / (1 + variance)
    return mean


def accuracy(terms: Terms, number: int, answers: Sequence[Answer]) -> dict[str, dict[str, float]]:
    """Of the models that the round began with, on the answering parties' rows, with a 95% interval."""
    size = max(sum(introduction["counts"][0] for introduction, _ in answers), 1)
    spread = math.hypot(terms.deviation(terms.draws(number)[0][0]), terms.deviation("size"))
    margin = 1.96 * spread * math.sqrt(len(answers)) / size
    found = {}
    for position, algorithm in enumerate(terms.algorithms):
        share = sum(update["counts"][position] for _, update in answers) / size
        ends = {"value": share, "low": share - margin, "high": share + margin}
        found[algorithm] = {name: round(min(max(end, 0.0), 1.0), 4) for name, end in ends.items()}
    return found


@dataclass(frozen=True)
class Coordinator:
    terms: Terms
    centre: Floats
    rate: float
    models: dict[str, Model]
    velocities: dict[str, Model]
    # Of the folded weights over the last rounds, in which noise partly cancels.
    averages: Model

    @classmethod
    def begin(cls, terms: Terms, introductions: Sequence[Update]) -> Self:
        size = max(sum(each["counts"][0] for each in introductions), 1)
        # How far noise alone would carry a weight over the whole run, at a rate of 1.
        drift = terms.deviation("gradients") / GRID**2 * terms.radius * terms.residual_bound / size
        drift *= math.sqrt(len(introductions) * terms.rounds * terms.local_steps) / (1 - MOMENTUM)
        steady = RATE * min(1, 16 / terms.radius**2) * (1 if terms.shape[0] == 1 else 2)
        models = {algorithm: blank(terms, algorithm) for algorithm in terms.algorithms}
        still = {key: {name: 0 * part for name, part in model.items()} for key, model in models.items()}
        averages = {algorithm: fold(model) for algorithm, model in models.items()}
        centre = _mean(terms, introductions, np.zeros(terms.width))
        return cls(terms, centre, min(steady, MAX_DRIFT / drift), models, still, averages)

    def task(self, number: int, introduction: Update) -> Task:
        finished = {algorithm: {"weights": folded} for algorithm, folded in self.averages.items()}
        return Task(
            self.centre,
            size_of(self.terms, introduction),
            _mean(self.terms, [introduction], self.centre) - self.centre,
            self.rate,
            finished if number == self.terms.last_round else self.models,
        )

    def _replay(self, number: int, answer: Answer) -> dict[str, Model]:
        """The party's local models."""
        task, gradients = (
            self.task(number, answer[0]),
            iter(np.reshape(answer[1]["sums"], (-1, *self.terms.shape))),
        )
        return {
            algorithm: descend(self.terms, task, algorithm, lambda _: next(gradients))
            for algorithm in self.terms.algorithms
        }

    def after(self, number: int, answers: Sequence[Answer]) -> Self:
        """Averages the local models by size, and moves towards that with Nesterov's momentum."""
        sizes = np.array([size_of(self.terms, introduction) for introduction, _ in answers])
        moves = {key: {name: 0 * part for name, part in model.items()} for key, model in self.models.items()}
        for share, answer in zip(sizes / sizes.sum(), answers, strict=True):
            for algorithm, local in self._replay(number, answer).items():
                for name, part in local.items():
                    moves[algorithm][name] += share * (part - self.models[algorithm][name])
        averaged = max(number - self.terms.rounds * 3 // 4, 1)
        models, velocities, averages = {}, {}, {}
        for algorithm, move in moves.items():
            velocity = {name: MOMENTUM * self.velocities[algorithm][name] + move[name] for name in move}
            # Rounded, so that the map is short to send.
            models[algorithm] = {
                name: (self.models[algorithm][name] + move[name] + MOMENTUM * velocity[name]).round(6)
                for name in move
            }
            velocities[algorithm] = {name: part.round(6) for name, part in velocity.items()}
            earlier = self.averages[algorithm]
            averages[algorithm] = earlier + (fold(models[algorithm]) - earlier) / averaged
        return type(self)(self.terms, self.centre, self.rate, models, velocities, averages)

    def weights(self, algorithm: str) -> Floats:
        """The finished model's, on features that are not centred, with the intercept last."""
        folded = self.averages[algorithm]
        return np.column_stack([folded[:, :-1], folded[:, -1] - folded[:, :-1] @ self.centre])

    def to_json(self) -> dict[str, Any]:
        return {
            "centre": self.centre.tolist(),
            "rate": self.rate,
            "models": {algorithm: to_lists(model) for algorithm, model in self.models.items()},
            "velocities": {algorithm: to_lists(model) for algorithm, model in self.velocities.items()},
            "averages": to_lists(self.averages),
        }

    @classmethod
    def from_json(cls, terms: Terms, stored: dict[str, Any]) -> Self:
        models, velocities = (
            {algorithm: from_lists(model) for algorithm, model in stored[name].items()}
            for name in ("models", "velocities")
        )
        centre, averages = np.array(stored["centre"]), from_lists(stored["averages"])
        return cls(terms, centre, stored["rate"], models, velocities, averages)
