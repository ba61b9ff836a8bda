from collections.abc import Iterator

from django.db.models import Max

from gateway.audit import chaining
from gateway.audit.models import Event
from gateway.monitoring.gauges import Gauge, Source, age, timestamp
from release.operations.backups.backing_up import MADE
from release.oversight.alerts.models import Alert


def audit_log() -> Iterator[Gauge]:
    state = chaining.state()
    signed = timestamp(state.checkpoint.signed_at if state.checkpoint else None)
    alerts = Alert.objects.filter(acknowledged_at=None).count()
    yield Gauge("shuzha_audit_unsealed_rows", "Rows of the log that wait to be sealed.", state.unsealed)
    yield Gauge("shuzha_audit_unsealed_seconds", "The age of the oldest.", age(state.waiting_since))
    yield Gauge("shuzha_audit_checkpoint_timestamp_seconds", "The last checkpoint, or 0.", signed)
    yield Gauge("shuzha_audit_open_alerts", "Alerts that no auditor has acknowledged.", alerts)


def backups() -> Iterator[Gauge]:
    last = Event.objects.filter(action=MADE).aggregate(at=Max("at"))["at"]
    yield Gauge("shuzha_backup_timestamp_seconds", "The last backup, or 0.", timestamp(last))


MANIFEST = [
    Source(audit_log),
    Source(backups),
]
