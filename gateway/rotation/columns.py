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

# Columns that hold `keys.index` values. A test fails if one is missing. Search them by `keys.index_forms`.
INDEXED = (
    "people.User.id_index",
    "people.User.name_index",
    "people.LoginFailures.username_index",
    "people.Link.token_index",
    "factors.RecoveryCode.code_index",
    "identity.Binding.subject_index",
    "identity.Binding.id_index",
    "organizations.Invitation.name_index",
    "organizations.Invitation.id_index",
    "entrance.BusinessRequest.digest",
    "web.StoredResponse.request_digest",
    "credentials.Credential.subject_index",
)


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
            elif f"{model._meta.label}.{field.name}" in INDEXED:
                found[model].append(Indexed(field))
    return dict(found)
