from django.apps import AppConfig


class InstallationConfig(AppConfig):
    name = "gateway.installation"

    def ready(self) -> None:
        from gateway import mail
        from gateway.jobs import actions as jobs
        from gateway.storage.folder import clear_drafts

        jobs.register(mail.POSTING)
        jobs.ticking.connect(mail.retry_due)
        jobs.tidying.connect(clear_drafts)
