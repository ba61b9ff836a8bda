"""Single values from a request, and the refusals that name the key they came from."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from typing import Any

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import choosing
from release.tables.schema import Field, Schema


def refuse_field(key: str, template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_query", Message(template, **values), field=key)


@contextmanager
def about(key: str) -> Iterator[None]:
    """Turns a refusal of a method's option into one of this key of a query."""
    try:
        yield
    except Invalid as refusal:
        raise type(refusal)("invalid_query", refusal.message, field=key) from None


def shown(value: Any) -> str:
    """Short text for anything that JSON can hold, however large or deep."""
    if isinstance(value, list | tuple | dict) or (isinstance(value, int) and abs(value) > 10**60):
        return "…"
    return str(value)[:100]


def decimal(value: Any) -> Decimal | None:
    """None unless it is a number of ordinary size."""
    try:
        number = Decimal(shown(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 60 else None


def name(schema: Schema, typed: Any) -> str:
    """The name of the column that has this name or title. Anything else stays as it is."""
    text = typed if isinstance(typed, str) and len(typed) < 1000 else shown(typed)
    field = schema.find(text)
    return field.name if field else text


def column(schema: Schema, typed: Any, key: str) -> Field:
    """A column that has a public domain and identifies nobody."""
    with about(key):
        return choosing.columns(schema, [name(schema, typed)])[0]
