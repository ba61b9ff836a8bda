from django.urls import path

from release.data.joins import api, views

endpoints = [
    path("datasets/<slug:slug>/views", api.Views.as_view()),
]
pages = [
    path("datasets/<slug:slug>/join", views.new, name="new_view"),
]
