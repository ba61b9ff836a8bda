from django.apps import AppConfig


class RotationConfig(AppConfig):
    name = "gateway.rotation"

    def ready(self) -> None:
        from celery.signals import worker_ready
        from django.core.signals import request_started

        from gateway.jobs import actions as jobs
        from gateway.rotation import checks, holders, resealing  # noqa: F401

        jobs.register(resealing.JOB)
        jobs.ticking.connect(resealing.resume)
        jobs.tidying.connect(resealing.retry)
        jobs.tidying.connect(holders.forget_gone)
        request_started.connect(holders.start_reporting)
        worker_ready.connect(holders.start_reporting)
