from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.exits.deliveries.models import FrontDelivery

AREAS = [(65, "delivery", _("Deliveries to front databases"))]
ACTIONS = {
    "delivery.requested": _("Delivery asked for"),
    "delivery.approved": _("Delivery approved"),
    "delivery.rejected": _("Delivery rejected"),
    "delivery.released": _("Batch released to a front database"),
    "delivery.confirmed": _("Batch confirmed by the front database"),
    "delivery.cancelled": _("Batch cancelled before it was written"),
    "delivery.batches_found": _("Earlier batches found in the front database"),
    "delivery.failed": _("Delivery failed"),
    "delivery.ending": _("Withdrawal of a delivery's rows begun"),
    "delivery.ended": _("Delivery ended"),
}
DETAILS = {
    "delivery:batch": _("Batch number"),
    "delivery:source": _("What is delivered"),
    "delivery:recipient": _("Recipient"),
    "delivery:inserted": _("Rows added"),
    "delivery:updated": _("Rows updated"),
    "delivery:deleted": _("Rows deleted"),
    "delivery:rows_left": _("Rows left there"),
}
OBJECTS = {"frontdelivery": _("Delivery")}
NAMES = {"frontdelivery": column_of(FrontDelivery, "terms__table")}
DATASETS = {"frontdelivery": column_of(FrontDelivery, "dataset__slug")}
