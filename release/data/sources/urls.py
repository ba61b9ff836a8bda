from django.urls import path

from release.data.sources import actions, api, views

endpoints = [
    path("sources", api.Sources.as_view()),
    path("sources/<uuid:id>", api.OneSource.as_view()),
    path("sources/<uuid:id>/syncs", api.Syncs.as_view()),
    path("sources/<uuid:id>/pause", api.Pause.as_view()),
    path("sources/<uuid:id>/resume", api.Resume.as_view()),
    path("sources/<uuid:id>/end", api.End.as_view()),
    path("datasets/<slug:slug>/last-sync", api.DatasetSync.as_view()),
]
pages = [
    path("sources", views.index, name="sources"),
    path("sources/new", views.new, name="new_dataset_from_source"),
    path("sources/new/<slug:into>/<slug:target>", views.new, name="new_source"),
    path("sources/<uuid:id>", views.detail, name="source"),
    path("sources/<uuid:id>/change", views.change, name="change_source"),
    path("sources/<uuid:id>/sync", views.act, {"action": actions.sync_now}, name="sync_source"),
    path("sources/<uuid:id>/pause", views.act, {"action": actions.pause}, name="pause_source"),
    path("sources/<uuid:id>/resume", views.act, {"action": actions.resume}, name="resume_source"),
    path("sources/<uuid:id>/end", views.act, {"action": actions.end}, name="end_source"),
]
