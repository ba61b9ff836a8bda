"""Each app's `urls.py` has `pages`, `endpoints` or both."""

from django.urls import include, path

from gateway.manifests import modules_named

# Patterns are tried in order, so the busiest go first.
_tables = sorted((vars(module) for module in modules_named("urls")), key=lambda table: "BUSIEST" not in table)

urlpatterns = [
    path("api/v1/", include([route for table in _tables for route in table.get("endpoints", ())])),
    *(route for table in _tables for route in table.get("pages", ())),
]

handler400 = "gateway.web.failures.bad_request"
handler404 = "gateway.web.failures.not_found"
handler500 = "gateway.web.failures.server_error"
