from django.utils.translation import gettext_lazy as _

from accounts.home.sections import Section
from gateway.manifests import Receiver, ticking
from gateway.web.navigation import MenuItem
from release.access.subjects import sections
from release.exits.surveys import actions, permissions, policies, respondent_views

MANIFEST = [
    actions.SURVEY,
    actions.SURVEYS,
    Receiver(ticking, actions.close_due),
    Section(45, "surveys/home_section.html", respondent_views.home_section),
    sections.Section("surveys", "surveys/spending_section.html", respondent_views.spending),
    MenuItem(25, "surveys", _("Surveys"), permissions.has_surveys),
    *policies.POLICIES,
]
