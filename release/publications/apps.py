from django.apps import AppConfig


class PublicationsConfig(AppConfig):
    name = "release.publications"

    def ready(self) -> None:
        from accounts.approvals import kinds
        from gateway.jobs import actions as jobs
        from release.publications.delivery import DELIVER
        from release.publications.topics import RELEASES
        from release.spending.actions import RAISES

        kinds.register_topics(RELEASES, RAISES)
        jobs.register(DELIVER)
