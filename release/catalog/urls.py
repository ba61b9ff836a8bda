from django.urls import path

from release.catalog import api as endpoints
from release.catalog import population_api, views

VERSION = "datasets/<slug:slug>/versions/<uuid:id>"

api = [
    path("datasets", endpoints.Datasets.as_view()),
    path("datasets/<slug:slug>", endpoints.OneDataset.as_view()),
    path("datasets/<slug:slug>/remove", endpoints.Remove.as_view()),
    path("datasets/<slug:slug>/size", endpoints.Size.as_view()),
    path("datasets/<slug:slug>/versions", endpoints.Versions.as_view()),
    path(VERSION, endpoints.OneVersion.as_view()),
    path(f"{VERSION}/accept", endpoints.Accept.as_view()),
    path(f"{VERSION}/discard", endpoints.Discard.as_view()),
    path("datasets/<slug:slug>/population", population_api.People.as_view()),
    path("datasets/<slug:slug>/population/separate", population_api.Separate.as_view()),
]

pages = [
    path("datasets/imports/<uuid:id>", views.version, name="version"),
    path("datasets/<slug:slug>", views.dataset, name="dataset"),
    path("datasets/<slug:slug>/remove", views.remove, name="remove_dataset"),
    path("datasets/<slug:slug>/upload", views.new_version, name="new_version"),
    path("datasets/<slug:slug>/size", views.size, name="declare_size"),
    path("datasets/<slug:slug>/population", views.population, name="population"),
]
