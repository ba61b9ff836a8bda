"""Budgets that go far faster than usual, and requesters who keep asking for more than there is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import Count, Max
from django.utils import timezone

from gateway.audit.models import Event
from gateway.messages import Message
from release.ledger.models import Entry, Population
from release.oversight.alerts.actions import WINDOW, raise_alert
from release.oversight.alerts.models import Alert

HISTORY = timedelta(days=90)
FACTOR = 4
# A few large releases, each approved, are how a budget is meant to go.
LEAST_CHARGES = 5
# With nothing to compare with, only a burst counts.
BURST_CHARGES, BURST_PERCENT = 20, 50
LEAST_REFUSALS = 20


class Spent(NamedTuple):
    at: datetime
    requester_id: str
    requester_name: str
    percent: float


def _judge(about: str, name: str, population: Population, spent: Sequence[Spent], since: datetime) -> bool:
    days: dict[int, float] = defaultdict(float)
    for each in spent:
        if each.at < since:
            days[(since - each.at).days] += each.percent
    recent = [each.percent for each in spent if each.at >= since]
    percent, usual = round(sum(recent), 6), max(days.values(), default=0)
    if usual:
        unusual = len(recent) >= LEAST_CHARGES and percent >= FACTOR * usual
    else:
        unusual = len(recent) >= BURST_CHARGES and percent >= BURST_PERCENT
    if not (unusual and percent >= settings.ALERT_BUDGET_PERCENT):
        return False
    message = Message(
        "In one day, %(count)s charges took %(share)s of the lifetime budget of “%(population)s”. "
        "The most on any of the 90 days before was %(usual)s.",
        count=len(recent),
        share=f"{percent:.0f}%",
        population=population.slug,
        usual=f"{usual:.1f}%",
    )
    raise_alert(Alert.Kind.SPENDING, about, size=round(percent), messages=[message], name=name)
    return True


def _look_at(population: Population, since: datetime) -> None:
    borne = population.budget.entries.filter(charge__created_at__gte=since - HISTORY)
    capacity = population.budget.capacity or 1
    spent = [
        Spent(at, requester_id, name, float(100 * amount / capacity))
        for at, requester_id, name, amount in borne.values_list(
            "charge__created_at", "charge__requester_id", "charge__requester_name", "amount"
        )
    ]
    active = Counter((each.requester_id, each.requester_name) for each in spent if each.at >= since)
    flagged = [
        _judge(id, name, population, [each for each in spent if each.requester_id == id], since)
        for (id, name), count in active.items()
        if count >= LEAST_CHARGES
    ]
    if not any(flagged):
        _judge(f"population:{population.id}", population.slug, population, spent, since)


def look() -> None:
    since = timezone.now() - WINDOW
    charged = Entry.objects.filter(charge__created_at__gte=since).values("budget")
    for population in Population.objects.filter(budget__in=charged).select_related("budget"):
        _look_at(population, since)
    refused = Event.objects.filter(action="budget.refused", at__gte=since).values("actor_id")
    for each in refused.annotate(count=Count("id"), name=Max("actor_name")).filter(count__gte=LEAST_REFUSALS):
        message = Message(
            "In one day, %(count)s or more requests were refused for want of budget.", count=each["count"]
        )
        raise_alert(
            Alert.Kind.REFUSALS, each["actor_id"], size=each["count"], messages=[message], name=each["name"]
        )
