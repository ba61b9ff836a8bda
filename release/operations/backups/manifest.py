from gateway.monitoring.gauges import Source
from release.operations.backups import gauges

MANIFEST = [
    Source(gauges.audit_log),
    Source(gauges.backups),
]
