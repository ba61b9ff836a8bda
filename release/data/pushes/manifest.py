from django.db.models.signals import post_save
from django.utils.translation import gettext_lazy as _

from accounts.approvals.policies import ending
from accounts.home.sections import Section
from gateway.manifests import Receiver, ticking
from gateway.policies import Exempt, Folder, Why, lapsing
from gateway.web.navigation import MenuItem
from release.data.archives.models import Feed
from release.data.datasets.models import Version
from release.data.pushes import actions, forwarding, permits, views
from release.data.pushes.models import Push, PushPermit
from release.data.registries.models import Change

MANIFEST = [
    permits.PUSHING,
    forwarding.CHECK,
    forwarding.FORWARD,
    Receiver(ticking, forwarding.on_tick),
    *(Receiver(post_save, forwarding.wake, model) for model in (Version, Change, Feed)),
    MenuItem(19, "push_permits", _("Pushes"), lambda user: PushPermit.objects.exists()),
    Section(17, "pushes/home_section.html", views.home_section),
    Folder(Push.FOLDER, Push),
    ending(PushPermit, PushPermit.State.ENDED, PushPermit.State.REJECTED),
    lapsing(Push, "created_at", actions.KEPT_FOR),
    Exempt(PushPermit, erasure=Why.NO_SUBJECT, retention=Why.RECORD),
    Exempt(Push, erasure="Its file goes once its target has it, and that leaves deleted subjects out."),
    Exempt(Push, replay=Why.NO_RIGHT, retention=Why.TIDIED),
    Exempt(PushPermit, Push, reconciliation=Why.NO_RESULT),
]
