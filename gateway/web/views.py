from functools import cache

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import get_language
from django.views import i18n
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer

from gateway.web.access import ANYONE, admit


@cache
def _openapi_document(language: str) -> bytes:
    """Slow to make and open to anyone, so made once for each language."""
    return OpenApiJsonRenderer().render(SchemaGenerator().get_schema(public=True), renderer_context={})


@admit(ANYONE)
def openapi(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_openapi_document(get_language()), "application/json")


@admit(ANYONE)
def api_browser(request: HttpRequest) -> HttpResponse:
    return render(request, "web/api_browser.html")


@admit(ANYONE)
def language(request: HttpRequest) -> HttpResponse:
    return i18n.set_language(request)
