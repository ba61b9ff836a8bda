from django.apps import AppConfig


class Config(AppConfig):
    name = "release.data.registries"
    label = "credentials"  # Its tables and the journal hold this name.

    def ready(self) -> None:
        from django.db.models.signals import post_migrate

        from gateway import identifiers
        from release.data.registries import admitted_codes, built_in

        identifiers.admitted_codes = admitted_codes.codes
        post_migrate.connect(built_in.add_built_in_types, sender=self)
