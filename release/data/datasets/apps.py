from django.apps import AppConfig


class Config(AppConfig):
    name = "release.data.datasets"
    label = "catalog"  # Its tables and the journal hold this name.
