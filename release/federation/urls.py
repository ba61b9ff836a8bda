from django.urls import path

from release.federation import api as endpoints
from release.federation import views
from release.federation.actions import STEPS

RUN = "federation/runs/<uuid:id>"

api = [
    path("federation/runs", endpoints.Runs.as_view()),
    path(RUN, endpoints.OneRun.as_view()),
    *(path(f"{RUN}/{step}", endpoints.Step.as_view(step=step)) for step in STEPS),
    path(f"{RUN}/task", endpoints.Task.as_view()),
    path(f"{RUN}/updates/<int:number>", endpoints.Updates.as_view()),
    path(f"{RUN}/download", endpoints.Download.as_view()),
]
pages = [
    path("federation", views.index, name="federation"),
    path("federation/new", views.new, name="new_federated_run"),
    path(RUN, views.detail, name="federated_run"),
    path(f"{RUN}/schema", views.schema, name="federated_schema"),
    path(f"{RUN}/download", views.download, name="download_federated_model"),
]
