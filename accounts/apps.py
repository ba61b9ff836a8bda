from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "accounts"

    def ready(self) -> None:
        from accounts.approvals import kinds
        from accounts.organizations.actions import CONFIRMATION, REPRESENTATIVE
        from accounts.partners.actions import NEW_SECRET
        from accounts.partners.relay import PLATFORM
        from accounts.people.login import forget_old_failures
        from accounts.people.staff import ROLE
        from accounts.tokens.actions import forget_expired
        from gateway.jobs.actions import tidying

        kinds.register(REPRESENTATIVE, CONFIRMATION, ROLE, NEW_SECRET, PLATFORM)
        tidying.connect(forget_old_failures)
        tidying.connect(forget_expired)
