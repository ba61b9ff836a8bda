from collections.abc import Iterable
from dataclasses import dataclass

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes

from gateway.crypto import sm3

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
    "py": "text/x-python; charset=utf-8",
    "zip": "application/zip",
}
# The `response` of an endpoint that may give any of them.
FILE = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


def attachment(content: bytes, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, MEDIA_TYPES[name.rpartition(".")[2]], headers=headers)


@dataclass(frozen=True)
class Content:
    """A file's bytes, or its parts, which are read as they are sent."""

    body: bytes | Iterable[bytes]
    size: int
    sm3: str

    @classmethod
    def of(cls, whole: bytes) -> "Content":
        return cls(whole, len(whole), sm3.digest(whole).hex())


def streamed(content: Content, name: str) -> HttpResponseBase:
    if isinstance(content.body, bytes):
        return attachment(content.body, name)
    # With its length, a file that is cut short is an error to the caller.
    headers = {**attachment(b"", name).headers, "Content-Length": str(content.size)}
    return StreamingHttpResponse(content.body, headers=headers)
