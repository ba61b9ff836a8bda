"""Locks that last until the transaction ends. On SQLite a transaction already excludes all others."""

from django.db import connection

from gateway import keys
from gateway.crypto import sm3


def hold(name: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            number = int.from_bytes(sm3.digest(name.encode())[:8], signed=True)
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [number])


def sole_forms(kind: str, identifier: str) -> tuple[str, ...]:
    """`keys.forms_of`, for whoever will write a row that must be the only one for this identifier.

    A unique constraint cannot see that two forms are one, so while there are several, writers take turns.
    """
    if len(keys.forms_of(kind, identifier)) > 1:
        hold(keys.subject_token(f"\0{kind}\0{identifier}"))
    return keys.forms_of(kind, identifier)
