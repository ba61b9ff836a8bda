import django_stubs_ext
from django.apps import AppConfig

# Before any model is imported. Not in the settings, which commands that need little of Django read too.
django_stubs_ext.monkeypatch()


class Config(AppConfig):
    name = "gateway.web"
