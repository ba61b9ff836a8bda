"""The randomizer for partner systems. Run it where the true answers are; send only what it returns."""

from bisect import bisect_left
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import noise
from release.privacy.cost import plain
from release.privacy.domain import MAX_BOUND
from release.privacy.local.design import Allocation, Design, Report
from release.privacy.local.protocol import Means, Protocol, to_bits
from release.privacy.local.questions import Kind, Question, build_question, fits, plain_text
from release.privacy.local.rappor import Rappor
from release.privacy.local.shist import SuccinctHistogram


def _within(value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not low <= value <= high:
        raise ValueError
    return float(value)


def _scaled(question: Question, value: Any) -> float:
    value = min(
        _within(value, question.minimum, MAX_BOUND if question.narrowed else question.maximum),
        question.maximum,
    )
    return 2 * (value - question.minimum) / (question.maximum - question.minimum) - 1


def _picks(question: Question, answer: Any) -> list[int]:
    picks = sorted({question.options.index(option) for option in answer})
    if isinstance(answer, str) or len(picks) > question.most:
        raise ValueError
    return picks


def _read(question: Question, answer: Any) -> Any:
    """Positions for options, and numbers from -1 to 1."""
    match question.kind:
        case Kind.YES_NO if isinstance(answer, bool):
            return int(not answer)
        case Kind.SINGLE if question.edges and not isinstance(answer, str):
            amount = _within(answer, question.edges[0], question.edges[-1])
            return min(bisect_left(question.edges[1:], amount), len(question.options) - 1)
        case Kind.SINGLE if question.narrowed and isinstance(answer, str) and answer not in question.options:
            return len(question.options) - 1
        case Kind.YES_NO | Kind.SINGLE:
            return question.options.index(answer)
        case Kind.MULTIPLE:
            return _picks(question, answer)
        case Kind.NUMBER:
            return [
                _scaled(question, value) for value in [answer[item] for item in question.options] or [answer]
            ]
        case Kind.KEY_VALUE:
            return [
                (key, _scaled(question, answer[question.options[key]])) for key in _picks(question, answer)
            ]
        case Kind.TEXT:
            if not fits(text := plain_text(answer), question.length):
                raise ValueError
            return text


def _encode(question: Question, protocol: Protocol, answer: Any) -> Any:
    if isinstance(protocol, SuccinctHistogram):
        return protocol.spell([answer])
    if not question.has_picks:
        return np.array([answer])
    if isinstance(protocol, Means):
        return np.where(np.isin(np.arange(protocol.size), answer), 1.0, -1.0)[None]
    # Padded to `most`, so that each pick is drawn as often whoever made it.
    slot = int(noise.uniform(question.most, 1)[0])
    if slot >= len(answer):
        return np.array([protocol.size - 1])
    if question.kind is Kind.MULTIPLE:
        return np.array([answer[slot]])
    key, value = answer[slot]
    return 2 * key + to_bits(np.array([value]))


def _checked(design: Design) -> Design:
    """The gateway wrote it, and a protocol hides only the answers that it is made for."""
    own = (replace(each, options=()) if each.kind is Kind.YES_NO else each for each in design.questions)
    questions = tuple(
        replace(
            build_question(**replace(each, edges=(), narrowed=False).to_json()),
            edges=each.edges,
            narrowed=each.narrowed,
        )
        for each in own
    )
    for names in design.menu.values():
        if len(names) != len(questions) or any(
            name not in question.carriers for question, name in zip(questions, names, strict=True)
        ):
            message = Message("The survey names a protocol that would not hide the answer to its question.")
            raise Invalid("invalid_design", message, field="design")
    return replace(design, questions=questions)


class Randomizer:
    """`design` is the survey's, as the API gives it. No report is made at an ε above `promised`."""

    def __init__(self, design: Mapping[str, Any], *, promised: str | Decimal) -> None:
        self.design, self.promised = _checked(Design.from_json(design)), Decimal(promised)

    def report(
        self,
        answers: Sequence[Any],
        *,
        epsilon: str | Decimal | None = None,
        memo: MutableMapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Draw it once, and send that same report again if sending fails.

        `epsilon` is the respondent's choice from the menu. `memo` is theirs for this survey: an empty
        dictionary at first, which is filled with JSON values. Keep it between rounds, and never send it.
        """
        level = self.design.level(self.design.epsilon if epsilon is None else epsilon)
        if level > self.promised:
            message = Message("The survey asks for a larger ε than the respondent was promised.")
            raise Invalid("epsilon_above_promise", message, field="epsilon")
        read, protocols = self._read_all(answers), self.design.protocols(level)
        if memo is None and any(isinstance(protocol, Rappor) for protocol in protocols):
            raise Invalid("memo_required", Message("RAPPOR needs the respondent's memo."), field="memo")
        kept = ({} if memo is None else memo).setdefault(plain(level), {})
        asked: Sequence[int] = range(len(read))
        if self.design.allocation is Allocation.SAMPLE:
            asked = [kept.setdefault("question", int(noise.uniform(len(read), 1)[0]))]
        parts: list[list[int] | None] = [None] * len(read)
        for place in asked:
            protocol = protocols[place]
            encoded = _encode(self.design.questions[place], protocol, read[place])
            if isinstance(protocol, Rappor):
                kept[str(place)] = kept.get(str(place)) or protocol.new_memo()
                parts[place] = protocol.recall(kept[str(place)], encoded)[0].tolist()
            else:
                parts[place] = protocol.randomize(encoded)[0].tolist()
        return Report(level, parts).to_json()

    def _read_all(self, answers: Sequence[Any]) -> list[Any]:
        """All before any draw: a refusal that hung on the question drawn would tell on the answers."""
        questions, read = self.design.questions, []
        if len(answers) != len(questions):
            message = Message("Give one answer for each of the %(count)s questions.", count=len(questions))
            raise Invalid("invalid_answer", message, field="answers")
        for number, (question, answer) in enumerate(zip(questions, answers, strict=True), 1):
            try:
                read.append(_read(question, answer))
            except (ValueError, TypeError, LookupError, ArithmeticError):
                message = Message(
                    "The answer to question %(number)s is not one that it allows.", number=number
                )
                raise Invalid("invalid_answer", message, field="answers") from None
        return read
