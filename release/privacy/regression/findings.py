"""An analyst's findings, and a word on each beside the true rows' interval. All of it is post-processing."""

import itertools
import json
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from typing import Any

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy.regression.intervals import Estimates
from release.privacy.regression.terms import INTERCEPT, Model, Term, name_of

# By term: its `value` and, if it was fitted here, its `low` and `high`.
Findings = dict[str, dict[str, float | None]]
# "No effect" holds only if noise leaves the interval within this many times its ordinary width.
_SHARP = 2


class Verdict(StrEnum):
    HOLDS = "holds"
    DOES_NOT_HOLD = "does_not_hold"
    REVERSED = "reversed"
    CANNOT_TELL = "cannot_tell"


def _figures(value: float, margin: float) -> dict[str, float | None]:
    """To a ten-thousandth of the margin."""
    places = 4 - math.floor(math.log10(margin)) if margin > 0 else 15
    ends = {"value": value, "low": value - margin, "high": value + margin}
    return {name: round(float(end), places) if math.isfinite(end) else None for name, end in ends.items()}


def fitted(model: Model, found: Estimates) -> Findings:
    return {
        name: _figures(*each) for name, *each in zip(model.names, found.values, found.margins, strict=True)
    }


def coefficients(model: Model, found: Estimates) -> list[dict[str, Any]]:
    """As they are stored. `widening` is an interval's width over that which it would have with no noise."""
    return [
        {"term": name, "title": name_of(column, titled=True), **figures}
        | {"widening": round(float(margin / ordinary), 2) if ordinary > 0 else None}
        for (name, figures), column, margin, ordinary in zip(
            fitted(model, found).items(), model.columns, found.margins, found.ordinary, strict=True
        )
    ]


def _refuse(template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_coefficients", Message(template, **values), field="coefficients")


def _folded(name: str) -> str:
    return re.sub(r"[\s`'\"()]", "", unicodedata.normalize("NFKC", name)).replace("[T.", "[")


def _spellings(column: Term) -> Iterator[str]:
    for factors, titled in itertools.product(itertools.permutations(column), (True, False)):
        yield _folded(name_of(factors, titled=titled))


def _pairs(given: object) -> list[tuple[Any, Any]]:
    if isinstance(given, str) and given.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(given, object_pairs_hook=list)
    elif isinstance(given, str):
        lines = (
            line.replace("＝", "=").rpartition("=") for line in re.split(r"[;；\n]", given) if line.strip()
        )
        return [(name or value, value) for name, _, value in lines]
    elif isinstance(given, Mapping):
        return list(given.items())
    raise _refuse("Give each coefficient as term = number, one to a line.")


def own(model: Model, given: object) -> Findings:
    """From a mapping of terms to numbers, or from lines such as `age = 0.3`."""
    names = {spelling: name_of(column) for column in model.columns for spelling in _spellings(column)}
    found: Findings = {}
    for typed, number in _pairs(given):
        if (name := typed if typed in model.names else names.get(_folded(str(typed)))) is None:
            raise _refuse(
                "This regression has no term “%(name)s”. Its terms are: %(known)s.",
                name=str(typed).strip()[:100],
                known=", ".join(name_of(column, titled=True) for column in model.columns),
            )
        value = math.nan
        with suppress(ValueError):
            value = float(str(number))
        if name in found or not math.isfinite(value):
            raise _refuse("Give “%(name)s” one coefficient, which is a number.", name=name)
        found[name] = {"value": value, "low": None, "high": None}
    return found


def _direction(figures: Mapping[str, Any]) -> int:
    """0 if no effect is shown. A coefficient with no interval is taken at its word."""
    low, high = (figures["value"] if figures[end] is None else figures[end] for end in ("low", "high"))
    return (low > 0) - (high < 0)


def verdict(true: Mapping[str, Any], finding: Mapping[str, Any] | None) -> Verdict | None:
    if true["value"] is None:
        return Verdict.CANNOT_TELL
    if finding is None or finding["value"] is None:
        return None
    shown, claimed = _direction(true), _direction(finding)
    if shown:
        return {shown: Verdict.HOLDS, -shown: Verdict.REVERSED, 0: Verdict.DOES_NOT_HOLD}[claimed]
    if claimed:
        return (
            Verdict.CANNOT_TELL if true["low"] <= finding["value"] <= true["high"] else Verdict.DOES_NOT_HOLD
        )
    return Verdict.HOLDS if (true["widening"] or math.inf) <= _SHARP else Verdict.CANNOT_TELL


def _reason(true: Mapping[str, Any], finding: Mapping[str, Any] | None, word: Verdict | None) -> Message:
    if true["value"] is None:
        return Message("Too few units bear on this term, or it cannot be told apart from the others.")
    shown = _direction(true)
    if finding is None or finding["value"] is None:
        return {
            1: Message("The true rows show a positive effect."),
            -1: Message("The true rows show a negative effect."),
            0: Message("The interval includes 0, so no effect is shown."),
        }[shown]
    if word is Verdict.REVERSED:
        return Message("The true rows show an effect in the opposite direction.")
    if word is Verdict.CANNOT_TELL:
        return Message("The interval is too wide to tell an effect from none.")
    if word is Verdict.DOES_NOT_HOLD and shown:
        return Message("You found no effect, but the true rows show one.")
    if word is Verdict.DOES_NOT_HOLD:
        return Message("The true rows show no clear effect, and rule out one as large as yours.")
    if not shown:
        return Message("You found no effect, and the true rows show none.")
    if true["low"] <= finding["value"] <= true["high"]:
        return Message("The true rows show an effect of this direction and size.")
    return Message("The direction holds, but the size differs. Quote the true rows' coefficient.")


def judged(stored: list[dict[str, Any]], findings: Findings) -> list[dict[str, Any]]:
    """Each coefficient with its `finding`, `verdict` and `reason`. The intercept is no finding."""
    rows = []
    for true in stored:
        finding, is_effect = findings.get(true["term"]), true["term"] != INTERCEPT
        word = verdict(true, finding) if is_effect else None
        reason = _reason(true, finding, word) if is_effect else None
        rows.append(true | {"finding": finding, "verdict": word, "reason": reason})
    return rows
