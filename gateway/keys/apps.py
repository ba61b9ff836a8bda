from django.apps import AppConfig


class Config(AppConfig):
    name = "gateway.keys"
    label = "rotation"  # Its tables and the journal hold this name.
