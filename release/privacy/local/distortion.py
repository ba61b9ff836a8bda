"""The least ε at which reports stay as near their answers as a steward asks. Only public facts are used.

A choice's distortion is the chance that its report names another option. No ε-private channel on k options
keeps every answer more often than e^ε/(e^ε + k - 1), which is what randomized response does. A number's is
the root mean square error of its report, at the worst answer, as a share of the range.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.cost import plain
from release.privacy.local import accuracy
from release.privacy.local.design import MAX_EPSILON, MIN_EPSILON, Allocation, Design
from release.privacy.local.krr import KaryResponse
from release.privacy.local.protocol import Means
from release.privacy.local.questions import Kind, Question

LEAST, MOST = 0.001, 0.5


def _refuse(message: Message) -> Invalid:
    return Invalid("invalid_distortion", message, field="distortion")


def of(question: Question, epsilon: Fraction) -> float:
    protocol = question.under(accuracy.choose(question, epsilon, repeated=False), epsilon)
    if isinstance(protocol, KaryResponse) and not question.has_picks:
        return float(1 - protocol.support[0])
    if isinstance(protocol, Means) and protocol.size == 1:
        return math.sqrt(protocol.variance(0)) / 2
    raise _refuse(
        Message(
            "“%(text)s” has no distortion to set. That takes one number, or one choice by randomized "
            "response.",
            text=question.text,
        )
    )


def _least(question: Question, tolerated: float) -> Decimal:
    """In hundredths, and one past the largest ε if none will do."""
    levels = [MIN_EPSILON * step for step in range(1, int(MAX_EPSILON / MIN_EPSILON) + 1)]
    return MIN_EPSILON * (
        1 + bisect_left(levels, True, key=lambda each: of(question, Fraction(each)) <= tolerated)
    )


def design(
    questions: Sequence[Question], menu: Sequence[Decimal], allocation: str, tolerated: float
) -> Design:
    """The largest ε of the `menu` is the cap. Its stricter choices stay if they are still stricter."""
    if not LEAST <= tolerated <= MOST:
        raise _refuse(Message("A distortion lies from %(least)s to %(most)s.", least=LEAST, most=MOST))
    asked = [
        replace(each, protocol=each.protocol or KaryResponse.NAME)
        if each.kind in (Kind.YES_NO, Kind.SINGLE)
        else each
        for each in questions
    ]
    each = max(_least(question, tolerated) for question in asked)
    # Sampling needs the least ε, since the one question that is sent gets all of it.
    allocation = allocation or (Allocation.SAMPLE if len(asked) > 1 else Allocation.SPLIT)
    needed = each * len(asked) if allocation == Allocation.SPLIT else each
    if each > MAX_EPSILON:
        message = Message("No ε up to %(most)s gives so little distortion. Tolerate more.", most=MAX_EPSILON)
        raise _refuse(message)
    if needed > max(menu):
        raise _refuse(
            Message(
                "So little distortion needs ε %(needed)s, and the most allowed is %(most)s. Tolerate more, "
                "or allow a larger ε.",
                needed=plain(needed),
                most=plain(max(menu)),
            )
        )
    return Design.of(asked, [needed, *(level for level in menu if level < needed)], allocation)
