from django.utils.translation import gettext_lazy as _

from accounts.partners.models import Partner
from gateway.audit.wording import column_of
from release.exits.federation.models import Run

AREAS = [(110, "federation", _("Federated training"))]
ACTIONS = {
    "federation.requested": _("Federated training requested"),
    "federation.approved": _("Federated training approved"),
    "federation.rejected": _("Federated training rejected"),
    "federation.withdrawn": _("Federated training withdrawn"),
    "federation.task_given": _("Round's model given to a party"),
    "federation.update_received": _("Party's update received"),
    "federation.round_closed": _("Round of training closed"),
    "federation.trained": _("Federated training finished"),
    "federation.failed": _("Federated training failed"),
    "federation.published": _("Federated model published"),
    "federation.downloaded": _("Federated model downloaded"),
}
DETAILS = {
    "parties": _("Parties"),
    "overlap": _("Most parties that hold one person"),
    "late": _("Came too late"),
    "digest": _("Digest"),
}
VALUES = {"parties": column_of(Partner, "name", by="client_id")}
OBJECTS = {"run": _("Federated training")}
NAMES = {"run": column_of(Run, "title")}
