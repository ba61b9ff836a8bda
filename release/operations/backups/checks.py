from datetime import timedelta

from django.core import checks
from django.core.checks import register
from django.utils import timezone
from django.utils.translation import gettext

from gateway.audit.models import Event
from gateway.journal import entries
from gateway.journal import writing as journal
from release.operations.backups.backing_up import MADE

STALE = timedelta(days=2)


@register("doctor", deploy=True)
def backups(**_: object) -> list[checks.CheckMessage]:
    hint = gettext("Run `shuzha backup` every day.")
    last = Event.objects.filter(action=MADE).order_by("at").last()
    if last is None:
        return [
            checks.Warning(gettext("No backup has been made of this database."), hint, id="recovery.W001")
        ]
    made = gettext("The last backup was made at %(time)s.") % {
        "time": f"{timezone.localtime(last.at):%Y-%m-%d %H:%M}"
    }
    if not entries.are_present(last.detail["journal_number"], journal.head().number):
        message = gettext("The journal does not reach back to the last backup.")
        hint = gettext("Put the journal back, or make a new backup now.")
        return [checks.Error(message, hint, id="recovery.E001")]
    if last.at < timezone.now() - STALE:
        return [checks.Warning(made, hint, id="recovery.W002")]
    return [checks.Info(made)]
