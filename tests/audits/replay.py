"""Measures what each draw of noise gives away about one person.

A method runs on a table, and again on each neighbour with the first run's noisy answers. The two results
must be the same, so rows reach them through the draws alone. A draw's loss follows from how far its input
moved and from the scale that OpenDP was given. The sensitivity and ε that its caller states are never read.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl

from release.privacy import noise
from tests.audits import calls
from tests.audits.bounds import assert_within, charge_of
from tests.release.privacy.local import exactly

# ε for the first three, and the ρ of zCDP for the others. A choice is blind to a move of all scores alike.
LOSSES = {
    "response": lambda moves: np.count_nonzero(moves),
    "laplace": lambda moves: np.abs(moves).sum(),
    "permute_and_flip": lambda moves: np.ptp(moves),
    "gaussian": lambda moves: np.square(moves).sum() / 2,
    "softmax": lambda moves: np.ptp(moves) ** 2 / 8,
}
CONCENTRATED = ("gaussian", "softmax")
CHOICES = ("permute_and_flip", "softmax")
# A label gives six digits.
ROUNDING = 1e-5


@dataclass
class Draw:
    kind: str
    # The functions that led to it, outermost first.
    callers: tuple[str, ...]
    exact: np.ndarray
    # For randomized response, one over the ε of changing an answer.
    scale: float
    answer: object = None

    def loss(self, other):
        moves = (other.exact - self.exact).astype(float)
        return LOSSES[self.kind](moves) / self.scale ** (2 if self.kind in CONCENTRATED else 1)


def truthfully(draw):
    """The likeliest answer. Any answer is possible, so an audit may pick the one that suits it."""
    return int(draw.exact.argmax()) if draw.kind in CHOICES else draw.exact


class _Measurement:
    """OpenDP's, but for the draw itself."""

    def __init__(self, kind, build, tap, scale):
        self.map, self.tap = build(scale).map, partial(tap, kind, scale)

    def __call__(self, values):
        return self.tap(values)


def _response_scale(respond, **terms):
    ratio = exactly.worst_ratio(
        [
            exactly.distribution(lambda answer=answer: int(respond(np.array([answer]), **terms)[0]))
            for answer in {0, terms["choices"] - 1}
        ]
    )
    return 1 / math.log(ratio) if ratio > 1 else math.inf


def record(run, table, answer=truthfully):
    """The result and the draws. Other chance is fixed: no shuffle moves a row, and dice repeat."""
    draws, respond, generator = [], noise.randomized_response, np.random.default_rng

    def tap(kind, scale, values):
        draws.append(
            draw := Draw(kind, tuple(call.caller for call in calls.current()), np.array(values), scale)
        )
        draw.answer = answer(draw)
        return draw.answer if kind in CHOICES else np.array(draw.answer)

    samplers = {
        f"_{kind}": partial(_Measurement, kind, getattr(noise, f"_{kind}"), tap)
        for kind in LOSSES
        if kind != "response"
    }
    with (
        patch.multiple(
            noise,
            **samplers,
            randomized_response=lambda given, **terms: tap(
                "response", _response_scale(respond, **terms), given
            ),
            permutation=np.arange,
            uniform=lambda bound, size: generator(0).integers(bound, size=size),
        ),
        patch.object(np.random, "default_rng", lambda seed=0: generator(seed)),
    ):
        return run(table), draws


def _plain(value):
    if isinstance(value, pl.DataFrame):
        return value.columns, repr(value.rows())
    if is_dataclass(value):
        return [_plain(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else repr(value)


@dataclass
class Replay:
    result: object
    draws: list[Draw]
    # A row for each neighbour and a column for each draw.
    losses: np.ndarray

    @property
    def worst(self):
        """What the person who loses most loses in all."""
        return self.losses.sum(axis=1).max()

    def by_step(self, steps):
        """Each draw at its own worst. `steps` names the step that each of some functions belongs to."""
        found = defaultdict(float)
        for draw, loss in zip(self.draws, self.losses.max(axis=0), strict=True):
            found[next(steps[caller] for caller in draw.callers if caller in steps)] += loss
        return found

    def assert_kind(self, cost):
        assert {draw.kind in CONCENTRATED for draw in self.draws} == {bool(cost.delta)}

    def assert_steps(self, cost, stated, steps, *, nearly=0.99):
        """Each step spends the part that the label states, and those parts are the charge."""
        lost = self.by_step(steps)
        self.assert_kind(cost)
        assert lost.keys() == stated.keys()
        assert_within(sum(lost.values()), charge_of(cost))
        for step, part in stated.items():
            assert_within(lost[step], part, rounding=ROUNDING)
        assert math.isclose(sum(stated.values()), charge_of(cost), rel_tol=1e-3)
        short = {step: lost[step] / part for step, part in stated.items() if lost[step] < nearly * part}
        assert not short, f"these steps reach only so much of their parts: {short}"


def replay(run, table, neighbours, answer=truthfully):
    result, draws = record(run, table, answer)
    losses = []
    for neighbour in neighbours:
        script = iter(draws)

        def again(draw, script=script):
            first = next(script, None)
            assert first, "the rows decide how many draws there are"
            assert (draw.kind, draw.callers, draw.scale) == (first.kind, first.callers, first.scale)
            assert draw.exact.shape == first.exact.shape
            return first.answer

        other, moved = record(run, neighbour, again)
        assert _plain(other) == _plain(result), "the rows reach the result without noise"
        losses.append([draw.loss(each) for draw, each in zip(draws, moved, strict=True)])
    return Replay(result, draws, np.array(losses))


def person(schema, rows, **values):
    """One more person's rows. A list of values is repeated to fill them."""
    columns = {name: np.resize(value, rows).tolist() for name, value in values.items()}
    if schema.unit:
        columns[schema.unit] = ["outlier"] * rows
    return pl.DataFrame(
        pl.Series(name, cells).cast(schema.field(name).dtype) for name, cells in columns.items()
    )


def joined(*tables):
    return pl.concat(tables, how="diagonal")
