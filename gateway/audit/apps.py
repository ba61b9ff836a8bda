from django.apps import AppConfig
from django.core.checks import register


class AuditConfig(AppConfig):
    name = "gateway.audit"

    def ready(self) -> None:
        from gateway.audit import checks, expiry, sealing
        from gateway.jobs import actions as jobs

        jobs.ticking.connect(sealing.on_tick)
        jobs.tidying.connect(expiry.remove_expired)
        register(checks.sealing_keeps_up, "doctor", deploy=True)
        register(checks.checkpoint_is_recent, "doctor", deploy=True)
