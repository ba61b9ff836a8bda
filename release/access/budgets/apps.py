from django.apps import AppConfig


class Config(AppConfig):
    name = "release.access.budgets"
    label = "spending"  # Its tables and the journal hold this name.
