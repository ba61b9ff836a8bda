from django.urls import path

from release.oversight.webhooks import api, views

endpoints = [
    path("webhooks", api.Webhooks.as_view()),
    path("webhooks/<uuid:id>", api.OneWebhook.as_view()),
    path("webhooks/<uuid:id>/secret", api.Secret.as_view()),
    path("webhooks/<uuid:id>/remove", api.Remove.as_view()),
    path("webhooks/<uuid:id>/test", api.SendTest.as_view()),
    path("webhooks/<uuid:id>/deliveries", api.Deliveries.as_view()),
    path("webhooks/<uuid:id>/deliveries/<uuid:delivery_id>/redeliver", api.Redeliver.as_view()),
]
pages = [
    path("webhooks", views.index, name="webhooks"),
    path("webhooks/new", views.new, name="new_webhook"),
    path("webhooks/<uuid:id>", views.detail, name="webhook"),
    path("webhooks/<uuid:id>/change", views.change, name="change_webhook"),
]
