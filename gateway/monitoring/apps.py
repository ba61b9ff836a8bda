from django.apps import AppConfig


class MonitoringConfig(AppConfig):
    name = "gateway.monitoring"

    def ready(self) -> None:
        from celery import signals

        from gateway.monitoring import checks, job_logs, logs, pulses  # noqa: F401 (Checks register themselves.)

        logs.take_over_stderr()
        job_logs.connect()
        signals.after_task_publish.connect(pulses.note_scheduler)
