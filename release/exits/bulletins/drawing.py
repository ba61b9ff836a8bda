"""The job that computes a bulletin. The workflow of publications stores one result and delivers it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.utils import translation

from gateway.jobs.actions import Progress
from gateway.messages import Message
from gateway.translation import say
from release.exits.bulletins import compiling, official, quotes
from release.exits.bulletins.compiling import Compiled
from release.exits.publications import delivery, drawing, packages
from release.exits.publications.models import Draw, Publication
from release.exits.queries import bills, measurements, pacing
from release.ledger.models import Charge
from release.privacy import sql
from release.privacy.bulletins import evidence, results
from release.privacy.method import Result

NOTES = (
    Message("Every figure carries noise. Its interval holds the true figure about 19 times in 20."),
    Message("Tables of the same rows add up to each other before rounding. Counts of distinct units do not."),
    Message("A figure that is marked as mostly noise should not be quoted by itself."),
)


def _document(
    compiled: Compiled, answers: Sequence[sql.Answer], hidden: Sequence[Any] = ()
) -> dict[str, Any]:
    each = zip(
        answers, compiled.read.statements, compiled.texts, hidden or [None] * len(answers), strict=True
    )
    described = [
        answer.to_json() | {"sql": text, "figures": list(statement.figures), "hidden": marks}
        for answer, statement, text, marks in each
    ]
    return results.document(compiled.bulletin, described, compiled.schemas, say)


def _store(
    draw: Draw,
    publication: Publication,
    document: dict[str, Any],
    notes: Sequence[Message],
    also: Callable[[], object],
) -> Draw:
    result = Result(results.long_table(document, say), notes=tuple(notes), document=document)
    return drawing.store(draw, publication, result, also)


def _private(
    draw: Draw, publication: Publication, compiled: Compiled, charge: Charge, progress: Progress
) -> None:
    # A charge has a δ only if it paid for Gaussian noise.
    plan, tables = quotes.planned(compiled, charge.cost, gaussian=True), pacing.prepared(charge)
    if not draw.rows:
        fitted = sql.fit(sql.measure(tables, plan, charge.spend))
        progress(0.5)
        answers = [
            sql.answer(statement, [each for each in fitted if place in each.statements])
            for place, statement in enumerate(plan.statements)
        ]
        notes = (*NOTES, *bills.notes_on(compiled.versions, charge.spend.reach))
        keep = partial(measurements.keep, charge, compiled.read, fitted)
        draw = _store(draw, publication, _document(compiled, answers), notes, keep)

    def compared() -> dict[str, Any]:
        true = _document(compiled, sql.truth(tables, plan))
        return evidence.compare(packages.read_document(draw)["tables"], true["tables"])

    drawing.finish(draw, publication, compared)


def _official(draw: Draw, publication: Publication, compiled: Compiled) -> None:
    if not draw.rows:
        protected = official.compute(compiled, draw, publication)
        document = _document(compiled, protected.answers, protected.hidden)
        _store(draw, publication, document, official.NOTES, partial(official.record, draw, protected))
    delivery.hold(draw.id)


def _work(draw: Draw, publication: Publication, progress: Progress) -> None:
    pinned, options = publication.versions, publication.options
    compiled = compiling.compiled(
        publication.holder, pinned, options, exact=publication.is_exact, settled=True
    )
    with translation.override(options["language"]):
        if draw.charge:
            _private(draw, publication, compiled, draw.charge, progress)
        else:
            _official(draw, publication, compiled)


DRAW = drawing.job(quotes.BulletinQuote.JOB, _work)
