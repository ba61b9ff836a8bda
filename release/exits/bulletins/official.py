"""The rules for official tables: one version for each period, and earlier tables counted as known."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import Q

from gateway.errors import Conflict, Refusal
from gateway.journal.writing import check_writable
from gateway.messages import Message
from gateway.translation import say
from release.access.listings.terms import check_not_assessed_against
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import check_not_view, ready_version
from release.exits.bulletins import compiling
from release.exits.bulletins.compiling import Compiled
from release.exits.bulletins.models import OfficialRecord
from release.exits.exact.actions import check_unaltered
from release.exits.publications.models import Draw, Publication, State
from release.exits.queries import pacing
from release.exits.queries.tables import sources
from release.privacy.bulletins import reading
from release.privacy.bulletins.spec import Bulletin, dated
from release.privacy.official import evidence, pieces, tables
from release.privacy.official.editions import Edition
from release.privacy.official.problem import Settings

NOT_PROTECTED = (
    Message("Which cells are empty is shown, and so every unit's categories should be taken as known."),
    Message("Units that pool their own figures, or a reader who knows others', may work out a hidden cell."),
    Message("The audit covers the official tables of this dataset, and no other release or source."),
)
NOTES = (Message("A hidden cell would expose a unit, or would give away another cell that does."),)
# On the reference machine. The chooser polishes a small table for about as long as a middling one.
SECONDS_AN_AMOUNT, SECONDS_A_CELL, SECONDS_A_ROW = 4, 4e-3, 2e-5


@dataclass(frozen=True)
class Checked:
    # As the request stores them, with `{year}` left in.
    settings: dict[str, Any]
    seconds: float
    sentences: list[Message]
    # Of private tables that only earlier official tables read. The audit needs them too.
    further: list[Version]


def _terms(bulletin: Bulletin) -> tuple[str, Settings]:
    given = reading.parts(bulletin.official, "official", ("period", "min_units", "percent"))
    if "period" not in given and not bulletin.year:
        raise reading.refuse(
            "Official tables need a reference period. Give the bulletin a year, or a period."
        )
    settings = Settings(
        reading.whole(given.get("min_units", Settings.min_units), "min_units", 1, 100),
        reading.number(given.get("percent", Settings.percent), "percent", 1, 100),
    )
    return reading.text(given.get("period", "{year}"), "period", 40, 1), settings


def _period(bulletin: Bulletin) -> str:
    return dated(_terms(bulletin)[0], bulletin.year)


def published() -> list[Edition]:
    """Withdrawn ones too."""
    return [each.edition for each in OfficialRecord.objects.filter(published=True)]


def _earlier(slugs: Collection[str], own: Publication | None) -> list[Edition]:
    """Those that have left or still may, and that count rows of these datasets."""
    under_way = Publication.objects.filter(state__in=[State.COMPUTING, State.REVIEW]).values("draw")
    records = OfficialRecord.objects.filter(Q(published=True) | Q(id__in=under_way)).order_by("id")
    others = (each.edition for each in records if not own or each.id != own.draw_id)
    return [each for each in others if each.stamps.keys() & slugs]


def _counted(compiled: Compiled) -> dict[str, Version]:
    """The versions whose rows are counted, and not only looked up."""
    slugs = {piece.amount.table for piece in pieces.of(compiled.read.statements)}
    return {each.dataset.slug: each for each in compiled.versions if each.dataset.slug in slugs}


def _check_period(compiled: Compiled, earlier: list[Edition]) -> None:
    counted, period = _counted(compiled), _period(compiled.bulletin)
    for edition in (each for each in earlier if each.period == period):
        edition.check_rule(_terms(compiled.bulletin)[1])
        if any(edition.stamps.get(slug, str(each.id)) != str(each.id) for slug, each in counted.items()):
            message = Message(
                "“%(period)s” has official tables from another version of the data. Two totals that differ "
                "by one unit would expose it, so a period has only one official version.",
                period=period,
            )
            raise Conflict("period_taken", message, field="options")


def _check_tables(compiled: Compiled) -> None:
    statements = compiled.read.statements
    for check in (tables.check, lambda each: tables.check_beside(each, statements)):
        for place, (table, statement) in enumerate(zip(compiled.bulletin.tables, statements, strict=True)):
            with reading.about_table(place, table.title):
                check(statement)


def check(compiled: Compiled, own: Publication | None) -> Checked:
    """It reads no row. A stored request is not refused here, so that its page can always be shown."""
    (period, settings), statements = _terms(compiled.bulletin), compiled.read.statements
    if own is None:
        _check_tables(compiled)
    counted, amounts = _counted(compiled), {piece.amount for piece in pieces.of(statements)}
    earlier = _earlier(counted, own)
    if own is None:
        for slug, version in counted.items():
            check_not_view(version.dataset)
            check_not_assessed_against(version.dataset)
            check_unaltered(version, [each.column for each in amounts if each.table == slug and each.column])
        _check_period(compiled, earlier)
    looked_up = {slug for each in earlier for slug, is_public in each.public.items() if not is_public}
    further = Dataset.objects.filter(slug__in=looked_up - {each.dataset.slug for each in compiled.versions})
    rows = sum(table.source.rows for table in compiled.read.private)
    work = SECONDS_AN_AMOUNT * len(amounts) + SECONDS_A_CELL * tables.size(statements)
    return Checked(
        {"period": period, **asdict(settings)},
        work + SECONDS_A_ROW * rows * (1 + len(earlier)),
        [evidence.rule(settings), *_beside(counted.values(), earlier, _period(compiled.bulletin))],
        [ready_version(each) for each in further.exclude(current=None).order_by("slug")],
    )


def _beside(counted: Collection[Version], earlier: list[Edition], period: str) -> list[Message]:
    """What an approver must weigh, since the audit cannot."""
    said = [Message("Once published, this version is the only official one for “%(period)s”.", period=period)]
    if periods := sorted({each.period for each in earlier} - {period}):
        message = Message(
            "There are official tables for %(periods)s. Check that this period is truly another.",
            periods=", ".join(periods),
        )
        said.append(message)
    others = {slug for each in published() for slug in each.stamps} - {each.dataset.slug for each in counted}
    related = Dataset.objects.filter(
        slug__in=others, population__in=[each.dataset.population for each in counted]
    )
    if titles := sorted(related.values_list("title", flat=True)):
        message = Message(
            "Official tables about the same units were also made from %(titles)s. The audit does not count "
            "them, so check that they do not sum the same amounts.",
            titles=", ".join(titles),
        )
        said.append(message)
    return said


def follow(publication: Publication, **_: object) -> None:
    """In the transaction of each step. A refusal here undoes the step."""
    if publication.kind != Publication.Kind.OFFICIAL:
        return
    if publication.state == State.COMPUTING:
        _check_turn(publication)
    elif publication.state == State.PUBLISHED:
        check_writable()
        record = OfficialRecord.objects.get(id=str(publication.draw_id))
        record.published = True
        record.save()


def _check_turn(publication: Publication) -> None:
    """The approval holds the datasets' locks. So tables are made one at a time, each knowing those before."""
    datasets = [each.dataset for each in publication.versions]
    busy = Publication.objects.filter(
        Q(version__dataset__in=datasets) | Q(further__dataset__in=datasets),
        kind=Publication.Kind.OFFICIAL,
        state=State.COMPUTING,
    )
    if busy.exclude(id=publication.id).exists():
        message = Message(
            "Other official tables of this data are being made. Approve these once they are done."
        )
        raise Conflict("official_busy", message)
    asked = publication.holder, publication.versions, publication.options
    compiled = compiling.compiled(*asked, exact=True, settled=True)
    for version in (counted := _counted(compiled)).values():
        check_not_assessed_against(version.dataset)
    _check_period(compiled, _earlier(counted, publication))


def compute(compiled: Compiled, draw: Draw, publication: Publication) -> tables.Protected:
    """Only a steward asks for these, so they may be told why the true rows allow no tables."""
    earlier = _earlier(_counted(compiled), publication)
    opened = Dataset.objects.filter(slug__in={slug for each in earlier for slug in each.public})
    catalogue = {table.name: table.source for table in compiled.read.rights.public(opened)}
    try:
        return tables.protect(
            compiled.read.statements,
            pacing.prepared(draw.permit),
            _terms(compiled.bulletin)[1],
            _period(compiled.bulletin),
            earlier,
            catalogue | sources(publication.versions),
        )
    except Refusal as refusal:
        reason = " ".join(map(say, (refusal.message, *refusal.details)))
        draw.publications.filter(state=State.COMPUTING).update(reason=reason)
        raise


def record(draw: Draw, protected: tables.Protected) -> None:
    """In the transaction that stores the tables. The audit is part of making them, so its report goes too."""
    OfficialRecord.objects.create(id=draw.id, facts=asdict(protected.edition))
    Draw.objects.filter(id=draw.id).update(comparison=protected.evidence)
