import logging
import os
from collections.abc import Callable
from time import perf_counter

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from gateway.log_context import request_id
from gateway.monitoring import traffic

logger = logging.getLogger("gateway.requests")
METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
UNLOGGED_WHEN_WELL = frozenset({"/healthz", "/readyz", "/metrics", "static"})


def _route(request: HttpRequest) -> str:
    """The URL pattern, since the path itself could hold personal data."""
    if match := request.resolver_match:
        return "/" + match.route
    return "static" if request.path.startswith(settings.STATIC_URL) else "unmatched"


class MonitoringMiddleware:
    """Gives each request an id, a line in the log and a place in the metrics."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.counting = bool(settings.METRICS_TOKEN)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # Never the caller's own, which could be anything.
        started, own_id = perf_counter(), os.urandom(12).hex()
        token = request_id.set(own_id)
        try:
            response = self.get_response(request)
            response["X-Request-ID"] = own_id
            self._note(request, response.status_code, perf_counter() - started)
            return response
        finally:
            request_id.reset(token)

    def _note(self, request: HttpRequest, status: int, seconds: float) -> None:
        method, route = request.method if request.method in METHODS else "other", _route(request)
        if self.counting:
            traffic.count(method, route, status, seconds)
        level = logging.ERROR if status >= 500 else logging.INFO
        if logger.isEnabledFor(level) and (status >= 400 or route not in UNLOGGED_WHEN_WELL):
            # Made directly, which spares the search of the stack for a caller.
            record = logging.LogRecord(logger.name, level, "", 0, "request", None, None)
            record.facts = {"method": method, "route": route, "status": status, "ms": round(seconds * 1e3, 1)}
            logger.handle(record)
