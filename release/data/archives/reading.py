"""Reading an archive. Every reading is logged under its subject."""

from dataclasses import dataclass

from django.db import models
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway import identifiers, keys
from gateway.audit import log
from gateway.audit.models import Event
from gateway.errors import Invalid, blaming
from gateway.messages import Message
from gateway.roles import Role, require_role
from release.data.archives import indexes
from release.data.archives.models import Record
from release.data.archives.permissions import Subject
from release.data.archives.sections import Archive, Section

LATEST = 5


class Purpose(models.TextChoices):
    SUBJECT_REQUEST = "subject_request", _("Handling a request from the subject")
    FEED_CHECK = "feed_check", _("Checking what a source has fed")
    REVIEW = "review", _("Reviewing an application")


@dataclass(frozen=True)
class Overview:
    archive: Archive
    year: int
    index: float
    trend: dict[int, float]
    parts: list[indexes.Part]


def open_archive(*, actor: User, archive: Archive, subject: str, purpose: str) -> Event:
    require_role(actor, Role.STEWARD)
    with blaming("subject"):
        token = keys.subject_token(identifiers.normalize(archive.subject_type, subject))
    return log.record(
        actor, "archive.opened", subject=token, archive=archive.name, purpose=Purpose(purpose).value
    )


def _log(actor: User, subject: Subject, section: Section | None) -> None:
    what = {"archive": subject.archive.name} | ({"section": section.name} if section else {})
    if subject.opening:
        purpose = subject.opening.detail["purpose"]
        log.record(actor, "archive.consulted", subject=subject.token, purpose=purpose, **what)
    else:
        log.record(actor, "archive.read", subject=subject.token, **what)


def _held(subject: Subject, *sections: Section) -> QuerySet[Record]:
    """By section too: one number can be both a valid ID number and a valid credit code."""
    records = Record.objects.filter(subject=subject.token, section_name__in=[each.name for each in sections])
    return records.counted().select_related("source__partner").order_by("-year", "-id")


def read_overview(*, actor: User, subject: Subject) -> Overview:
    _log(actor, subject, None)
    archive, year = subject.archive, timezone.localdate().year
    tally = dict(indexes.tallies(_held(subject, *archive.sections))).get(subject.token, indexes.Tally())
    facts = archive, tally, indexes.weights_of(archive), year
    return Overview(archive, year, indexes.index(*facts), indexes.trend(*facts), indexes.parts(*facts))


def read_front_page(*, actor: User, subject: Subject) -> tuple[Overview, list[QuerySet[Record]]]:
    """With the latest records of each section."""
    latest = [_held(subject, section)[:LATEST] for section in subject.archive.sections]
    return read_overview(actor=actor, subject=subject), latest


def read_records(*, actor: User, subject: Subject, section: Section | None) -> QuerySet[Record]:
    if section and section.archive is not subject.archive:
        raise Invalid("wrong_section", Message("That section belongs to the other archive."), field="section")
    _log(actor, subject, section)
    return _held(subject, *([section] if section else subject.archive.sections))
