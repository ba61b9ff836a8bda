"""A bulk job's file of subjects, and its file of answers."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

import polars as pl
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from gateway.errors import Invalid, TooLarge
from gateway.messages import Message
from gateway.translation import say
from release.access.grants.models import Grant
from release.data.registries import sheets
from release.data.registries.models import CredentialType
from release.data.registries.records import CERTIFICATE
from release.data.registries.reports import FIELD_TITLES
from release.data.uploads import check_has_rows
from release.exits.lookups import questions
from release.exits.lookups.models import BulkLookup
from release.tables import writing
from release.tables.cells import parse_dates
from release.tables.words import is_placeholder

MAX_ROWS, MAX_MIB = 100_000, 20
_HEADINGS = {
    "as_of": ["核验日期", "查询日期", "基准日期", "基准日", "as_of"],
    "request_number": [
        "流水号",
        "业务流水号",
        "请求流水号",
        "请求编号",
        "受理编号",
        "办件编号",
        "request_number",
    ],
}
_UNREAD_DATE = Invalid("invalid", Message("A date cannot be read. Write it like 2023-05-01."))
TITLES = {
    "row": _("Row"),
    "subject": FIELD_TITLES["subject"],
    CERTIFICATE: FIELD_TITLES["number"],
    "name": FIELD_TITLES["name"],
    "request_number": _("Caller's request number"),
    "as_of": _("As of"),
    "holds": _("Holds it"),
    "known": _("In the registry"),
    "receipt": _("Receipt"),
    "error": _("Error code"),
    "detail": _("Why there is no answer"),
}


class Line(NamedTuple):
    """A row as it was sent. It is stored as a JSON list."""

    row: int
    id: str
    name: str
    request_number: str
    as_of: str
    # An answer, or a stored refusal. None until it has been asked.
    told: dict[str, Any] | None = None


def _headings(kind: CredentialType, grant: Grant) -> dict[str, list[str]]:
    """Lists often name their subjects, so names are passed over unless the grant checks them."""
    known = sheets.headings(kind)
    found = {"subject": known["subject"], CERTIFICATE: known["number"]}
    return found | ({"name": known["name"]} if questions.NAME_CHECK in grant.discloses else {}) | _HEADINGS


def read(job: BulkLookup) -> tuple[dict[str, str], list[Line]]:
    """The heading of each column that is used, and the rows."""
    wanted = _headings(job.kind, job.grant)
    sheet = job.read([name for names in wanted.values() for name in names])
    frame = sheet.frame
    if frame.height > MAX_ROWS:
        message = Message(
            "A bulk lookup takes at most %(limit)s rows. Split the file.", limit=f"{MAX_ROWS:,}"
        )
        raise TooLarge("too_many_rows", message, field="file")
    if sheet.header_row == 0 and frame.width == 1:
        columns = {"subject": frame.columns[0]}
    else:
        columns = sheets.find_columns(wanted, sheet)
    if "subject" not in columns and CERTIFICATE in columns:
        questions.check_way(job.grant, questions.BY_CERTIFICATE)
    else:
        columns.pop(CERTIFICATE, None)
        sheets.check_has_column(wanted, columns, "subject")
    check_has_rows(sheet)

    def cells(name: str) -> list[str]:
        return frame[columns[name]].to_list() if name in columns else [""] * frame.height

    days: list[str | None] = [job.as_of.isoformat()] * frame.height
    if "as_of" in columns:
        for at, (text, day) in enumerate(
            zip(cells("as_of"), parse_dates(frame[columns["as_of"]]), strict=True)
        ):
            if day or not is_placeholder(text):
                days[at] = day and day.isoformat()
    sent = cells("subject" if "subject" in columns else CERTIFICATE), cells("name"), cells("request_number")
    return columns, [
        Line(row, id, name, number, day or "", None if day else _UNREAD_DATE.to_json())
        for row, id, name, number, day in zip(sheet.row_numbers, *sent, days, strict=True)
    ]


def question(type: str, line: Line) -> questions.Question:
    return questions.Question(type, line.id, date.fromisoformat(line.as_of), line.name, line.request_number)


def _columns(job: BulkLookup, lines: Sequence[Line]) -> Iterable[tuple[str, Any, list[Any]]]:
    """Each one's name for programs, its title and its cells."""
    extras, told = questions.Extras(job.grant), [line.told or job.problem for line in lines]
    yield "row", TITLES["row"], [line.row for line in lines]
    number = "subject" if "subject" in job.columns else CERTIFICATE
    yield number, TITLES[number], [line.id for line in lines]
    for name in ("name", "request_number", "as_of"):
        if name in job.columns or name == "as_of":
            yield name, TITLES[name], [getattr(line, name) or None for line in lines]
    for name in ["holds", *["known"] * extras.tells_known]:
        yield name, TITLES[name], [each.get(name) for each in told]
    for name in extras.fields:
        held = ((record[name] or "" for record in each.get("records", ())) for each in told)
        title = gettext("On record: %(title)s") % {"title": FIELD_TITLES[name]}
        yield f"record_{name}", title, ["; ".join(values) or None for values in held]
    yield "receipt", TITLES["receipt"], [each.get("receipt") for each in told]
    yield "error", TITLES["error"], [each.get("code") for each in told]
    yield "detail", TITLES["detail"], [say(each["message"]) if "code" in each else None for each in told]


def write(job: BulkLookup, lines: Sequence[Line]) -> bytes:
    """CSV is for programs, and a workbook for people."""
    if job.format == "csv":
        return writing.to_csv(pl.DataFrame({name: cells for name, _, cells in _columns(job, lines)}))
    words = {True: gettext("Yes"), False: gettext("No"), None: None}
    table = {
        str(title): [words[cell] for cell in cells] if name in ("holds", "known") else cells
        for name, title, cells in _columns(job, lines)
    }
    return writing.to_xlsx(pl.DataFrame(table))
