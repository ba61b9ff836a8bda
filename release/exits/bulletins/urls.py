from django.urls import URLPattern, path

from release.exits.bulletins import api

endpoints = [
    path("datasets/<slug:slug>/bulletin-proposal", api.Proposal.as_view()),
    path("publications/<uuid:id>/rerun", api.Rerun.as_view()),
]
pages: list[URLPattern] = []
