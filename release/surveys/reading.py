"""A round's results, for pages and files."""

from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl
from django.http import HttpResponse
from django.utils.translation import gettext as _

from gateway.audit import log
from gateway.errors import Conflict, Invalid, NotFound
from gateway.journal import writing as journal
from gateway.messages import Message
from gateway.web.files import attachment
from gateway.web.text import say
from release.privacy.local.questions import Question
from release.privacy.local.results import Measure
from release.surveys import wording
from release.surveys.models import Round, Survey
from release.surveys.permissions import Caller, check_may_read
from release.surveys.tallying import BATCH
from release.tables.writing import to_csv, to_xlsx

FORMATS = ("csv", "xlsx")
FIGURES = ("value", "low", "high", "consistent")
_WIDTH = 1000

NOTES = (
    Message(
        "Estimates are for those who responded. They are unbiased, so they can fall outside the possible "
        "range; the consistent figures cannot, but are slightly biased."
    ),
    Message(
        "Each interval holds the true figure 19 times in 20. It allows for noise, not for who responded."
    ),
)


def read(*, actor: Caller, survey: Survey, number: int, format: str = "") -> Round:
    round = survey.rounds.filter(number=number).first()
    if round is None:
        raise NotFound("unknown_round", Message("The survey has no such round."))
    check_may_read(actor, round)
    if round.estimates is None:
        message = Message(
            "Too few people have responded to show results. An open round needs %(open)s, and a closed one "
            "%(closed)s.",
            open=2 * BATCH,
            closed=BATCH,
        )
        raise Conflict("too_few_responses", message)
    # After the round was read, so that all who are counted in it have paid in the journal too.
    journal.flush()
    log.record(actor, "survey.results_read", survey, round=number, counted=round.counted, format=format)
    return round


def export(*, actor: Caller, survey: Survey, number: int, format: str) -> HttpResponse:
    if format not in FORMATS:
        message = Message("“%(key)s” must be one of: %(choices)s.", key="format", choices=", ".join(FORMATS))
        raise Invalid("unknown_format", message, field="format")
    round = read(actor=actor, survey=survey, number=number, format=format)
    columns = dict.fromkeys(["question", "option", "measure"], pl.String) | dict.fromkeys(FIGURES, pl.Float64)
    table = pl.DataFrame(
        [{"question": question.text} | row for question, rows in by_question(round) for row in rows], columns
    )
    about = [
        (_("Survey"), survey.title),
        (_("Round"), str(number)),
        (_("Respondents counted"), str(round.counted)),
        *((str(label), str(value)) for label, value in wording.terms(survey) if value),
        *((_("Note"), say(note)) for note in NOTES),
    ]
    content = to_csv(table) if format == "csv" else to_xlsx(table, about)
    return attachment(content, f"survey-{survey.id.hex[:8]}-{number}.{format}")


def by_question(round: Round) -> list[tuple[Question, list[dict[str, Any]]]]:
    return list(zip(round.design.questions, round.estimates, strict=True))


def _lines(question: Question, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Bars from zero on one scale, which takes in every interval."""
    start, end = min(0, *(row["low"] for row in rows)), max(0, *(row["high"] for row in rows))

    def at(value: float) -> int:
        return int(_WIDTH * (value - start) / (end - start or 1))

    return [
        row
        | {
            "title": wording.option_title(question, row["option"]) or _("Mean"),
            "bar": {
                "x": at(min(0, row["value"])),
                "width": abs(at(row["value"]) - at(0)),
                "low": at(row["low"]),
                "high": at(row["high"]),
            },
        }
        for row in rows
    ]


def charts(round: Round) -> list[dict[str, Any]]:
    return [
        {
            "question": question,
            "protocols": wording.protocol_titles(round.design, place),
            "tables": [
                {
                    "title": wording.MEASURES[measure],
                    "is_share": measure == Measure.SHARE,
                    "lines": _lines(question, list(alike)),
                }
                for measure, alike in groupby(rows, itemgetter("measure"))
            ],
        }
        for place, (question, rows) in enumerate(by_question(round))
    ]
