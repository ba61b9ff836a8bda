from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from gateway.web.models import Counter, StoredResponse

IDEMPOTENCY_KEYS_KEPT = timedelta(days=7)


def forget_expired(**_: object) -> None:
    now = timezone.now()
    Counter.objects.filter(expires_at__lt=now - timedelta(hours=1)).delete()
    StoredResponse.objects.filter(
        Q(expires_at__lt=now) | Q(created_at__lt=now - IDEMPOTENCY_KEYS_KEPT)
    ).delete()
