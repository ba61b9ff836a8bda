import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from gateway import identifiers, keys, manifests
from gateway.audit import log
from gateway.audit.models import CheckpointCopy, Event
from gateway.errors import Conflict, Invalid, blaming
from gateway.messages import Message
from gateway.roles import Actor, Role, require_role

# Nothing is older, and the first hours of the year 1 have no time in UTC.
EARLIEST = date(1970, 1, 1)
_SHOWN_OBJECT = re.compile(r".* [0-9a-f-]{36}")


@dataclass(frozen=True)
class OrganizationFilter:
    """Finds the entries that are an organization's though they do not name it."""

    entries: Callable[[str], Q]


def _subject_tokens(text: str) -> list[str]:
    """One for each kind of identifier that the text could be, the strictest first."""
    with blaming("subject"):
        identifiers.normalize(identifiers.CODE, text)
    spellings = []
    for normalize in identifiers.NORMALIZERS.values():
        with suppress(Invalid):
            spellings.append(normalize(text))
    tokens = keys.subject_tokens(spellings)
    # A registry's own codes can look like anything, so one that the log knows is taken as it is.
    if len(spellings) == 1 and not Event.objects.filter(subject__in=tokens).exists():
        with blaming("subject"):
            _check_as_meant(spellings[0])
    return tokens


def _check_as_meant(code: str) -> None:
    """Raises what is wrong with something that is nearly an ID number or a credit code."""
    if re.fullmatch(r"[1-8][0-9-]{12,20}[0-9A-Z]", code):
        identifiers.resident_id(code)
    elif re.fullmatch(r"[0-9][0-9A-Z-]{14,21}", code):
        identifiers.credit_code(code)


def _acting_for(text: str) -> Q:
    try:
        found = Q(organization_id=UUID(text))
    except ValueError:
        found = Q(organization_name__icontains=text)
    for more in manifests.declared(OrganizationFilter):
        found |= more.entries(text)
    return found


def matching(
    *,
    who: str = "",
    organization: str = "",
    end_department: str = "",
    action: str = "",
    target: str = "",
    subject: str = "",
    since: date | None = None,
    until: date | None = None,
) -> tuple[QuerySet[Event], dict[str, Any]]:
    """The entries, and what to log of the search: not the free text, which could hold an ID number."""
    tokens = _subject_tokens(subject) if subject else []
    with blaming("end_department"):
        department = end_department and identifiers.credit_code(end_department)
    zone = timezone.get_current_timezone()
    # The portal shows an object in words, with its id last.
    target = target.strip().rpartition(" ")[2] if _SHOWN_OBJECT.fullmatch(target.strip()) else target
    conditions = {
        "who": who and Q(actor_name__icontains=who) | Q(actor_id=who),
        "organization": organization and _acting_for(organization),
        "end_department": department and Q(end_department=department),
        "action": action and Q(action__startswith=action),
        "target": target and Q(target__contains=target),
        "subject": tokens and Q(subject__in=tokens),
        "since": since and Q(at__gte=datetime.combine(max(since, EARLIEST), time.min, zone)),
        "until": until and Q(at__lte=datetime.combine(until, time.max, zone)),
    }
    used = {name: condition for name, condition in conditions.items() if isinstance(condition, Q)}
    return Event.objects.filter(*used.values()), {"about": tokens[0] if tokens else "", "filters": list(used)}


def search(*, actor: Actor, before: int | None = None, **filters: Any) -> tuple[QuerySet[Event], int]:
    """Newest first, with the id that they are all before. Pass it back so that pages do not shift."""
    require_role(actor, Role.AUDITOR)
    found, searched = matching(**filters)
    reading = log.record(actor, "audit.read", **searched, **({"before": before} if before else {}))
    before = min(before or reading.id, reading.id)
    return found.filter(id__lt=before).order_by("-id"), before


def last_begun(actor: Actor) -> int | None:
    """Where the actor's latest search started, for a client that numbers pages and follows no links."""
    readings = Event.objects.filter(action="audit.read", actor_id=actor.actor_id)
    return readings.exclude(detail__has_key="before").values_list("id", flat=True).order_by("id").last()


def download_checkpoint(*, actor: Actor) -> CheckpointCopy:
    require_role(actor, Role.AUDITOR)
    if (latest := CheckpointCopy.objects.order_by("batch").last()) is None:
        raise Conflict("no_checkpoint", Message("No checkpoint has been signed yet."))
    log.record(actor, "audit.checkpoint_downloaded", batch=latest.batch)
    return latest


def digest(*, actor: Actor) -> dict[str, int]:
    """How much happened in the last week, of the kinds that an auditor looks at first."""
    require_role(actor, Role.AUDITOR)
    recent = Event.objects.filter(at__gte=timezone.now() - timedelta(days=7))
    counted = {
        "lookups": ["lookup.answered"],
        "refused_lookups": ["lookup.refused"],
        "charges": ["budget.charged"],
        "downloads": ["publication.downloaded", "publication.downloaded_rows"],
        "failed_logins": ["login.failed"],
    }
    return {name: recent.filter(action__in=actions).count() for name, actions in counted.items()}
