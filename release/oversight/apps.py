from django.apps import AppConfig
from django.core.checks import register


class OversightConfig(AppConfig):
    name = "release.oversight"

    def ready(self) -> None:
        from accounts import home
        from gateway.audit import actions as audit
        from gateway.jobs import actions as jobs
        from gateway.web import navigation
        from release.oversight import organizations, usage, verifying, views, watching

        jobs.register(verifying.VERIFY)
        jobs.ticking.connect(watching.on_tick)
        jobs.tidying.connect(verifying.schedule)
        jobs.tidying.connect(usage.forget_old)
        audit.organization_filters.append(organizations.through_systems)
        home.register(views.SECTION)
        navigation.register(views.MENU)
        register(verifying.log_was_verified, "doctor", deploy=True)
