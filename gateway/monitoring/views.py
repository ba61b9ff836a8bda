from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from gateway.monitoring import gauges
from gateway.monitoring.readiness import Readiness, is_healthy
from gateway.web.access import ANYONE, admit

readiness = Readiness()


def _verdict(well: bool) -> HttpResponse:
    return JsonResponse({"status": "ok" if well else "unavailable"}, status=200 if well else 503)


@admit(ANYONE)
def health(request: HttpRequest) -> HttpResponse:
    return _verdict(is_healthy())


@admit(ANYONE)
def ready(request: HttpRequest) -> HttpResponse:
    return _verdict(readiness.holds())


@admit(ANYONE)
def metrics(request: HttpRequest) -> HttpResponse:
    """The scraper has a token of its own, and no account."""
    if not settings.METRICS_TOKEN:
        raise Http404
    if not constant_time_compare(
        request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"
    ):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    registry = CollectorRegistry()
    registry.register(gauges.Installation())
    if settings.METRICS_FOLDER.is_dir():
        MultiProcessCollector(registry, str(settings.METRICS_FOLDER))
    return HttpResponse(generate_latest(registry), "text/plain; version=0.0.4; charset=utf-8")
