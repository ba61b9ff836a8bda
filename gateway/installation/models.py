from django.db import models

from gateway.fields import EncryptedField
from gateway.models import UUIDModel


class Installation(models.Model):
    """One row, which ties the database to its key ring."""

    key_ring_id = models.CharField(max_length=32)
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_installation")]

    def __str__(self) -> str:
        return self.key_ring_id


class Letter(UUIDModel):
    """An email that has not left yet. It is deleted once it has."""

    content = EncryptedField(context="letter.content")
    tries = models.PositiveSmallIntegerField(default=0)
    retry_at = models.DateTimeField(null=True, db_index=True)
