from django.apps import AppConfig


class Config(AppConfig):
    name = "release.operations.user_import"
    label = "moving"  # Its tables and the journal hold this name.
