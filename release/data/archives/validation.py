"""Checking what a source sends, whether it came as JSON or as a spreadsheet."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gateway import identifiers
from gateway.errors import Invalid
from gateway.messages import Message
from release.data.archives.columns import Choice, Column, Option, Text, Value, Words, bad
from release.data.archives.sections import Section

MAX_NAMED = 200
ID = Text("id", Words("记录编号", "Record id"), limit=100)
ACTION = Choice(
    "action",
    Words("操作", "Action"),
    required=False,
    options=(Option("save", Words("保存", "Save")), Option("remove", Words("删除", "Remove"))),
)
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")


@dataclass(frozen=True, kw_only=True)
class Identifier(Column):
    kind: str

    def _accept(self, value: Any) -> str:
        if not isinstance(value, str):
            raise bad(self.hint)
        return identifiers.normalize(self.kind, value)

    @property
    def hint(self) -> Message:
        return Message("Write all 18 characters, as text.")


@dataclass(frozen=True)
class SentRecord:
    """With no subject, it removes the record."""

    id: str
    subject: str
    values: dict[str, Value]


def columns_of(section: Section) -> list[Column]:
    """All that a source sends, in the template's order."""
    archive = section.archive
    subject = Identifier("subject", archive.subject_title, kind=archive.subject_type)
    return [ID, subject, *section.columns, ACTION]


class FaultyRows(Invalid):
    """For a caller that can go on without them: the `sound` entries, and the `ids` of the others."""

    sound: list[SentRecord]
    ids: list[str]


def check_all(
    section: Section, rows: Iterable[tuple[int, Mapping[str, Any]]], headings: Mapping[str, str], field: str
) -> list[SentRecord]:
    """Refuses all if any is wrong, naming each fault by its row's number and its column's heading."""
    columns = columns_of(section)
    known = {column.name for column in columns}
    entries, faults, bad_rows = [], [], 0
    bad_ids = []
    first_seen: dict[Value, int] = {}
    for number, sent in rows:
        values, causes = _check(columns, sent)
        for name in sent.keys() - known:
            causes[name[:40]] = Message("The section has no such field.")
        if "id" in values and (earlier := first_seen.setdefault(values["id"], number)) != number:
            causes["id"] = Message("Row %(row)s has the same id.", row=earlier)
        if not causes:
            del values["action"]
            entries.append(SentRecord(str(values.pop("id")), str(values.pop("subject", "")), values))
            continue
        bad_rows += 1
        bad_ids += [str(values["id"])] if "id" in values else []
        if bad_rows <= MAX_NAMED:
            faults += [
                Message(
                    "Row %(row)s, %(column)s: %(cause)s",
                    row=number,
                    column=headings.get(name, name),
                    cause=cause,
                )
                for name, cause in causes.items()
            ]
    if bad_rows:
        message = Message("Nothing was applied. Rows with faults: %(count)s.", count=bad_rows)
        if bad_rows > MAX_NAMED:
            faults.append(Message("Only the first %(limit)s faulty rows are named.", limit=MAX_NAMED))
        faulty = FaultyRows("invalid_rows", message, field=field, details=faults)
        faulty.sound, faulty.ids = entries, bad_ids
        raise faulty
    return entries


def _check(columns: list[Column], sent: Mapping[str, Any]) -> tuple[dict[str, Value], dict[str, Message]]:
    values: dict[str, Value] = {}
    causes: dict[str, Message] = {}

    def take(column: Column) -> None:
        cell = sent.get(column.name)
        try:
            if isinstance(cell, Message):  # The reader of spreadsheets found it wrong already.
                raise bad(cell)
            values[column.name] = column.check(cell)
        except Invalid as refusal:
            causes[column.name] = refusal.message

    take(ID)
    take(ACTION)
    if _ROUNDED.fullmatch(str(values.get("id"))):
        causes["id"] = Message("The id was saved as a number and has lost digits. Format the column as text.")
    if values.get("action") != "remove":
        for column in columns[1:-1]:
            take(column)
    return values, causes
