from collections.abc import Iterator

from django.core.checks import CheckMessage, Info, Warning
from django.utils import timezone
from django.utils.translation import gettext

from gateway.calendars import workdays
from gateway.monitoring.doctor import check

DECEMBER = 12


@check
def holidays() -> Iterator[CheckMessage]:
    today = timezone.localdate()
    for year in (today.year, today.year + 1):
        facts = {"year": year}
        if workdays.is_arranged(year):
            yield Info(gettext("The holidays of %(year)s are known.") % facts)
        elif year > today.year and today.month < DECEMBER:
            yield Info(gettext("The holidays of %(year)s are not known yet. Load them by December.") % facts)
        else:
            yield Warning(
                gettext("The holidays of %(year)s are not known, so its deadlines are estimates.") % facts,
                gettext("Load the State Council's notice with `shuzha holidays`."),
            )
