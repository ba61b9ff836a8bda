"""Working days in China, where each year's official arrangement moves some of them onto weekends."""

from datetime import date, timedelta
from functools import cache

import holidays
from cachetools.func import ttl_cache
from django.conf import settings

from gateway.calendars.models import Arrangement

SATURDAY = 5


@cache
def _calendar(year: int) -> holidays.HolidayBase:
    # An arrangement can reach back into the last days of the year before.
    return holidays.country_holidays("CN", years=(year, year + 1))


@ttl_cache(maxsize=1, ttl=60)
def loaded() -> tuple[frozenset[int], dict[date, bool]]:
    """The years that an operator has loaded, and whether each day that they name is worked."""
    arrangements = Arrangement.objects.order_by("year")
    days = {
        date.fromisoformat(day): worked
        for each in arrangements
        for worked, listed in ((False, each.days_off), (True, each.days_worked))
        for day in listed
    }
    return frozenset(each.year for each in arrangements), days


def is_working_day(day: date) -> bool:
    if day in settings.EXTRA_HOLIDAYS or day in settings.EXTRA_WORKING_DAYS:
        return day in settings.EXTRA_WORKING_DAYS
    years, days = loaded()
    if day in days or day.year in years:
        return days.get(day, day.weekday() < SATURDAY)
    return _calendar(day.year).is_working_day(day)


def after(start: date, working_days: int) -> date:
    """The last of that many working days. `start` itself is not counted."""
    day = start
    while working_days > 0:
        day += timedelta(days=1)
        working_days -= is_working_day(day)
    return day


def is_arranged(year: int) -> bool:
    """Whether the year's arrangement is known. Without it, only weekends and statutory holidays are off.

    Every arrangement has made some weekend a working day, and the statute alone makes none.
    """
    worked = _calendar(year).weekend_workdays | settings.EXTRA_WORKING_DAYS
    return year in loaded()[0] or any(day.year == year and day.weekday() >= SATURDAY for day in worked)
