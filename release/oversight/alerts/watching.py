"""Looking for alerts, in a worker."""

from datetime import timedelta

from django.utils import timezone

from release.oversight.alerts import enumeration, spending, usage
from release.oversight.alerts.models import Watch

EVERY = timedelta(minutes=5)


def on_tick(**_: object) -> None:
    usage.count_sealed()
    now = timezone.now()
    if Watch.objects.exclude(judged_at__range=(now - EVERY, now + EVERY)).update(judged_at=now):
        enumeration.look()
        spending.look()
