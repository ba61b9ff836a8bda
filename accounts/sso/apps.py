from django.apps import AppConfig


class Config(AppConfig):
    name = "accounts.sso"
    label = "entrance"  # Its tables and the journal hold this name.
