from django.apps import AppConfig


class Config(AppConfig):
    name = "gateway.rotation"
    label = "key_rotation"  # `gateway.keys` has the plain one.
