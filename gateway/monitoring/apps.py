from django.apps import AppConfig


class MonitoringConfig(AppConfig):
    name = "gateway.monitoring"

    def ready(self) -> None:
        from celery import signals

        from gateway import deadlines
        from gateway.monitoring import checks, doctor, gauges, job_logs, logs, pulses  # noqa: F401 (Checks register.)

        logs.take_over_stderr()
        job_logs.connect()
        signals.after_task_publish.connect(pulses.note_scheduler)
        gauges.register(deadlines.gauges)
        doctor.check(deadlines.deadlines_were_met)
