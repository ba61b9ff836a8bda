from django.db import models

from accounts.partners.models import Partner
from gateway.audit.models import Event

MAX_REQUEST_NUMBER = 64


class Receipt(models.Model):
    """Kept as it was issued: one made afresh from its audit row would vouch for any change to the row."""

    event = models.OneToOneField(Event, models.CASCADE, primary_key=True, related_name="receipt")
    partner = models.ForeignKey(Partner, models.PROTECT, related_name="+", db_index=False)
    end_department = models.CharField(max_length=18, blank=True)
    text = models.CharField(max_length=80)
    # The caller's own, if it sent one. The audit row holds it too; this copy is for searching.
    request_number = models.CharField(max_length=MAX_REQUEST_NUMBER, blank=True, default="")

    class Meta:
        app_label = "credentials"  # The app that it was released in.
        indexes = [
            models.Index(fields=["partner", "end_department", "event"]),
            models.Index(
                fields=["request_number"], condition=~models.Q(request_number=""), name="numbered_receipts"
            ),
        ]

    def __str__(self) -> str:
        return self.text
