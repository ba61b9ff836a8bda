from django.utils.translation import gettext_lazy as _

from accounts.approvals.policies import ending
from gateway.manifests import Receiver, ticking
from gateway.policies import Exempt, Why
from gateway.web.navigation import MenuItem
from release.exits.series import actions
from release.exits.series.models import Series

MANIFEST = [
    actions.SERIES,
    Receiver(ticking, actions.advance_all),
    MenuItem(20, "publications", _("Publications")),
    ending(
        Series, Series.State.ENDED, Series.State.STOPPED, Series.State.REJECTED, also=("notice", "closed_at")
    ),
    Exempt(
        Series, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation="Each edition is a publication."
    ),
]
