from django.utils.translation import gettext_lazy as _

from accounts.approvals import chains, levels, policies, stand_ins, views
from accounts.home.sections import Section
from gateway.manifests import Receiver, tidying
from gateway.web.navigation import MenuItem

MANIFEST = [
    chains.CHANGE,
    stand_ins.STAND_IN,
    Receiver(tidying, levels.watch),
    Section(19, "approvals/attention_section.html", views.needing_attention),
    Section(20, "approvals/awaiting_section.html", views.awaiting_section),
    MenuItem(40, "approvals", _("Approvals")),
    *policies.POLICIES,
]
