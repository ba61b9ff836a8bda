from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes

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
