from django.apps import AppConfig
from django.core import checks


class JournalConfig(AppConfig):
    name = "gateway.journal"

    def ready(self) -> None:
        from gateway.jobs import actions as jobs
        from gateway.journal.checks import journal
        from gateway.journal.writing import flush_if_possible

        jobs.ticking.connect(flush_if_possible)
        checks.register(journal, "doctor", deploy=True)
