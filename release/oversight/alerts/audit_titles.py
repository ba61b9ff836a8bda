from django.utils.translation import gettext_lazy as _

from release.oversight.alerts.models import Alert

AREAS = [(250, "alert", _("Alerts"))]
ACTIONS = {"alert.raised": _("Alert raised"), "alert.acknowledged": _("Alert acknowledged")}
DETAILS = {"size": _("How much")}
VALUES = {"alert:kind": Alert.Kind.choices, "alert:about": {"log": _("Audit log")}}
OBJECTS = {"alert": _("Alert"), "verification": _("Verification of the log")}
