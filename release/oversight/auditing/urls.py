from django.urls import path

from release.oversight.auditing import alert_api, alert_views, api, views

endpoints = [
    path("audit/search", api.Search.as_view()),
    path("audit/seal", api.Seal.as_view()),
    path("audit/checkpoint", api.LatestCheckpoint.as_view()),
    path("audit/export", alert_api.Export.as_view()),
    path("audit/verification", alert_api.Verifying.as_view()),
    path("audit/alerts", alert_api.Alerts.as_view()),
    path("audit/alerts/<uuid:id>/acknowledge", alert_api.Acknowledge.as_view()),
]
pages = [
    path("audit", views.search, name="audit"),
    path("audit/checkpoint", views.checkpoint, name="audit_checkpoint"),
    path("audit/export/<slug:format>", alert_views.export, name="audit_export"),
    path("audit/verify", alert_views.verify, name="audit_verify"),
    path("alerts", alert_views.index, name="alerts"),
    path("alerts/<uuid:id>", alert_views.detail, name="alert"),
]
