"""What the body of an API request may be. Whatever is refused is refused before it costs much."""

import json
from collections import Counter
from collections.abc import Iterable
from io import BytesIO
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http import HttpRequest
from rest_framework import parsers
from rest_framework.exceptions import ParseError

from gateway.errors import Invalid, Refusal
from gateway.messages import Message

MAX_JSON_DEPTH = 20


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


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        name = Counter(name for name, _ in pairs).most_common(1)[0][0]
        message = Message(
            "The JSON names %(name)s more than once in one object.", name=json.dumps(name[:100])
        )
        raise Invalid("parse_error", message)
    return found


class JSONParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            data = json.loads(stream.read().decode(parser_context["encoding"]), object_pairs_hook=_object)
            # What PostgreSQL or a response could not hold: NUL, half a surrogate pair, an infinity.
            written = json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
            if not _too_deep(data) and rb"\u0000" not in written.replace(rb"\\", b""):
                return data
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise ParseError(f"JSON parse error - {error}") from None
        except (RecursionError, ValueError):
            pass
        raise Invalid(
            "parse_error",
            Message(
                "The JSON is nested more than %(depth)s deep, or holds a number or character out of range.",
                depth=MAX_JSON_DEPTH,
            ),
        )
