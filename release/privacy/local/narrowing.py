"""An interactive survey: a first group's reports narrow the questions for the rest.

Each person answers once, so each loses ε once. What the rest are asked follows from reports that are already
private, and any question is hidden at ε, however it was chosen.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.local.accuracy import REACH
from release.privacy.local.design import Design
from release.privacy.local.krr import KaryResponse
from release.privacy.local.questions import OTHER, Kind, Question
from release.privacy.local.results import Estimate

# Each range is about three times as wide as the one below.
_RANGES, _RATIO = 10, 3
# A range is surely in use once its share stands this many deviations, and reports, above nothing.
_SURE = 3


def _is_amount(question: Question) -> bool:
    return question.kind is Kind.NUMBER and not question.options


def _is_list(question: Question) -> bool:
    """Other protocols gain nothing from fewer options."""
    gains = question.protocol in ("", KaryResponse.NAME)
    return question.kind is Kind.SINGLE and len(question.options) > 2 and gains


def check(questions: Sequence[Question]) -> None:
    if not any(_is_amount(each) or _is_list(each) for each in questions):
        message = Message(
            "A first group has nothing to narrow here. That takes one number, or a single choice among three "
            "or more options by randomized response."
        )
        raise Invalid("nothing_to_narrow", message)


def _tops(question: Question, shares: Sequence[float]) -> list[float]:
    """Round figures at these shares of the range, rising, and then its highest value."""
    low, high = question.minimum, question.maximum
    tops = {float(f"{low + float(f'{share * (high - low):.1g}'):.14g}") for share in shares}
    return [*sorted(top for top in tops if low < top < high), high]


def _in_ranges(question: Question) -> Question:
    tops = _tops(question, [_RATIO**-power for power in range(1, _RANGES)])
    if len(tops) < 2:
        return question
    labels = tuple(
        f"{low:,.15g} ~ {high:,.15g}" for low, high in itertools.pairwise([question.minimum, *tops])
    )
    return Question(Kind.SINGLE, question.text, labels, edges=(question.minimum, *tops))


def _with(design: Design, questions: Sequence[Question]) -> Design:
    return Design.of(questions, [*design.menu], design.allocation)


def first(design: Design) -> Design:
    """The first group says only which range an amount lies in."""
    return _with(design, [_in_ranges(each) if _is_amount(each) else each for each in design.questions])


def _best_top(question: Question, rows: Sequence[Estimate], asked: int, noise: float) -> float:
    """The top with least expected error: `noise` is the mean's variance for a range of 1.

    A tail is too thin to be seen through noise. So it is taken from log-normal curves, some with a heap at
    the lowest value, each weighted by its fit. Reports that say little leave the range wide.
    """
    low, width = question.minimum, question.maximum - question.minimum
    edges = (np.array(_in_ranges(question).edges[1:]) - low) / width
    shares = np.array([row.value for row in rows])
    deviations = np.array([max(row.high - row.value, 1e-9) / REACH for row in rows])
    grid = np.meshgrid(np.linspace(-12, 0, 97), np.linspace(0.3, 2.5, 23), [1, 0.85, 0.7, 0.5, 0.3, 0.15])
    middle, spread, held = (each.reshape(-1, 1) for each in grid)
    below = 1 - held * ndtr((middle - np.log(edges[:-1])) / spread)
    # No curve is the truth, so none is held to less than a point in each range.
    misfit = ((np.diff(below, prepend=0, append=1) - shares) ** 2 / (deviations**2 + 0.01**2)).sum(axis=1)
    weights = np.exp((misfit.min() - misfit) / 2)
    tops = np.array(_tops(question, np.geomspace(edges[0], 1, 60).tolist()))
    cuts = (tops - low) / width
    z = (middle - np.log(cuts)) / spread
    beyond = held * (np.exp(middle + spread**2 / 2) * ndtr(z + spread) - cuts * ndtr(z))
    errors = weights @ (beyond - beyond[:, -1:]) ** 2 / weights.sum() + noise * cuts**2
    errors[cuts < edges[shares > _SURE * (deviations + 1 / asked)].max(initial=0)] = np.inf
    return float(tops[errors.argmin()])


def _narrowed(question: Question, rows: Sequence[Estimate], asked: int, noise: float) -> Question:
    if _is_amount(question) and len(rows) > 1:
        top = _best_top(question, rows, asked, noise)
        return replace(question, maximum=top, narrowed=True) if top < question.maximum else question
    kept = [row.option for row in rows if row.low > 0 and row.option != OTHER]
    if _is_list(question) and 0 < len(kept) < len(question.options) - 1:
        return replace(question, options=(*kept, OTHER), narrowed=True)
    return question


def second(design: Design, found: Sequence[Sequence[Estimate]], *, asked: int, rest: int) -> Design:
    """From what the `first` design found among those `asked`, for about so many of the `rest`."""
    questions = []
    for question, protocol, rows in zip(
        design.questions, design.protocols(design.epsilon), found, strict=True
    ):
        variance = design.for_each_respondent(protocol.variance(0) / 4) if _is_amount(question) else 0
        questions.append(_narrowed(question, rows, asked, variance / max(rest, 1)))
    return _with(design, questions)


def notes(design: Design) -> list[Message]:
    return [
        Message(
            "In “%(text)s”, an answer above %(top)s counted as %(top)s. The interval does not allow for what "
            "that took off the mean.",
            text=each.text,
            top=f"{each.maximum:,.15g}",
        )
        for each in design.questions
        if each.narrowed and each.has_bounds
    ]
