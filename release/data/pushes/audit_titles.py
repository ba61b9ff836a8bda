from django.utils.translation import gettext_lazy as _

from release.data.pushes.models import Push

AREAS = [(156, "push", _("Pushes"))]
ACTIONS = {
    "push.permit_proposed": _("Leave to push asked for"),
    "push.permit_granted": _("Leave to push given"),
    "push.permit_ended": _("Leave to push ended"),
    "push.received": _("Push received"),
    "push.refused": _("Push refused"),
    "push.delivered": _("Push handed over for import"),
}
DETAILS = {
    "push:system": _("Partner system"),
    "push:target": _("What it feeds"),
    "push:manner": _("Manner of import"),
    "push:made": _("Its import"),
}
VALUES = {"push:manner": Push.Mode.choices}
OBJECTS = {"pushpermit": _("Leave to push"), "push": _("Push")}
