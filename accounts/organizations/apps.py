from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class OrganizationsConfig(AppConfig):
    name = "accounts.organizations"

    def ready(self) -> None:
        from accounts import home
        from accounts.approvals import kinds
        from accounts.organizations import actions, delegation, joining, pages
        from accounts.people.particulars import corrected
        from gateway.jobs import actions as jobs
        from gateway.web import navigation

        kinds.register(joining.JOINING, delegation.SUCCESSOR)
        corrected.connect(actions.ask_again)
        jobs.register(joining.NOTIFYING)
        jobs.tidying.connect(joining.forget_expired)
        jobs.tidying.connect(delegation.forget_lapsed)
        home.register(
            home.Section(15, "organizations/invitations.html", pages.invitations_section),
            home.Section(22, "organizations/care_section.html", pages.care_section),
        )
        navigation.register(navigation.Entry(55, "organizations", _("Organizations")))
