"""The jobs that read a draft's staged rows."""

from dataclasses import replace
from datetime import date
from typing import Any
from uuid import UUID

import polars as pl
from django.db import transaction

from gateway.errors import Refusal
from gateway.jobs.actions import Kind, Progress
from gateway.messages import Message
from gateway.workflow import lock
from release.data import staging
from release.data.datasets.members import tokens_of
from release.data.drafts import actions, code_lists, findings, glances, lists, proposals, searches
from release.data.drafts.columns import Column, Use
from release.data.drafts.models import DRAFTS, About, Draft, Finding
from release.data.suppression.models import Part, Suppression
from release.data.uploads import check_has_rows
from release.ledger import actions as ledger
from release.privacy import discovery
from release.tables import id_spelling, limits, persons
from release.tables.amounts import Scale, parse_amounts
from release.tables.cells import assumed_decimal, parse_dates, parse_years
from release.tables.reading import Sheet
from release.tables.words import is_placeholder

BROKEN = Refusal("reading_failed", Message("Reading the file failed on our side. Try again."))
# Rare categories stay hidden, and import counts them here.
OTHER = "其他"
# One that has a finding is at work on that, and was read before.
UNREAD = Draft.objects.filter(state=Draft.State.WORKING).exclude(id__in=Finding.objects.values("draft"))


def _read(draft: Draft, progress: Progress) -> None:
    sheet = draft.read(())
    check_has_rows(sheet)
    progress(0.7)
    if draft.is_list:
        columns, unit = lists.propose(sheet), ""
    else:
        columns = proposals.propose(sheet, code_lists.on_offer())
        if organizations := draft.about == About.ORGANIZATIONS:
            columns = [*map(proposals.among_organizations, columns)]
        unit = proposals.propose_unit(columns, organizations=organizations)
    glance = glances.of(sheet, columns, draft.about)
    with transaction.atomic():
        if locked := staging.locked(UNREAD, draft.id):
            locked.columns, locked.unit, locked.max_rows, locked.glance = columns, unit, 1, glance
            # Pinned, so that the import reads the very table that was described.
            locked.sheet, locked.header_row = sheet.name or "", sheet.header_row
            DRAFTS.take(None, locked, "read")


def _fail(draft: Draft, refusal: Refusal) -> None:
    """One that was read before goes back to how it was."""
    if not draft.glance:
        actions.close(None, draft, "failed")
        return
    for name, value in draft.glance["read_as"].items():
        setattr(draft, name, value)
    DRAFTS.take(None, draft, "read")


def _values(sheet: Sheet, column: Column, decimal: str | None, *, paid: bool) -> pl.Series:
    """A search that has been paid for passes over a doubtful cell, which the import will name."""
    cells = sheet.frame[column.name]
    if column.use == Use.DATE:
        if not paid:
            return parse_dates(cells)
        # It finds whole years, whichever of day and month leads.
        return parse_dates(cells, day_first=True).fill_null(parse_dates(cells, day_first=False))
    if column.use != Use.CATEGORY:
        scale = Scale(column.measure, sheet.units[column.name])
        numbers = parse_amounts(cells, scale, decimal=decimal, strict=not paid)
        if column.use == Use.INTEGER and numbers.has_nulls():
            numbers = numbers.fill_null(parse_years(cells.set(numbers.is_not_null(), None)))
        return numbers
    unusable = [cell for cell in cells.unique() if is_placeholder(cell) or len(cell) > limits.MAX_NAME_LENGTH]
    return cells.set(cells.is_in(unusable), None)


def _true_domain(values: pl.Series, use: str) -> dict[str, Any]:
    values = values.drop_nulls()
    if values.is_empty():
        return {}
    if use == Use.CATEGORY:
        return (
            {"enum": values.unique().sort().to_list()} if values.n_unique() <= limits.MAX_CATEGORIES else {}
        )
    low: Any = values.min()
    high: Any = values.max()
    if isinstance(low, date):
        return {"minimum": low.isoformat(), "maximum": high.isoformat()}
    if use == Use.INTEGER:
        low, high = round(low), round(high)
    return {"minimum": low, "maximum": high}


def _private_domain(found: dict[str, Any]) -> dict[str, Any]:
    if not found.get("categories"):
        return {} if "categories" in found else found
    return {"enum": list(dict.fromkeys([*found["categories"], OTHER]))}


def _without_deleted(sheet: Sheet, unit: str) -> Sheet:
    """The import will leave them out, so their values must not shape the schema either."""
    if not unit or not (suppressed := Suppression.tokens(Part.DATASETS)):
        return sheet
    kept = ~tokens_of(id_spelling.unify(sheet.frame[unit], "")[0]).is_in(list(suppressed)).fill_null(False)
    return replace(sheet, frame=sheet.frame.filter(kept), row_numbers=sheet.row_numbers.filter(kept))


def _by_person(table: pl.DataFrame, sheet: Sheet, draft: Draft) -> pl.DataFrame:
    """Whose each row is, as the import will tell it. Blanks and repeats, which it refuses, go."""
    schema = draft.identifiers
    named = (sheet.frame[field.name] for field in schema.fields)
    known = table.with_columns(
        id_spelling.unify(cells.set(cells == "", None), "")[0].alias(cells.name) for cells in named
    )
    if not draft.unit:
        others = sheet.frame.drop(field.name for field in schema.fields)
        return table.filter(~persons.repeats(known, schema, others))
    units = persons.bounded_units(known[draft.unit], persons.owners(known, schema))
    return table.hstack([units]).drop_nulls(draft.unit)


def _domains(finding: Finding) -> dict[str, Any]:
    draft, charge = finding.draft, finding.charge
    if charge:
        ledger.check_committed(charge)
    sheet = _without_deleted(draft.read([column.name for column in draft.columns]), draft.unit)
    columns = [column for column in draft.columns if column.name in finding.question["columns"]]
    figures = [sheet.frame[each.name] for each in draft.columns if each.use in (Use.INTEGER, Use.NUMBER)]
    decimal = assumed_decimal(figures, sheet.separator)
    table = pl.DataFrame({each.name: _values(sheet, each, decimal, paid=bool(charge)) for each in columns})
    if charge is None:
        return {column.name: _true_domain(table[column.name], column.use) for column in columns}
    found = discovery.run(_by_person(table, sheet, draft), searches.plan(finding.question, charge.cost))
    return {name: _private_domain(domain) for name, domain in found.items()}


@transaction.atomic
def _store(finding_id: UUID, domains: dict[str, Any] | None = None, refusal: Refusal = BROKEN) -> None:
    """Of all attempts, the first outcome stands. A failed reading keeps its charge, and no finding."""
    finding = Finding.objects.filter(id=finding_id).first()
    if finding is None:
        return
    lock(draft := finding.draft)
    if draft.state != Draft.State.WORKING or not draft.findings.filter(id=finding_id, domains=None).exists():
        return
    if domains is None:
        finding.delete()
        draft.problem = refusal.to_json()
        DRAFTS.take(None, draft, "search_ended")
    else:
        finding.domains = domains
        finding.save()
        findings.take_finding(draft, finding)


def _find(finding_id: UUID, progress: Progress) -> None:
    if finding := Finding.objects.filter(id=finding_id, domains=None).first():
        try:
            _store(finding_id, _domains(finding))
        except Refusal as refusal:
            _store(finding_id, refusal=refusal)


READ = staging.job(actions.READ_JOB, UNREAD, _read, _fail, BROKEN)
FIND = Kind(findings.FIND_JOB, run=_find, give_up=_store)
