from django.urls import path

from gateway.web import secrets, views

endpoints = [
    path("schema", views.openapi, name="openapi"),
]
pages = [
    path("language", views.language, name="language"),
    path("secret/<slug:token>", secrets.secret, name="secret"),
    path("developers", views.api_browser, name="api_browser"),
]
