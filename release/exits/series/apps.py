from django.apps import AppConfig


class Config(AppConfig):
    name = "release.exits.series"
    label = "standing"  # Its tables and the journal hold this name.
