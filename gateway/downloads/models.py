from django.db import models
from django.utils import timezone

from gateway.fields import EncryptedField
from gateway.models import UUIDModel


class StoredFile(UUIDModel):
    """Only a copy: it can be built again, and whether a caller may have it is asked each time."""

    FOLDER = "downloads"

    # A keyed digest of all that its content depends on.
    key = models.CharField(max_length=100, unique=True)
    builder = models.CharField(max_length=40)
    # A filter may quote a row.
    recipe = EncryptedField(context="download.recipe")
    language = models.CharField(max_length=10)
    # The record that it is a copy of, and the name in the vault of the rows that it is made from.
    owner_id = models.UUIDField(null=True, db_index=True)
    source = models.CharField(max_length=120, blank=True)
    # Names in the vault, in order. None until it is built.
    parts = models.JSONField(null=True)
    size = models.BigIntegerField(default=0)
    sm3 = models.CharField(max_length=64, blank=True)
    problem = models.JSONField(null=True)
    used_at = models.DateTimeField(default=timezone.now)

    @property
    def folder(self) -> str:
        return f"{self.FOLDER}/{self.id}"
