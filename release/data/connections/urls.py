from django.urls import path

from release.data.connections import api, views

endpoints = [
    path("connections", api.Connections.as_view()),
    path("connections/offered", api.Offered.as_view()),
    path("connections/<uuid:id>", api.OneConnection.as_view()),
    path("connections/<uuid:id>/try", api.TryConnection.as_view()),
    path("connections/<uuid:id>/end", api.EndConnection.as_view()),
]
pages = [
    path("connections", views.index, name="connections"),
    path("connections/new", views.propose, name="new_connection"),
    path("connections/<uuid:id>", views.detail, name="connection"),
    path("connections/<uuid:id>/change", views.propose, name="change_connection"),
    path("connections/<uuid:id>/try", views.try_out, name="try_connection"),
    path("connections/<uuid:id>/end", views.end, name="end_connection"),
]
