from django.utils.translation import gettext_lazy as _

from release.oversight.webhooks.models import Delivery

AREAS = [(220, "webhook", _("Webhooks"))]
ACTIONS = {
    "webhook.requested": _("Webhook address registered"),
    "webhook.removed": _("Webhook address removed"),
    "webhook.secret_replaced": _("Webhook secret replaced"),
    "webhook.tested": _("Test event requested"),
    "webhook.redelivery_requested": _("Redelivery requested"),
    "webhook.delivered": _("Event delivered"),
    "webhook.abandoned": _("Event could not be delivered"),
}
DETAILS = {"webhook": _("Webhook id"), "event": _("Event")}
VALUES = {"event": Delivery._meta.get_field("type").flatchoices}
OBJECTS = {"webhook": _("Webhook"), "delivery": _("Webhook delivery")}
