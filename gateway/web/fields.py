"""Nothing sent to the API is ignored: a field that an endpoint's OpenAPI entry does not name is refused."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from typing import Any

from django.utils.datastructures import MultiValueDict
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.request import Request

from gateway.messages import Message
from gateway.translation import say

# For a list or a mapping whose field states no limit.
MAX_ITEMS = 10_000
_MAX_NAMED = 20
_ANY_ITEMS = serializers.ListField()
Fields = Mapping[str, Any]
Fault = tuple[str, Any]


def _writable(shape: Any) -> dict[str, Any]:
    serializer = shape() if isinstance(shape, type) else shape
    return {name: field for name, field in serializer.fields.items() if not field.read_only}


def _faults(fields: Fields, sent: Any, path: str = "", *, closed: bool = True) -> Iterator[Fault]:
    for name, value in sent.items() if isinstance(sent, Mapping) else ():
        if name not in fields:
            if closed:
                yield path + name[:100], _unknown(fields)
        elif isinstance(sent, MultiValueDict):
            takes_many = hasattr(fields[name], "child") or isinstance(
                fields[name], serializers.MultipleChoiceField
            )
            if len(sent.getlist(name)) > 1 and not takes_many:
                yield path + name, say(Message("It was sent more than once."))
        elif isinstance(value, list | dict):
            yield from _faults_within(fields[name], value, path + name)


def _faults_within(field: Any, value: list[Any] | dict[str, Any], path: str) -> Iterator[Fault]:
    if isinstance(field, serializers.Serializer):
        yield from _faults(_writable(field), value, f"{path}.")
    elif (child := getattr(field, "child", None)) is not None:
        # DRF counts a list only after it has judged each item, and a megabyte holds half a million of them.
        if len(value) > (limit := getattr(field, "max_length", None) or MAX_ITEMS):
            yield path, serializers.ListField().error_messages["max_length"].format(max_length=limit)
            return
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(inner, list | dict):
                yield from _faults_within(child, inner, f"{path}.{key}")


def _unknown(fields: Fields) -> str:
    if not fields:
        return say(Message("There is no such field. None is taken here."))
    return say(Message("There is no such field. These are taken here: %(names)s.", names=", ".join(fields)))


def _refuse(faults: Iterator[Fault]) -> None:
    if found := dict(islice(faults, _MAX_NAMED)):
        raise serializers.ValidationError(found)


def check_fields(shape: Any, sent: Any) -> None:
    """For a part of a request that is judged on its own, such as one subject of a batch."""
    _refuse(_faults(_writable(shape), sent))


@dataclass(frozen=True)
class Declared:
    """What one method of an endpoint takes."""

    body: Fields
    query: Fields

    @classmethod
    def read(cls, body: Any, parameters: Iterable[Any]) -> "Declared":
        query: dict[str, Any] = {}
        for parameter in parameters:
            if not isinstance(parameter, OpenApiParameter):
                query |= _writable(parameter)
            elif parameter.location == OpenApiParameter.QUERY:
                query[parameter.name] = serializers.ListField() if parameter.many else None
        return cls(_writable(body) if body else {}, query)

    def check_query(self, sent: Any, *, filters: bool) -> None:
        _refuse(_faults(self.query, sent, closed=not filters))

    def check_body(self, sent: Any, *, itemized: str) -> None:
        if not isinstance(sent, Mapping):
            raise serializers.ValidationError(say(Message("Send a JSON object.")))
        _refuse(_faults({**self.body, itemized: _ANY_ITEMS} if itemized else self.body, sent))


class CheckedRequest(Request):
    """The body is checked as it is first read, so that an endpoint can turn a caller away before that."""

    check: Callable[[Any], None] | None = None
    # The body of a signed call, once it has been verified and decrypted.
    opened: bytes | None = None

    @property
    def body(self) -> bytes:
        return self._request.body if self.opened is None else self.opened

    @property
    def stream(self) -> Any:
        if self.opened is None:
            return super().stream
        return BytesIO(self.opened) if self.opened else None

    @property
    def data(self) -> Any:
        data = super().data
        if check := self.check:
            check(data)
            self.check = None
        return data
