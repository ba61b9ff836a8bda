"""How far the log can be sealed: to an id below which no open transaction can still add an entry.

An INSERT takes the table's RowExclusiveLock before it draws its id, and keeps it to the end. So whoever
may yet commit an id below the highest visible one holds that lock now.
"""

import time

from django.db import connection
from django.db.models import Max

from gateway.audit.models import Event, Fence

PAUSES = (0.01, 0.05, 0.2, 0.5)
_WRITERS = """
    SELECT virtualtransaction FROM pg_locks
    WHERE relation = %s::regclass AND mode = 'RowExclusiveLock' AND pid IS DISTINCT FROM pg_backend_pid()
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


def _writers() -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(_WRITERS, [Event._meta.db_table])
        return {writer for (writer,) in cursor.fetchall()}


def settled_id() -> int:
    highest = Event.objects.aggregate(id=Max("id"))["id"] or 0
    if connection.vendor == "sqlite":  # One writer at a time, so ids commit in order.
        return highest
    earlier = list(Fence.objects.all())
    awaited = writing = _writers()
    for pause in PAUSES:
        if awaited:
            time.sleep(pause)
            writing = _writers()
            awaited = awaited & writing
    passed = [fence.last_id for fence in earlier if writing.isdisjoint(fence.writers)]
    if awaited:
        # Kept for a later pass, or long transactions that overlap would hold sealing up for ever.
        Fence.objects.bulk_create([Fence(last_id=highest, writers=sorted(awaited))], ignore_conflicts=True)
    settled = min(highest, max(passed, default=0)) if awaited else highest
    if earlier:
        Fence.objects.filter(last_id__lt=settled).delete()
    return settled
