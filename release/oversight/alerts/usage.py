"""Hourly counts of each caller's lookups. Only sealed entries are read, since none can join them later."""

from datetime import UTC, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, F, IntegerField, Q, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, TruncHour
from django.utils import timezone

from gateway.audit import chain
from gateway.audit.models import Event
from release.oversight.alerts.models import Usage, Watch

HISTORY = timedelta(days=29)
IDS_A_PASS = 200_000
LOOKUPS = Q(action__in=["lookup.answered", "lookup.refused"])
ASKED = ~Q(subject="")
MISSED = ASKED & (Q(action="lookup.refused") | Q(detail__holds=False))


def watch() -> Watch:
    def start() -> int:
        recent = Event.objects.filter(at__gte=timezone.now() - HISTORY).order_by("at")
        return (recent.values_list("id", flat=True).first() or 1) - 1

    defaults: dict[str, Any] = {"counted_id": start}
    return Watch.objects.get_or_create(id=1, defaults=defaults)[0]


def count_sealed() -> None:
    counted_id, head = watch().counted_id, chain.head()
    if head is None or head.last_id <= counted_id:
        return
    waiting = Event.objects.filter(id__gt=counted_id, id__lte=head.last_id)
    last_id = waiting.order_by("id").values_list("id", flat=True)[IDS_A_PASS:].first() or head.last_id
    times = Coalesce(Cast(KT("detail__count"), IntegerField()), 1)
    found: list[Any] = list(
        waiting.filter(LOOKUPS, id__lte=last_id)
        .values("actor_id", "end_department", hour=TruncHour("at", tzinfo=UTC))
        .annotate(
            asked=Count("id", filter=ASKED),
            missed=Count("id", filter=MISSED),
            malformed=Sum(times, filter=Q(action="lookup.refused", detail__code="malformed"), default=0),
        )
    )
    with transaction.atomic():
        if Watch.objects.filter(counted_id=counted_id).update(counted_id=last_id):
            for row in found:
                counts = {name: row.pop(name) for name in ("asked", "missed", "malformed")}
                if not Usage.objects.filter(**row).update(
                    **{name: F(name) + n for name, n in counts.items()}
                ):
                    Usage.objects.create(**row, **counts)
