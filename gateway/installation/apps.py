from django.apps import AppConfig


class InstallationConfig(AppConfig):
    name = "gateway.installation"

    def ready(self) -> None:
        from django.db.backends.signals import connection_created

        from gateway import database, mail
        from gateway.jobs import actions as jobs
        from gateway.storage.folder import clear_drafts

        connection_created.connect(database.set_up_session)
        jobs.register(mail.POSTING)
        jobs.ticking.connect(mail.retry_due)
        jobs.tidying.connect(clear_drafts)
