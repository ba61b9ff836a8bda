from django.db import models

from accounts.partners.models import Partner
from gateway.audit.models import Event


class Receipt(models.Model):
    """Kept as it was issued: one made afresh from its audit row would vouch for any change to the row."""

    event = models.OneToOneField(Event, models.CASCADE, primary_key=True, related_name="receipt")
    partner = models.ForeignKey(Partner, models.PROTECT, related_name="+", db_index=False)
    end_department = models.CharField(max_length=18, blank=True)
    text = models.CharField(max_length=80)

    class Meta:
        app_label = "credentials"  # The app that it was released in.
        indexes = [models.Index(fields=["partner", "end_department", "event"])]

    def __str__(self) -> str:
        return self.text
