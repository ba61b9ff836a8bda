from django.utils.translation import gettext_lazy as _

from accounts.approvals.policies import ending
from accounts.home.sections import Section
from gateway.manifests import Receiver, ticking
from gateway.policies import Exempt, Folder, ReplayStep, Stage, Why
from gateway.web.navigation import MenuItem
from release.exits.deliveries import actions, sending, views
from release.exits.deliveries.models import Batch, FrontDelivery

State = FrontDelivery.State

MANIFEST = [
    actions.DELIVERY,
    actions.DELIVERIES,
    sending.SEND,
    Receiver(ticking, sending.on_tick),
    MenuItem(
        28, "deliveries", _("Deliveries to front databases"), lambda user: actions.visible(user).exists()
    ),
    Section(17, "deliveries/home_section.html", views.home_section),
    Folder(FrontDelivery.FOLDER, FrontDelivery),
    ending(FrontDelivery, State.ENDING, State.ENDED, State.REJECTED),
    # The front database may have batches that the backup has not.
    ReplayStep(Stage.REBUILD, lambda _: FrontDelivery.objects.update(mark=None), [Batch]),
    Exempt(
        FrontDelivery, Batch, erasure="It keeps only hashes. Its next batch marks an erased row as deleted."
    ),
    Exempt(FrontDelivery, Batch, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
