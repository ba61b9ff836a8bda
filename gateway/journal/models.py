import uuid

from django.db import models

from gateway.fields import EncryptedField


class Note(models.Model):
    """A fact that commits with its act, and waits here until it is in the journal."""

    reference = models.UUIDField(default=uuid.uuid4)
    body = EncryptedField(context="note.body")

    def __str__(self) -> str:
        return str(self.reference)


class Head(models.Model):
    """One row: the last entry whose facts this database holds. Writers take turns by its lock."""

    number = models.PositiveBigIntegerField(default=0)
    entry_id = models.CharField(max_length=32, blank=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_journal_head")]

    def __str__(self) -> str:
        return str(self.number)
