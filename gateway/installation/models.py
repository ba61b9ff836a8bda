import uuid

from django.db import models

from gateway.fields import EncryptedField


class Installation(models.Model):
    """One row, which ties the database to its key ring."""

    key_ring_id = models.CharField(max_length=32)
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_installation")]

    def __str__(self) -> str:
        return self.key_ring_id


class Letter(models.Model):
    """An email that has not left yet. It is deleted once it has."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    content = EncryptedField(context="letter.content")
    tries = models.PositiveSmallIntegerField(default=0)
    retry_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return str(self.id)
