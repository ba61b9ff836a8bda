from django.urls import path

from release.exits.rosters import api, views

endpoints = [
    path("rosters", api.Rosters.as_view()),
    path("rosters/<uuid:id>", api.OneRoster.as_view()),
    path("rosters/<uuid:id>/approve", api.Decide.as_view(approves=True)),
    path("rosters/<uuid:id>/reject", api.Decide.as_view(approves=False)),
    path("rosters/<uuid:id>/rows", api.Search.as_view()),
    path("rosters/<uuid:id>/download", api.Download.as_view()),
]
pages = [
    path("datasets/<slug:slug>/roster", views.apply, name="apply_for_roster"),
    path("grants/<uuid:id>/roster", views.search, name="roster"),
]
