from django.urls import path

from release.exits.series import api, views

endpoints = [
    path("series", api.AllSeries.as_view()),
    path("series/<uuid:id>", api.OneSeries.as_view()),
    path("series/<uuid:id>/approve", api.Decide.as_view(approves=True)),
    path("series/<uuid:id>/reject", api.Decide.as_view(approves=False)),
    path("series/<uuid:id>/end", api.End.as_view()),
    path("series/<uuid:id>/latest", api.Latest.as_view()),
]
pages = [
    path("publications", views.publications, name="publications"),
    path("series/<uuid:id>", views.detail, name="series"),
    path("series/<uuid:id>/latest", views.latest, name="latest_edition"),
]
