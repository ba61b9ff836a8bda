from django.urls import path

from release.oversight import api as endpoints
from release.oversight import views

api = [
    path("audit/export", endpoints.Export.as_view()),
    path("audit/verification", endpoints.Verifying.as_view()),
    path("audit/alerts", endpoints.Alerts.as_view()),
    path("audit/alerts/<uuid:id>/acknowledge", endpoints.Acknowledge.as_view()),
]

pages = [
    path("audit/export/<slug:format>", views.export, name="audit_export"),
    path("audit/verify", views.verify, name="audit_verify"),
    path("alerts", views.index, name="alerts"),
    path("alerts/<uuid:id>", views.detail, name="alert"),
]
