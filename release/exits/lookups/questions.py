"""What a lookup asks, and what the records say to it. Nothing here reads or writes."""

import re
import unicodedata
from datetime import date
from typing import Any, NamedTuple

from gateway import identifiers
from gateway.errors import Conflict, Forbidden, Invalid, passes
from gateway.messages import Message
from release.access.grants.models import Disclosure, Grant
from release.data.registries import records
from release.data.registries.models import CredentialType, holds_on
from release.data.registries.records import CERTIFICATE, Record
from release.exits.lookups.models import MAX_REQUEST_NUMBER

Answer = dict[str, Any]
# The disclosures that are encrypted in a record's particulars.
TEXTS = frozenset({Disclosure.NAME.value, Disclosure.NUMBER.value, Disclosure.SCOPE.value})
NAME_CHECK, BY_CERTIFICATE = Disclosure.NAME_CHECK.value, Disclosure.BY_CERTIFICATE.value
# Narrower than any 18 digits, which would now and then take in a serial number that begins with its date.
_ID_NUMBER = re.compile(r"(?<!\d)(?!20)[1-8]\d{5}(?:19|20)\d{9}[\dXx](?!\d)")
_SEPARATORS = re.compile(r"[\W_]")
# The dot between the parts of a name such as 阿依古丽·买买提, as various keyboards type it.
_DOTS = str.maketrans("", "", "·•・‧∙⋅.")


class Question(NamedTuple):
    type: str
    id: str
    as_of: date
    name: str = ""
    request_number: str = ""

    @property
    def ways(self) -> list[str]:
        """How it asks, of the ways that a grant must allow."""
        return [BY_CERTIFICATE] * (self.type == CERTIFICATE) + [NAME_CHECK] * bool(self.name)


def _number(kind: CredentialType, question: Question) -> str:
    if question.type == kind.subject_type:
        return records.normal_subject(kind, question.id)
    if question.type != CERTIFICATE:
        message = Message("This credential's subjects are of type %(type)s.", type=kind.subject_type)
        raise Invalid("wrong_subject_type", message, field="subject")
    try:
        if number := records.normal_number(kind, question.id):
            return number
    except Invalid as fault:
        raise Invalid("invalid_identifier", fault.message, field="subject") from None
    raise Invalid("invalid_identifier", Message("The identifier is blank."), field="subject")


def _check_request_number(question: Question) -> None:
    """It goes into the log, from which nothing can be taken out again."""
    text = question.request_number
    plain, own = unicodedata.normalize("NFKC", text), question.id
    # With or without its check digit, or in the 15-digit form.
    forms = (own[:17], own[:6] + own[8:17]) if question.type == identifiers.RESIDENT_ID else ()
    is_own = any(form in _SEPARATORS.sub("", plain) for form in forms)
    if is_own or any(passes(identifiers.resident_id, run) for run in _ID_NUMBER.findall(plain)):
        message = Message("The request number goes into the log, so leave ID numbers out.")
    elif len(text) > MAX_REQUEST_NUMBER or not text.isprintable():
        message = Message(
            "A request number has at most %(limit)s printable characters.", limit=MAX_REQUEST_NUMBER
        )
    else:
        return
    raise Invalid("invalid_request_number", message, field="request_number")


def check_way(grant: Grant, way: str) -> None:
    if way not in grant.discloses:
        message = (
            Message("Your grant does not allow a name to be checked. Leave it out.")
            if way == NAME_CHECK
            else Message("Your grant does not allow lookups by certificate number.")
        )
        raise Forbidden(f"{way}_not_granted", message, field="subject")


def checked(grant: Grant, kind: CredentialType, question: Question) -> Question:
    """With its number normalized."""
    for way in question.ways:
        check_way(grant, way)
    if (number := _number(kind, question)) != question.id:
        question = question._replace(id=number)
    if question.request_number:
        _check_request_number(question)
    return question


def _spelling(name: str) -> str:
    marks = unicodedata.normalize("NFKC", name).translate(_DOTS).casefold()
    return "".join(mark for mark in marks if mark.isprintable() and not mark.isspace())


def named(question: Question, on_file: list[Record]) -> list[Record]:
    """Records in another name are left out, so that a wrong name gets what a stranger gets."""
    if not question.name:
        return on_file
    name = _spelling(question.name)
    return [record for record in on_file if record.name and _spelling(record.name) == name]


def holding(question: Question, on_file: list[Record], own: list[Record]) -> list[Record]:
    """Those of `own`, the `named` ones, that hold. A refusal is better than a false answer."""
    held = [record for record in own if holds_on(record, question.as_of)]
    if question.type == CERTIFICATE and held and len({record.subject for record in own}) > 1:
        message = Message("Several subjects have this certificate number. Ask by the subject's own number.")
        raise Conflict("certificate_ambiguous", message)
    unnamed = (holds_on(record, question.as_of) for record in on_file if not record.name)
    if question.name and not held and any(unnamed):
        raise Conflict("name_not_on_file", Message("The record has no name to check. Ask without one."))
    return held


class Extras:
    """What a grant adds to an answer. Only records that hold give particulars: a lapsed one tells nothing."""

    def __init__(self, grant: Grant) -> None:
        self.disclosed = [name for name in grant.discloses if name not in (NAME_CHECK, BY_CERTIFICATE)]
        self.tells_known = Disclosure.KNOWN in self.disclosed
        dates = ["valid_from", "valid_until"] if Disclosure.VALIDITY in self.disclosed else []
        self.fields = sorted(TEXTS.intersection(self.disclosed)) + dates

    def __call__(self, own: list[Record], held: list[Record]) -> Answer:
        extras: Answer = {"known": bool(own)} if self.tells_known else {}
        if self.fields:
            extras["records"] = [{name: getattr(record, name) for name in self.fields} for record in held]
        return extras
