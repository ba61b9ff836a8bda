"""Who asked about a subject: their rows of the audit log, as they read them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet
from django.utils.translation import gettext

from gateway.audit.models import Event
from release.access.grants.models import Disclosure, Grant
from release.access.subjects import recipients
from release.access.subjects.permissions import Subject
from release.data.archives.reading import Purpose
from release.data.archives.sections import ARCHIVES
from release.data.registries.models import CredentialType

KINDS = {
    "lookup.answered": "lookup",
    "lookup.refused": "refused",
    "roster.disclosed": "roster",
    "proof.opened": "proof",
    "registry.record_read": "staff",
    "archive.opened": "archive",
}
# A lookup that the record was not fit to answer.
UNANSWERED = "unanswered"


@dataclass(frozen=True)
class Line:
    at: datetime
    kind: str
    about: str
    recipient: str
    holds: bool | None
    organization: str = ""
    end_department: str = ""
    end_department_name: str = ""
    purpose: str = ""
    basis: str = ""
    columns: tuple[str, ...] = ()
    column_titles: tuple[str, ...] = ()


def events(subject: Subject) -> QuerySet[Event]:
    return Event.objects.filter(subject=subject.token, action__in=KINDS).order_by("-id")


def _line(event: Event, grant: Grant | None, titles: dict[str, str]) -> Line:
    kind, detail = KINDS[event.action], event.detail
    if kind == "refused" and detail["code"] != "consent_required":
        kind = UNANSWERED
    if kind == "archive":
        title, purpose = ARCHIVES[detail["archive"]].title, Purpose(detail["purpose"]).label
        return Line(event.at, kind, str(title), gettext("A data steward"), None, purpose=str(purpose))
    about = detail.get("dataset") or titles[detail["credential"]]
    if grant is None:
        who = gettext("Someone who had your code") if kind == "proof" else gettext("A data steward")
        return Line(event.at, kind, about, who, detail.get("holds"))
    columns = tuple(detail.get("columns") or detail.get("disclosed") or ())
    return Line(
        event.at,
        kind,
        about,
        recipient=recipients.name_of(grant),
        holds=detail.get("holds"),
        organization=recipients.organization_of(grant),
        end_department=event.end_department,
        end_department_name=grant.end_department_name,
        purpose=grant.purpose,
        basis=grant.basis,
        columns=columns,
        column_titles=tuple(
            grant.dataset.schema.label(name) if grant.dataset else str(Disclosure(name).label)
            for name in columns
        ),
    )


def lines(found: Iterable[Event]) -> list[Line]:
    found = list(found)
    ids = {event.target.removeprefix("grant:") for event in found if event.target.startswith("grant:")}
    held = Grant.objects.filter(id__in=ids).select_related("user", "partner__organization", "dataset")
    grants = {f"grant:{grant.id}": grant for grant in held}
    titles = {kind.slug: str(kind) for kind in CredentialType.objects.all()}
    return [_line(event, grants.get(event.target), titles) for event in found]
