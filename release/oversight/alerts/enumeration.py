"""Callers who seem to be walking through numbers. Subjects are known here by their tokens alone."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, Sum
from django.utils import timezone

from accounts.organizations.models import Organization
from accounts.people.models import Standing
from gateway.audit.models import Event
from gateway.messages import Message
from release.oversight.alerts import usage
from release.oversight.alerts.actions import WINDOW, raise_alert
from release.oversight.alerts.models import Alert, Usage

MISSED_SHARE, MALFORMED_SHARE, SURGE_FACTOR = 0.9, 0.5, 10
LEAST_HISTORY = timedelta(days=7)
# Distinct subjects are counted among this many of a caller's latest lookups.
SAMPLE = 50_000
TOTALS = {"asks": Sum("asked"), "misses": Sum("missed"), "faults": Sum("malformed")}


def _busiest_day(who: Q, since: datetime) -> int | None:
    """None for a caller too new to have habits."""
    days: Counter[int] = Counter()
    for hour, asked in Usage.objects.filter(who, hour__lt=since, asked__gt=0).values_list("hour", "asked"):
        days[(since - hour).days] += asked
    return max(days.values()) if days and max(days) >= LEAST_HISTORY.days - 1 else None


def _subjects(who: Q, since: datetime, which: Q) -> int:
    events = Event.objects.filter(usage.LOOKUPS, who, which, at__gte=since).order_by("-at")
    return len(set(events.values_list("subject", flat=True)[:SAMPLE]))


def _name(about: str, who: Q, since: datetime) -> str:
    sort, _, code = about.partition(":")
    if sort == "department":
        known = Organization.objects.filter(credit_code=code, standing=Standing.VERIFIED).first()
        return known.name if known else code
    events = Event.objects.filter(usage.LOOKUPS, who, at__gte=since).order_by("-at")
    return events.values_list("actor_name", flat=True).first() or ""


def _judge(about: str, who: Q, totals: Mapping[str, Any], since: datetime) -> bool:
    asked, missed, malformed, least = (
        totals["asks"],
        totals["misses"],
        totals["faults"],
        settings.ALERT_SUBJECTS,
    )
    found = []
    if missed >= max(least, MISSED_SHARE * asked) and _subjects(who, since, usage.MISSED) >= least:
        message = Message(
            "In one day, %(missed)s of %(asked)s lookups got no yes, and those were about %(least)s or more "
            "different subjects.",
            missed=missed,
            asked=asked,
            least=least,
        )
        found.append((Alert.Kind.MOSTLY_NO, missed, message))
    if malformed >= max(least / 5, MALFORMED_SHARE * (asked + malformed)):
        message = Message(
            "In one day, %(malformed)s of %(sent)s numbers were malformed.",
            malformed=malformed,
            sent=asked + malformed,
        )
        found.append((Alert.Kind.MALFORMED, malformed, message))
    busiest = _busiest_day(who, since) if asked >= 2 * least else None
    if busiest and asked >= SURGE_FACTOR * busiest and _subjects(who, since, usage.ASKED) >= 2 * least:
        message = Message(
            "%(asked)s lookups in one day. The busiest day of the four weeks before had %(busiest)s.",
            asked=asked,
            busiest=busiest,
        )
        found.append((Alert.Kind.SURGE, asked, message))
    for kind, size, message in found:
        raise_alert(kind, about, size=size, messages=[message], name=_name(about, who, since))
    return bool(found)


def look() -> None:
    """Each end department across platforms, then each caller across the departments that passed."""
    since = (timezone.now() - WINDOW).replace(minute=0, second=0, microsecond=0)
    recent, flagged = Usage.objects.filter(hour__gte=since), []
    for totals in recent.exclude(end_department="").values("end_department").annotate(**TOTALS):
        code = totals["end_department"]
        if _judge(f"department:{code}", Q(end_department=code), totals, since):
            flagged.append(code)
    others = ~Q(end_department__in=flagged)
    for each in recent.filter(others).values("actor_id").annotate(**TOTALS):
        _judge(each["actor_id"], others & Q(actor_id=each["actor_id"]), each, since)
