from django.apps import AppConfig

from gateway import manifests


class Config(AppConfig):
    name = "gateway.monitoring"

    def ready(self) -> None:
        from gateway.monitoring import job_logs, logs

        # First, so that a fault in any app's manifest is logged like the rest.
        logs.take_over_stderr()
        job_logs.connect()
        manifests.load()
