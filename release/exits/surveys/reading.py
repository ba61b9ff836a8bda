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
from gateway.translation import say
from gateway.web.files import attachment
from release.exits.surveys import wording
from release.exits.surveys.models import Round, Survey
from release.exits.surveys.permissions import Caller, check_may_read
from release.privacy.local import narrowing, results
from release.privacy.local.planner import BATCH
from release.privacy.local.questions import Question
from release.privacy.local.results import Estimate, Measure
from release.tables.writing import to_csv, to_xlsx

FORMATS = ("csv", "xlsx")
FIGURES = ("value", "low", "high", "consistent")
_WIDTH = 1000
Row = dict[str, Any]

NOTES = (
    Message(
        "The figures are for those who responded. Each is the possible figure nearest to the unbiased "
        "estimate, which noise can take out of range."
    ),
    Message(
        "Each interval holds the true figure 19 times in 20. It allows for noise, not for who responded."
    ),
)


def notes(round: Round) -> list[Message]:
    return [*NOTES, *narrowing.notes(round.design)]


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


def export(*, actor: Caller, survey: Survey, number: int, format: str, worded: bool = False) -> HttpResponse:
    if format not in FORMATS:
        message = Message("“%(key)s” must be one of: %(choices)s.", key="format", choices=", ".join(FORMATS))
        raise Invalid("unknown_format", message, field="format")
    round = read(actor=actor, survey=survey, number=number, format=format)
    table = _worded_table(round) if worded else _table(round)
    about = [
        (_("Survey"), survey.title),
        (_("Round"), str(number)),
        (_("Respondents counted"), str(round.counted)),
        *((str(label), str(value)) for label, value in wording.terms(survey) if value),
        *((_("Note"), say(note)) for note in notes(round)),
    ]
    content = to_csv(table) if format == "csv" else to_xlsx(table, about)
    return attachment(content, f"survey-{survey.id.hex[:8]}-{number}.{format}")


def _judged(question: Question, rows: list[Row]) -> list[Row]:
    judged = []
    for row, too_few in zip(rows, results.too_few(question, [Estimate(**row) for row in rows]), strict=True):
        # The others are unbiased, however noisy. This one would be made up.
        unknown = too_few and row["measure"] == Measure.HOLDERS_MEAN
        least, most = results.span(question, row["measure"])
        blank = {"value": None, "low": least, "high": most, "consistent": None} if unknown else {}
        judged.append(row | {"too_few": too_few} | blank)
    return judged


def by_question(round: Round) -> list[tuple[Question, list[Row]]]:
    pairs = zip(round.design.questions, round.estimates, strict=True)
    return [(question, _judged(question, rows)) for question, rows in pairs]


def _for_people(question: Question, row: Row) -> Row:
    """No figure that is all noise, and no interval past what is possible."""
    title = {"title": wording.option_title(question, row["option"]) or _("Mean")}
    if row["too_few"]:
        return row | title | dict.fromkeys(FIGURES)
    least, most = results.span(question, row["measure"])
    low, high = min(max(row["low"], least), row["consistent"]), max(min(row["high"], most), row["consistent"])
    return row | title | {"low": low, "high": high}


def _table(round: Round) -> pl.DataFrame:
    columns = dict.fromkeys(["question", "option", "measure"], pl.String) | dict.fromkeys(FIGURES, pl.Float64)
    rows = [{"question": question.text} | row for question, rows in by_question(round) for row in rows]
    return pl.DataFrame(rows, columns | {"too_few": pl.Boolean})


def _worded_table(round: Round) -> pl.DataFrame:
    words = [_("Wording of the question"), _("Option"), _("What to find")]
    figures = [_("Consistent figure"), _("Interval from"), _("Interval to"), _("Unbiased estimate")]
    columns = dict.fromkeys(words, pl.String) | dict.fromkeys(figures, pl.Float64) | {_("Note"): pl.String}
    lines = [(question, _for_people(question, row)) for question, rows in by_question(round) for row in rows]
    cells = [
        [
            *(question.text, line["title"], str(wording.MEASURES[line["measure"]])),
            *(line[name] for name in ("consistent", "low", "high", "value")),
            _("Too few to tell") if line["too_few"] else None,
        ]
        for question, line in lines
    ]
    return pl.DataFrame(cells, columns, orient="row")


def _lines(question: Question, rows: list[Row]) -> list[Row]:
    """Bars from zero on one scale, which takes in every interval."""
    lines = [_for_people(question, row) for row in rows]
    told = [line for line in lines if not line["too_few"]]
    start, end = min([0, *(line["low"] for line in told)]), max([0, *(line["high"] for line in told)])

    def at(value: float) -> int:
        return int(_WIDTH * (value - start) / (end - start or 1))

    for line in told:
        line["bar"] = {
            "x": at(min(0, line["consistent"])),
            "width": abs(at(line["consistent"]) - at(0)),
            "low": at(line["low"]),
            "high": at(line["high"]),
        }
    return lines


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
