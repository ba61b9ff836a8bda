from django.urls import include, path

from gateway.audit import api as audit_api
from gateway.audit import views as audit_views
from gateway.web import secrets, views

urlpatterns = [
    # First: the busiest, and patterns are tried in order.
    path("", include("release.credentials.lookup_urls")),
    path("", include("gateway.monitoring.urls")),
    path("language", views.language, name="language"),
    path("secret/<slug:token>", secrets.secret, name="secret"),
    path("developers", views.api_browser, name="api_browser"),
    path("audit", audit_views.search, name="audit"),
    path("audit/checkpoint", audit_views.checkpoint, name="audit_checkpoint"),
    path("api/v1/schema", views.openapi, name="openapi"),
    path("api/v1/audit/search", audit_api.Search.as_view()),
    path("api/v1/audit/seal", audit_api.Seal.as_view()),
    path("api/v1/audit/checkpoint", audit_api.LatestCheckpoint.as_view()),
    path("", include("accounts.urls")),
    path("", include("release.urls")),
]

handler400 = "gateway.web.failures.bad_request"
handler404 = "gateway.web.failures.not_found"
handler500 = "gateway.web.failures.server_error"
