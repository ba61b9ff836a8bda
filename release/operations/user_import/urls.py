from django.urls import path

from release.operations.user_import import api, views

endpoints = [
    path("users/imports", api.Moves.as_view()),
    path("users/imports/<uuid:id>", api.OneMove.as_view()),
    path("users/imports/<uuid:id>/cancel", api.Cancel.as_view()),
]
pages = [
    path("users/imports", views.index, name="moves"),
    path("users/imports/<uuid:id>", views.detail, name="move"),
]
