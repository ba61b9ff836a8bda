from django.apps import AppConfig


class PeopleConfig(AppConfig):
    name = "accounts.people"

    def ready(self) -> None:
        from django.contrib.auth.signals import user_logged_in

        from accounts import home
        from accounts.approvals import kinds
        from accounts.people import (
            checks,  # noqa: F401
            emails,
            login,
            names,
            particulars,
            recovery,
            resets,
            session_store,
            verification,
        )
        from gateway.jobs import actions as jobs

        kinds.register(resets.RESET, resets.ADMINISTRATOR_RESET)
        kinds.register(verification.IDENTITY, verification.CONFIRMATION, *particulars.KINDS)
        home.register(recovery.SECTION)
        jobs.register(emails.RESET_LETTER)
        jobs.tidying.connect(emails.forget_old_links)
        jobs.tidying.connect(names.index_the_rest)
        user_logged_in.connect(session_store.note_login)
        login.logged_in.connect(verification.ask_for_newcomer)
