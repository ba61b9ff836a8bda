"""A model field for personal data."""

import json
from typing import Any

from django.db import models

from gateway import keys
from gateway.crypto.keyring import Purpose

# `json.dumps` would make one anew for each of a million values.
_to_json = json.JSONEncoder(ensure_ascii=False).encode


class EncryptedField(models.Field[Any, Any]):
    """Any JSON value, kept under SM4-GCM. It cannot be searched; `gateway.keys.index` is for that."""

    def __init__(self, *args: Any, context: str, **kwargs: Any) -> None:
        self.context = context
        super().__init__(*args, **kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        return name, path, args, kwargs | {"context": self.context}

    def get_internal_type(self) -> str:
        return "BinaryField"

    def get_prep_value(self, value: Any) -> bytes | None:
        if value is None:
            return None
        return keys.ring().encrypt(Purpose.FIELDS, _to_json(value).encode(), self.context)

    def from_db_value(self, value: bytes | None, *_: Any) -> Any:
        if value is None:
            return None
        return json.loads(keys.ring().decrypt(Purpose.FIELDS, bytes(value), self.context).decode())
