from django.urls import path

from release.data.revisions import api, views

endpoints = [path("datasets/<slug:slug>/revisions", api.Revisions.as_view())]
pages = [path("datasets/<slug:slug>/revise", views.revise, name="revise_schema")]
