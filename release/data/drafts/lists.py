"""The editor's short way for a list that is already public. Its rows may be looked at freely."""

import re
from collections.abc import Mapping
from dataclasses import asdict, replace

import polars as pl
from django.db import transaction

from accounts.people.models import User
from gateway.errors import Invalid
from gateway.messages import Message
from release.data.datasets.lists import is_personal
from release.data.datasets.models import Version
from release.data.drafts import actions, proposals
from release.data.drafts.columns import Column, Use
from release.data.drafts.models import Draft
from release.tables import fit, personal_numbers
from release.tables.conform import conform
from release.tables.fields import parse_field
from release.tables.reading import Sheet
from release.tables.schema import Schema

# With no list of categories, such a column holds any text.
TEXT = Use.CATEGORY


def _reads_exactly(sheet: Sheet, column: Column) -> bool:
    if sheet.frame[column.name].str.contains(r"^0\d+$").any():
        return False
    try:
        report = conform(sheet, Schema((parse_field(column.entry(), 1, public=True),))).report
    except Invalid:
        return False
    return not fit.altered(asdict(report.columns[0]))


def _column(sheet: Sheet, guess: Column) -> Column:
    cells, column = sheet.frame[guess.name], Column(guess.name, guess.use, guess.title)
    if is_personal(cells):
        return replace(column, use=Use.SKIP, looks_identifying=True)
    if re.search(proposals.ROW_NUMBER, proposals.bare(column.name)):
        return replace(column, use=Use.SKIP)
    if column.is_attribute and column.use != TEXT and _reads_exactly(sheet, column):
        return column
    return replace(column, use=TEXT)


def _could_be_key(cells: pl.Series) -> bool:
    is_code = re.search(proposals.CODE_HEADING, proposals.bare(cells.name))
    kept = personal_numbers.withheld(cells, phones=True)
    return bool(is_code) and (kept != "").all() and kept.is_unique().all()


def propose(sheet: Sheet) -> list[Column]:
    """A column is a number or a date only if all its cells are. A code that never repeats is the key."""
    columns = [_column(sheet, guess) for guess in proposals.propose(sheet, {})]
    key = next((each for each in columns if each.use == TEXT and _could_be_key(sheet.frame[each.name])), None)
    return [replace(column, key=column is key) for column in columns]


@transaction.atomic
def send(
    *,
    actor: User,
    draft: Draft,
    title: str,
    slug: str,
    uses: Mapping[str, str],
    key: str,
    evidence: str,
    stands: bool,
    rest_is_public: bool = False,
) -> Version:
    """Imports it. Its declaration goes to the approvers as soon as that is done."""
    actions.rename(actor=actor, draft=draft, title=title, slug=slug)
    actions.check_way(draft, is_list=True)
    if any(column.looks_identifying for column in draft.columns) and not rest_is_public:
        message = Message("Confirm this, or treat the file as data about people.")
        raise Invalid("personal_data", message, field="rest_is_public")
    draft.columns = [
        replace(each, use=Use.SKIP if each.looks_identifying else uses[each.name], key=each.name == key)
        for each in draft.columns
    ]
    if not (kept := [column.name for column in draft.columns if column.is_attribute]):
        raise Invalid("invalid_schema", Message("Choose at least one column."))
    if key and key not in kept:
        message = Message("“%(name)s” is a key, so it must be stored.", name=key)
        raise Invalid("invalid_schema", message, field="key")
    draft.typed = {"evidence": evidence, "stands": stands}
    return actions.start_import(actor, draft)
