"""Loading a year's arrangement. A slip here would move legal deadlines, so what can be checked is."""

from collections.abc import Set
from datetime import date

import holidays
from django.db import transaction

from gateway.audit import log
from gateway.calendars import workdays
from gateway.calendars.models import Arrangement
from gateway.errors import Invalid, NotFound
from gateway.messages import Message


def _listed(days: Set[date]) -> str:
    return ", ".join(map(str, sorted(days)))


def _problem(year: int, off: Set[date], worked: Set[date]) -> Message | None:
    if days := {day for day in off | worked if not date(year - 1, 12, 20) <= day <= date(year, 12, 31)}:
        return Message("These days are not in %(year)s: %(days)s.", year=year, days=_listed(days))
    if days := {*off} & {*worked}:
        return Message("These days are given as both off and worked: %(days)s.", days=_listed(days))
    if days := {day for day in worked if day.weekday() < workdays.SATURDAY}:
        return Message(
            "A make-up day is a Saturday or Sunday, and these are not: %(days)s.", days=_listed(days)
        )
    # The package also lists the days off of arrangements that it knows, which an operator may correct.
    statutory = holidays.country_holidays("CN", years=year, observed=False, language="en_US")
    weekdays = {
        day for day, name in statutory.items() if day.weekday() < workdays.SATURDAY and "Day off" not in name
    }
    if days := weekdays - {*off}:
        return Message(
            "Give the whole year. These statutory holidays are missing: %(days)s.", days=_listed(days)
        )
    if not worked:
        return Message("Give the weekend days that are worked, too. Every year has some.")
    return None


@transaction.atomic
def load(*, year: int, off: Set[date], worked: Set[date], operator: str) -> None:
    """Replaces whatever was known of the year."""
    if problem := _problem(year, off, worked):
        raise Invalid("invalid_calendar", problem)
    days = {"days_off": sorted(map(str, off)), "days_worked": sorted(map(str, worked))}
    arrangement, _ = Arrangement.objects.update_or_create(year=year, defaults=days)
    log.record(None, "calendar.loaded", arrangement, operator=operator, **days)
    transaction.on_commit(workdays.loaded.cache_clear)


@transaction.atomic
def forget(*, year: int, operator: str) -> None:
    arrangement = Arrangement.objects.select_for_update().filter(year=year).first()
    if arrangement is None:
        raise NotFound("not_loaded", Message("Nothing has been loaded for %(year)s.", year=year))
    log.record(None, "calendar.forgotten", arrangement, operator=operator)
    arrangement.delete()
    transaction.on_commit(workdays.loaded.cache_clear)
