"""Signed consent forms as a steward lists them. One bad row refuses the list. No Django."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from gateway import identifiers
from gateway.errors import Invalid, TooLarge
from gateway.messages import Message
from release.tables.cells import parse_dates
from release.tables.conform import MAX_DETAILS
from release.tables.limits import MIB
from release.tables.reading import read_sheet
from release.tables.words import fold

MAX_FORMS, MAX_FILE_MIB, MAX_EVIDENCE = 5000, 5, 200
EARLIEST = date(2000, 1, 1)
# For each column, the headings that are taken for it. The first is to be suggested, the last for programs.
HEADINGS = (
    ("身份证号", "身份证号码", "公民身份号码", "统一社会信用代码", "id_number"),
    ("凭证编号", "同意书编号", "evidence"),
    ("签署日期", "signed_on"),
)
# A row's number, and its cells in the order of `HEADINGS`.
Line = tuple[int, str, str, str]


@dataclass(frozen=True)
class SignedForm:
    row: int
    id_number: str
    evidence: str
    signed_on: date


def template(kind: str) -> list[str]:
    first, *rest = (headings[0] for headings in HEADINGS)
    return ["统一社会信用代码" if kind == identifiers.USCC else first, *rest]


def _refuse(message: Message, details: Sequence[Message] = ()) -> Invalid:
    return Invalid("invalid_consents", message, field="file", details=details)


def read(content: bytes, *, sheet: str = "", header_row: int | None = None) -> list[Line]:
    if len(content) > MAX_FILE_MIB * MIB:
        message = Message("The request is over the limit of %(limit)s MiB.", limit=MAX_FILE_MIB)
        raise TooLarge("file_too_large", message, field="file")
    expected = [heading for headings in HEADINGS for heading in headings]
    found = read_sheet(content, sheet=sheet or None, header_row=header_row, expected=expected)
    _check_count(found.frame.height)
    columns = []
    for headings in HEADINGS:
        names = [name for name in found.frame.columns if fold(name) in map(fold, headings)]
        if len(names) != 1:
            raise _refuse(
                Message("The file needs exactly one column “%(column)s”.", column=" / ".join(headings[:-1]))
            )
        columns.append(found.frame[names[0]])
    return list(zip(found.row_numbers, *columns, strict=True))


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_FORMS:
        raise _refuse(Message("List from 1 to %(limit)s people at a time.", limit=f"{MAX_FORMS:,}"))


def _signed_form(line: Line, day: date | None, today: date, kind: str, earlier: Container[str]) -> SignedForm:
    row, number, evidence, _ = line
    number, evidence = identifiers.normalize(kind, number), evidence.strip()
    if number in earlier:
        raise _refuse(Message("This person is listed twice."))
    if not 0 < len(evidence) <= MAX_EVIDENCE:
        raise _refuse(
            Message(
                "Say where the signed paper is filed, in at most %(limit)s characters.", limit=MAX_EVIDENCE
            )
        )
    if day is None or not EARLIEST <= day <= today:
        raise _refuse(Message("The date of signing must be a day from 2000 up to today, such as 2025-03-01."))
    return SignedForm(row, number, evidence, day)


def checked(lines: Sequence[Line], today: date, kind: str) -> list[SignedForm]:
    _check_count(len(lines))
    days = parse_dates(pl.Series([line[3] or None for line in lines], dtype=pl.String))
    forms: dict[str, SignedForm] = {}
    faults = []
    for line, day in zip(lines, days, strict=True):
        try:
            form = _signed_form(line, day, today, kind, forms)
            forms[form.id_number] = form
        except Invalid as fault:
            faults.append(Message("Row %(row)s: %(cause)s", row=line[0], cause=fault.message))
    if faults:
        message = Message("Nothing was recorded. Rows to correct: %(count)s.", count=len(faults))
        raise _refuse(message, faults[:MAX_DETAILS])
    return list(forms.values())
