from django.urls import path

from release.data.datasets import api, population_api, views

VERSION = "datasets/<slug:slug>/versions/<uuid:id>"

endpoints = [
    path("datasets", api.Datasets.as_view()),
    path("datasets/<slug:slug>", api.OneDataset.as_view()),
    path("datasets/<slug:slug>/remove", api.Remove.as_view()),
    path("datasets/<slug:slug>/size", api.Size.as_view()),
    path("datasets/<slug:slug>/versions", api.Versions.as_view()),
    path(VERSION, api.OneVersion.as_view()),
    path(f"{VERSION}/accept", api.Accept.as_view()),
    path(f"{VERSION}/discard", api.Discard.as_view()),
    path("datasets/<slug:slug>/population", population_api.People.as_view()),
    path("datasets/<slug:slug>/population/separate", population_api.Separate.as_view()),
]
pages = [
    path("datasets/imports/<uuid:id>", views.version, name="version"),
    path("datasets/<slug:slug>/remove", views.remove, name="remove_dataset"),
    path("datasets/<slug:slug>/upload", views.new_version, name="new_version"),
    path("datasets/<slug:slug>/size", views.size, name="declare_size"),
    path("datasets/<slug:slug>/population", views.population, name="population"),
]
