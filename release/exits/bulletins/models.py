from functools import cached_property

from django.db import models

from gateway.fields import EncryptedField
from release.privacy.official.editions import Edition


class OfficialRecord(models.Model):
    """What later official tables must know of these. It has no foreign key, so a restore can revive it."""

    # That of its draw.
    id = models.UUIDField(primary_key=True)
    # The fields of an `Edition`.
    facts = EncryptedField(context="official_record.facts")
    # For good: a withdrawal does not make readers forget.
    published = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.id)

    @cached_property
    def edition(self) -> Edition:
        return Edition(**self.facts)
