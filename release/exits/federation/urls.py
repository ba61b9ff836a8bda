from django.urls import path

from release.exits.federation import actions, api, views

RUN = "federation/runs/<uuid:id>"

endpoints = [
    path("federation/runs", api.Runs.as_view()),
    path(RUN, api.OneRun.as_view()),
    *(path(f"{RUN}/{step}", api.Step.as_view(step=step)) for step in actions.STEPS),
    path(f"{RUN}/task", api.Task.as_view()),
    path(f"{RUN}/updates/<int:number>", api.Updates.as_view()),
    path(f"{RUN}/download", api.Download.as_view()),
]
pages = [
    path("federation", views.index, name="federation"),
    path("federation/new", views.new, name="new_federated_run"),
    path(RUN, views.detail, name="federated_run"),
    path(f"{RUN}/schema", views.schema, name="federated_schema"),
    path(f"{RUN}/download", views.download, name="download_federated_model"),
]
