"""How many respondents a wanted accuracy needs.

A margin is half a 95% interval: for an option that half choose, or for a mean as a share of its range. For
free text it is the share that an answer needs in order to be found.
"""

import math
from dataclasses import dataclass
from decimal import Decimal

from gateway.messages import Message
from release.privacy.local import accuracy
from release.privacy.local.design import Design
from release.privacy.local.shist import CLEAR_SIGNAL, SuccinctHistogram
from release.privacy.method import Forecast, Quality
from release.privacy.wording import percent

# Results rest on no fewer responses, and move by no fewer.
BATCH = 50
HOPELESS_MARGIN = 0.2
COMPARED = tuple(map(Decimal, ("0.25", "0.5", "1", "2", "4")))


@dataclass(frozen=True)
class Need:
    """If everyone answered at this ε."""

    epsilon: Decimal
    offered: bool
    respondents: int
    # With the respondents that are expected.
    margin: float


def margins(design: Design, level: Decimal, respondents: int) -> list[float]:
    """Of each question."""
    found = []
    for question, protocol in zip(design.questions, design.protocols(level), strict=True):
        if isinstance(protocol, SuccinctHistogram):
            reach, variance = CLEAR_SIGNAL, protocol.decoding_variance
        else:
            reach, variance = accuracy.REACH, max(0, accuracy.variance(question, protocol, 0.5))
        found.append(reach * math.sqrt(design.for_each_respondent(variance) / respondents))
    return found


def needs(design: Design, *, margin: float, expected: int, repeated: bool) -> list[Need]:
    """For the question that needs most, at each ε of the menu and at some others."""
    levels = sorted({*design.menu, *COMPARED})
    widened = Design.of(design.questions, levels, design.allocation, repeated=repeated)
    alone = {level: max(margins(widened, level, 1)) for level in levels}
    return [
        Need(level, level in design.menu, math.ceil((widest / margin) ** 2), widest / math.sqrt(expected))
        for level, widest in alone.items()
    ]


def forecast(design: Design, *, margin: float, expected: int, most: int | None = None) -> Forecast:
    """`most` is how many could respond at all, if that is known."""
    if most is not None and most < BATCH:
        too_few = Message(
            "Fewer than %(least)s people can respond today, and fewer responses than that give no results. "
            "Choose a wider audience.",
            least=BATCH,
        )
        return Forecast(Quality.POOR, (too_few,))
    sentences = []
    if most is not None and most < expected:
        sentences.append(
            Message(
                "You expect %(expected)s respondents, but at most %(most)s people can respond today.",
                expected=f"{expected:,}",
                most=f"{most:,}",
            )
        )
        expected = most
    each = margins(design, design.epsilon, expected)
    widest = max(each)
    sentences += [
        Message(
            "With %(count)s respondents, the widest margin is that of question %(number)s: %(margin)s.",
            count=f"{expected:,}",
            number=each.index(widest) + 1,
            margin=percent(widest),
        )
    ]
    if len(design.menu) > 1:
        strictest = percent(max(margins(design, min(design.menu), expected)))
        sentences.append(
            Message("If all of them chose the strictest ε, it would be %(margin)s.", margin=strictest)
        )
    if widest > HOPELESS_MARGIN:
        hopeless = Message(
            "Noise would drown the answers, and respondents would spend their privacy for nothing. "
            "Ask fewer or simpler questions, reach more people, or raise ε."
        )
        return Forecast(Quality.POOR, (*sentences, hopeless))
    return Forecast(Quality.GOOD if widest <= margin else Quality.FAIR, tuple(sentences))
