from django.utils.translation import gettext_lazy as _

from accounts.approvals.kinds import Topic
from accounts.home.sections import Section
from accounts.membership import actions, delegation, joining, views
from accounts.organizations.models import Invitation
from accounts.registration import personal_details
from gateway.manifests import Receiver, tidying
from gateway.policies import lapsing
from gateway.web.navigation import MenuItem

MANIFEST = [
    Topic(name="membership", title=_("Requests to join"), kinds=["membership"]),
    actions.REPRESENTATIVE,
    actions.CONFIRMATION,
    joining.JOINING,
    delegation.SUCCESSOR,
    Receiver(personal_details.corrected, actions.ask_again),
    joining.NOTIFYING,
    lapsing(Invitation),
    Receiver(tidying, delegation.forget_lapsed),
    Section(15, "membership/invitations.html", views.invitations_section),
    Section(22, "membership/care_section.html", views.care_section),
    MenuItem(55, "organizations", _("Organizations")),
]
