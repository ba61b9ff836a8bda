from django.apps import AppConfig


class RetentionConfig(AppConfig):
    name = "release.retention"

    def ready(self) -> None:
        from gateway.jobs.actions import tidying
        from release.retention import actions, checks  # noqa: F401 (Checks register themselves.)

        tidying.connect(actions.tidy)
