from django.core import checks
from django.core.checks import register
from django.utils import timezone
from django.utils.translation import gettext

from gateway.audit.report import when
from release.oversight.verifying import EVERY, latest


@register("doctor", deploy=True)
def log_was_verified(**_: object) -> list[checks.CheckMessage]:
    last, hint = latest(), gettext("Run `shuzha audit verify`.")
    if last is None or last.finished_at is None:
        return [checks.Info(gettext("The audit log has had no scheduled verification yet."))]
    values = {"time": when(last.finished_at)}
    if last.problem_count:
        text = gettext("The audit log failed its verification at %(time)s.") % values
        return [checks.Error(text, hint, id="oversight.E001")]
    text = gettext("The audit log was last verified at %(time)s.") % values
    is_old = timezone.now() - last.finished_at > 3 * EVERY
    return [checks.Warning(text, hint, id="oversight.W001") if is_old else checks.Info(text)]
