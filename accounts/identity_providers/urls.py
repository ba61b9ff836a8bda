from django.urls import path

from accounts.identity_providers import api, provider_views, views

endpoints = [
    path("identity/logins", api.Logins.as_view()),
    path("identity/providers", api.Providers.as_view()),
    path("identity/providers/<uuid:id>", api.OneProvider.as_view()),
    path("identity/providers/<uuid:id>/end", api.EndProvider.as_view()),
    path("identity/bindings", api.Bindings.as_view()),
    path("identity/bindings/<uuid:id>/remove", api.Unbind.as_view()),
]
pages = [
    path("identity/login/<slug:slug>", views.start, name="identity_start"),
    path("identity/callback/<slug:slug>", views.callback, name="identity_callback"),
    path("identity/welcome", views.welcome, name="identity_welcome"),
    path("identity/bind", views.confirm_binding, name="identity_bind"),
    path("identity/bindings/<uuid:id>/remove", views.unbind, name="identity_unbind"),
    path("identity/providers", provider_views.index, name="identity_providers"),
    path("identity/providers/new/<slug:protocol>", provider_views.new, name="new_identity_provider"),
    path("identity/providers/<uuid:id>", provider_views.detail, name="identity_provider"),
    path("identity/providers/<uuid:id>/change", provider_views.change, name="change_identity_provider"),
    path("identity/providers/<uuid:id>/end", provider_views.end, name="end_identity_provider"),
]
