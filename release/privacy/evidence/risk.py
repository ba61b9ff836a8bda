"""Rehearses the method on some of the people, attacks the result, and puts the outcome into words."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy.domain import Ints
from release.privacy.evidence import cells
from release.privacy.evidence.attacks import Outcome, Targets, attack
from release.privacy.method import Plan
from release.privacy.wording import percent
from release.tables.schema import Field, Role

Rehearse = Callable[[pl.DataFrame], pl.DataFrame]

MAX_REHEARSED_ROWS = 20_000
MIN_PEOPLE = 20
_MAX_ROWS_A_PERSON = 100
_MAX_TARGETS = 1500
_MAX_COLUMNS = 40
# Targets on each side × rehearsed rows × columns.
_WORK = 400_000_000
# Bounds on an attack's advantage: clearly above chance, and large.
CLEAR = 0.02
LARGE = 0.2
LEVELS = ("low", "unknown", "elevated", "high")

# Verdicts on rows and on models alike.
LEAKS = Message("Do not publish: the release gives away facts about individual people.")
MAY_LEAK = Message(
    "Publish with care: an attack does measurably better on people in the data. A smaller ε would "
    "protect them more."
)
BROAD_ONLY = Message("Publish only for broad patterns: the detail is not reliable.")
_TITLES = {
    "linkage": Message("Finding a person's row"),
    "membership": Message("Telling who is in the data"),
    "attribute": Message("Guessing a sensitive value"),
}


@dataclass(frozen=True)
class Risk:
    sentences: list[Message]
    attacks: list[dict[str, Any]] = field(default_factory=list)

    @property
    def level(self) -> str:
        return max((found["level"] for found in self.attacks), key=LEVELS.index, default="unknown")


def measure(
    true: pl.DataFrame, fields: list[Field], plan: Plan, rehearse: Rehearse, random: np.random.Generator
) -> Risk:
    """`fields` are the schema's own for the released columns, less the unit."""
    person = cells.people(true, plan.schema.unit)
    if person.max(initial=-1) + 1 < MIN_PEOPLE:
        few = Message("The risk cannot be measured on fewer than %(least)s people.", least=MIN_PEOPLE)
        return Risk([few])
    # Quasi-identifiers first, if not all fit.
    fields = sorted(fields, key=lambda column: column.role is Role.SENSITIVE)[:_MAX_COLUMNS]
    members, targets = _split(true, person, len(fields), random)
    try:
        rehearsed = rehearse(members)
    except Exception as error:
        # The release is already paid for, so a failure here must not lose it.
        failed = Message(
            "The risk was not measured: the method failed on a part of the data (%(error)s).",
            error=type(error).__name__,
        )
        return Risk([failed])
    if rehearsed.is_empty():
        return Risk([Message("The risk was not measured: on a part of the data, the method gave no rows.")])

    outcomes = attack(cells.sample(rehearsed, 2 * MAX_REHEARSED_ROWS, random), fields, targets, random)
    attributes = [column for column in fields if column.role is not Role.IDENTIFIER]
    copies = attack(members, attributes, targets, random)
    strongest = max(copies.values(), key=lambda copy: copy.low)
    levels = {
        key: _level(outcome, copies[key], blind=strongest.low <= CLEAR, exact=not plan.cost.epsilon)
        for key, outcome in outcomes.items()
    }
    attacks = [_describe(key, outcomes[key], copies[key], levels[key]) for key in _TITLES if key in outcomes]
    sentences = _sentences(outcomes, levels, strongest)
    if plan.schema.unit in rehearsed.columns and person.max() + 1 < true.height:
        sentences.append(
            Message(
                "The attacks use one row of each person. A pseudonym links all of a person's rows, which "
                "together may tell more."
            )
        )
    sentences.append(
        Message(
            "The method was run again on %(rows)s of the rows. The attacks were tried on %(people)s people "
            "in that run and on as many who were held out. They show what these attacks achieve, not that "
            "no better one exists.",
            rows=f"{members.height:,}",
            people=f"{targets.rows.height // 2:,}",
        )
    )
    return Risk(sentences, attacks)


def _split(
    true: pl.DataFrame, person: Ints, columns: int, random: np.random.Generator
) -> tuple[pl.DataFrame, Targets]:
    """The rows of up to half of the people; and targets from among them and from as many others."""
    place = random.permutation(person.max() + 1)[person]
    rows = random.permutation(true.height)
    rows = rows[place[rows] < 2 * MAX_REHEARSED_ROWS]
    rows = rows[np.argsort(place[rows], kind="stable")]
    turn = np.arange(rows.size) - np.searchsorted(place[rows], place[rows])
    rows, turn = rows[turn < _MAX_ROWS_A_PERSON], turn[turn < _MAX_ROWS_A_PERSON]
    starts = np.flatnonzero(turn == 0)
    count = min(starts.size // 2, int(np.searchsorted(starts, MAX_REHEARSED_ROWS, "right")) - 1)
    size = min(count, _MAX_TARGETS, _WORK // (starts[count] * columns))
    chosen = np.append(starts[:size], starts[count : count + size])
    population = true[rows[: starts[2 * count - 1] + 1]]
    return true[np.sort(rows[: starts[count]])], Targets(true[rows[chosen]], population)


def _level(outcome: Outcome, copy: Outcome, *, blind: bool, exact: bool) -> str:
    """`blind` attacks find nothing even in the copy, so their silence proves nothing."""
    # Where people already look alike, a masked extract rightly stays close to the copy.
    like_the_copy = not exact and outcome.low > 0.05 and outcome.advantage >= 0.75 * copy.advantage
    if outcome.low > LARGE or like_the_copy:
        return "high"
    if outcome.low > CLEAR:
        return "elevated"
    return "unknown" if blind or _is_vague(outcome) else "low"


def _is_vague(outcome: Outcome) -> bool:
    """An advantage below zero is luck, and must not make a wide interval look safe."""
    return outcome.high - min(outcome.advantage, 0) > LARGE


def _describe(key: str, outcome: Outcome, copy: Outcome, level: str) -> dict[str, Any]:
    if outcome.secret:
        explanation = Message(
            "Someone who knows other facts about a person guesses their “%(name)s” from the row that fits "
            "best. Of the columns tried, this one gave the most away.",
            name=outcome.secret.label,
        )
    elif key == "linkage":
        explanation = Message(
            "Someone who knows part of a person's record picks the row that fits it best, and succeeds if "
            "that row also fits the rest of the record best."
        )
    else:
        explanation = Message(
            "Someone who knows a person's whole record looks for a row close enough to say that the person "
            "is in the data."
        )
    figures = {name: getattr(outcome, name) for name in ("success", "control", "low", "high", "advantage")}
    return {
        "key": key,
        "title": _TITLES[key].to_json(),
        "explanation": explanation.to_json(),
        **{name: round(value, 4) for name, value in (figures | {"copy": copy.advantage}).items()},
        "level": level,
    }


def _sentences(outcomes: dict[str, Outcome], levels: dict[str, str], strongest: Outcome) -> list[Message]:
    sentences = [
        Message(
            "%(attack)s: this succeeds for %(success)s of the people in the data, against %(control)s of "
            "those held out.",
            attack=title,
            success=percent(outcomes[key].success),
            control=percent(outcomes[key].control),
        )
        for key, title in _TITLES.items()
        if levels.get(key) in ("elevated", "high")
    ]
    if not sentences:
        sentences.append(
            Message("No attack did clearly better on people in the data than on those held out.")
        )
    if any(level == "unknown" and _is_vague(outcomes[key]) for key, level in levels.items()):
        sentences.append(Message("There are too few people to rule out a sizeable leak."))
    if strongest.low > CLEAR:
        sentences.append(
            Message(
                "On a copy with only the names removed, the strongest attack succeeds for %(success)s of "
                "the people in it, against %(control)s of those held out.",
                success=percent(strongest.success),
                control=percent(strongest.control),
            )
        )
    else:
        sentences.append(
            Message(
                "The attacks find nothing even in a copy with only the names removed, so they say little "
                "about the method."
            )
        )
    if "linkage" not in outcomes:
        sentences.append(Message("With one column there is nothing to link or to guess."))
    return sentences
