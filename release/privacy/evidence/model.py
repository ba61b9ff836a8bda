"""A logistic model trained on the release and tested on true rows."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from release.privacy.domain import Floats, Ints
from release.privacy.evidence.marginals import Grouped
from release.tables.schema import Field, Kind, Role

_LEAST_ROWS = 10
_MOST_ROWS = 10_000
_STEPS = 40
_TESTED_SHARE = 0.3


@dataclass(frozen=True)
class Accuracy:
    target: Field
    from_release: float
    from_truth: float
    majority: float


def measure(
    columns: list[Grouped], label: object, person: Ints, random: np.random.Generator
) -> Accuracy | None:
    """None where there is nothing to predict, nothing to predict from, or too few rows."""
    varied = [column for column in columns if column.true.min() < column.true.max()]
    tested = (random.random(person.max() + 1) < _TESTED_SHARE)[person]
    test, train = (random.permutation(np.flatnonzero(side))[:_MOST_ROWS] for side in (tested, ~tested))
    if len(columns) < 2 or not varied or min(test.size, train.size) < _LEAST_ROWS:
        return None
    # `max` keeps the first of equals, so this is the last column of the most wanted kind.
    target = max(reversed(varied), key=lambda column: _preference(column.field, label))
    features = [column for column in columns if column is not target]
    sizes = [column.size for column in features]
    drawn = random.permutation(target.released.size)[:_MOST_ROWS]
    questions, answers = _one_hot([column.true[test] for column in features], sizes), target.true[test]

    def accuracy(codes: list[Ints], outcomes: Ints) -> float:
        classes, outcomes = np.unique(outcomes, return_inverse=True)
        weights = _fit(_one_hot(codes, sizes), outcomes, classes.size)
        return float((classes[(questions @ weights).argmax(axis=1)] == answers).mean())

    return Accuracy(
        target.field,
        from_release=accuracy([column.released[drawn] for column in features], target.released[drawn]),
        from_truth=accuracy([column.true[train] for column in features], target.true[train]),
        majority=float((answers == np.bincount(target.true[train]).argmax()).mean()),
    )


def _preference(field: Field, label: object) -> tuple[bool, bool, bool]:
    return field.name == label, field.kind is Kind.CATEGORY, field.role is Role.SENSITIVE


def _one_hot(codes: list[Ints], sizes: list[int]) -> sparse.csr_array:
    """The first feature is always 1, for the intercept."""
    places = np.column_stack([np.zeros_like(codes[0]), *codes]) + np.cumsum([0, 1, *sizes[:-1]])
    starts = np.arange(0, places.size + 1, places.shape[1])
    return sparse.csr_array((np.ones(places.size), places.ravel(), starts), (len(places), 1 + sum(sizes)))


def _fit(features: sparse.csr_array, outcomes: Ints, classes: int) -> Floats:
    rows = np.arange(outcomes.size)

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(-1, classes)
        logs = special.log_softmax(features @ weights, axis=1)
        errors = np.exp(logs)
        errors[rows, outcomes] -= 1
        return flat @ flat / 2 - logs[rows, outcomes].sum(), (features.T @ errors + weights).ravel()

    start = np.zeros(features.shape[1] * classes)
    fitted = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
    return fitted.x.reshape(-1, classes)
