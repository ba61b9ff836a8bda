from django.apps import AppConfig


class Config(AppConfig):
    name = "release.oversight.alerts"
    label = "oversight"  # Its tables and the journal hold this name.
