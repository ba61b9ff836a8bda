"""Every column whose values depend on a key that rotates."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import models
from django.db.models.functions import Substr

from gateway import keys
from gateway.crypto.keyring import ENVELOPE, HEADER_BYTES, Key, Purpose
from gateway.fields import EncryptedField
from gateway.manifests import declared
from gateway.policies import KeyedColumns


@dataclass(frozen=True)
class Indexed:
    field: Any
    purpose = Purpose.INDEX

    @property
    def stored(self) -> Any:
        return models.F(self.field.name)

    @property
    def mark(self) -> Any:
        """The beginning of the stored value, which names its key."""
        return Substr(self.field.name, 1, keys.ID_LENGTH)

    def mark_of(self, key: Key) -> str | bytes:
        return key.id

    def key_id(self, mark: Any) -> str:
        return mark

    def renewed(self, stored: Any) -> str | bytes:
        return keys.renewed_index(stored)


@dataclass(frozen=True)
class Encrypted:
    field: Any
    purpose = Purpose.FIELDS

    @property
    def stored(self) -> Any:
        return models.ExpressionWrapper(models.F(self.field.name), models.BinaryField())

    @property
    def mark(self) -> Any:
        return Substr(self.field.name, 1, HEADER_BYTES, output_field=models.BinaryField())

    def mark_of(self, key: Key) -> str | bytes:
        return key.header

    def key_id(self, mark: Any) -> str:
        return bytes(mark).removeprefix(ENVELOPE).hex()

    def renewed(self, stored: Any) -> str | bytes:
        ring, context = keys.ring(), self.field.context
        return ring.encrypt(self.purpose, ring.decrypt(self.purpose, bytes(stored), context), context)


Column = Indexed | Encrypted


def by_model() -> dict[type[models.Model], list[Column]]:
    found: dict[type[models.Model], list[Column]] = defaultdict(list)
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, EncryptedField):
                found[model].append(Encrypted(field))
    for keyed in declared(KeyedColumns):
        found[keyed.model] += [Indexed(keyed.model._meta.get_field(name)) for name in keyed.columns]
    return dict(found)
