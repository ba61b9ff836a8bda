import re
import unicodedata
from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from django.utils.translation import gettext

from gateway import commands
from gateway.calendars import actions, workdays
from gateway.commands import at_the_shell
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.setup.actions import check_initialized

LONGEST_HOLIDAY = timedelta(days=14)


def year(text: str) -> int:
    if not 2001 <= int(text) <= 2099:
        raise ValueError(text)
    return int(text)


def _between(first: date, last: date) -> list[date]:
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]


def _day(text: str, year: int) -> date:
    if not (found := re.fullmatch(r"(?:(\d{4})-)?(\d\d?)-(\d\d?)", text)):
        raise ValueError(text)
    return date(int(found[1] or year), int(found[2]), int(found[3]))


def _days(lists: list[str], year: int) -> Iterator[date]:
    for item in filter(None, re.split(r"[,、\s]+", unicodedata.normalize("NFKC", ",".join(lists)))):
        start, dots, end = item.partition("..")
        try:
            first, last = _day(start, year), _day(end if dots else start, year)
            if not first <= last <= first + LONGEST_HOLIDAY:
                raise ValueError(item)
        except ValueError:
            message = Message(
                "“%(text)s” is not a day like 10-01, or a short run like 10-01..10-07.", text=item
            )
            raise Invalid("invalid_calendar", message) from None
        yield from _between(first, last)


class Command(commands.Command):
    help = "Show a year's holidays, or load them from the State Council's notice."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("year", type=year)
        parser.add_argument("--off", action="append", default=[], help="such as 01-01,10-01..10-07")
        parser.add_argument("--work", action="append", default=[], help="weekend days that are worked")
        parser.add_argument("--forget", action="store_true", help="go back to the built-in calendar")

    def handle(self, *args: Any, year: int, off: list[str], work: list[str], **options: Any) -> None:
        check_initialized()
        if options["forget"] and (off or work):
            raise Invalid("invalid_calendar", Message("Either give days or --forget, not both."))
        if options["forget"]:
            actions.forget(year=year, operator=at_the_shell())
        elif off or work:
            actions.load(
                year=year, off={*_days(off, year)}, worked={*_days(work, year)}, operator=at_the_shell()
            )
        self._show(year)

    def _show(self, year: int) -> None:
        off: list[str] = []
        worked: list[str] = []
        for day in _between(date(year, 1, 1), date(year, 12, 31)):
            if workdays.is_working_day(day) == (weekend := day.weekday() >= workdays.SATURDAY):
                (worked if weekend else off).append(f"{day:%m-%d}")
        self.stdout.write(gettext("Weekdays off: %(days)s") % {"days": " ".join(off)})
        if workdays.is_arranged(year):
            self.stdout.write(gettext("Weekend days worked: %(days)s") % {"days": " ".join(worked)})
        else:
            estimate = gettext("The holidays of %(year)s are not known, so its deadlines are estimates.")
            self.stdout.write(estimate % {"year": year})
