from django.apps import AppConfig


class ReleaseConfig(AppConfig):
    name = "release"

    def ready(self) -> None:
        from accounts import home
        from accounts.approvals import kinds
        from gateway.jobs import actions as jobs
        from gateway.monitoring import gauges
        from release.catalog.actions import imported
        from release.catalog.importing import IMPORT
        from release.credentials.importing import APPLY, CHECK
        from release.drafts.actions import forget_imported
        from release.drafts.reading import FIND, READ
        from release.gauges import audit_log, backups
        from release.grants.actions import GRANT
        from release.home import SECTIONS
        from release.joins.actions import BUILD, follow_source
        from release.publications.actions import FIRST, REVIEW, SECOND, SPEND
        from release.publications.drawing import DRAW
        from release.spending.actions import RAISE
        from release.spending.divisions import follow_version
        from release.spending.horizons import HORIZON
        from release.standing.actions import PLAN, advance_all

        kinds.register(GRANT, SPEND, FIRST, SECOND, REVIEW, PLAN, RAISE, HORIZON)
        jobs.register(IMPORT, CHECK, APPLY, DRAW, READ, FIND, BUILD)
        imported.connect(follow_source)
        imported.connect(follow_version)
        jobs.ticking.connect(advance_all)
        imported.connect(forget_imported)
        home.register(*SECTIONS)
        gauges.register(audit_log, backups)
