from django.apps import AppConfig


class Config(AppConfig):
    name = "accounts.identity_providers"
    label = "identity"  # Its tables and the journal hold this name.
