from django.urls import path

from accounts.tokens import api

endpoints = [
    path("auth/login", api.Login.as_view()),
    path("auth/refresh", api.Refresh.as_view()),
    path("auth/switch", api.SwitchOrganization.as_view()),
    path("auth/revoke", api.Revoke.as_view()),
    path("auth/logout", api.Logout.as_view()),
]
