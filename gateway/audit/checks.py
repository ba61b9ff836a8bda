"""What `shuzha doctor` asks of the seal."""

from django.core import checks
from django.core.checks import register
from django.utils import timezone
from django.utils.translation import gettext

from gateway.audit import chain, chaining, checkpoints
from gateway.audit.report import when


@register("doctor", deploy=True)
def sealing_keeps_up(**_: object) -> list[checks.CheckMessage]:
    state = chaining.state()
    if not (state.is_behind and (since := state.waiting_since)):
        return [checks.Info(gettext("The audit log is being sealed."))]
    text = gettext("Entries of the audit log have waited to be sealed since %(time)s.") % {
        "time": when(since)
    }
    hint = gettext("Check the scheduler, the workers and long transactions, or run `shuzha audit seal`.")
    return [checks.Warning(text, hint, id="audit.W001")]


@register("doctor", deploy=True)
def checkpoint_is_recent(**_: object) -> list[checks.CheckMessage]:
    """A quiet log needs no new checkpoint, so age is that of the first batch which has none."""
    vouched = max((each.batch for each in checkpoints.latest().values()), default=0)
    waiting = chain.batches().filter(number__gt=vouched).first()
    if waiting is None or timezone.now() - waiting.sealed_at < chaining.LONGEST_WAIT:
        return [checks.Info(gettext("The checkpoints keep up with the seal."))]
    text = gettext("No checkpoint covers what was sealed since %(time)s.") % {"time": when(waiting.sealed_at)}
    return [
        checks.Warning(text, gettext("Check that the checkpoints' storage can be written."), id="audit.W002")
    ]
