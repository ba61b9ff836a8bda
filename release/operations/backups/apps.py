from django.apps import AppConfig


class Config(AppConfig):
    name = "release.operations.backups"

    def ready(self) -> None:
        from gateway.journal import watching
        from release.operations.backups.replay.running import RULES

        for rule in RULES.values():
            watching.register(rule)
