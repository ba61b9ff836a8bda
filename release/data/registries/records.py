"""A credential as a plain value, and the rules that make one valid."""

import re
import unicodedata
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Any, NamedTuple

from django.db.models import QuerySet

from gateway import identifiers, keys
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.prepared import Among, Rows
from release.data.registries.models import Credential, CredentialType

EARLIEST, LATEST = date(1949, 1, 1), date(2200, 1, 1)
MAX_TEXT = 200
DATES = ("valid_from", "valid_until", "revoked_on")
# An end that says "never", as a blank one does not.
FOREVER = date.max
# In place of a subject's type, where a record is found by its certificate number.
CERTIFICATE = "certificate"


class Record(NamedTuple):
    """A tuple, which is quick to make and compare by the million."""

    subject: str
    valid_from: date
    valid_until: date | None = None
    revoked_on: date | None = None
    name: str = ""
    number: str = ""
    scope: str = ""
    # The term that its row gave in place of an end, such as 三年.
    years: int = 0

    @classmethod
    def of(cls, stored: Credential) -> "Record":
        return cls(**{name: getattr(stored, name) for name in DATES}, **stored.particulars)

    @property
    def particulars(self) -> dict[str, Any]:
        texts = {"subject": self.subject, "name": self.name, "number": self.number, "scope": self.scope}
        return texts | {"years": self.years} if self.years else texts

    def reads_as(self, other: "Record") -> bool:
        """Whether the two say the same, however their ends came about."""
        return self[:-1] == other[:-1]


class Mention(NamedTuple):
    """As much as a row tells of a credential, where that may be too little or too faulty for a record."""

    subject: str
    name: str
    number: str
    scope: str
    valid_from: date | None


def check_answers(kind: CredentialType) -> None:
    """Before telling of a registry's records. A refusal is better than a false answer."""
    if kind.is_behind:
        message = Message("This registry is being loaded again after a restore, so it cannot answer yet.")
        raise Conflict("registry_behind", message)
    if kind.updated_at is None:
        raise Conflict("registry_empty", Message("This registry has not been loaded, so it cannot answer."))


def current(kind: CredentialType | int) -> QuerySet[Credential]:
    return Credential.objects.filter(credential_type=kind, retired_by=None)


def held_by(kind: CredentialType, subject: str) -> QuerySet[Credential]:
    """`subject` is normalized."""
    (indexes,) = keys.index_forms(kind.subject_type, [subject])
    return current(kind).filter(subject_index__in=indexes).order_by("valid_from")


def number_indexes(numbers: list[str]) -> list[str | None]:
    """What is stored beside records with these certificate numbers, some of which may be blank."""
    indexes = iter(keys.indexes(CERTIFICATE, filter(None, numbers)))
    return [next(indexes) if number else None for number in numbers]


@cache
def _finder(column: str, *more: str) -> Rows:
    def build(kind: int, indexes: str) -> QuerySet[Credential]:
        found = current(kind).filter(Among(column, indexes), **{f"{column}__isnull": False})
        return found.order_by("valid_from")

    return Rows(build, column, *DATES, *more)


def found_by(kind: CredentialType, type: str, numbers: list[str], *, particulars: bool) -> list[list[Record]]:
    """The records of each subject, or of each `CERTIFICATE`, in one query. The numbers are normalized.

    Without `particulars`, whose decryption is most of the work, a record has only its dates.
    """
    forms = keys.index_forms(type, numbers)
    held: dict[tuple[str, ...], list[Record]] = {indexes: [] for indexes in forms}
    by_index = {index: records for indexes, records in held.items() for index in indexes}
    find = _finder("number_index" if type == CERTIFICATE else "subject_index", *["particulars"] * particulars)
    for index, start, end, revoked, *texts in find(kind.id, Among.listed(list(by_index))) if numbers else ():
        known = texts[0] if texts else {"subject": ""}
        by_index[index].append(Record(valid_from=start, valid_until=end, revoked_on=revoked, **known))
    return [held[indexes] for indexes in forms]


def normal_subject(kind: CredentialType, text: str) -> str:
    try:
        return identifiers.normalize(kind.subject_type, text)
    except Invalid as refusal:
        refusal.field = "subject"
        raise


@lru_cache(maxsize=2**14)
def last_day_of_term(start: date, years: int) -> date:
    """The day before the anniversary, which for 29 February falls on 1 March."""
    return date(start.year + years, start.month, 1) + timedelta(days=start.day - 2)


def _refuse_field(field: str, template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_record", Message(template, **values), field=field)


@cache
def _mask_pattern(mask: str) -> re.Pattern[str]:
    return re.compile("".join("[0-9]" if mark == "#" else re.escape(mark) for mark in mask.upper()))


def plain_number(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).split()).upper()


def normal_number(kind: CredentialType, text: str) -> str:
    number = plain_number(text)
    if number and kind.number_mask and not _mask_pattern(kind.number_mask).fullmatch(number):
        raise _refuse_field(
            "number", "A certificate number looks like %(mask)s, where # is a digit.", mask=kind.number_mask
        )
    return number


def normalized(kind: CredentialType, record: Record) -> Record:
    for field in ("name", "number", "scope"):
        if len(getattr(record, field)) > MAX_TEXT:
            raise _refuse_field(
                field, "A name, number or scope has at most %(limit)s characters.", limit=MAX_TEXT
            )
    if not EARLIEST <= record.valid_from <= LATEST:
        raise _refuse_field("valid_from", "The start date is not between 1949 and 2200.")
    if record.valid_until and record.valid_until < record.valid_from:
        raise _refuse_field("valid_until", "The end date is before the start date.")
    # Programs export "no date" as 1899-12-30 or 1900-01-01.
    if record.revoked_on and record.revoked_on < EARLIEST:
        raise _refuse_field(
            "revoked_on", "The revocation date is before 1949. Leave it blank if there is none."
        )
    revoked_on = None if record.revoked_on == FOREVER else record.revoked_on
    subject, number = normal_subject(kind, record.subject), normal_number(kind, record.number)
    return Record(
        subject, record.valid_from, record.valid_until, revoked_on, record.name, number, record.scope
    )


def with_term(kind: CredentialType, record: Record) -> Record:
    if record.valid_until == FOREVER and not kind.term_years:
        return record._replace(valid_until=None)
    if record.valid_until or not kind.term_years:
        return record
    return record._replace(valid_until=last_day_of_term(record.valid_from, kind.term_years))


def restarted(kind: CredentialType, record: Record, start: date) -> Record:
    """From another first day. An end that a term gave moves with it."""
    years = record.years or kind.term_years
    if years and record.valid_until == last_day_of_term(record.valid_from, years):
        return record._replace(valid_from=start, valid_until=last_day_of_term(start, years))
    return record._replace(valid_from=start)


def corrected(kind: CredentialType, old: Record, new: Record) -> Record:
    """An end that the steward left as it was follows the start, if a term gave it."""
    if new.valid_until != old.valid_until or not EARLIEST <= new.valid_from <= LATEST:
        return with_term(kind, normalized(kind, new))
    moved = new._replace(valid_until=restarted(kind, old, new.valid_from).valid_until)
    return with_term(kind, normalized(kind, moved))._replace(years=old.years)
