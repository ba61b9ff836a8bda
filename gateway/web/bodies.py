"""What the body of an API request may be. Whatever is refused is refused before it costs much."""

import json
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http import HttpRequest
from rest_framework import parsers, serializers

from gateway.errors import Invalid, Refusal
from gateway.messages import Message

MAX_JSON_DEPTH = 20
# For a list or a mapping whose field states no limit.
MAX_ITEMS = 10_000


class LengthRequired(Refusal):
    status = 411


class UnsupportedEncoding(Refusal):
    status = 415


def measuring_chunks(application: WSGIApplication) -> WSGIApplication:
    """Many Java clients send JSON in chunks, and Django reads only a body of known length."""

    def measured(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "HTTP_TRANSFER_ENCODING" in environ and not environ.get("CONTENT_LENGTH"):
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            body = environ["wsgi.input"].read(limit + 1)
            environ["wsgi.input"] = BytesIO(body)
            if len(body) <= limit:
                environ["CONTENT_LENGTH"] = str(len(body))
        return application(environ, start_response)

    return measured


def check_framing(request: HttpRequest) -> None:
    """A body too long to be measured would read as empty, and the call go ahead without what was sent."""
    sent = request.META
    if "HTTP_TRANSFER_ENCODING" in sent and not sent.get("CONTENT_LENGTH") and sent["wsgi.input"].read(1):
        raise LengthRequired("length_required", Message("Send the body with Content-Length, not in chunks."))
    # Some clients put the charset in this header, and send their bodies plain.
    if any(
        name in sent.get("HTTP_CONTENT_ENCODING", "").lower() for name in ("gzip", "deflate", "br", "zstd")
    ):
        raise UnsupportedEncoding("unsupported_encoding", Message("Send the body without compressing it."))


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        lists = [each for each in level if type(each) is list and each]
        level = [item for each in level if type(each) is dict and each for item in each.values()]
        level += [item for each in lists for item in each]
        if not level:
            return False
    return any(isinstance(each, dict | list) for each in level)


class JSONParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            data = super().parse(stream, media_type, parser_context)
            # What PostgreSQL or a response could not hold: NUL, half a surrogate pair, an infinity.
            written = json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
            if not _too_deep(data) and rb"\u0000" not in written.replace(rb"\\", b""):
                return data
        except (RecursionError, ValueError):
            pass
        raise Invalid(
            "parse_error",
            Message(
                "The JSON is nested more than %(depth)s deep, or holds a number or character out of range.",
                depth=MAX_JSON_DEPTH,
            ),
        )


def check_lengths(field: Any, value: Any, path: tuple[str, ...] = ()) -> None:
    """DRF counts a list only after it has judged each item, and a megabyte holds half a million of them."""
    if isinstance(field, serializers.Serializer) and isinstance(value, Mapping):
        for name, inner in value.items():
            if isinstance(inner, list | dict) and name in field.fields:
                check_lengths(field.fields[name], inner, (*path, name))
    elif isinstance(value, list | dict) and (child := getattr(field, "child", None)) is not None:
        if len(value) > (limit := getattr(field, "max_length", None) or MAX_ITEMS):
            words = serializers.ListField().error_messages["max_length"].format(max_length=limit)
            raise serializers.ValidationError({".".join(path): words})
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(inner, list | dict):
                check_lengths(child, inner, (*path, str(key)))
